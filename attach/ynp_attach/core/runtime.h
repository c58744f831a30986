/* Tracks the target's interpreters, their GILs and thread states, and whose each state is. */
#pragma once

#include "tasks.h"
#include "walk.h"

struct gil {
    uint64_t last_holder, switches;
    bool enabled, locked;
};

struct interpreter {
    uint64_t address, id, gil_address, next_thread_id;
    struct gil gil;
};

struct tstate {
    struct identity identity;
    uint64_t native_id;
    size_t interpreter;
    struct task *task; /* NULL until its thread is known */
    bool sought;       /* the kernel's threads were listed to look for these ids */
    bool lent;         /* `task` is not the thread that these ids name */
    bool unread;       /* `stack` cannot be relied on */
    struct ynp_buffer plan;
    struct stack stack;
};

struct runtime {
    struct remote *remote;
    const struct ynp_layout *layout;
    struct tasks *tasks;
    uint64_t address, head;
    struct ynp_buffer interpreters, tstates; /* each oldest first */
    struct ynp_buffer pieces, copies;
    uint32_t gil_waiters; /* at least so many threads wait for a GIL */
    bool not_waiter_count[2];
    int scans_due;
    bool incomplete; /* the last scan failed, so some thread states may be unknown */
};

#define FOR_TSTATES(tstate_, runtime)                                                              \
    for (struct tstate *tstate_ = ITEMS(struct tstate, (runtime)->tstates);                        \
         tstate_ != ITEMS(struct tstate, (runtime)->tstates) +                                     \
                        COUNT(struct tstate, (runtime)->tstates);                                  \
         tstate_++)

/* Reads the lists again, and keeps what is known of the thread states that are still in them. */
void runtime_scan(struct runtime *runtime);

/* Finds the threads of the states that have none yet. */
void runtime_bind(struct runtime *runtime);

void runtime_unbind_gone(struct runtime *runtime);
size_t tstate_extent(const struct ynp_layout *layout);
struct tstate *runtime_find(const struct runtime *runtime, uint64_t address);
void runtime_free(struct runtime *runtime);
