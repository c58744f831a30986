/* Reads a stack that really existed: two walks agree on it, or its thread was not running. */
#include "steady.h"

#include <sys/resource.h>

#include "gils.h"
#include "hold.h"
#include "thread.h"

#define ATTEMPTS 8
#define ATTEMPTS_FROM_AFAR 32
#define COPY_ROUNDS 3
#define NUDGE (20 * MICROSECOND)
#define PROMPT (100 * MICROSECOND)

enum proof {
    PROOF_WALKS,   /* two walks agree */
    PROOF_CALLERS, /* or callers vouch for the frames that they do not agree on */
    PROOF_PAUSED,  /* the thread is off its CPU */
};

struct read {
    struct steady *steady;
    struct tstate *tstate;
    int64_t now;
    enum proof proof;
    bool last; /* a generator's frame may be the root */
    enum read_result result;
    bool named; /* the result is that of name_frames */
};

static bool is_final(enum read_result result)
{
    return result == READ_OK || result == READ_REPLACED;
}

static enum read_result take_frames(const struct read *read)
{
    struct steady *steady = read->steady;
    struct tstate *tstate = read->tstate;
    const struct ynp_layout *layout = steady->runtime->layout;
    struct stack *first = &steady->first, *second = &steady->second;
    bool running = tstate->task->doing == YNP_RUNNING, paused = read->proof == PROOF_PAUSED;
    view_load(&steady->view, &tstate->plan, running && !paused);
    enum walk_result walked = walk(&steady->view, layout, tstate->identity, first);
    uint32_t collecting = 0;
    if (running && (tstate->task->holds_gil || first->attached))
        view_read(&steady->view, collector_flag(steady->runtime, tstate->interpreter), 4, &collecting);
    first->collecting = collecting;
    view_plan(&steady->view, &tstate->plan);
    if (walked != WALK_OK)
        return walked == WALK_REPLACED ? READ_REPLACED : READ_BROKEN;
    if (first->loose_root && running && !tstate->stack.loose_root && !read->last)
        return READ_UNSTEADY;
    /* A blocked thread found where it was before has its other walk in that sample. */
    if (paused || (!running && !tstate->unread && stack_same_calls(first, &tstate->stack)))
        return READ_OK;
    view_advance(&steady->view);
    bool proved = walk(&steady->view, layout, tstate->identity, second) == WALK_OK &&
                  (stack_same_calls(first, second) ||
                   (read->proof == PROOF_CALLERS && stack_vouched(first, second)));
    return proved ? READ_OK : READ_UNSTEADY;
}

/* A code object copied after the walk may be the successor of the one that was running. So a stack
 * counts only once all its code was known beforehand. */
static enum read_result name_frames(const struct read *read)
{
    struct steady *steady = read->steady;
    const struct tstate *tstate = read->tstate;
    uint32_t known = steady->codes.count;
    size_t settled = tstate->unread ? 0 : stack_common(&steady->first, &tstate->stack);
    if (!codes_resolve(&steady->codes, &steady->first, settled, read->now))
        return READ_BROKEN;
    return steady->codes.count == known ? READ_OK : READ_NEW_CODE;
}

static enum read_result attempt(const struct read *read)
{
    enum read_result result = READ_NEW_CODE;
    for (int round = 0; round < COPY_ROUNDS && result == READ_NEW_CODE; round++)
        if ((result = take_frames(read)) == READ_OK)
            result = name_frames(read);
    return result;
}

static enum read_result attempt_stopped(struct read read)
{
    struct steady *steady = read.steady;
    enum hold_result held = hold_thread(steady->tracer_fd, read.tstate->task->tid);
    steady->cannot_stop |= held == HOLD_IMPOSSIBLE;
    enum read_result result = attempt(&read);
    if (held == HOLD_STOPPED) {
        gils_recheck(steady->runtime, read.tstate->task);
        hold_release(steady->tracer_fd);
    }
    return result;
}

