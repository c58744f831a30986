/* Enters each tick's samples and CPU time in the threads' ledgers. */
#pragma once

#include "tasks.h"

struct books {
    struct outbox *outbox;
    struct tasks *tasks;
    uint64_t carry_max_ns;
    int64_t still_after_ns;
    uint32_t ticks;
    bool has_unseen; /* the stand-in for threads that we did not see has its number */
    uint32_t unseen_number;
};

void books_add(struct books *books, struct ynp_tick tick);

/* Ends every run. */
void books_close(struct books *books);
