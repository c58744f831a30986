/* Chooses the allocations to record, and adds what each stands for to its stack.
 *
 * Blocks are laid end to end, each as long as its size but at least UNIT. The line is cut into
 * stretches of N units, and the block under one random point of each is recorded. So small blocks
 * are taken one in N, larger ones more often, and none has to stand for more than a stretch. */
#pragma once
#include "alloc_live.h"

#define UNIT 512
#define LANES 256

/* A thread finds its lane without thread-local storage, which costs a call in a loaded library.
 * Threads that share a lane and no GIL may lose a step of `ahead`, and nothing worse. */
struct lane {
    int64_t ahead;  /* from here to the next point */
    int64_t beyond; /* from that point to the end of its stretch */
    uint64_t random;
} __attribute__((aligned(64)));

extern struct lane lanes[LANES] __attribute__((visibility("hidden")));
/* Smaller blocks need only the test in `alloc_passes`. It is 0 if every block matters. */
extern size_t alloc_quick_below __attribute__((visibility("hidden")));

static inline size_t lane_number(void)
{
    uint32_t hash; /* of the thread pointer's lower half */
    __asm__("imul $0x61C88647, %%fs:0, %0" : "=r"(hash) : : "cc");
    return hash >> 24;
}

/* True for nearly all allocations, which are then done with. */
static inline bool alloc_passes(size_t size)
{
    struct lane *lane = &lanes[lane_number()];
    if (__builtin_expect(size >= alloc_quick_below, 0))
        return false;
    int64_t ahead = lane->ahead - UNIT;
    if (__builtin_expect(ahead < 0, 0))
        return false;
    lane->ahead = ahead;
    return true;
}

/* Whether this thread is in an allocator hook. */
bool alloc_under_way(void);

/* For a new block that did not pass. These two need no GIL. */
void alloc_record(const void *block, size_t size);
/* Call it before the block is given back, or another thread may have its address first.
 * Returns whether it had been recorded. */
bool alloc_forget(const void *block);
