/* Reads the state of the target's garbage collector. */
#include "collector.h"

#define STATS_MAX 4096
#define REPEATS_IF_CONTESTED 6
#define TIME_TO_MOVE (50 * MICROSECOND)

static uint64_t state_of(const struct runtime *runtime, size_t interpreter)
{
    const struct ynp_layout *l = runtime->layout;
    if (!present(l->interp_gc))
        return runtime->address + (uint64_t)l->runtime_gc;
    return ITEMS(struct interpreter, runtime->interpreters)[interpreter].address +
           (uint64_t)l->interp_gc;
}

uint64_t collector_flag(const struct runtime *runtime, size_t interpreter)
{
    return state_of(runtime, interpreter) + (uint64_t)runtime->layout->gc_collecting;
}

/* From 3.15 each generation keeps a ring of its latest totals. */
static bool add_counts(const struct runtime *runtime, size_t interpreter, int64_t *collections)
{
    const struct ynp_layout *l = runtime->layout;
    bool rings = present(l->gc_young_ring);
    size_t young = rings ? (size_t)l->gc_young_ring : 1, old = rings ? (size_t)l->gc_old_ring : 1;
    size_t entry = (size_t)l->gc_stat_size, gap = rings ? 8 : 0;
    size_t size = (young + 2 * old) * entry + GENERATIONS * gap;
    uint64_t address = state_of(runtime, interpreter) + (uint64_t)l->gc_stats;
    char stats[STATS_MAX];
    if (size > sizeof stats || (rings && !remote_read(runtime->remote, address, 8, &address)) ||
        !remote_read(runtime->remote, address, size, stats))
        return false;
    const char *at = stats;
    for (size_t generation = 0; generation < GENERATIONS; generation++, at += gap) {
        uint64_t latest = 0;
        for (size_t i = 0; i < (generation ? old : young); i++, at += entry)
            latest = MAX(latest, field(at, l->gc_stat_collections, 6));
        collections[generation] += (int64_t)latest;
    }
    return true;
}

bool collector_count(const struct runtime *runtime, int64_t collections[GENERATIONS])
{
    size_t count = COUNT(struct interpreter, runtime->interpreters);
    if (!present(runtime->layout->interp_gc))
        count = MIN(count, 1);
    memset(collections, 0, GENERATIONS * sizeof *collections);
    for (size_t i = 0; i < count; i++)
        if (!add_counts(runtime, i, collections))
            return false;
    return count;
}

/* A finaliser can run Python code, or let another thread do so. The collector itself stands still. */
bool collector_confirm(const struct runtime *runtime, const struct tstate *tstate,
                       struct sighting *last)
{
    const struct ynp_layout *l = runtime->layout;
    const struct frame *leaf = ITEMS(struct frame, tstate->stack.frames);
    char copy[STRUCT_MAX];
    int64_t counts[GENERATIONS] = {0};
    uint32_t collecting;
    if (!tstate->stack.frames.size || !add_counts(runtime, tstate->interpreter, counts) ||
        !remote_read(runtime->remote, leaf->address, frame_extent(l), copy) ||
        !remote_read(runtime->remote, collector_flag(runtime, tstate->interpreter), 4, &collecting))
        return false;
    if (!collecting) /* it has ended since, so it was not held up */
        return true;
    struct sighting now = {.collection = 1 + counts[0] + counts[1] + counts[2],
                           .frame = leaf->address, .instruction = leaf->instruction,
                           .cpu_ns = tstate->task->cpu_ns};
    bool moved = frame_decode(l, leaf->address, copy).instruction != leaf->instruction;
    bool same_collection = now.collection == last->collection;
    bool same_place = now.frame == last->frame && now.instruction == last->instruction;
    /* A thread that waits for a CPU stands still whatever it runs, which proves nothing. */
    if (same_collection && same_place && !moved && now.cpu_ns < last->cpu_ns + TIME_TO_MOVE)
        return last->repeats >= REPEATS_IF_CONTESTED || !(last->contested || last->first);
    now.first = !last->collection || (same_collection && last->first);
    now.contested = moved || (same_collection && (last->contested || !same_place));
    now.repeats = same_collection && same_place && !moved ? MIN(last->repeats + 1, 1000) : 0;
    *last = now;
    return !now.contested || now.repeats >= REPEATS_IF_CONTESTED;
}
