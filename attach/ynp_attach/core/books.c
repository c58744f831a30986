/* Enters each tick's samples and CPU time in the threads' ledgers. */
#include "books.h"

static void book_unseen(struct books *books)
{
    struct outbox *outbox = books->outbox;
    if (!books->tasks->unseen_ns)
        return;
    if (!books->has_unseen) {
        struct ynp_thread stand_in = {.number = books->unseen_number = books->tasks->numbered++};
        outbox_put(outbox, &outbox->filling.threads, &stand_in, sizeof stand_in);
        books->has_unseen = true;
    }
    struct ynp_run run = {.cpu_ns = books->tasks->unseen_ns, .first_tick = books->ticks - 1,
                          .thread = books->unseen_number, .stack = YNP_UNSAMPLED};
    outbox_put(outbox, &outbox->filling.runs, &run, sizeof run);
    books->tasks->unseen_ns = 0;
}

static void book_task(struct books *books, struct task *task, bool sampled)
{
    struct outbox *outbox = books->outbox;
    struct ledger *ledger = &task->ledger;
    uint64_t *counters = outbox->filling.counters, cpu_ns = task->cpu_ns - task->booked_cpu_ns;
    task->booked_cpu_ns = task->cpu_ns;
    if (outbox->flushed)
        ledger->count = 0;
    if (!sampled) {
        ledger->carried_ns += cpu_ns;
        ledger_close(ledger, outbox, task->record.number, books->ticks - 1);
        return;
    }
    ledger_add(ledger, outbox, task->record.number, books->ticks - 1, task->sample, cpu_ns,
               books->carry_max_ns);
    outbox_put(outbox, &outbox->open_runs, ledger->runs, ledger->count * sizeof *ledger->runs);
    counters[YNP_SAMPLES]++;
    if (task->sample.stack == YNP_UNREADABLE)
        counters[task->failure]++;
    else
        counters[YNP_RETAKEN] += task->retaken;
}

static void report_standstill(struct books *books, struct task *task, bool begins)
{
    struct ynp_standstill record = {.since_ns = task->still_since_ns, .tid = task->tid,
                                    .until_ns = begins ? 0 : task->still_until_ns,
                                    .state = task->sample.state};
    if (begins != task->standing)
        outbox_put(books->outbox, &books->outbox->filling.standstills, &record, sizeof record);
    task->standing = begins;
}

/* A thread that wakes and waits again on the same line is not standing still, however it looks. */
static void follow_stillness(struct books *books, struct task *task, const struct ynp_tick *tick)
{
    if (!tick || task->gone || task->sample.stack < YNP_MARKERS || task->went_on ||
        task->sample.stack != task->still_stack || (task_waits(task) && task->ran_python)) {
        report_standstill(books, task, false);
        task->still_stack = task->sample.stack;
        task->still_since_ns = tick ? tick->time_ns : 0;
    } else if (tick->time_ns - task->still_since_ns >= books->still_after_ns) {
        task->still_until_ns = tick->time_ns;
        report_standstill(books, task, true);
    }
}

static void book(struct books *books, const struct ynp_tick *tick)
{
    struct outbox *outbox = books->outbox;
    pthread_mutex_lock(&outbox->lock);
    if (tick) {
        outbox_put(outbox, &outbox->filling.ticks, tick, sizeof *tick);
        books->ticks++;
    }
    outbox->open_runs.size = 0;
    FOR_TASKS(task, books->tasks) {
        book_task(books, task, tick && !task->gone);
        if (books->still_after_ns)
            follow_stillness(books, task, tick);
    }
    book_unseen(books);
    outbox->flushed = false;
    pthread_mutex_unlock(&outbox->lock);
}

void books_add(struct books *books, struct ynp_tick tick)
{
    book(books, &tick);
}

void books_close(struct books *books)
{
    if (books->ticks)
        book(books, NULL);
}
