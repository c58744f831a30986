/* Follows one thread state's chain of frames. */
#pragma once

#include "view.h"

#define DEPTH_MAX 32768
#define HIDDEN UINT32_MAX

struct frame {
    uint64_t address, code, globals;
    uint64_t instruction; /* an address, or before 3.11 an offset */
    uint32_t bytecode_copy;
    bool in_generator;
    bool vouched; /* its caller's value stack shows that it is calling this function */
    /* Set by codes_resolve. */
    uint32_t code_number; /* HIDDEN for a frame that a traceback would not show */
    int32_t offset;
};

struct stack {
    struct ynp_buffer frames; /* innermost first */
    bool truncated;           /* at DEPTH_MAX; the outer frames are missing */
    bool collecting;          /* the garbage collector was at work on top of it */
    bool attached;            /* free-threaded: the thread may touch Python objects */
    /* The outermost frame is a generator's. That may be so, or it was cut loose as it yielded. */
    bool loose_root;
};

/* Addresses are reused, and a new thread's state first carries its parent's pthread id. */
struct identity {
    uint64_t address, id, pthread;
};

enum walk_result { WALK_OK, WALK_BROKEN, WALK_REPLACED };

size_t frame_extent(const struct ynp_layout *layout);
struct frame frame_decode(const struct ynp_layout *layout, uint64_t address, const char *copy);

enum walk_result walk(struct view *view, const struct ynp_layout *layout, struct identity tstate,
                      struct stack *stack);

/* How many frames, counted from the root, are the same calls at the same instruction. */
size_t stack_common(const struct stack *a, const struct stack *b);

/* Whether both are the same but for the innermost frame's progress. */
bool stack_same_calls(const struct stack *a, const struct stack *b);

/* Whether the callers vouch for each frame of `stack` that `later` no longer has. */
bool stack_vouched(const struct stack *stack, const struct stack *later);
