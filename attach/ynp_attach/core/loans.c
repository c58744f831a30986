/* Finds the thread that runs a sub-interpreter on a thread state that another thread made.
 *
 * Before 3.13 that is how Python code enters one, and the state goes on naming its maker. But in
 * 3.11 and 3.12 a state in use points into the C stack of the thread that uses it.
 */
#include "loans.h"

#define TSTATE_SIZE_MAX 4096  /* an idle state points into itself */
#define NESTING_MAX (1 << 20) /* bytes of C stack between an interpreter and the one that it called */

static uint64_t c_frame(const struct runtime *runtime, const struct tstate *tstate)
{
    uint64_t state = tstate->identity.address, address;
    bool read = remote_read(runtime->remote, state + (uint64_t)runtime->layout->tstate_frame, 8, &address);
    return read && address - state >= TSTATE_SIZE_MAX ? address : 0;
}

/* The C library keeps a thread's record at the top of its stack. The first stack is above them all. */
static struct task *stack_owner(const struct runtime *runtime, uint64_t address)
{
    struct task *nearest = NULL, *first = NULL;
    FOR_TASKS(task, runtime->tasks) {
        if (task->gone)
            continue;
        if (task->tid == runtime->tasks->pid)
            first = task;
        if (task->record.pthread > address && (!nearest || task->record.pthread < nearest->record.pthread))
            nearest = task;
    }
    return nearest ?: first;
}

/* A fiber's stack may lie anywhere, so the owner must also have a call just above. */
static bool calls_into(const struct runtime *runtime, const struct task *task, uint64_t address)
{
    FOR_TSTATES(outer, runtime)
        if (outer->task == task && c_frame(runtime, outer) - address - 1 < NESTING_MAX)
            return true;
    return false;
}

static bool follow(struct runtime *runtime, struct tstate *tstate)
{
    uint64_t address = c_frame(runtime, tstate);
    struct task *runner = address ? stack_owner(runtime, address) : NULL;
    if (!runner || runner == tstate->task)
        return false;
    if (!calls_into(runtime, runner, address)) {
        if (!tstate->lent)
            return false;
        runner = NULL; /* to be bound to its maker again */
    }
    if (tstate->task)
        tstate->task->stack_changed = true;
    if (runner) {
        runner->stack_changed = true;
        runner->failure = YNP_FAILED_UNSTEADY;
    }
    tstate->task = runner;
    tstate->lent = runner;
    tstate->unread = true;
    return true;
}

bool loans_follow(struct runtime *runtime)
{
    bool changed = false;
    if (present(runtime->layout->cframe_frame) && COUNT(struct interpreter, runtime->interpreters) > 1)
        FOR_TSTATES(tstate, runtime)
            changed |= tstate->interpreter && follow(runtime, tstate);
    return changed;
}
