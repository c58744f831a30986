/* Folds one thread's samples into runs, and shares out its CPU time among them. */
#include "ledger.h"

static bool is_running(uint8_t state)
{
    return state == YNP_RUNNING || state == YNP_NATIVE;
}

static void send_oldest(struct ledger *ledger, struct outbox *outbox, size_t count)
{
    if (!count)
        return;
    outbox_put(outbox, &outbox->filling.runs, ledger->runs, count * sizeof *ledger->runs);
    ledger->count -= count;
    memmove(ledger->runs, ledger->runs + count, ledger->count * sizeof *ledger->runs);
    memmove(ledger->unpaid, ledger->unpaid + count, ledger->count * sizeof *ledger->unpaid);
}

static void send_carried(struct ledger *ledger, struct outbox *outbox, uint32_t thread,
                         uint32_t tick)
{
    struct ynp_run run = {
        .cpu_ns = ledger->carried_ns, .first_tick = tick, .thread = thread, .stack = YNP_UNSAMPLED};
    if (run.cpu_ns)
        outbox_put(outbox, &outbox->filling.runs, &run, sizeof run);
    ledger->carried_ns = 0;
}

static void pay(struct ledger *ledger)
{
    if (!ledger->count || !is_running(ledger->runs[ledger->count - 1].state))
        return;
    uint64_t shares = 0;
    for (size_t i = 0; i < ledger->count; i++)
        shares += ledger->unpaid[i];
    uint64_t share_ns = shares ? ledger->carried_ns / shares : 0;
    for (size_t i = 0; i < ledger->count; i++) {
        ledger->runs[i].cpu_ns += share_ns * ledger->unpaid[i];
        ledger->unpaid[i] = 0;
    }
    ledger->runs[ledger->count - 1].cpu_ns += ledger->carried_ns - share_ns * shares;
    ledger->carried_ns = 0;
}

static void extend(struct ledger *ledger, struct outbox *outbox, uint32_t thread, uint32_t tick,
                   struct sample sample)
{
    struct ynp_run *open = ledger->count ? &ledger->runs[ledger->count - 1] : NULL;
    if (!open || open->stack != sample.stack || open->state != sample.state ||
        open->holds_gil != sample.holds_gil) {
        send_oldest(ledger, outbox, ledger->count == LEDGER_RUNS);
        ledger->unpaid[ledger->count] = 0;
        open = &ledger->runs[ledger->count++];
        *open = (struct ynp_run){.first_tick = tick, .thread = thread, .stack = sample.stack,
                                 .state = sample.state, .holds_gil = sample.holds_gil};
    }
    open->count++;
    ledger->unpaid[ledger->count - 1] += is_running(sample.state);
}

void ledger_add(struct ledger *ledger, struct outbox *outbox, uint32_t thread, uint32_t tick,
                struct sample sample, uint64_t cpu_ns, uint64_t carry_max_ns)
{
    bool running = is_running(sample.state);
    ledger->carried_ns += cpu_ns;
    if (!running && ledger->carried_ns)
        pay(ledger);
    extend(ledger, outbox, thread, tick, sample);
    if (running && cpu_ns)
        pay(ledger);
    if (!running || cpu_ns)
        send_oldest(ledger, outbox, ledger->count - 1);
    if (ledger->carried_ns > carry_max_ns)
        send_carried(ledger, outbox, thread, tick);
}

void ledger_close(struct ledger *ledger, struct outbox *outbox, uint32_t thread, uint32_t last_tick)
{
    pay(ledger);
    send_oldest(ledger, outbox, ledger->count);
    send_carried(ledger, outbox, thread, last_tick);
}
