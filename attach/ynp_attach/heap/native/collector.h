/* What the two ways of finding tracked objects share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#pragma GCC visibility push(default)
#include "collector_api.h"
#pragma GCC visibility pop

/* Returns our copy of `size` bytes of the target, or NULL. */
static inline const uint8_t *ranges_find(const struct ynp_ranges *ranges, uint64_t address,
                                         uint64_t size)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (address < ranges->starts[middle])
            high = middle;
        else if (address >= ranges->ends[middle])
            low = middle + 1;
        else if (size > ranges->ends[middle] - address)
            return NULL;
        else
            return (const uint8_t *)(ranges->places[middle] + address - ranges->starts[middle]);
    }
    return NULL;
}

/* What is not in the copy reads as 0. */
static inline uint64_t ranges_int(const struct ynp_ranges *ranges, uint64_t address, size_t size)
{
    uint64_t value = 0;
    const uint8_t *place = ranges_find(ranges, address, size);
    if (place)
        memcpy(&value, place, size);
    return value;
}

static inline void tracked_add(struct ynp_tracked *found, uint64_t address)
{
    if (found->count < found->room)
        found->addresses[found->count] = address;
    found->count++;
}
