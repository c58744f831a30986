/* A hash table that spends four bytes a slot, since it holds every object's address. */
#include "scan.h"

#define FIRST_SLOTS 1024

/* Neighbours in the heap get neighbouring slots, which spares most cache misses. */
static size_t home(uint64_t key)
{
    return mix(key >> 9) + (key >> 4 & 31);
}

int32_t table_find(const struct table *table, uint64_t key)
{
    for (size_t i = home(key); table->slots; i++) {
        uint32_t held = table->slots[i & table->mask];
        if (!held)
            break;
        if (ITEMS(uint64_t, table->keys)[held - 1] == key)
            return (int32_t)held - 1;
    }
    return -1;
}

static void place(struct table *table, size_t position)
{
    uint64_t key = ITEMS(uint64_t, table->keys)[position];
    if (!key) /* the address of every holder */
        return;
    size_t i = home(key);
    while (table->slots[i & table->mask])
        i++;
    table->slots[i & table->mask] = (uint32_t)position + 1;
}

static bool enlarge(struct table *table)
{
    size_t size = table->slots ? 2 * (table->mask + 1) : FIRST_SLOTS;
    free(table->slots);
    table->slots = calloc(size, sizeof *table->slots);
    table->mask = size - 1;
    for (size_t i = 0; table->slots && i < COUNT(uint64_t, table->keys); i++)
        place(table, i);
    return table->slots;
}

int32_t table_add(struct scan *scan, struct table *table, uint64_t key)
{
    size_t count = COUNT(uint64_t, table->keys);
    if (count == INT32_MAX)
        scan->failure = SCAN_TOO_LARGE;
    if (!scan->failure && 2 * count >= table->mask && !enlarge(table))
        scan->failure = SCAN_NO_MEMORY;
    append(scan, &table->keys, &key, sizeof key);
    if (scan->failure)
        return -1;
    place(table, count);
    return (int32_t)count;
}
