/* What the kernel says about one thread, from its files in /proc. */
#pragma once

#include "ledger.h"

enum task_file { FILE_SCHEDSTAT, FILE_SYSCALL, FILE_STAT, TASK_FILES };

struct task_stat {
    char state;
    uint64_t cpu_ns, birth;
    int cpu, policy;
};

struct task {
    int tid, inner_tid; /* as we see it, and as the target does */
    int folder_fd, fds[TASK_FILES];
    bool keeps_files, lacks_schedstat, gone;

    uint64_t cpu_ns, slices;
    int64_t ran_at;
    enum ynp_state doing; /* RUNNING for any thread that is not blocked, LOCK for any futex */
    uint64_t futex;

    /* The sampler's notes on the thread. */
    struct ynp_thread record;
    bool listed, polled, may_have_held_gil, stack_stale, stack_changed, has_tstate;
    bool holds_gil, attached, retaken;
    bool ran_python; /* it may have, since the last tick */
    bool went_on;    /* its frames show that it has */
    bool standing;   /* its standstill has been reported */
    uint32_t still_stack;
    int64_t still_since_ns, still_until_ns;
    uint64_t slots_digest; /* 0 if unknown */
    int64_t slots_due;
    bool suspect; /* it may have held the GIL since it was last polled */
    uint32_t native_streak;
    uint8_t held_lately; /* a bit for each of the last samples that found it with the GIL */
    int32_t stack;
    enum ynp_counter failure; /* why the stack is unreadable, if it is */
    uint64_t booked_cpu_ns;
    struct sample sample;
    struct ledger ledger;
};

/* Whether its last sample found it blocked on something other than a GIL. */
static inline bool task_waits(const struct task *task)
{
    uint8_t state = task->sample.state;
    return state != YNP_RUNNING && state != YNP_NATIVE && state != YNP_GIL_WAIT;
}

/* Returns NULL if the thread has gone. */
struct task *task_open(int folder_fd, int tid, bool keep_files, bool nested_namespace);

/* Updates cpu_ns and slices, and returns whether they moved. */
bool task_read_time(struct task *task);

/* Updates doing and futex. */
void task_read_doing(struct task *task);

bool task_read_stat(struct task *task, struct task_stat *stat);

/* Reads the id that a thread has in its own PID namespace, and whether that is not ours. */
bool task_read_inner_tid(int folder_fd, int tid, int *inner_tid, bool *nested);

void task_free(struct task *task);
