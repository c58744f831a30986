/* Tells from a blocked thread's system call what it is waiting for. */
#pragma once

#include "base.h"

/* `first` and `second` are the call's arguments; `before` is what the thread was last seen doing. */
enum ynp_state wait_kind(long call, uint64_t first, uint64_t second, enum ynp_state before);
