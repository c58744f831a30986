/* One tick: finds every thread's stack and state, doing no work for those that did not run. */
#include "tick.h"

#include <poll.h>

#include "code_copy.h"
#include "gils.h"
#include "loans.h"
#include "states.h"
#include "thread.h"

#define LONG_TICK (100 * MILLISECOND)
#define NESTED_ATTEMPTS 3
/* The process's clock gives away a thread that woke within a scheduler tick. Only at periods near
 * that is it worth asking every thread instead. */
#define EAGER_PERIOD (40 * MILLISECOND)

bool observer_fits(const struct ynp_layout *l)
{
    size_t objects = EXTENT(l->object_size, l->bytes_data, l->str_length, l->str_state,
                            l->str_ascii_data, l->str_compact_data);
    size_t largest = MAX(MAX(frame_extent(l), code_extent(l)), MAX(tstate_extent(l), gil_extent(l)));
    return MAX(largest, objects) <= STRUCT_MAX &&
           (uint32_t)(l->str_kind_shift | l->str_compact_shift | l->str_ascii_shift) < 32;
}

bool observer_start(struct observer *o, const struct ynp_settings *settings, struct outbox *outbox)
{
    const struct ynp_layout *layout = &settings->layout;
    *o = (struct observer){
        .remote = {.pid = settings->pid, .memory_fd = settings->memory_fd, .vectored = true},
        .tasks = {.pid = settings->pid, .folder_fd = settings->tasks_fd, .outbox = outbox},
        .runtime = {.remote = &o->remote, .layout = layout, .tasks = &o->tasks,
                    .address = settings->runtime},
        .steady = {.runtime = &o->runtime, .view = {.remote = &o->remote},
                   .codes = {.remote = &o->remote, .layout = layout, .outbox = outbox},
                   .tracer_fd = settings->tracer_fd},
        .trie = {.outbox = outbox},
        .stop_fd = settings->stop_fd,
        .interpreter = settings->interpreter,
        .detail = settings->detail,
        .eager = settings->period_ns < EAGER_PERIOD,
    };
    turn_start(&o->steady.turn, settings->share_cpu && settings->tracer_fd < 0);
    tasks_start(&o->tasks);
    return trie_start(&o->trie);
}

/* Returns false after an exec or exit. */
static bool check_head(struct observer *o)
{
    uint64_t head = 0;
    uint64_t address = o->runtime.address + (uint64_t)o->runtime.layout->runtime_interpreters_head;
    if (!remote_read_some(&o->remote, address, sizeof head, &head))
        return false;
    if (head != o->runtime.head || o->runtime.incomplete)
        o->runtime.scans_due = MAX(o->runtime.scans_due, 1);
    return true;
}

static void poll_threads(struct observer *o, int64_t now)
{
    FOR_TASKS(task, &o->tasks)
        task->holds_gil = task->may_have_held_gil = task->retaken = false;
    bool accounted = gils_poll(&o->runtime);
    tasks_poll(&o->tasks, !accounted && o->eager, now);

    bool scan = o->runtime.scans_due || o->tasks.changed;
    if (scan) {
        runtime_scan(&o->runtime);
        o->runtime.scans_due = MAX(o->runtime.scans_due - 1, 0);
    }
    runtime_bind(&o->runtime);
    o->tasks.changed = false;
    if (loans_follow(&o->runtime) || scan) {
        FOR_TASKS(task, &o->tasks)
            task->holds_gil = false;
        accounted &= gils_poll(&o->runtime);
    }
    FOR_TASKS(task, &o->tasks) {
        task->may_have_held_gil |= !accounted || task->suspect;
        task->suspect = task->may_have_held_gil && !task->polled;
    }
}

/* A target can make a tick as long as it likes, so a long one looks for a request to stop. */
static bool must_give_up(const struct observer *o, int64_t began)
{
    return monotonic_ns() - began > LONG_TICK &&
           poll(&(struct pollfd){.fd = o->stop_fd, .events = POLLIN}, 1, 0) > 0;
}

/* Reads the thread's stacks in older interpreters again, and tells whether they are as they were. */
static bool callers_stayed(struct observer *o, const struct tstate *inner, int64_t now)
{
    bool stayed = true;
    FOR_TSTATES(outer, &o->runtime) {
        if (outer >= inner || outer->task != inner->task)
            continue;
        bool known = !outer->unread;
        const struct stack *before = &o->steady.first, *after = &outer->stack;
        stayed &= steady_read(&o->steady, outer, now) == READ_OK && known &&
                  before->frames.size == after->frames.size &&
                  stack_common(before, after) == COUNT(struct frame, after->frames);
    }
    return stayed;
}

/* Frames in a sub-interpreter count only if those that called it stood still around the read. */
static enum read_result read_stack(struct observer *o, struct tstate *tstate, int64_t now)
{
    for (int attempt = 0; attempt < NESTED_ATTEMPTS; attempt++) {
        enum read_result result = steady_read(&o->steady, tstate, now);
        if (result != READ_OK || !tstate->interpreter || !tstate->stack.frames.size ||
            callers_stayed(o, tstate, now))
            return result;
    }
    tstate->unread = true;
    return READ_UNSTEADY;
}

