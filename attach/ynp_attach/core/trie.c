/* Gives each distinct stack a number. */
#include "trie.h"

/* The sampler ends after the tick that passes this. Within that tick there is as much room again. */
#define NODES_FULL (1 << 18)

bool trie_start(struct trie *trie)
{
    for (uint32_t marker = 0; marker < YNP_MARKERS; marker++)
        if (trie_child(trie, NO_PARENT, marker, 0) == NO_ROOM)
            return false;
    return true;
}

int32_t trie_child(struct trie *trie, int32_t parent, uint32_t code, int32_t offset)
{
    if (parent == NO_ROOM)
        return NO_ROOM;
    struct ynp_node node = {parent, code, offset};
    uint32_t hash = (uint32_t)mix(mix((uint64_t)parent << 32 | code) + (uint32_t)offset), probe = 0;
    for (int32_t at; (at = index_next(&trie->index, hash, &probe)) >= 0;)
        if (!memcmp(ITEMS(struct ynp_node, trie->nodes) + at, &node, sizeof node))
            return at;
    size_t count = COUNT(struct ynp_node, trie->nodes);
    if (count >= 2 * NODES_FULL || !buffer_add(&trie->nodes, &node, sizeof node))
        return NO_ROOM;
    index_add(&trie->index, hash, count);
    outbox_send(trie->outbox, &trie->outbox->filling.nodes, &node, sizeof node);
    return (int32_t)count;
}

bool trie_full(const struct trie *trie)
{
    return COUNT(struct ynp_node, trie->nodes) >= NODES_FULL;
}

void trie_free(struct trie *trie)
{
    free(trie->nodes.data);
    free(trie->index.slots);
}
