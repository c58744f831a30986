/* Finds the thread that runs a sub-interpreter on a thread state that another thread made. */
#pragma once

#include "runtime.h"

/* Gives each such state to the thread that runs it now. One that changes hands, or whose thread is
 * in doubt, becomes unread. Returns whether any did. */
bool loans_follow(struct runtime *runtime);
