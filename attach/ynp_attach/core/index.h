/* A hash index over an array that is kept elsewhere. */
#pragma once

#include "base.h"

struct index_slot {
    uint32_t hash, item; /* item is 0 in a free slot, else the position plus one */
};

struct index {
    struct index_slot *slots;
    uint32_t mask, count;
};

/* Gives, one per call, the positions added under `hash`, then -1. `*probe` starts at 0. */
static inline int32_t index_next(const struct index *index, uint32_t hash, uint32_t *probe)
{
    while (index->slots) {
        struct index_slot slot = index->slots[(hash + (*probe)++) & index->mask];
        if (!slot.item)
            break;
        if (slot.hash == hash)
            return (int32_t)slot.item - 1;
    }
    return -1;
}

bool index_add(struct index *index, uint32_t hash, size_t position);
void index_clear(struct index *index);
