/* Keeps the agent's threads out of the interpreter while it forks, and once it is exiting. */
#pragma once
#include "link.h"

/* Register the exit and fork handlers, unless they are there. It takes the GIL for that. Unless
 * `patient`, it leaves out what would have to wait for an import of the application's. */
void guard_install(bool patient);
/* Take the GIL on a thread of the agent. False unless the exit handler is waiting to run. */
bool guard_enter(void);
void guard_leave(void);
