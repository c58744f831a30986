/* Decides each thread's state from what the kernel and the GILs say. */
#pragma once

#include "runtime.h"

/* Sets the state and holds_gil of every thread's sample. */
void states_decide(const struct runtime *runtime);
