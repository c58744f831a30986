/* The sampling thread: keeps time, takes ticks and hands them to the outbox. */
#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "books.h"
#include "meter.h"
#include "progress.h"
#include "thread.h"
#include "tick.h"

#define TICKS_FULL INT32_MAX
#define DEAD_THREADS_FULL 2048
#define PROGRESS_LOOKS 16 /* before a busy thread counts as standing still */
#define CARRY_SLACK (10 * MILLISECOND) /* a running thread's CPU time lags by a scheduler tick */
#define SPAN_MIN (100 * MILLISECOND)   /* a last reading that is shorter would be mostly rounding */
/* After a longer gap, the next tick does not pretend to know what happened in it. */
#define GAP_MAX (100 * MILLISECOND)

struct ynp_sampler {
    struct ynp_settings settings;
    struct outbox outbox;
    struct observer observer;
    struct books books;
    struct meter meter;
    pthread_t thread;
    _Atomic enum ynp_ending ending;
    _Atomic int64_t cpu_ns;
    uint64_t random;
    int64_t to_epoch;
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

static enum ynp_ending take_tick(struct ynp_sampler *s, int64_t now, int64_t weight_ns)
{
    struct observer *o = &s->observer;
    enum ynp_ending ending = observe(o, now);
    if (ending)
        return ending;
    if (s->settings.reading_period_ns)
        meter_tick(&s->meter, weight_ns);
    if (s->settings.still_after_ns)
        progress_check(&o->runtime, s->settings.still_after_ns / PROGRESS_LOOKS, now);
    if (s->settings.detail != YNP_PROCESS_ONLY)
        books_add(&s->books, (struct ynp_tick){now + s->to_epoch, weight_ns});
    tasks_reap(&o->tasks);
    if (outbox_has_news(&s->outbox))
        eventfd_write(s->settings.news_fd, 1);
    s->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + o->steady.turn.visitor_cpu_ns;
    if (s->outbox.failed)
        return YNP_OUT_OF_MEMORY;
    bool full = trie_full(&o->trie) || codes_full(&o->steady.codes) ||
                s->books.ticks == TICKS_FULL ||
                o->tasks.numbered >= COUNT(struct task *, o->tasks.all) + DEAD_THREADS_FULL;
    /* A new sampler also takes over when the time of day has been set. */
    bool stepped = llabs(clock_ns(CLOCK_REALTIME) - monotonic_ns() - s->to_epoch) > SECOND;
    return full || stepped ? YNP_FULL : YNP_GOING;
}

static void take_reading(struct ynp_sampler *s, int64_t now)
{
    struct ynp_reading reading;
    if (meter_read(&s->meter, now, &reading) && !outbox_backlogged(&s->outbox)) {
        reading.time_ns = now + s->to_epoch;
        outbox_send(&s->outbox, &s->outbox.filling.readings, &reading, sizeof reading);
    }
}

/* A late sampler drops ticks: it never hurries to catch up. */
static int64_t schedule(struct ynp_sampler *s, int64_t due, int64_t end)
{
    int64_t period = s->settings.period_ns, now = monotonic_ns();
    due += next_interval(s);
    int64_t behind = MIN(now, end) - due;
    if (behind <= period / 2)
        return due;
    int64_t missed = (behind + period / 2) / period;
    outbox_count(&s->outbox, YNP_LOST_LATE, (uint64_t)missed);
    return due + missed * period;
}

static enum ynp_ending sample(struct ynp_sampler *s)
{
    int64_t period = s->settings.period_ns, reading_period = s->settings.reading_period_ns;
    int64_t last = monotonic_ns(), reading_due = reading_period ? last + reading_period : INT64_MAX;
    int64_t end = s->settings.duration_ns ? last + s->settings.duration_ns : INT64_MAX;
    enum ynp_ending ending = YNP_GOING;
    s->to_epoch = clock_ns(CLOCK_REALTIME) - last;
    if (!period) {
        ending = take_tick(s, last, 0);
        return ending && ending != YNP_FULL ? ending : YNP_ELAPSED;
    }
    if (reading_period && !(ending = observe(&s->observer, last)))
        meter_start(&s->meter, &s->observer.runtime, last);
    for (int64_t due = schedule(s, last, end); !ending;) {
        if ((ending = sleep_until(s, MIN(MIN(due, reading_due), end))))
            break;
        int64_t now = monotonic_ns();
        if (now >= end)
            return YNP_ELAPSED;
        if (now >= reading_due) {
            take_reading(s, now);
            reading_due += ((now - reading_due) / reading_period + 1) * reading_period;
        }
        if (now < due)
            continue;
        if (outbox_backlogged(&s->outbox)) {
            outbox_count(&s->outbox, YNP_LOST_BACKLOG, 1);
        } else {
            ending = take_tick(s, now, MIN(now - last, MAX(2 * period, GAP_MAX)));
            last = now;
        }
        due = schedule(s, due, end);
    }
    return ending;
}

static void *run(void *argument)
{
    struct ynp_sampler *s = argument;
    prctl(PR_SET_NAME, "ynp-sampler");
    prctl(PR_SET_TIMERSLACK, 1);
    s->books = (struct books){
        .outbox = &s->outbox,
        .tasks = &s->observer.tasks,
        .still_after_ns = s->settings.still_after_ns,
        .carry_max_ns = s->settings.date_cpu ? 0 : (uint64_t)(5 * s->settings.period_ns + CARRY_SLACK),
    };
    bool started = observer_start(&s->observer, &s->settings, &s->outbox);
    enum ynp_ending ending = started ? sample(s) : YNP_OUT_OF_MEMORY;
    int64_t now = monotonic_ns();
    if (s->meter.runtime && ending != YNP_MEMORY_GONE && now - s->meter.read_at >= SPAN_MIN)
        take_reading(s, now);
    books_close(&s->books);
    meter_free(&s->meter);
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
