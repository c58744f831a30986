/* Reads a stack that really existed: one that two walks in a row agree on. */
#include "steady.h"

#include "gils.h"
#include "hold.h"

#define ATTEMPTS 8
#define ATTEMPTS_FROM_AFAR 64
#define NUDGE (20 * MICROSECOND)

/* The code objects are read between the walks, while the frames are known to keep them alive. */
static enum read_result attempt(struct steady *steady, struct tstate *tstate, bool last, int64_t now)
{
    const struct ynp_layout *layout = steady->runtime->layout;
    struct stack *first = &steady->first;
    view_load(&steady->view, &tstate->plan);
    enum walk_result walked = walk(&steady->view, layout, tstate->identity, first);
    view_plan(&steady->view, &tstate->plan);
    if (walked != WALK_OK)
        return walked == WALK_REPLACED ? READ_REPLACED : READ_BROKEN;
    if (first->loose_root && !tstate->stack.loose_root && !last)
        return READ_UNSTEADY;

    size_t settled = tstate->unread ? 0 : stack_common(first, &tstate->stack);
    if (!codes_resolve(&steady->codes, first, settled, now))
        return READ_BROKEN;
    /* A blocked thread found exactly where it was before has its second walk in that sample. */
    bool as_before = !tstate->unread && tstate->task->doing != YNP_RUNNING &&
                     settled == COUNT(struct frame, first->frames) &&
                     first->frames.size == tstate->stack.frames.size;
    if (!as_before) {
        view_reload(&steady->view);
        if (walk(&steady->view, layout, tstate->identity, &steady->second) != WALK_OK ||
            !stack_same_calls(first, &steady->second))
            return READ_UNSTEADY;
    }
    struct stack previous = tstate->stack;
    tstate->stack = *first;
    *first = previous;
    return READ_OK;
}

static enum read_result attempt_stopped(struct steady *steady, struct tstate *tstate, bool last,
                                        int64_t now)
{
    enum hold_result held = hold_thread(steady->tracer_fd, tstate->task->tid);
    steady->cannot_stop |= held == HOLD_IMPOSSIBLE;
    enum read_result result = attempt(steady, tstate, last, now);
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

enum read_result steady_read(struct steady *steady, struct tstate *tstate, int64_t now)
{
    struct task *task = tstate->task;
    bool running = task->doing == YNP_RUNNING, blocking = steady->tracer_fd >= 0;
    enum read_result result = READ_UNSTEADY;
    if (!running || !(blocking || steady->turn.ticks_left)) {
        result = attempt(steady, tstate, false, now);
        if (running && !tstate->unread)
            turn_note_read(&steady->turn, is_final(result));
    }

    bool delayed = false;
    for (int close = 0, afar = 0; !is_final(result) && !steady->cannot_stop;) {
        bool last = close + 1 == ATTEMPTS || afar + 1 == ATTEMPTS_FROM_AFAR;
        /* A thread caught halfway through linking a frame must get to finish. */
        if (close)
            nanosleep(&(struct timespec){.tv_nsec = NUDGE}, NULL);
        enum turn_result turn = blocking ? TURN_REFUSED : turn_take(&steady->turn, task);
        delayed |= turn == TURN_MOVED || (close && !blocking);
        result = (blocking ? attempt_stopped : attempt)(steady, tstate, last, now);
        if (last)
            break;
        if (blocking || turn != TURN_REFUSED || !running)
            close++;
        else
            afar++;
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
