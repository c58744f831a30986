/* Tracks the target's interpreters, their GILs and thread states, and whose each state is. */
#include "runtime.h"

#define INTERPRETERS_MAX 1024
#define TSTATES_MAX (2 * TASKS_MAX)
#define SCAN_ATTEMPTS 3

size_t tstate_extent(const struct ynp_layout *l)
{
    return EXTENT(l->tstate_prev, l->tstate_next, l->tstate_interp, l->tstate_id, l->tstate_pthread,
                  l->tstate_native_id);
}

static bool read_word(const struct runtime *runtime, uint64_t base, int32_t offset, uint64_t *word)
{
    return remote_read(runtime->remote, base + (uint64_t)offset, 8, word);
}

static void reverse(struct ynp_buffer *buffer, size_t size)
{
    char spare[MAX(sizeof(struct tstate), sizeof(struct interpreter))];
    for (size_t low = 0, high = buffer->size; low + size < high; low += size, high -= size) {
        memcpy(spare, buffer->data + low, size);
        memcpy(buffer->data + low, buffer->data + high - size, size);
        memcpy(buffer->data + high - size, spare, size);
    }
}

static void take_ids(const struct ynp_layout *l, struct tstate *tstate, const char *copy)
{
    tstate->identity.pthread = field(copy, l->tstate_pthread, 8);
    tstate->native_id = field(copy, l->tstate_native_id, 8);
}

/* The back links show up a list that changed under us, and rule out a cycle. */
static bool list_tstates(const struct runtime *runtime, uint64_t interpreter, size_t position,
                         struct ynp_buffer *tstates)
{
    const struct ynp_layout *l = runtime->layout;
    uint64_t address, previous = 0;
    if (!read_word(runtime, interpreter, l->interp_threads_head, &address))
        return false;
    while (address) {
        char copy[STRUCT_MAX];
        if (COUNT(struct tstate, *tstates) == TSTATES_MAX ||
            !remote_read(runtime->remote, address, tstate_extent(l), copy) ||
            field(copy, l->tstate_prev, 8) != previous ||
            field(copy, l->tstate_interp, 8) != interpreter)
            return false;
        struct tstate tstate = {.identity = {address, field(copy, l->tstate_id, 8), 0},
                                .interpreter = position, .unread = true};
        take_ids(l, &tstate, copy);
        if (!buffer_add(tstates, &tstate, sizeof tstate))
            return false;
        previous = address;
        address = field(copy, l->tstate_next, 8);
    }
    return true;
}

/* CPython's lists are newest first. */
static bool list_all(struct runtime *runtime, struct ynp_buffer *interpreters,
                     struct ynp_buffer *tstates)
{
    const struct ynp_layout *l = runtime->layout;
    interpreters->size = tstates->size = 0;
    if (!read_word(runtime, runtime->address, l->runtime_interpreters_head, &runtime->head))
        return false;
    size_t count = 0;
    for (uint64_t address = runtime->head; address; count++) {
        struct interpreter found = {.address = address,
                                    .gil_address = runtime->address + (uint64_t)l->runtime_gil};
        if (count == INTERPRETERS_MAX ||
            !read_word(runtime, address, l->interp_id, &found.id) ||
            !read_word(runtime, address, l->interp_next_thread_id, &found.next_thread_id) ||
            (present(l->interp_gil) &&
             !read_word(runtime, address, l->interp_gil, &found.gil_address)) ||
            !list_tstates(runtime, address, count, tstates) ||
            !buffer_add(interpreters, &found, sizeof found) ||
            !read_word(runtime, address, l->interp_next, &address))
            return false;
    }
    reverse(interpreters, sizeof(struct interpreter));
    reverse(tstates, sizeof(struct tstate));
    for (size_t i = 0; i < COUNT(struct tstate, *tstates); i++) {
        struct tstate *tstate = ITEMS(struct tstate, *tstates) + i;
        tstate->interpreter = count - 1 - tstate->interpreter;
    }
    return true;
}

static void forget(struct tstate *tstate)
{
    if (tstate->task)
        tstate->task->stack_changed = true;
    free(tstate->plan.data);
    free(tstate->stack.frames.data);
}

/* Survivors keep their order, so each search starts where the last one ended. */
static void carry_over(struct runtime *runtime, struct ynp_buffer *tstates)
{
    struct tstate *old = ITEMS(struct tstate, runtime->tstates);
    size_t old_count = COUNT(struct tstate, runtime->tstates), done = 0;
    for (size_t i = 0; i < COUNT(struct tstate, *tstates); i++) {
        struct tstate *fresh = ITEMS(struct tstate, *tstates) + i;
        size_t at = done;
        while (at < old_count && memcmp(&old[at].identity, &fresh->identity, sizeof fresh->identity))
            at++;
        if (at == old_count)
            continue;
        while (done < at)
            forget(&old[done++]);
        old[done].interpreter = fresh->interpreter;
        *fresh = old[done++];
    }
    while (done < old_count)
        forget(&old[done++]);
}

