/* Reads the target's memory. */
#pragma once

#include "base.h"

struct remote {
    int pid, memory_fd;
    bool vectored; /* process_vm_readv works */
};

struct piece {
    uint64_t address;
    size_t size;
    void *data;
    bool ok;
};

/* Reads through /proc/PID/mem, which leaves a forked worker's shared pages shared. Returns the
 * bytes read: fewer where the mapping ends, -1 if none is mapped, 0 after an exec or exit. */
long remote_read_some(const struct remote *remote, uint64_t address, size_t size, void *data);

static inline bool remote_read(const struct remote *remote, uint64_t address, size_t size,
                               void *data)
{
    return remote_read_some(remote, address, size, data) == (long)size;
}

/* Reads the pieces in order, in one system call if it can. That call breaks copy-on-write, so it
 * is for memory that the target is writing anyway. */
void remote_read_all(struct remote *remote, struct piece *pieces, size_t count);
