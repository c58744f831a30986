/* Reads the GILs, to learn who holds each and whose stack can have changed. */
#include "gils.h"

#define COND_SIZE 48

struct copy {
    uint64_t next_thread_id;
    char gil[STRUCT_MAX];
};

size_t gil_extent(const struct ynp_layout *l)
{
    return EXTENT(l->gil_last_holder, l->gil_locked, l->gil_switch_number, l->gil_enabled,
                  l->gil_cond + COND_SIZE, l->gil_switch_cond + COND_SIZE);
}

/* glibc counts a condition's waiters, even those that were woken but have not had a CPU yet, above
 * three bits of flags. Version 2.41 moved the count. A place is ruled out once its flags are wrong. */
static uint32_t count_waiters(struct runtime *runtime, const char *copy)
{
    static const int32_t places[] = {36, 28};
    const uint64_t monotonic_clock = 2;
    uint32_t waiters = 0, fitting = 0;
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        uint64_t taking = field(copy, runtime->layout->gil_cond + places[i], 4);
        uint64_t dropping = field(copy, runtime->layout->gil_switch_cond + places[i], 4);
        runtime->not_waiter_count[i] |= taking % 8 != monotonic_clock || dropping % 8 != monotonic_clock;
        if (!runtime->not_waiter_count[i]) {
            waiters = (uint32_t)(taking / 8 + dropping / 8);
            fitting++;
        }
    }
    return fitting == 1 ? waiters : 0;
}

static struct gil decode(const struct ynp_layout *l, const char *copy)
{
    return (struct gil){
        .last_holder = field(copy, l->gil_last_holder, 8),
        .switches = field(copy, l->gil_switch_number, 8),
        .enabled = !present(l->gil_enabled) || field(copy, l->gil_enabled, 4),
        .locked = field(copy, l->gil_locked, 4) == 1,
    };
}

static struct task *holder_of(const struct runtime *runtime, struct gil gil)
{
    const struct tstate *tstate = runtime_find(runtime, gil.last_holder);
    return tstate ? tstate->task : NULL;
}

/* Returns false if others than the two holders may have had it in between. */
static bool mark_holders(struct runtime *runtime, struct gil before, struct gil now)
{
    if (!now.enabled)
        return false;
    struct task *holder = holder_of(runtime, now), *earlier = holder_of(runtime, before);
    bool handed_over = now.last_holder != before.last_holder;
    if (holder) {
        holder->may_have_held_gil = true;
        holder->holds_gil |= now.locked;
    } else if (now.locked) {
        runtime->scans_due = MAX(runtime->scans_due, 1);
    }
    if (earlier)
        earlier->may_have_held_gil = true;
    return before.enabled && now.switches - before.switches == handed_over;
}

bool gils_poll(struct runtime *runtime)
{
    const struct ynp_layout *l = runtime->layout;
    struct interpreter *interpreters = ITEMS(struct interpreter, runtime->interpreters);
    size_t count = COUNT(struct interpreter, runtime->interpreters);
    runtime->pieces.size = runtime->copies.size = 0;
    struct piece *pieces = buffer_grow(&runtime->pieces, 2 * count * sizeof *pieces);
    struct copy *copies = buffer_grow(&runtime->copies, count * sizeof *copies);
    if (!pieces || !copies)
        return false;
    for (size_t i = 0; i < count; i++) {
        pieces[2 * i] = (struct piece){
            .address = interpreters[i].address + (uint64_t)l->interp_next_thread_id,
            .size = 8, .data = &copies[i].next_thread_id};
        pieces[2 * i + 1] = (struct piece){
            .address = interpreters[i].gil_address, .size = gil_extent(l), .data = copies[i].gil};
    }
    remote_read_all(runtime->remote, pieces, 2 * count);

    bool accounted = true;
    runtime->gil_waiters = 0;
    for (size_t i = 0; i < count; i++) {
        bool read = pieces[2 * i].ok && pieces[2 * i + 1].ok;
        /* The count goes up a moment before the new state is linked in, hence a second scan. */
        if (!read || copies[i].next_thread_id != interpreters[i].next_thread_id)
            runtime->scans_due = 2;
        struct gil gil = read ? decode(l, copies[i].gil) : (struct gil){0};
        accounted &= mark_holders(runtime, interpreters[i].gil, gil);
        interpreters[i].gil = gil;
        if (gil.locked && (!i || interpreters[i].gil_address != interpreters[0].gil_address))
            runtime->gil_waiters += count_waiters(runtime, copies[i].gil);
    }
    return accounted;
}

void gils_recheck(struct runtime *runtime, struct task *task)
{
    const struct interpreter *interpreters = ITEMS(struct interpreter, runtime->interpreters);
    task->holds_gil = false;
    for (size_t i = 0; i < COUNT(struct interpreter, runtime->interpreters); i++) {
        char copy[STRUCT_MAX];
        if (remote_read(runtime->remote, interpreters[i].gil_address, gil_extent(runtime->layout),
                        copy)) {
            struct gil gil = decode(runtime->layout, copy);
            task->holds_gil |= gil.enabled && gil.locked && holder_of(runtime, gil) == task;
        }
    }
}

bool gils_contain(const struct runtime *runtime, uint64_t address)
{
    const struct interpreter *interpreters = ITEMS(struct interpreter, runtime->interpreters);
    for (size_t i = 0; i < COUNT(struct interpreter, runtime->interpreters); i++)
        if (address - interpreters[i].gil_address < (uint64_t)runtime->layout->gil_size)
            return true;
    return false;
}
