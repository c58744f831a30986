/* Reads a stack that really existed: one that two walks in a row agree on. */
#include "steady.h"

#include "gils.h"
#include "hold.h"

#define ATTEMPTS 8
#define ATTEMPTS_FROM_AFAR 32
#define COPY_ROUNDS 3
#define NUDGE (20 * MICROSECOND)

struct terms {
    int64_t now;
    bool take_vouched; /* the walks need not agree on frames that their callers vouch for */
    bool last;         /* a generator's frame may be the root */
};

static enum read_result walk_twice(struct steady *steady, struct tstate *tstate, struct terms terms)
{
    const struct ynp_layout *layout = steady->runtime->layout;
    struct stack *first = &steady->first, *second = &steady->second;
    bool running = tstate->task->doing == YNP_RUNNING;
    view_load(&steady->view, &tstate->plan, running);
    enum walk_result walked = walk(&steady->view, layout, tstate->identity, first);
    view_plan(&steady->view, &tstate->plan);
    if (walked != WALK_OK)
        return walked == WALK_REPLACED ? READ_REPLACED : READ_BROKEN;
    if (first->loose_root && running && !tstate->stack.loose_root && !terms.last)
        return READ_UNSTEADY;
    /* A blocked thread found where it was before has its other walk in that sample. */
    if (!running && !tstate->unread && stack_same_calls(first, &tstate->stack))
        return READ_OK;
    view_advance(&steady->view);
    if (walk(&steady->view, layout, tstate->identity, second) != WALK_OK)
        return READ_UNSTEADY;
    return stack_same_calls(first, second) || (terms.take_vouched && stack_vouched(first, second))
               ? READ_OK
               : READ_UNSTEADY;
}

/* A code object copied after the walk may be the successor of the one that was running. So a stack
 * counts only once all its code was known beforehand. */
static enum read_result attempt(struct steady *steady, struct tstate *tstate, struct terms terms)
{
    for (int round = 0; round < COPY_ROUNDS; round++) {
        enum read_result result = walk_twice(steady, tstate, terms);
        if (result != READ_OK)
            return result;
        uint32_t known = steady->codes.count;
        size_t settled = tstate->unread ? 0 : stack_common(&steady->first, &tstate->stack);
        if (!codes_resolve(&steady->codes, &steady->first, settled, terms.now))
            return READ_BROKEN;
        if (steady->codes.count == known) {
            struct stack previous = tstate->stack;
            tstate->stack = steady->first;
            steady->first = previous;
            return READ_OK;
        }
    }
    return READ_UNSTEADY;
}

static enum read_result attempt_stopped(struct steady *steady, struct tstate *tstate,
                                        struct terms terms)
{
    enum hold_result held = hold_thread(steady->tracer_fd, tstate->task->tid);
    steady->cannot_stop |= held == HOLD_IMPOSSIBLE;
    enum read_result result = attempt(steady, tstate, terms);
    if (held == HOLD_STOPPED) {
        gils_recheck(steady->runtime, tstate->task);
        hold_release(steady->tracer_fd);
    }
    return result;
}

static bool is_final(enum read_result result)
{
    return result == READ_OK || result == READ_REPLACED;
}

/* For a thread that runs on a CPU that we may not use. The copies that pass favour slow calls. */
static enum read_result read_from_afar(struct steady *steady, struct tstate *tstate, int64_t now)
{
    struct terms terms = {.now = now, .take_vouched = true};
    enum read_result result = attempt(steady, tstate, terms);
    tstate->task->retaken |= !is_final(result);
    for (int count = 1; count < ATTEMPTS_FROM_AFAR && !is_final(result); count++)
        result = attempt(steady, tstate, terms);
    return result;
}

enum read_result steady_read(struct steady *steady, struct tstate *tstate, int64_t now)
{
    struct task *task = tstate->task;
    bool running = task->doing == YNP_RUNNING, blocking = steady->tracer_fd >= 0, delayed = false;
    enum read_result result = READ_UNSTEADY;
    if (!running || !(blocking || steady->turn.ticks_left)) {
        result = attempt(steady, tstate, (struct terms){.now = now});
        if (running && !tstate->unread) {
            turn_note_read(&steady->turn, is_final(result));
            task->retaken |= !is_final(result);
        }
    }
    for (int count = 1; count <= ATTEMPTS && !is_final(result) && !steady->cannot_stop; count++) {
        /* A thread caught halfway through linking a frame must get to finish. */
        if (count > 1)
            nanosleep(&(struct timespec){.tv_nsec = NUDGE}, NULL);
        struct terms terms = {.now = now, .last = count == ATTEMPTS};
        if (blocking) {
            result = attempt_stopped(steady, tstate, terms);
            continue;
        }
        enum turn_result turn = turn_take(&steady->turn, task);
        delayed |= turn == TURN_MOVED || count > 1;
        result = turn == TURN_REFUSED ? read_from_afar(steady, tstate, now)
                                      : attempt(steady, tstate, terms);
        if (turn == TURN_REFUSED && count > 1)
            break;
    }
    if (delayed) {
        gils_recheck(steady->runtime, task);
        task_read_doing(task);
    }
    tstate->unread = result != READ_OK;
    return result;
}

void steady_free(struct steady *steady)
{
    view_free(&steady->view);
    codes_free(&steady->codes);
    free(steady->first.frames.data);
    free(steady->second.frames.data);
}
