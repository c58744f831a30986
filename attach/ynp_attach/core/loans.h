/* Finds the thread that runs a sub-interpreter on a thread state that another thread made. */
#pragma once

#include "runtime.h"

/* Gives each such state to the thread that runs it now. Returns whether any changed hands. */
bool loans_follow(struct runtime *runtime);
