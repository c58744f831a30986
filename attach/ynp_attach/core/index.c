/* A hash index over an array that is kept elsewhere. */
#include "index.h"

#define FIRST_SIZE 64

static void place(struct index *index, struct index_slot slot)
{
    uint32_t at = slot.hash;
    while (index->slots[at & index->mask].item)
        at++;
    index->slots[at & index->mask] = slot;
    index->count++;
}

bool index_add(struct index *index, uint32_t hash, size_t position)
{
    if (2 * index->count >= index->mask) {
        uint32_t size = index->slots ? 2 * (index->mask + 1) : FIRST_SIZE;
        struct index larger = {.slots = calloc(size, sizeof *larger.slots), .mask = size - 1};
        if (!larger.slots)
            return false;
        for (uint32_t i = 0; index->slots && i <= index->mask; i++)
            if (index->slots[i].item)
                place(&larger, index->slots[i]);
        free(index->slots);
        *index = larger;
    }
    place(index, (struct index_slot){hash, (uint32_t)position + 1});
    return true;
}

void index_clear(struct index *index)
{
    /* Shrinking keeps one deep stack from making every later clear slow. */
    if (index->mask >= FIRST_SIZE) {
        free(index->slots);
        *index = (struct index){0};
    } else if (index->slots) {
        memset(index->slots, 0, FIRST_SIZE * sizeof *index->slots);
        index->count = 0;
    }
}
