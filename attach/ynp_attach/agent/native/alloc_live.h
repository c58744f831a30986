/* Follows recorded blocks until they are freed, which gives the bytes that are still live. */
#pragma once
#include "tree.h"

/* The columns of Kind.ALLOCATIONS in records.py. */
enum { ALLOC_COUNT, ALLOC_BYTES, ALLOC_LIVE_BYTES, ALLOC_RECORDED };

#define LIVE_MARKS (1 << 20)

/* A bit for each mark that some followed block has. Every free reads it, so it has to stay in the
 * cache: one line of it covers 8 KiB of the heap. */
extern uint64_t live_bits[LIVE_MARKS / 64] __attribute__((visibility("hidden")));

static inline size_t live_mark(const void *block) { return (uintptr_t)block / 16 % LIVE_MARKS; }

/* False only for a block that is not followed. It needs no lock. */
static inline bool live_maybe(const void *block)
{
    size_t mark = live_mark(block);
    return __atomic_load_n(&live_bits[mark / 64], __ATOMIC_RELAXED) >> mark % 64 & 1;
}

bool live_prepare(void);

/* These need the lock. `bytes` is what the block stands for in its node. */
void live_add(const void *block, struct tree *, int32_t node, int64_t bytes);
/* Returns whether the block was followed. */
bool live_remove(const void *block);
/* The live bytes stay as they are. */
void live_forget_all(void);
