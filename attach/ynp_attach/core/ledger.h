/* Folds one thread's samples into runs, and shares out its CPU time among them.
 *
 * The kernel reports a running thread's CPU time in steps of a scheduler tick. Each step goes to
 * the samples that found the thread running, never to the wait that it was in when we looked.
 */
#pragma once

#include "outbox.h"

#define LEDGER_RUNS 16

struct sample {
    uint32_t stack;
    uint8_t state;
    bool holds_gil;
};

struct ledger {
    struct ynp_run runs[LEDGER_RUNS]; /* the last is open; the others wait for CPU time */
    uint32_t unpaid[LEDGER_RUNS];     /* running samples that have had none yet */
    size_t count;
    uint64_t carried_ns; /* spent while no sample was looking */
};

/* The caller of these holds the outbox's lock. CPU time is carried forward to the thread's next
 * running sample, but no more than `carry_max_ns`: then it is put down to no stack. */
void ledger_add(struct ledger *ledger, struct outbox *outbox, uint32_t thread, uint32_t tick,
                struct sample sample, uint64_t cpu_ns, uint64_t carry_max_ns);
void ledger_close(struct ledger *ledger, struct outbox *outbox, uint32_t thread, uint32_t last_tick);
