/* Keeps the agent's threads out of the interpreter while it forks, and once it is exiting. */
#pragma once
#include "link.h"

/* Register the exit and fork handlers, unless they are there. It takes the GIL for that. */
void guard_install(void);
/* Take the GIL on a thread of the agent. False unless the exit handler is waiting to run. */
bool guard_enter(void);
void guard_leave(void);
