#include "tree.h"

#include <stdlib.h>

#define FIRST_SLOTS 64
#define SEARCH_PAUSE 4096 /* failures between two searches of a full table */

static uint32_t blocks_used, blocks_held, search_from, failures;
static uint64_t last_serial;

void trees_open(void) { blocks_used = blocks_held = search_from = failures = 0; }

bool trees_crowded(void) { return blocks_held > YNP_BLOCKS / 2; }

/* Blocks that the daemon has freed come first, since they are already backed. */
static struct ynp_block *take_block(void)
{
    struct ynp_block *blocks = agent->region->blocks;
    uint32_t looks = blocks_used - blocks_held < 8 ? 0 : 64;
    if (blocks_used == YNP_BLOCKS)
        looks = failures++ % SEARCH_PAUSE ? 0 : YNP_BLOCKS;
    while (looks--) {
        struct ynp_block *block = &blocks[search_from++ % blocks_used];
        if (LOAD(block->state) == YNP_FREE)
            return failures = 0, block;
    }
    if (blocks_used == YNP_BLOCKS || !back(&blocks[blocks_used], sizeof *blocks))
        return NULL;
    STORE(agent->region->header.blocks_used, ++blocks_used);
    return &blocks[blocks_used - 1];
}

static bool add_block(struct tree *tree)
{
    uint32_t ordinal = tree->count / YNP_BLOCK_NODES;
    struct ynp_block **blocks = realloc(tree->blocks, (ordinal + 1) * sizeof *blocks);
    if (!blocks)
        return false;
    tree->blocks = blocks;
    struct ynp_block *block = blocks[ordinal] = take_block();
    if (!block)
        return false;
    block->kind = tree->kind, block->ordinal = ordinal, block->count = 0;
    block->tree = tree->serial, block->pthread = tree->pthread, block->tid = tree->tid;
    STORE(block->state, YNP_IN_USE);
    blocks_held++;
    return true;
}

static bool resize(struct tree *tree, uint32_t slot_count)
{
    struct child *old = tree->slots, *slots = calloc(slot_count, sizeof *slots);
    uint32_t old_count = tree->slot_count;
    if (!slots)
        return false;
    tree->slots = slots, tree->slot_count = slot_count;
    for (uint32_t i = 0; i < old_count; i++)
        if (old[i].successor)
            *tree_slot(tree, old[i].parent, old[i].name, old[i].place) = old[i];
    free(old);
    return true;
}

struct tree *tree_new(enum ynp_kind kind, int32_t tid, uint64_t pthread)
{
    struct tree *tree = calloc(1, sizeof *tree);
    if (!tree || !resize(tree, FIRST_SLOTS)) {
        free(tree);
        return NULL;
    }
    tree->kind = kind, tree->tid = tid, tree->pthread = pthread;
    tree->serial = ++last_serial, tree->holds = 1;
    return tree;
}

void tree_release(struct tree *tree)
{
    if (--tree->holds)
        return;
    for (uint32_t i = 0; i * YNP_BLOCK_NODES < tree->count; i++, blocks_held--)
        STORE(tree->blocks[i]->state, YNP_FINISHED);
    free(tree->blocks);
    free(tree->slots);
    free(tree);
}

int32_t tree_add(struct tree *tree, int32_t parent, uint32_t name, int32_t place, int32_t line)
{
    if ((2 * tree->count >= tree->slot_count && !resize(tree, 2 * tree->slot_count)) ||
        (tree->count % YNP_BLOCK_NODES == 0 && !add_block(tree)))
        return NO_NODE;
    int32_t node = (int32_t)tree->count++;
    *tree_slot(tree, parent, name, place) = (struct child){parent, place, name, tree->count};
    *tree_node(tree, node) = (struct ynp_tree_node){.parent = parent, .name = name, .line = line};
    STORE(tree->blocks[node / YNP_BLOCK_NODES]->count, (uint32_t)node % YNP_BLOCK_NODES + 1);
    return node;
}