static void read_stacks(struct observer *o, int64_t now)
{
    FOR_TSTATES(tstate, &o->runtime) {
        struct task *task = tstate->task;
        if (!task || task->gone ||
            !(tstate->unread || (task->stack_stale && task->may_have_held_gil)))
            continue;
        if (must_give_up(o, now))
            break;
        enum read_result result = read_stack(o, tstate, now);
        task->stack_changed = true;
        if (result == READ_REPLACED) {
            tstate->task = NULL;
            o->runtime.scans_due = MAX(o->runtime.scans_due, 1);
        } else if (result != READ_OK) {
            task->failure = result == READ_BROKEN ? YNP_FAILED_BROKEN : YNP_FAILED_UNSTEADY;
        } else if (tstate->stack.attached && !tstate->stack.frames.size) {
            /* A C thread's state is freed after its callback, and still reads as attached. */
            o->runtime.scans_due = MAX(o->runtime.scans_due, 1);
        }
    }
    /* A stack is no longer good if its state has changed hands since the tick began. */
    loans_follow(&o->runtime);
}

/* Without stacks, this is all that a free-threaded thread's state needs. */
static void read_attachment(struct observer *o)
{
    int32_t offset = o->runtime.layout->tstate_attached;
    FOR_TASKS(task, &o->tasks)
        task->attached = false;
    FOR_TSTATES(tstate, &o->runtime) {
        uint32_t state = 0;
        if (present(offset) && tstate->task && tstate->task->doing == YNP_RUNNING &&
            remote_read(&o->remote, tstate->identity.address + (uint64_t)offset, 4, &state))
            tstate->task->attached |= state == 1;
    }
}

static int32_t add_frames(struct trie *trie, int32_t node, const struct stack *stack)
{
    if (stack->truncated)
        node = trie_child(trie, node, YNP_TRUNCATED, 0);
    for (size_t i = COUNT(struct frame, stack->frames); i--;) {
        const struct frame *frame = ITEMS(struct frame, stack->frames) + i;
        if (frame->code_number != HIDDEN)
            node = trie_child(trie, node, frame->code_number, frame->offset);
    }
    return stack->collecting ? trie_child(trie, node, YNP_COLLECTING, 0) : node;
}

/* A thread that has entered a sub-interpreter has a state in each. The older one called the newer. */
static void number_stacks(struct observer *o)
{
    FOR_TASKS(task, &o->tasks) {
        if (task->stack_changed) {
            task->stack = NO_PARENT;
            task->has_tstate = task->attached = false;
        }
    }
    FOR_TSTATES(tstate, &o->runtime) {
        struct task *task = tstate->task;
        if (task && task->stack_changed) {
            task->has_tstate = true;
            task->attached |= tstate->stack.attached;
            uint64_t id = ITEMS(struct interpreter, o->runtime.interpreters)[tstate->interpreter].id;
            if (o->interpreter < 0 || id == (uint64_t)o->interpreter)
                task->stack = tstate->unread ? NO_ROOM : add_frames(&o->trie, task->stack, &tstate->stack);
        }
    }
}

static void take_sample(const struct observer *o, struct task *task)
{
    uint32_t stack = task->stack == NO_ROOM     ? YNP_UNREADABLE
                     : task->stack == NO_PARENT ? YNP_NO_FRAME
                                                : (uint32_t)task->stack;
    if (o->detail != YNP_STACKS) {
        stack = YNP_NOT_RECORDED;
    } else if (!task->has_tstate && o->runtime.incomplete) {
        stack = YNP_UNREADABLE;
        task->failure = YNP_FAILED_THREAD_LIST;
    }
    task->sample.stack = stack;
    task->ran_python = task->stack_stale && task->may_have_held_gil;
    task->stack_stale &= !task->may_have_held_gil;
    task->stack_changed = false;
}

enum ynp_ending observe(struct observer *o, int64_t now)
{
    if (!check_head(o))
        return YNP_MEMORY_GONE;
    poll_threads(o, now);
    if (o->detail == YNP_STACKS)
        read_stacks(o, now);
    else
        read_attachment(o);
    if (must_give_up(o, now))
        return YNP_ASKED;
    turn_end_tick(&o->steady.turn);
    /* What an exit or exec does to a tick is no fact about the program. Even reads that went
     * well may be another's: process_vm_readv goes by the PID, which may have been reused. */
    if (!check_head(o))
        return YNP_MEMORY_GONE;
    if (o->detail == YNP_STACKS)
        number_stacks(o);
    states_decide(&o->runtime);
    FOR_TASKS(task, &o->tasks)
        take_sample(o, task);
    runtime_unbind_gone(&o->runtime);
    return o->tasks.too_many ? YNP_TOO_MANY_THREADS : o->steady.cannot_stop ? YNP_CANNOT_STOP : YNP_GOING;
}

void observer_free(struct observer *o)
{
    trie_free(&o->trie);
    steady_free(&o->steady);
    runtime_free(&o->runtime);
    tasks_free(&o->tasks);
}
