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

enum caller { CALLER_NONE, CALLER_ELSEWHERE, CALLER_ABOVE };

/* Where the thread's calls in other interpreters are. A thread too new to be known, or a fiber, has
 * a stack that seems to be another's, so only a call just above is proof. */
static enum caller find_caller(const struct runtime *runtime, const struct task *task,
                               const struct tstate *inner, uint64_t address)
{
    enum caller found = CALLER_NONE;
    FOR_TSTATES(outer, runtime) {
        uint64_t call = outer->task == task && outer < inner ? c_frame(runtime, outer) : 0;
        if (call)
            found = MAX(found, call - address < NESTING_MAX ? CALLER_ABOVE : CALLER_ELSEWHERE);
    }
    return found;
}

static void doubt(struct tstate *tstate)
{
    tstate->unread = true;
    if (tstate->task) {
        tstate->task->stack_changed = true;
        tstate->task->failure = YNP_FAILED_UNSTEADY;
    }
}

static bool follow(struct runtime *runtime, struct tstate *tstate)
{
    uint64_t address = c_frame(runtime, tstate);
    struct task *owner = address ? stack_owner(runtime, address) : NULL;
    if (!owner)
        return false;
    enum caller caller = find_caller(runtime, owner, tstate, address);
    if (caller == CALLER_ABOVE) {
        if (owner == tstate->task)
            return false;
        doubt(tstate);
        tstate->task = owner;
        tstate->lent = true;
    } else if (tstate->lent) {
        doubt(tstate);
        tstate->task = NULL; /* to be bound to its maker again */
        tstate->lent = false;
    } else if (!tstate->task || find_caller(runtime, tstate->task, tstate, address) != CALLER_ELSEWHERE) {
        return false;
    }
    doubt(tstate);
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
