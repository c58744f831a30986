/* The records on their way from the sampling thread to Python. */
#include "outbox.h"

#define BACKLOG_MAX (16 << 20)

void outbox_put(struct outbox *outbox, struct ynp_buffer *buffer, const void *data, size_t size)
{
    outbox->failed = outbox->failed || !buffer_add(buffer, data, size);
}

void outbox_send(struct outbox *outbox, struct ynp_buffer *buffer, const void *data, size_t size)
{
    pthread_mutex_lock(&outbox->lock);
    outbox_put(outbox, buffer, data, size);
    pthread_mutex_unlock(&outbox->lock);
}

void outbox_count(struct outbox *outbox, enum ynp_counter counter, uint64_t count)
{
    pthread_mutex_lock(&outbox->lock);
    outbox->filling.counters[counter] += count;
    pthread_mutex_unlock(&outbox->lock);
}

bool outbox_backlogged(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    const struct ynp_batch *batch = &outbox->filling;
    size_t size = batch->ticks.size + batch->runs.size + batch->threads.size + batch->readings.size;
    pthread_mutex_unlock(&outbox->lock);
    return size > BACKLOG_MAX;
}

bool outbox_has_news(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    const struct ynp_batch *batch = &outbox->filling;
    bool news = !outbox->announced && (batch->codes.size || batch->threads.size || batch->standstills.size);
    outbox->announced |= news;
    pthread_mutex_unlock(&outbox->lock);
    return news;
}

const struct ynp_batch *outbox_drain(struct outbox *outbox, bool flush)
{
    struct ynp_batch empty = outbox->drained;
    empty.codes.size = empty.nodes.size = empty.threads.size = empty.standstills.size = 0;
    empty.ticks.size = empty.runs.size = empty.readings.size = 0;
    memset(empty.counters, 0, sizeof empty.counters);

    pthread_mutex_lock(&outbox->lock);
    if (flush && !outbox->flushed) {
        outbox->flushed =
            buffer_add(&outbox->filling.runs, outbox->open_runs.data, outbox->open_runs.size);
    }
    outbox->drained = outbox->filling;
    outbox->filling = empty;
    outbox->announced = false;
    pthread_mutex_unlock(&outbox->lock);
    return &outbox->drained;
}

static void free_batch(struct ynp_batch *batch)
{
    free(batch->codes.data);
    free(batch->nodes.data);
    free(batch->threads.data);
    free(batch->ticks.data);
    free(batch->runs.data);
    free(batch->readings.data);
    free(batch->standstills.data);
}

void outbox_free(struct outbox *outbox)
{
    free_batch(&outbox->filling);
    free_batch(&outbox->drained);
    free(outbox->open_runs.data);
    pthread_mutex_destroy(&outbox->lock);
}
