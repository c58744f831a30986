/* Starts the core's own threads, and tells them the time. */
#pragma once

#include <pthread.h>
#include <time.h>

#include "base.h"

/* Returns 0 or an errno. The thread blocks every signal: they are Python's to handle. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) ? -1 : time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}
