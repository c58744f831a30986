#include "serve.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "exceptions.h"
#include "guard.h"
#include "resident.h"
#include "thread.h"
#include "trace.h"

#define BEAT_NS 250000000
#define MISSED_BEATS 20 /* counted, not timed, so that a target may be suspended for long */
#define POLL_NS 1000000
#define STACK_BYTES (8 << 20) /* musl's default is too small for CPython's compiler */

/* All that a thread knows of its daemon, so that another thread can go on after a fork. */
struct visit {
    struct visit *next; /* among those that are parked */
    enum { MAPPING, GUARDING, CLAIMING, SERVING, OVER } stage;
    int fd;
    struct ynp_region *region;
    uint32_t generation, answered, beat, missed;
    int64_t next_beat_ns;
    bool saw_rival;
    uint32_t rival_beat;
};

static void poll_pause(void) { nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL); }

static bool is_abandoned(struct visit *visit)
{
    int64_t now = monotonic_ns();
    if (now >= visit->next_beat_ns) {
        uint32_t beat = visit->region ? LOAD(visit->region->header.heartbeat) : 0;
        visit->missed = beat == visit->beat ? visit->missed + 1 : 0;
        visit->beat = beat, visit->next_beat_ns = now + BEAT_NS;
    }
    return visit->missed > MISSED_BEATS;
}

static bool is_connected(struct visit *visit)
{
    return visit->generation && visit->generation == LOAD(agent->generation);
}

/* No hook may be using the region any more. */
static void let_go(struct visit *visit)
{
    lock();
    if (agent->region == visit->region)
        agent->region = NULL;
    unlock();
    if (visit->region)
        munmap(visit->region, sizeof *visit->region);
    visit->stage = OVER;
}

static void end(struct visit *visit, enum ynp_presence why)
{
    STORE(visit->region->header.presence, why);
    if (is_connected(visit) && guard_enter()) {
        if (is_connected(visit))
            resident_close();
        guard_leave();
    }
    while (is_connected(visit)) /* the exit handler is closing it */
        poll_pause();
    let_go(visit);
}

static bool is_region(int fd)
{
    int seals = fcntl(fd, F_GET_SEALS);
    return seals > 0 && seals & F_SEAL_SHRINK && lseek(fd, 0, SEEK_END) >= (off_t)sizeof(struct ynp_region);
}

/* With no mapping, only the file can tell the daemon not to wait. */
static void close_cramped(int fd)
{
    off_t place = offsetof(struct ynp_region, header.presence);
    if (is_region(fd) && lseek(fd, place, SEEK_SET) == place)
        (void)!write(fd, &(uint32_t){YNP_CRAMPED}, sizeof(uint32_t));
    close(fd);
}

/* The daemon sizes the file and then seals it. The descriptor is closed at once: the application
 * may close and reuse any number. */
static void map_region(struct visit *visit)
{
    int seals = fcntl(visit->fd, F_GET_SEALS);
    if (!seals && !is_abandoned(visit)) {
        poll_pause();
        return;
    }
    visit->stage = OVER;
    if (seals < 0)
        return;
    struct ynp_region *region = MAP_FAILED;
    if (is_region(visit->fd))
        region = mmap(NULL, sizeof *region, PROT_READ | PROT_WRITE, MAP_SHARED, visit->fd, 0);
    if (region == MAP_FAILED) {
        close_cramped(visit->fd);
        return;
    }
    close(visit->fd);
    madvise(region, sizeof *region, MADV_DONTFORK);
    madvise(region, sizeof *region, MADV_DONTDUMP);
    visit->region = region, visit->stage = GUARDING, visit->missed = 0;
    if (region->header.version != YNP_AGENT_VERSION)
        end(visit, YNP_FAILED);
}

static void open_link(struct visit *visit)
{
    if (!guard_enter()) {
        end(visit, YNP_EXITING);
        return;
    }
    visit->generation = resident_open();
    guard_leave();
    visit->stage = SERVING;
    if (visit->generation)
        STORE(visit->region->header.presence, YNP_SERVING);
    else
        end(visit, YNP_FAILED);
}

/* Wait for a rival that is leaving, or whose daemon is silent, until its thread gives it up. */
static void claim(struct visit *visit)
{
    lock();
    struct ynp_region *rival = agent->region;
    uint32_t beat = rival ? rival->header.heartbeat : 0;
    bool staying = rival && !rival->header.dismissed && LOAD(agent->generation);
    agent->region = rival ?: visit->region;
    unlock();
    if (!rival)
        open_link(visit);
    else if (staying && visit->saw_rival && beat != visit->rival_beat)
        end(visit, YNP_BUSY);
    else
        visit->saw_rival = staying, visit->rival_beat = beat, poll_pause();
}

