/* A thread that charges the time of calls that are still under way, so that a drain sees it. */
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <time.h>

#include "guard.h"
#include "thread.h"
#include "trace.h"

#define POLL_NS 10000000 /* how long a fork or a stop may wait for the thread to end */
#define POLLS_PER_TICK 10

API int Py_AddPendingCall(int (*)(void *), void *);

static uintptr_t wanted; /* the number of the thread that is to run */

static void tick(void)
{
    if (!profile_hook_needed()) {
        tracers_settle();
    } else if (guard_enter()) {
        if (recording(YNP_TRACING))
            profile_hook_spread(false), tracers_settle();
        guard_leave();
    }
}

static int resume(void *number)
{
    if ((uintptr_t)number == LOAD(wanted) && recording(YNP_TRACING) &&
        (!LOAD(agent->parking) || Py_AddPendingCall(resume, number)))
        ticker_start();
    return 0;
}

/* Like the agent's other threads it ends for a fork. The main thread starts it again. */
static void *run(void *number)
{
    on_agent_thread = true;
    prctl(PR_SET_NAME, "ynp agent");
    for (unsigned polls = 1; (uintptr_t)number == LOAD(wanted); polls++) {
        if (LOAD(agent->parking) && !Py_AddPendingCall(resume, number))
            break;
        if (polls % POLLS_PER_TICK == 0)
            tick();
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
    lock();
    agent->leaving[agent->departures++ % LEAVING_MAX] = own_tid();
    agent->running--;
    unlock();
    return NULL;
}

bool ticker_start(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    lock(), agent->running++, unlock();
    pthread_t thread;
    bool started = !pthread_create(&thread, NULL, run, (void *)__atomic_add_fetch(&wanted, 1, __ATOMIC_SEQ_CST));
    if (started)
        pthread_detach(thread);
    else
        lock(), agent->running--, unlock();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void ticker_stop(void) { __atomic_add_fetch(&wanted, 1, __ATOMIC_SEQ_CST); }