static long context_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* The part that keeps the thread waiting. Naming can follow later, unless there is new code: a
 * stack that had to be taken again for that would seldom be one that runs only once. */
static void during_turn(void *argument)
{
    struct read *read = argument;
    struct task *task = read->tstate->task;
    bool prompt = monotonic_ns() - read->steady->asked_at < PROMPT;
    long switches = context_switches();
    read->result = take_frames(read);
    read->named = read->result == READ_OK && !codes_seen(&read->steady->codes, &read->steady->first);
    if (read->named && (read->result = name_frames(read)) == READ_NEW_CODE)
        read->result = attempt(read);
    /* If we lost the CPU, the thread ran. Two walks then have to do, or a long one never could. */
    if (read->result == READ_OK && context_switches() != switches) {
        read->proof = PROOF_WALKS;
        read->result = attempt(read);
        read->named = true;
    }
    if (!prompt) {
        gils_recheck(read->steady->runtime, task);
        task_read_doing(task);
    }
}

/* For a thread that runs on a CPU that we may not use. The copies that pass favour slow calls. */
static enum read_result attempt_from_afar(struct read read)
{
    read.proof = PROOF_CALLERS;
    enum read_result result = attempt(&read);
    read.tstate->task->retaken |= !is_final(result);
    for (int count = 1; count < ATTEMPTS_FROM_AFAR && !is_final(result); count++)
        result = attempt(&read);
    return result;
}

static enum read_result attempt_in_turn(struct read read, int cpu)
{
    struct turn *turn = &read.steady->turn;
    struct task *task = read.tstate->task;
    read.proof = PROOF_PAUSED;
    if (!turn_take(turn, cpu, during_turn, &read))
        return attempt_from_afar(read);
    if (read.result == READ_OK && !read.named)
        read.result = name_frames(&read);
    /* The scheduler may have moved the waiting thread to a CPU that was free. */
    return read.result == READ_OK && turn_cpu(turn, task) != cpu ? READ_UNSTEADY : read.result;
}

enum read_result steady_read(struct steady *steady, struct tstate *tstate, int64_t now)
{
    struct task *task = tstate->task;
    bool running = task->doing == YNP_RUNNING, blocking = steady->tracer_fd >= 0;
    struct read read = {.steady = steady, .tstate = tstate, .now = now};
    enum read_result result = READ_UNSTEADY;
    steady->asked_at = monotonic_ns();
    if (!running || !(blocking || steady->turn.ticks_left)) {
        read.proof = blocking ? PROOF_WALKS : PROOF_CALLERS;
        result = attempt(&read);
        if (running && !tstate->unread) {
            turn_note_read(&steady->turn, is_final(result));
            task->retaken |= !is_final(result);
        }
    }
    for (int count = 1; count <= ATTEMPTS && !is_final(result) && !steady->cannot_stop; count++) {
        /* A thread caught halfway through linking a frame must get to finish. */
        if (count > 1 && result != READ_NEW_CODE)
            nanosleep(&(struct timespec){.tv_nsec = NUDGE}, NULL);
        read.last = count == ATTEMPTS;
        int cpu = turn_cpu(&steady->turn, task);
        result = blocking         ? attempt_stopped(read)
                 : cpu != NO_CPU ? attempt_in_turn(read, cpu)
                                 : attempt_from_afar(read);
        if (!blocking && cpu == NO_CPU && count > 1)
            break;
    }
    tstate->unread = result != READ_OK;
    if (result == READ_OK) {
        struct stack previous = tstate->stack;
        tstate->stack = steady->first;
        steady->first = previous;
        if (tstate->stack.collecting)
            tstate->stack.collecting = collector_confirm(steady->runtime, tstate, &steady->sighting);
    }
    return result;
}

void steady_free(struct steady *steady)
{
    turn_free(&steady->turn);
    view_free(&steady->view);
    codes_free(&steady->codes);
    free(steady->first.frames.data);
    free(steady->second.frames.data);
}
