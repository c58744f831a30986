/* Reads the calling thread's own frames, with no Python object made for them. */
#pragma once
#include "objects.h"
#include "thread.h"

/* The caller's thread state, if that is of the main interpreter. The caller must be attached. */
void *own_tstate(void);
/* The same for a caller that may lack the GIL, which then gets NULL. */
void *attached_tstate(void);
/* The innermost frame, in the interpreter's own form; it may be a shim. NULL if there is none. */
void *top_frame(void *tstate);

/* Fill `thread->stack`, which is never left empty. It takes the lock, so call it without. */
void frames_capture(struct thread *);
int32_t frames_line(const struct captured *);
/* The node of the stack just captured, or NO_NODE. It needs the lock. */
int32_t frames_node(const struct thread *, struct tree *);
