/* Tells a thread that loops over one call from one that is still in the same call. */
#pragma once

#include "runtime.h"

/* Sets each thread's `went_on`. One that keeps its stack is looked at once in `interval_ns`. */
void progress_check(const struct runtime *runtime, int64_t interval_ns, int64_t now);
