/* Tells the daemon what `threading` calls a thread, which may end before the daemon could look. */
#pragma once
#include "thread.h"

bool thread_names_open(void);
void thread_names_close(void);
/* Does nothing unless the caller is attached and has a frame. Call it without the lock. */
void thread_name_tell(struct thread *);
