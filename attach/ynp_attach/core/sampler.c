/* The sampling thread: keeps time, takes ticks and hands them to the outbox. */
#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "thread.h"
#include "tick.h"

#define TICKS_FULL INT32_MAX
#define THREADS_FULL (1 << 16)
/* After a longer gap, the next tick does not pretend to know what happened in it. */
#define GAP_MAX (100 * MILLISECOND)

struct ynp_sampler {
    struct ynp_settings settings;
    struct outbox outbox;
    struct observer observer;
    pthread_t thread;
    _Atomic enum ynp_ending ending;
    _Atomic int64_t cpu_ns;
    uint64_t random;
    uint32_t ticks;
};

/* Between half and one and a half periods, so that periodic work cannot hide. */
static int64_t next_interval(struct ynp_sampler *s)
{
    uint64_t period = (uint64_t)s->settings.period_ns;
    s->random += UINT64_C(0x9e3779b97f4a7c15);
    return (int64_t)(period / 2 + mix(mix(s->random)) % period);
}

static enum ynp_ending sleep_until(const struct ynp_sampler *s, int64_t time)
{
    struct pollfd fds[] = {{.fd = s->settings.stop_fd, .events = POLLIN},
                           {.fd = s->settings.pidfd, .events = POLLIN}};
    int ready;
    do {
        int64_t left = time - monotonic_ns();
        left = MAX(left, 0);
        ready = ppoll(fds, 2, &(struct timespec){left / SECOND, left % SECOND}, NULL);
    } while (ready < 0 && errno == EINTR);
    return ready < 0 ? YNP_OUT_OF_MEMORY : fds[0].revents ? YNP_ASKED : ready ? YNP_MEMORY_GONE : YNP_GOING;
}

/* Books the samples just taken as a tick or, with no tick, closes every run. */
static void book(struct ynp_sampler *s, const struct ynp_tick *tick)
{
    struct outbox *outbox = &s->outbox;
    uint64_t *counters = outbox->filling.counters;
    uint64_t carry_max_ns = (uint64_t)(5 * s->settings.period_ns + 10 * MILLISECOND);
    pthread_mutex_lock(&outbox->lock);
    if (tick)
        outbox_put(outbox, &outbox->filling.ticks, tick, sizeof *tick);
    s->ticks += tick != NULL;
    outbox->open_runs.size = 0;
    FOR_TASKS(task, &s->observer.tasks) {
        struct ledger *ledger = &task->ledger;
        uint64_t cpu_ns = task->cpu_ns - task->booked_cpu_ns;
        task->booked_cpu_ns = task->cpu_ns;
        if (outbox->flushed)
            ledger->count = 0;
        if (tick && !task->gone) {
            ledger_add(ledger, outbox, task->record.number, s->ticks - 1, task->sample, cpu_ns,
                       carry_max_ns);
            outbox_put(outbox, &outbox->open_runs, ledger->runs, ledger->count * sizeof *ledger->runs);
            counters[YNP_SAMPLES]++;
            if (task->sample.stack == YNP_UNREADABLE)
                counters[task->failure]++;
            else
                counters[YNP_RETAKEN] += task->retaken;
        } else if (s->ticks) {
            ledger->carried_ns += cpu_ns;
            ledger_close(ledger, outbox, task->record.number, s->ticks - 1);
        }
    }
    outbox->flushed = false;
    pthread_mutex_unlock(&outbox->lock);
}

static enum ynp_ending take_tick(struct ynp_sampler *s, int64_t now, struct ynp_tick tick)
{
    struct observer *o = &s->observer;
    enum ynp_ending ending = observe(o, now);
    if (ending)
        return ending;
    book(s, &tick);
    tasks_reap(&o->tasks);
    s->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + o->steady.turn.visitor_cpu_ns;
    if (s->outbox.failed)
        return YNP_OUT_OF_MEMORY;
    bool full = trie_full(&o->trie) || codes_full(&o->steady.codes) || s->ticks == TICKS_FULL ||
                o->tasks.numbered >= THREADS_FULL;
    return full ? YNP_FULL : YNP_GOING;
}

static enum ynp_ending sample(struct ynp_sampler *s)
{
    int64_t period = s->settings.period_ns, last = monotonic_ns(), due = last;
    int64_t to_epoch = clock_ns(CLOCK_REALTIME) - last;
    int64_t end = s->settings.duration_ns ? last + s->settings.duration_ns : INT64_MAX;
    if (!period) {
        enum ynp_ending ending = take_tick(s, last, (struct ynp_tick){last + to_epoch, 0});
        return ending && ending != YNP_FULL ? ending : YNP_ELAPSED;
    }
    for (;;) {
        due += next_interval(s);
        int64_t now = monotonic_ns(), behind = MIN(now, end) - due;
        if (behind > period / 2) {
            int64_t missed = (behind + period / 2) / period;
            outbox_count(&s->outbox, YNP_LOST_LATE, (uint64_t)missed);
            due += missed * period;
        }
        enum ynp_ending ending = sleep_until(s, MIN(due, end));
        now = monotonic_ns();
        if (ending || now >= end)
            return ending ? ending : YNP_ELAPSED;
        if (outbox_backlogged(&s->outbox)) {
            outbox_count(&s->outbox, YNP_LOST_BACKLOG, 1);
            continue;
        }
        int64_t weight = MIN(now - last, MAX(2 * period, GAP_MAX));
        if ((ending = take_tick(s, now, (struct ynp_tick){now + to_epoch, weight})))
            return ending;
        last = now;
    }
}

static void *run(void *argument)
{
    struct ynp_sampler *s = argument;
    prctl(PR_SET_NAME, "ynp-sampler");
    prctl(PR_SET_TIMERSLACK, 1);
    bool started = observer_start(&s->observer, &s->settings, &s->outbox);
    enum ynp_ending ending = started ? sample(s) : YNP_OUT_OF_MEMORY;
    book(s, NULL);
    observer_free(&s->observer);
    s->ending = ending;
    eventfd_write(s->settings.ended_fd, 1);
    return NULL;
}

struct ynp_sampler *ynp_sampler_start(const struct ynp_settings *settings)
{
    if (!observer_fits(&settings->layout)) {
        errno = EINVAL;
        return NULL;
    }
    struct ynp_sampler *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    s->settings = *settings;
    s->random = settings->seed;
    pthread_mutex_init(&s->outbox.lock, NULL);
    int error = thread_start(&s->thread, run, s);
    if (error) {
        free(s);
        errno = error;
        return NULL;
    }
    return s;
}

const struct ynp_batch *ynp_sampler_drain(struct ynp_sampler *s, int flush)
{
    return outbox_drain(&s->outbox, flush);
}

enum ynp_ending ynp_sampler_ending(struct ynp_sampler *s)
{
    return s->ending;
}

int64_t ynp_sampler_cpu_ns(struct ynp_sampler *s)
{
    return s->cpu_ns;
}

void ynp_sampler_free(struct ynp_sampler *s)
{
    pthread_join(s->thread, NULL);
    outbox_free(&s->outbox);
    free(s);
}
