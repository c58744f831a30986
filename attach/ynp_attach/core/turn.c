/* Decides when to read a stack from the CPU that its thread runs on, and runs that read there. */
#include "turn.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "thread.h"

/* Reading from afar goes on while under 1 read in TORN_COST is torn. A torn read is taken again,
 * so that is also the most by which it can shift a function's share. */
#define TORN_COST 40
#define DEBT_MAX (2 * TORN_COST)
#define SHARING_TICKS 256
#define FIRST_SHARING_TICKS 4
#define SPIN_MAX (200 * MICROSECOND)

/* From Linux 6.12 a thread that asks for short slices runs as soon as it wakes. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (!syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) &&
        attributes.policy == SCHED_OTHER) {
        attributes.runtime_ns = 100 * MICROSECOND;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

void turn_start(struct turn *turn, bool allowed)
{
    /* Until reads from afar have proved steady, the first torn one is enough. */
    *turn = (struct turn){.visitor_cpu = NO_CPU, .debt = DEBT_MAX};
    turn->allowed = allowed && !sched_getaffinity(0, sizeof turn->home, &turn->home);
    turn->ticks_left = turn->allowed ? FIRST_SHARING_TICKS : 0;
    ask_for_short_slices();
}

void turn_note_read(struct turn *turn, bool steady)
{
    turn->debt = steady ? MAX(turn->debt - 1, 0) : turn->debt + TORN_COST;
    if (turn->debt > DEBT_MAX) {
        turn->debt = DEBT_MAX;
        turn->ticks_left = turn->allowed ? SHARING_TICKS : 0;
    }
}

void turn_end_tick(struct turn *turn)
{
    if (turn->ticks_left)
        turn->ticks_left--;
}

int turn_cpu(const struct turn *turn, struct task *task)
{
    struct task_stat stat;
    if (!turn->allowed || !task_read_stat(task, &stat) || stat.cpu < 0 ||
        !CPU_ISSET((size_t)stat.cpu, &turn->home))
        return NO_CPU;
    /* A real-time thread would never let us have a turn. */
    bool fair = stat.policy == SCHED_OTHER || stat.policy == SCHED_BATCH || stat.policy == SCHED_IDLE;
    return fair ? stat.cpu : NO_CPU;
}

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore)) {
    }
}

static void *visit(void *argument)
{
    struct turn *turn = argument;
    for (await(&turn->begin); turn->job; await(&turn->begin)) {
        turn->job(turn->argument);
        turn->visitor_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        sem_post(&turn->done);
    }
    return NULL;
}

static bool send_visitor(struct turn *turn, int cpu)
{
    if (!turn->has_visitor) {
        sem_init(&turn->begin, 0, 0);
        sem_init(&turn->done, 0, 0);
        turn->has_visitor = !thread_start(&turn->visitor, visit, turn);
    }
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)cpu, &only);
    if (!turn->has_visitor ||
        (cpu != turn->visitor_cpu && pthread_setaffinity_np(turn->visitor, sizeof only, &only)))
        return false;
    turn->visitor_cpu = cpu;
    return true;
}

bool turn_take(struct turn *turn, int cpu, void (*job)(void *), void *argument)
{
    if (cpu == sched_getcpu()) {
        job(argument);
        return true;
    }
    if (!send_visitor(turn, cpu))
        return false;
    turn->job = job;
    turn->argument = argument;
    sem_post(&turn->begin);
    /* If our CPU went idle, the scheduler would move the waiting thread to it, off its caches. */
    for (int64_t end = monotonic_ns() + SPIN_MAX; monotonic_ns() < end; __builtin_ia32_pause())
        if (!sem_trywait(&turn->done))
            return true;
    await(&turn->done);
    return true;
}

void turn_free(struct turn *turn)
{
    if (turn->has_visitor) {
        turn->job = NULL;
        sem_post(&turn->begin);
        pthread_join(turn->visitor, NULL);
    }
}
