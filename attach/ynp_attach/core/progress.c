/* Tells a thread that loops over one call from one that is still in the same call.
 *
 * Every tick may find both at the same instruction. But only bytecode changes a frame's variables
 * and value stack, so a change there proves that the call has returned.
 */
#include "progress.h"

#define FRAMES_MAX 8
#define SLOTS_MAX 256

/* Before 3.11 the count leaves out the cells, and so falls short of the frame's end. */
static bool add_slots(const struct runtime *runtime, const struct frame *frame, uint64_t *digest)
{
    const struct ynp_layout *l = runtime->layout;
    const struct remote *remote = runtime->remote;
    uint64_t names, slots[SLOTS_MAX];
    uint32_t variables, stack_size;
    if (!remote_read(remote, frame->code + (uint64_t)l->code_local_names, 8, &names) ||
        !remote_read(remote, names + (uint64_t)l->object_size, 4, &variables) ||
        !remote_read(remote, frame->code + (uint64_t)l->code_stack_size, 4, &stack_size))
        return false;
    size_t count = MIN((size_t)variables + stack_size, SLOTS_MAX);
    if (!remote_read(remote, frame->address + (uint64_t)l->frame_locals, 8 * count, slots))
        return false;
    for (size_t i = 0; i < count; i++)
        *digest = mix(*digest) ^ slots[i];
    return true;
}

/* Returns 0 if they cannot be read. */
static uint64_t digest_slots(const struct runtime *runtime, const struct task *task)
{
    uint64_t digest = 1;
    FOR_TSTATES(tstate, runtime) {
        size_t count = tstate->task == task ? COUNT(struct frame, tstate->stack.frames) : 0;
        for (size_t i = 0; i < MIN(count, FRAMES_MAX); i++)
            if (!add_slots(runtime, ITEMS(struct frame, tstate->stack.frames) + i, &digest))
                return 0;
    }
    return digest;
}

void progress_check(const struct runtime *runtime, int64_t interval_ns, int64_t now)
{
    FOR_TASKS(task, runtime->tasks) {
        task->went_on = false;
        if (task_waits(task) || task->sample.stack < YNP_MARKERS ||
            task->sample.stack != task->still_stack) {
            task->slots_digest = 0;
            task->slots_due = now + interval_ns;
        } else if (now >= task->slots_due) {
            uint64_t digest = digest_slots(runtime, task);
            task->went_on = digest && task->slots_digest && digest != task->slots_digest;
            task->slots_digest = digest;
            task->slots_due = now + interval_ns;
        }
    }
}
