#include "alloc_live.h"

#include <errno.h>
#include <sys/mman.h>

#define FIRST_SLOTS 4096
#define MOST_SLOTS (1 << 21)

uint64_t live_bits[LIVE_MARKS / 64] __attribute__((aligned(4096)));
static uint8_t bearers[LIVE_MARKS] __attribute__((aligned(4096))); /* of each mark */

struct followed {
    const void *block;
    struct tree *tree;
    int64_t bytes;
    int32_t node;
};

/* A forked child finds it empty, whatever another thread was doing to it. */
static struct table {
    struct followed *slots;
    size_t slot_count, count;
} *table;

bool live_prepare(void) { return (table = table ?: map_wiped(sizeof *table)); }

/* A count that has reached its limit stays there. */
static void mark(const void *block, int change)
{
    size_t at = live_mark(block);
    if (bearers[at] < UINT8_MAX)
        bearers[at] = (uint8_t)(bearers[at] + change);
    uint64_t *word = &live_bits[at / 64], bit = UINT64_C(1) << at % 64;
    STORE(*word, bearers[at] ? *word | bit : *word & ~bit);
}

static size_t home_of(const void *block)
{
    return hash_word((uintptr_t)block / 16) & (table->slot_count - 1);
}

static size_t after(size_t at) { return (at + 1) & (table->slot_count - 1); }

static size_t place_of(const void *block)
{
    size_t at = home_of(block);
    while (table->slots[at].block && table->slots[at].block != block)
        at = after(at);
    return at;
}

static bool grow(void)
{
    struct table old = *table;
    size_t slot_count = 2 * old.slot_count ?: FIRST_SLOTS;
    int before = errno;
    struct followed *slots =
        slot_count <= MOST_SLOTS ? map_wiped(slot_count * sizeof *slots) : NULL;
    errno = before;
    if (!slots)
        return false;
    table->slots = slots, table->slot_count = slot_count;
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i].block)
            slots[place_of(old.slots[i].block)] = old.slots[i];
    if (old.slots)
        munmap(old.slots, old.slot_count * sizeof *slots);
    return true;
}

void live_add(const void *block, struct tree *tree, int32_t node, int64_t bytes)
{
    live_remove(block); /* an extension may have given it to free() instead of to Python */
    if (table->count >= table->slot_count / 4 * 3 && !grow()) {
        count_lost(YNP_ALLOCATIONS, YNP_NOT_FOLLOWED);
        return;
    }
    table->slots[place_of(block)] = (struct followed){block, tree, bytes, node};
    table->count++, tree->holds++;
    tree_node(tree, node)->amounts[ALLOC_LIVE_BYTES] += bytes;
    mark(block, 1);
}

/* Later entries of the run move up, so that a search may end at the first empty slot. */
static void vacate(size_t gap)
{
    size_t mask = table->slot_count - 1;
    for (size_t at = after(gap); table->slots[at].block; at = after(at))
        if (((at - home_of(table->slots[at].block)) & mask) >= ((at - gap) & mask))
            table->slots[gap] = table->slots[at], gap = at;
    table->slots[gap].block = NULL;
    table->count--;
}

bool live_remove(const void *block)
{
    if (!table->count)
        return false;
    size_t at = place_of(block);
    struct followed found = table->slots[at];
    if (!found.block)
        return false;
    tree_node(found.tree, found.node)->amounts[ALLOC_LIVE_BYTES] -= found.bytes;
    tree_release(found.tree);
    mark(block, -1);
    vacate(at);
    return true;
}

void live_forget_all(void)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->slot_count; i++)
        if (table->slots[i].block)
            tree_release(table->slots[i].tree);
    if (table->slots)
        munmap(table->slots, table->slot_count * sizeof *table->slots);
    *table = (struct table){0};
    madvise(bearers, sizeof bearers, MADV_DONTNEED); /* a mark that stays only costs time */
    madvise(live_bits, sizeof live_bits, MADV_DONTNEED);
}
