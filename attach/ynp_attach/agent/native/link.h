/* The state of the present connection, which a forked child finds zeroed. */
#pragma once
#include "python.h"

#include "format.h"

#define LEAVING_MAX 8

struct link {
    uint32_t lock;
    uint32_t generation;       /* differs for each connection; 0 while there is none */
    bool on[YNP_KINDS];        /* a hook does nothing unless its recording is on */
    struct ynp_region *region; /* NULL while there is no connection */
    struct thread *threads;

    uint32_t entered; /* threads of the agent that have or want the GIL */
    uint32_t pauses;  /* of the collector, one for each such thread that has it */
    uint32_t forks;   /* under way */
    uint32_t running, departures;
    int32_t leaving[LEAVING_MAX]; /* threads of the agent that the kernel may still count */
    bool parking;
    struct visit *parked;
};

/* Mapped once and never freed: a hook may look at it at any time. */
extern struct link *agent;
extern struct ynp_agent_layout layout;

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)
#define AT(type, base, offset) (*(type *)((char *)(base) + (offset)))

static inline bool recording(enum ynp_kind kind) { return LOAD(agent->on[kind]); }

static inline size_t hash_word(uint64_t word)
{
    return (size_t)(word * UINT64_C(0x9E3779B97F4A7C15) >> 32);
}

/* Hold it for a moment only, and never while calling Python: its holder must not need the GIL. */
void lock(void);
void unlock(void);
/* The same for another lock, which a store of 0 releases. */
void lock_at(uint32_t *word);

/* Zeroed memory that a forked child finds zeroed again. NULL if there is none. */
void *map_wiped(size_t size);
/* Back a part of the region before its first use, so that a shortage is no SIGBUS. */
bool back(void *start, size_t size);
void count_lost(enum ynp_kind, enum ynp_loss);
int64_t monotonic_ns(void);
void pause_briefly(void);
int32_t own_tid(void);
