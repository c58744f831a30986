/* Keeps a tracer for each thread, also for one that has not run since tracing began. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "frames.h"
#include "trace.h"

#define PAGE 4096

static struct tracer *tracers; /* under the lock */
uint32_t trace_epoch;
static bool visiting;
static pthread_t agent_thread;

/* The kernel's name for the CPU clock of a thread. */
static int cpu_clock(int32_t tid) { return (int)(~(uint32_t)tid << 3 | 6); }

static struct tracer *add(int32_t tid, uint64_t pthread)
{
    struct tracer *tracer = recording(YNP_TRACING) ? calloc(1, sizeof *tracer) : NULL;
    if (!tracer || !(tracer->tree = tree_new(YNP_TRACING, tid, pthread))) {
        free(tracer);
        return NULL;
    }
    tracer->tid = tid, tracer->clock = trace_plan.cpu_time ? cpu_clock(tid) : CLOCK_MONOTONIC;
    tracer->next = tracers;
    return tracers = tracer;
}

static void discard(struct tracer **place)
{
    struct tracer *tracer = *place;
    *place = tracer->next;
    tree_release(tracer->tree);
    free(tracer->calls);
    free(tracer);
}

static struct tracer *hold(int32_t tid, uint64_t pthread, bool create)
{
    for (;; pause_briefly()) {
        lock();
        struct tracer *tracer = tracers;
        while (tracer && tracer->tid != tid)
            tracer = tracer->next;
        if (!tracer && create)
            tracer = add(tid, pthread);
        bool done = !tracer || tracer_try(tracer);
        unlock();
        if (done)
            return tracer;
    }
}

struct tracer *tracer_of_this_thread(void) { return hold(own_thread->tid, pthread_self(), true); }

/* Before 3.11 only the C library knows. A thread state may outlive its thread's stack. */
static int32_t tid_of(void *tstate, pthread_t pthread)
{
    if (layout.tstate_native_id >= 0)
        return AT(int32_t, tstate, layout.tstate_native_id);
    clockid_t clock;
    if (msync((void *)(pthread - pthread % PAGE), PAGE, MS_ASYNC) ||
        pthread_getcpuclockid(pthread, &clock))
        return 0;
    return ~(clock >> 3);
}

struct tracer *tracer_of_tstate(void *tstate, bool create)
{
    /* Until a thread runs, its state has the ids of the thread that started it. */
    pthread_t pthread = AT(pthread_t, tstate, layout.tstate_pthread);
    int32_t tid = top_frame(tstate) && pthread != agent_thread ? tid_of(tstate, pthread) : 0;
    return tid > 0 ? hold(tid, pthread, create) : NULL;
}

void tstate_seed(void *tstate)
{
    struct tracer *tracer = trace_plan.awaiting_main ? NULL : tracer_of_tstate(tstate, true);
    if (tracer) {
        trace_charge(tracer);
        trace_seed(tracer, top_frame(tstate));
        tracer_put(tracer);
    }
}

/* The lock precedes the list of interpreters. It is a PyMutex from 3.13, and a pointer before. */
static void *tstates_mutex(void)
{
    return &AT(void *, agent->region->header.runtime, layout.runtime_interpreters_head) - 1;
}

bool tstates_lock(bool wait)
{
    if (PyMutex_Lock)
        return PyMutex_Lock(tstates_mutex()), true;
    while (!PyThread_acquire_lock(*(void **)tstates_mutex(), 0)) {
        if (!wait)
            return false;
        void *tstate = PyEval_SaveThread(); /* its holder may need the GIL */
        pause_briefly();
        PyEval_RestoreThread(tstate);
    }
    return true;
}

void tstates_unlock(void)
{
    if (PyMutex_Unlock)
        PyMutex_Unlock(tstates_mutex());
    else
        PyThread_release_lock(*(void **)tstates_mutex());
}

void tracers_open(void)
{
    agent_thread = pthread_self();
    trace_epoch++;
}

/* Where a sandbox refuses these clocks, no thread seems to end: a live one would use its tracer. */
static bool has_ended(const struct tracer *tracer)
{
    struct timespec time;
    return clock_gettime(cpu_clock(tracer->tid), &time) &&
           !clock_gettime(cpu_clock(own_tid()), &time);
}

/* Meanwhile others add only at the head of the list. */
static void visit(bool closing)
{
    while (__atomic_exchange_n(&visiting, true, __ATOMIC_ACQUIRE))
        pause_briefly();
    lock();
    struct tracer *tracer = tracers, **place = &tracers;
    unlock();
    for (struct tracer *next; tracer; tracer = next) {
        next = tracer->next;
        bool ended = has_ended(tracer), held;
        while (!(held = tracer_try(tracer)) && closing)
            pause_briefly();
        if (!held)
            continue;
        if (!ended)
            trace_charge(tracer);
        if (!ended && !closing) {
            tracer_put(tracer);
            continue;
        }
        lock();
        while (*place != tracer)
            place = &(*place)->next;
        discard(place);
        unlock();
    }
    STORE(visiting, false);
}

void tracers_settle(void) { visit(false); }

void tracers_close(void)
{
    trace_epoch++;
    if (agent->generation)
        visit(true);
    else
        tracers = NULL, visiting = false; /* a forked child has none of the trees */
}
