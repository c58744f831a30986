#include "alloc_tally.h"

#include "alloc_record.h"
#include "names.h"

/* Each has a lock of its own, so that threads with no GIL do not queue at every allocation.
 * It is taken before the agent's lock. */
static struct tally {
    uint32_t lock;
    int32_t tid; /* of the thread that used it last */
    struct tree *tree;
    int64_t *amounts;
} __attribute__((aligned(64))) *tallies;
static uint32_t name;

bool tally_prepare(bool wanted)
{
    static const struct naming naming = {.kind = KIND_MARKER, .name.utf8 = "<stacks not recorded>"};
    if (wanted)
        name = name_add((struct name_key){.first = &naming}, &naming);
    return (tallies = tallies ?: map_wiped(LANES * sizeof *tallies));
}

static void let_go(struct tally *tally)
{
    if (tally->tree)
        tree_release(tally->tree);
    tally->tid = 0, tally->tree = NULL, tally->amounts = NULL;
}

static void take_over(struct tally *tally, struct thread *thread)
{
    lock();
    let_go(tally);
    struct tree *tree = thread_tree(thread, YNP_ALLOCATIONS);
    /* The lane is the node's place, so that no two tallies add to one node of a shared tree. */
    int32_t place = (int32_t)(tally - tallies);
    int32_t node = tree ? tree_find(tree, YNP_NO_PARENT, name, place) : NO_NODE;
    if (tree && node == NO_NODE)
        node = tree_add(tree, YNP_NO_PARENT, name, place, 0);
    if (node != NO_NODE) {
        tree->holds++;
        tally->tid = thread->tid, tally->tree = tree;
        tally->amounts = tree_node(tree, node)->amounts;
    } else if (recording(YNP_ALLOCATIONS))
        count_lost(YNP_ALLOCATIONS, YNP_NO_ROOM);
    unlock();
}

void tally_add(struct thread *thread, size_t lane, int64_t bytes)
{
    struct tally *tally = &tallies[lane];
    lock_at(&tally->lock);
    if (tally->tid != thread->tid)
        take_over(tally, thread);
    int64_t *amounts = tally->amounts;
    if (amounts)
        amounts[ALLOC_COUNT]++, amounts[ALLOC_RECORDED]++, amounts[ALLOC_BYTES] += bytes;
    STORE(tally->lock, 0);
}

void tally_finish(void)
{
    for (struct tally *tally = tallies; tallies && tally < tallies + LANES; tally++) {
        lock_at(&tally->lock);
        lock();
        let_go(tally);
        unlock();
        STORE(tally->lock, 0);
    }
}
