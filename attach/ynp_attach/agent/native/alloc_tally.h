/* Counts every allocation of each thread, with no stacks. */
#pragma once
#include "thread.h"

bool tally_prepare(bool wanted);
/* Call these without the lock, and the last once the recording is off. */
void tally_add(struct thread *, size_t lane, int64_t bytes);
void tally_finish(void);
