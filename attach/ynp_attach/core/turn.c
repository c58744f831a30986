/* Decides when to read a stack from the CPU that its thread runs on, and goes there. */
#include "turn.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Reading from afar goes on while under 1 read in TORN_COST is torn. A torn read is taken again,
 * so that is also the most by which it can shift a function's share. */
#define TORN_COST 64
#define DEBT_MAX (2 * TORN_COST)
#define SHARING_TICKS 256
#define FIRST_SHARING_TICKS 4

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
    *turn = (struct turn){.pinned = -1, .debt = DEBT_MAX};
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
    if (!turn->ticks_left && turn->pinned >= 0) {
        sched_setaffinity(0, sizeof turn->home, &turn->home);
        turn->pinned = -1;
    }
}

enum turn_result turn_take(struct turn *turn, struct task *task)
{
    struct task_stat stat;
    if (!turn->allowed || !task_read_stat(task, &stat) || stat.state != 'R' || stat.cpu < 0 ||
        !CPU_ISSET((size_t)stat.cpu, &turn->home))
        return TURN_REFUSED;
    /* A real-time thread would never let us have a turn. */
    if (stat.policy != SCHED_OTHER && stat.policy != SCHED_BATCH && stat.policy != SCHED_IDLE)
        return TURN_REFUSED;
    if (stat.cpu == turn->pinned)
        return TURN_HAD;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)stat.cpu, &only);
    if (sched_setaffinity(0, sizeof only, &only))
        return TURN_REFUSED;
    turn->pinned = stat.cpu;
    return TURN_MOVED;
}
