/* The agent's own thread: it serves one daemon, through shared memory alone, and then ends. */
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "names.h"
#include "resident.h"
#include "thread.h"

#define BEAT_NS 250000000
#define MISSED_BEATS 20 /* counted, not timed, so that a target may be suspended for long */
#define SHORT_WAITS 5000

static uint32_t last_generation;

static void wait_shortly(void) { nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL); }

/* The daemon sizes the file and then seals it. The descriptor is closed at once: the application
 * may close and reuse any number. */
static struct ynp_region *map_region(int fd)
{
    struct ynp_region *region = MAP_FAILED;
    int seals = 0;
    for (int i = 0; i < SHORT_WAITS && !(seals = fcntl(fd, F_GET_SEALS)); i++)
        wait_shortly();
    if (seals < 0)
        return NULL;
    if (seals & F_SEAL_SHRINK && lseek(fd, 0, SEEK_END) >= (off_t)sizeof *region)
        region = mmap(NULL, sizeof *region, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (region == MAP_FAILED)
        return NULL;
    madvise(region, sizeof *region, MADV_DONTFORK);
    madvise(region, sizeof *region, MADV_DONTDUMP);
    return region;
}

static bool prepare_once(void)
{
    static bool busy;
    while (__atomic_exchange_n(&busy, true, __ATOMIC_ACQUIRE))
        wait_shortly();
    if (!agent && threads_prepare())
        agent = map_wiped(sizeof *agent);
    STORE(busy, false);
    return agent;
}

/* An earlier daemon that was killed is given up by its thread in the time that this waits. */
static bool claim(struct ynp_region *region)
{
    uint32_t first_beat = 0;
    for (int i = 0; i < 2 * SHORT_WAITS; i++, wait_shortly()) {
        lock();
        struct ynp_region *other = agent->region;
        uint32_t beat = other ? other->header.heartbeat : 0;
        bool leaving = other && other->header.dismissed;
        agent->region = other ?: region;
        unlock();
        if (!other)
            return true;
        if (i && beat != first_beat && !leaving)
            return false;
        first_beat = beat;
    }
    return false;
}

static bool open_link(struct ynp_region *region)
{
    layout = region->header.layout;
    trees_open();
    if (!resident_enter())
        return false;
    bool opened = names_open();
    STORE(agent->generation, ++last_generation);
    struct thread *own = this_thread();
    if (own)
        own->inside = true;
    resident_leave();
    return opened && own;
}

static void close_link(void)
{
    bool entered = resident_enter();
    if (entered)
        resident_shut_down();
    lock();
    for (enum ynp_kind kind = 0; kind < YNP_KINDS; kind++)
        STORE(agent->on[kind], false);
    for (enum ynp_kind kind = 0; entered && kind < YNP_KINDS; kind++)
        threads_release(kind);
    if (entered)
        agent->threads = NULL, STORE(agent->generation, 0);
    unlock();
    if (!entered)
        return; /* the process is ending, and its last hooks may still use the region */
    names_close();
    resident_leave();
    struct ynp_region *region = agent->region;
    lock();
    agent->region = NULL;
    unlock();
    munmap(region, sizeof *region);
}

static enum ynp_presence serve(struct ynp_region *region)
{
    struct ynp_header *header = &region->header;
    uint32_t answered = 0, beat = 0, missed = 0;
    while (missed < MISSED_BEATS) {
        uint32_t rung = LOAD(header->doorbell), asked = LOAD(header->asked);
        if (LOAD(header->dismissed))
            return YNP_DISMISSED;
        if (asked != answered) {
            if (!resident_enter())
                return YNP_EXITING;
            bool done = resident_answer(region->mailbox, &header->mail_size);
            resident_leave();
            if (!done)
                return YNP_FAILED;
            STORE(header->answered, answered = asked);
            missed = 0; /* many requests may come within one beat */
            continue;
        }
        syscall(SYS_futex, &header->doorbell, FUTEX_WAIT, rung, &(struct timespec){.tv_nsec = BEAT_NS});
        missed = LOAD(header->heartbeat) == beat ? missed + 1 : 0;
        beat = header->heartbeat;
    }
    return YNP_ABANDONED;
}

/* Call this on a new thread that has every signal blocked and no thread state. `fd` is an empty
 * memfd that allows sealing, and that the daemon has been told of. */
__attribute__((visibility("default"))) void ynp_agent_main(int fd)
{
    struct ynp_region *region = map_region(fd);
    if (!region)
        return;
    struct ynp_header *header = &region->header;
    bool fit = header->version == YNP_AGENT_VERSION && prepare_once();
    if (!fit || !claim(region)) {
        STORE(header->presence, fit ? YNP_BUSY : YNP_FAILED);
        munmap(region, sizeof *region);
        return;
    }
    enum ynp_presence ending = YNP_FAILED;
    if (open_link(region)) {
        STORE(header->presence, YNP_SERVING);
        ending = serve(region);
    }
    STORE(header->presence, ending);
    close_link();
}
