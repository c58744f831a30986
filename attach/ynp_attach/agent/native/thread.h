/* What the agent keeps for each thread that has run one of its hooks. */
#pragma once
#include "tree.h"

#define DEPTH_MAX 1024

struct captured {
    object *code;
    uint32_t name;
    int32_t offset;
};

struct thread {
    struct thread *next, *previous;
    uint32_t generation;
    int32_t tid;
    bool inside; /* a hook of ours is running, or this is the agent's own thread */
    bool named;  /* its name has been looked for */
    struct tree *trees[YNP_KINDS];
    struct tracer *tracer; /* trace_threads.c owns it, and it is gone once the epoch differs */
    uint32_t trace_epoch;
    uint32_t depth;
    struct captured stack[DEPTH_MAX + 1]; /* innermost first; not on a C stack that may be small */
};

extern __thread struct thread *own_thread;
extern __thread bool on_agent_thread;

bool threads_prepare(void);
struct thread *thread_enrol(void);

/* NULL if there is no connection, no memory, or the thread is ending. */
static inline struct thread *this_thread(void)
{
    struct thread *thread = own_thread;
    uint32_t generation = LOAD(agent->generation);
    return thread && generation && thread->generation == generation ? thread : thread_enrol();
}

/* These need the lock. The first is NULL unless the recording is on and there is memory. */
struct tree *thread_tree(struct thread *, enum ynp_kind);
void threads_release(enum ynp_kind);
