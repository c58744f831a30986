/* Keeps the list of the target's kernel threads, and polls only those that may have run.
 *
 * The process's CPU clock is the sum over its threads. While the threads that we poll account for
 * all of it, none of the others has run.
 */
#pragma once

#include <time.h>

#include "task.h"

#define TASKS_MAX 32768

#define FOR_TASKS(task, tasks)                                                                     \
    for (struct task **at_ = ITEMS(struct task *, (tasks)->all), *task;                            \
         at_ != ITEMS(struct task *, (tasks)->all) + COUNT(struct task *, (tasks)->all) &&         \
         (task = *at_);                                                                            \
         at_++)

struct tasks {
    int pid, folder_fd;
    struct outbox *outbox;
    struct ynp_buffer all; /* of pointers, by rising tid */
    clockid_t clock;
    uint64_t clock_ns, departed_ns; /* all CPU time, and that of threads not in the list */
    uint64_t unseen_ns;             /* the part of that which no thread has been booked for */
    uint64_t departed_slices;
    uint32_t numbered;
    bool has_clock, nested_namespace, listed_before;
    bool changed;  /* a thread came or went; the reader resets it */
    bool too_many; /* more than TASKS_MAX */
    bool stopped, stop_unknown; /* by job control */
};

void tasks_start(struct tasks *tasks);

/* Adds the threads that are new, and marks those that are gone. */
void tasks_list(struct tasks *tasks);

/* Polls the threads that may have held the GIL or ran lately, or else `everyone`. */
void tasks_poll(struct tasks *tasks, bool everyone, int64_t now);

/* Finds a thread by the id that the target knows it by. */
struct task *tasks_find(const struct tasks *tasks, uint64_t inner_tid);

/* Frees the threads that are gone. Nothing may point to them any more. */
void tasks_reap(struct tasks *tasks);

void tasks_free(struct tasks *tasks);