static void answer(struct visit *visit, uint32_t asked)
{
    struct ynp_region *region = visit->region;
    if (!guard_enter()) {
        end(visit, YNP_EXITING);
        return;
    }
    bool done = is_connected(visit) && resident_answer(region->mailbox, &region->header.mail_size);
    guard_leave();
    if (done)
        STORE(region->header.answered, visit->answered = asked);
    else
        end(visit, YNP_FAILED);
}

static void rest(struct visit *visit, uint32_t rung)
{
    uint32_t *doorbell = &visit->region->header.doorbell;
    struct timespec beat = {.tv_nsec = recording(YNP_TRACING) ? TRACE_TICK_NS : BEAT_NS};
    bool quiet = syscall(SYS_futex, doorbell, FUTEX_WAIT, rung, &beat);
    if (quiet && recording(YNP_TRACING) && !LOAD(agent->parking))
        trace_tick();
    if (quiet && exception_hook_is_on() && !LOAD(agent->parking) && guard_enter()) {
        exception_hook_tend();
        guard_leave();
    }
}

static void step(struct visit *visit)
{
    if (visit->stage == MAPPING) {
        map_region(visit);
        return;
    }
    if (visit->stage == GUARDING) {
        guard_install(true);
        visit->stage = CLAIMING;
        return;
    }
    struct ynp_header *header = &visit->region->header;
    uint32_t rung = LOAD(header->doorbell), asked = LOAD(header->asked);
    if (LOAD(header->dismissed))
        end(visit, YNP_DISMISSED);
    else if (is_abandoned(visit))
        end(visit, YNP_ABANDONED);
    else if (visit->stage == CLAIMING)
        claim(visit);
    else if (!is_connected(visit))
        end(visit, YNP_EXITING);
    else if (asked != visit->answered)
        answer(visit, asked);
    else if (!LOAD(agent->parking))
        rest(visit, rung);
}

/* It takes at least one step, or a target that forks all the time would starve it. */
static void *run(void *argument)
{
    struct visit *visit = argument;
    on_agent_thread = true;
    prctl(PR_SET_NAME, "ynp agent"); /* after a fork, it has the main thread's name */
    for (bool going = true; going;) {
        step(visit);
        lock();
        going = visit->stage != OVER && !agent->parking;
        if (!going) {
            if (visit->stage != OVER)
                visit->next = agent->parked, agent->parked = visit, visit = NULL;
            agent->leaving[agent->departures++ % LEAVING_MAX] = own_tid();
            agent->running--;
        }
        unlock();
    }
    free(visit);
    return NULL;
}

static bool launch(struct visit *visit)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    lock(), agent->running++, unlock();
    bool launched = !pthread_create(&(pthread_t){0}, &attributes, run, visit);
    if (!launched)
        lock(), agent->running--, unlock();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return launched;
}

static bool prepare(void)
{
    static uint32_t busy;
    lock_at(&busy);
    if (!agent && threads_prepare())
        STORE(agent, map_wiped(sizeof *agent));
    STORE(busy, 0);
    return agent;
}

void ynp_agent_main(int fd)
{
    on_agent_thread = true;
    struct visit *visit = prepare() ? calloc(1, sizeof *visit) : NULL;
    if (!visit) {
        close_cramped(fd);
        return;
    }
    visit->fd = fd;
    map_region(visit);
    if (visit->stage == OVER) {
        free(visit);
        return;
    }
    guard_install(false);
    if (launch(visit))
        return;
    if (visit->region)
        end(visit, YNP_CRAMPED);
    else
        close_cramped(fd);
    free(visit);
}

void serve_park(void)
{
    lock();
    STORE(agent->parking, true);
    if (agent->region) {
        uint32_t *doorbell = &agent->region->header.doorbell;
        __atomic_add_fetch(doorbell, 1, __ATOMIC_SEQ_CST);
        syscall(SYS_futex, doorbell, FUTEX_WAKE, 1);
    }
    unlock();
}

/* The kernel counts a thread for a little longer than libc does. Signal 0 only asks. */
bool serve_is_parked(void)
{
    lock();
    bool parked = !agent->running;
    for (int32_t *tid = agent->leaving; parked && tid < agent->leaving + LEAVING_MAX; tid++)
        if (*tid && (parked = syscall(SYS_tgkill, getpid(), *tid, 0)))
            *tid = 0;
    unlock();
    return parked;
}

bool serve_has_visits(void) { return LOAD(agent->parked); }

static void give_up(struct visit *visit)
{
    if (is_connected(visit))
        resident_close();
    if (visit->region)
        STORE(visit->region->header.presence, YNP_CRAMPED);
    else
        close(visit->fd);
    let_go(visit);
    free(visit);
}

void serve_resume(void)
{
    lock();
    struct visit *visit = agent->parked;
    agent->parked = NULL, STORE(agent->parking, false);
    unlock();
    for (struct visit *next; visit; visit = next) {
        next = visit->next;
        if (!launch(visit))
            give_up(visit);
    }
}