void runtime_scan(struct runtime *runtime)
{
    struct ynp_buffer interpreters = {0}, tstates = {0};
    runtime->incomplete = true;
    for (int attempt = 0; attempt < SCAN_ATTEMPTS && runtime->incomplete; attempt++)
        runtime->incomplete = !list_all(runtime, &interpreters, &tstates);
    if (!runtime->incomplete) {
        carry_over(runtime, &tstates);
        size_t both = MIN(interpreters.size, runtime->interpreters.size) / sizeof(struct interpreter);
        for (size_t i = 0; i < both; i++) {
            struct interpreter *fresh = ITEMS(struct interpreter, interpreters) + i;
            const struct interpreter *old = ITEMS(struct interpreter, runtime->interpreters) + i;
            if (fresh->gil_address == old->gil_address)
                fresh->gil = old->gil;
        }
        buffer_swap(&interpreters, &runtime->interpreters);
        buffer_swap(&tstates, &runtime->tstates);
    }
    free(interpreters.data);
    free(tstates.data);
}

/* Before 3.11, and after a fork in early 3.11, only the C library's own record has the id. */
static struct task *find_task(const struct runtime *runtime, const struct tstate *tstate)
{
    static const int32_t tid_offsets[] = {720 /* glibc */, 48 /* musl 1.2 */, 56 /* musl 1.1 */};
    struct task *task = tasks_find(runtime->tasks, tstate->native_id);
    for (size_t i = 0; !task && i < sizeof tid_offsets / sizeof *tid_offsets; i++) {
        uint64_t word;
        if (read_word(runtime, tstate->identity.pthread, tid_offsets[i], &word))
            task = tasks_find(runtime->tasks, (uint32_t)word);
        /* Unless it forked, the state's thread is dead and another has inherited the record. */
        if (task && tstate->native_id && task->tid != runtime->tasks->pid)
            return NULL;
    }
    return task;
}

/* A state made for a thread that has not started yet names the thread that made it. And before
 * 3.11, one that a dead thread left behind names its heir. So only a newer one in use takes over. */
static bool claim(struct runtime *runtime, const struct tstate *tstate, const struct task *task,
                  bool in_use)
{
    FOR_TSTATES(other, runtime) {
        if (other->task == task && other->interpreter == tstate->interpreter) {
            if (!in_use || other > tstate)
                return false;
            other->task = NULL;
        }
    }
    return true;
}

static void bind_one(struct runtime *runtime, struct tstate *tstate)
{
    const struct ynp_layout *l = runtime->layout;
    char copy[STRUCT_MAX];
    uint64_t pthread = tstate->identity.pthread, frame = 0;
    /* Read before the ids, which a thread sets before it has a frame. */
    if (!present(l->tstate_native_id))
        read_word(runtime, tstate->identity.address, l->tstate_frame, &frame);
    if (!remote_read(runtime->remote, tstate->identity.address, tstate_extent(l), copy) ||
        field(copy, l->tstate_id, 8) != tstate->identity.id)
        return;
    take_ids(l, tstate, copy);
    tstate->sought &= pthread == tstate->identity.pthread;
    if (!tstate->identity.pthread)
        return;
    struct task *task = find_task(runtime, tstate);
    if (!task && !tstate->sought) {
        tasks_list(runtime->tasks);
        task = find_task(runtime, tstate);
    }
    tstate->sought = true;
    if (!task || !claim(runtime, tstate, task, frame != 0))
        return;
    tstate->task = task;
    tstate->lent = false;
    tstate->unread = true;
    if (task->record.pthread != tstate->identity.pthread) {
        struct outbox *outbox = runtime->tasks->outbox;
        task->record.pthread = tstate->identity.pthread;
        outbox_send(outbox, &outbox->filling.threads, &task->record, sizeof task->record);
    }
}

void runtime_bind(struct runtime *runtime)
{
    FOR_TSTATES(tstate, runtime)
        if (!tstate->task)
            bind_one(runtime, tstate);
}

void runtime_unbind_gone(struct runtime *runtime)
{
    FOR_TSTATES(tstate, runtime)
        if (tstate->task && tstate->task->gone)
            tstate->task = NULL;
}

struct tstate *runtime_find(const struct runtime *runtime, uint64_t address)
{
    FOR_TSTATES(tstate, runtime)
        if (tstate->identity.address == address)
            return tstate;
    return NULL;
}

void runtime_free(struct runtime *runtime)
{
    FOR_TSTATES(tstate, runtime) {
        tstate->task = NULL;
        forget(tstate);
    }
    free(runtime->interpreters.data);
    free(runtime->tstates.data);
    free(runtime->pieces.data);
    free(runtime->copies.data);
}
