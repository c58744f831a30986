/* The records on their way from the sampling thread to Python.
 *
 * The lock is never held across a read of the target, so a stuck read cannot hold up a drain.
 */
#pragma once

#include <pthread.h>

#include "base.h"

struct outbox {
    pthread_mutex_t lock;
    struct ynp_batch filling, drained;
    struct ynp_buffer open_runs; /* as of the last tick, for a flush to take */
    bool flushed;                /* since the last tick */
    bool announced;              /* Python was told of news since its last drain */
    bool failed;                 /* a record was lost for want of memory; nothing later is sent */
};

/* Adds to a buffer of `filling` or to `open_runs`. The caller holds the lock. */
void outbox_put(struct outbox *outbox, struct ynp_buffer *buffer, const void *data, size_t size);

/* Likewise, but takes the lock. */
void outbox_send(struct outbox *outbox, struct ynp_buffer *buffer, const void *data, size_t size);

void outbox_count(struct outbox *outbox, enum ynp_counter counter, uint64_t count);

/* Whether Python has fallen so far behind that ticks must be dropped. */
bool outbox_backlogged(struct outbox *outbox);

/* True once between drains, for a standstill, or new code or threads, whose names may not last. */
bool outbox_has_news(struct outbox *outbox);

const struct ynp_batch *outbox_drain(struct outbox *outbox, bool flush);
void outbox_free(struct outbox *outbox);
