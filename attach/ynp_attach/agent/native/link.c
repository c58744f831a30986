#include "link.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define POPULATE_WRITE 23 /* from Linux 5.14 */

struct link *agent;
struct ynp_agent_layout layout;

void lock_at(uint32_t *word)
{
    for (unsigned tries = 0; __atomic_exchange_n(word, 1, __ATOMIC_ACQUIRE); tries++)
        if (tries > 100) { /* sleep, since a yield would starve a holder of lower priority */
            int before = errno;
            nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
            errno = before;
        }
}

void lock(void) { lock_at(&agent->lock); }

void unlock(void) { STORE(agent->lock, 0); }

void *map_wiped(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if (!madvise(memory, size, MADV_WIPEONFORK))
        return memory;
    munmap(memory, size);
    return NULL;
}

bool back(void *start, size_t size)
{
    int before = errno;
    size_t lead = (uintptr_t)start % PAGE;
    bool backed = !madvise((char *)start - lead, size + lead, POPULATE_WRITE) || errno == EINVAL;
    errno = before;
    return backed;
}

void count_lost(enum ynp_kind kind, enum ynp_loss why)
{
    struct ynp_region *region = LOAD(agent->region);
    if (region)
        __atomic_fetch_add(&region->header.lost[kind][why], 1, __ATOMIC_RELAXED);
}

void pause_briefly(void) { nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL); }

int32_t own_tid(void) { return (int32_t)syscall(SYS_gettid); }

int64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}
