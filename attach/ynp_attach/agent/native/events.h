/* Writes timed events, with their stacks, to the ring that the daemon reads. */
#pragma once
#include "thread.h"

#define SUBJECT_MAX 2048
#define LABEL_MAX 64

/* Each text ends in a NUL. */
struct event {
    int64_t start_ns, duration_ns, amount;
    char probe[LABEL_MAX], operation[LABEL_MAX], outcome[LABEL_MAX], subject[SUBJECT_MAX];
};

/* Its stack is the one that `thread` has just captured. It needs the lock, and the recording on. */
void event_write(const struct thread *, const struct event *);
