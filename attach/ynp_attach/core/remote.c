/* Reads the target's memory. */
#include "remote.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#define PIECES_A_CALL 256

long remote_read_some(const struct remote *remote, uint64_t address, size_t size, void *data)
{
    return address > INT64_MAX ? -1 : pread(remote->memory_fd, data, size, (off_t)address);
}

/* Returns how many pieces it settled, one way or the other. */
static size_t read_vectored(struct remote *remote, struct piece *pieces, size_t count)
{
    struct iovec ours[PIECES_A_CALL], theirs[PIECES_A_CALL];
    for (size_t i = 0; i < count; i++) {
        ours[i] = (struct iovec){pieces[i].data, pieces[i].size};
        theirs[i] = (struct iovec){(void *)pieces[i].address, pieces[i].size};
    }
    ssize_t got = process_vm_readv(remote->pid, ours, count, theirs, count, 0);
    if (got < 0 && errno != EFAULT) {
        /* Filtered, missing, or the main thread has exited while others run. */
        remote->vectored = false;
        return 0;
    }
    size_t left = (size_t)MAX(got, 0);
    for (size_t i = 0; i < count; i++) {
        pieces[i].ok = left >= pieces[i].size;
        if (!pieces[i].ok)
            return i + 1;
        left -= pieces[i].size;
    }
    return count;
}

void remote_read_all(struct remote *remote, struct piece *pieces, size_t count)
{
    size_t done = 0;
    while (done < count && remote->vectored)
        done += read_vectored(remote, pieces + done, MIN(count - done, PIECES_A_CALL));
    for (; done < count; done++) {
        struct piece *piece = &pieces[done];
        piece->ok = remote_read(remote, piece->address, piece->size, piece->data);
    }
}
