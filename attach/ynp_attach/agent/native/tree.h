/* A tree of stacks in the shared region. The agent never reads its structure back from there. */
#pragma once
#include "link.h"

#define NO_NODE (-2)

struct tree {
    enum ynp_kind kind;
    int32_t tid;
    uint64_t pthread, serial;
    size_t holds; /* its thread's, and one for each thing that will still change an amount */
    uint32_t count, slot_count;
    struct ynp_block **blocks;
    struct child {
        int32_t parent, place;
        uint32_t name, successor; /* the node's number plus one; 0 in an empty slot */
    } *slots;
};

void trees_open(void);
/* Whether so many blocks are taken that new threads had better share a tree. */
bool trees_crowded(void);

/* These three need the lock. A new tree has one hold; the last release finishes and frees it. */
struct tree *tree_new(enum ynp_kind, int32_t tid, uint64_t pthread);
void tree_release(struct tree *);
/* Returns NO_NODE if there is no room. `place` tells calls of one name apart, and is not shown. */
int32_t tree_add(struct tree *, int32_t parent, uint32_t name, int32_t place, int32_t line);

/* The only thread that adds to a tree may call these without the lock. */
static inline struct child *tree_slot(struct tree *tree, int32_t parent, uint32_t name,
                                      int32_t place)
{
    uint64_t word = ((uint64_t)(uint32_t)parent << 32 | name) + ((uint64_t)(uint32_t)place << 17);
    for (size_t at = hash_word(word);; at++) {
        struct child *slot = &tree->slots[at & (tree->slot_count - 1)];
        if (!slot->successor ||
            (slot->parent == parent && slot->name == name && slot->place == place))
            return slot;
    }
}

static inline int32_t tree_find(struct tree *tree, int32_t parent, uint32_t name, int32_t place)
{
    uint32_t successor = tree_slot(tree, parent, name, place)->successor;
    return successor ? (int32_t)successor - 1 : NO_NODE;
}

static inline struct ynp_tree_node *tree_node(struct tree *tree, int32_t node)
{
    return &tree->blocks[node / YNP_BLOCK_NODES]->nodes[node % YNP_BLOCK_NODES];
}
