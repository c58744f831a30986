/* Decides each thread's state from what the kernel and the GILs say.
 *
 * The kernel calls a thread running as soon as it is ready for a CPU. On a busy host, a thread that
 * only wants the GIL can so look like native work for milliseconds.
 */
#include "states.h"

#include "gils.h"

static enum ynp_state state_of(const struct runtime *runtime, const struct task *task)
{
    if (task->doing == YNP_RUNNING) {
        if (task->holds_gil || task->attached)
            return YNP_RUNNING;
        /* A waiter wakes every few milliseconds to ask for the GIL again. */
        bool still_waiting = task->sample.state == YNP_GIL_WAIT && !task->may_have_held_gil &&
                             task->cpu_ns - task->booked_cpu_ns < MILLISECOND;
        return still_waiting ? YNP_GIL_WAIT : YNP_NATIVE;
    }
    if (runtime->tasks->stopped)
        return YNP_STOPPED;
    bool on_gil = task->doing == YNP_LOCK && gils_contain(runtime, task->futex);
    return on_gil ? YNP_GIL_WAIT : task->doing;
}

/* The GIL knows how many waiters were woken, but not which. They are taken to be the threads that
 * have looked like native work for the shortest time. */
static void find_woken(const struct runtime *runtime)
{
    int64_t missing = runtime->gil_waiters;
    FOR_TASKS(task, runtime->tasks)
        missing -= task->sample.state == YNP_GIL_WAIT;
    for (; missing > 0; missing--) {
        struct task *likeliest = NULL;
        FOR_TASKS(task, runtime->tasks)
            if (task->sample.state == YNP_NATIVE && task->record.pthread &&
                (!likeliest || task->native_streak < likeliest->native_streak))
                likeliest = task;
        if (!likeliest)
            break;
        likeliest->sample.state = YNP_GIL_WAIT;
    }
}

/* A thread that hands over the GIL often loses its CPU to the taker before it can begin to wait. */
static void find_displaced(const struct runtime *runtime, struct task *holder)
{
    struct task_stat theirs = {0}, own;
    FOR_TASKS(task, runtime->tasks)
        if (task->sample.state == YNP_NATIVE && task->held_lately &&
            (theirs.state || task_read_stat(holder, &theirs)) && task_read_stat(task, &own) &&
            own.cpu == theirs.cpu)
            task->sample.state = YNP_GIL_WAIT;
}

void states_decide(const struct runtime *runtime)
{
    struct task *holder = NULL;
    FOR_TASKS(task, runtime->tasks) {
        task->sample.state = (uint8_t)state_of(runtime, task);
        task->sample.holds_gil = task->holds_gil;
        if (task->holds_gil && task->doing == YNP_RUNNING)
            holder = task;
    }
    find_woken(runtime);
    if (holder)
        find_displaced(runtime, holder);
    FOR_TASKS(task, runtime->tasks) {
        task->native_streak = task->sample.state == YNP_NATIVE ? task->native_streak + 1 : 0;
        task->held_lately = (uint8_t)(task->held_lately << 1 | task->holds_gil);
    }
}
