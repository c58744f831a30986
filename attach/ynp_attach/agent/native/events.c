#include "events.h"

#include <pthread.h>
#include <string.h>

#include "frames.h"

#define SLOTS (2 * YNP_EVENT_STACKS)
#define BACKING_STEP 65536

/* The stacks that the daemon has been told of. */
static struct known {
    int32_t parent, offset;
    uint32_t name, successor; /* the stack's number plus one; 0 in an empty slot */
} *known;
static uint32_t known_count, generation;
static uint64_t written, backed;

static struct known *place_of(int32_t parent, const struct captured *frame)
{
    uint64_t word = ((uint64_t)(uint32_t)parent << 32 | frame->name) +
                    ((uint64_t)(uint32_t)frame->offset << 17);
    for (size_t at = hash_word(word);; at++) {
        struct known *slot = &known[at % SLOTS];
        if (!slot->successor ||
            (slot->parent == parent && slot->name == frame->name && slot->offset == frame->offset))
            return slot;
    }
}

static void forget_stacks(void)
{
    if (known_count)
        memset(known, 0, SLOTS * sizeof *known);
    known_count = 0;
}

static bool has_room(size_t size)
{
    if (written + size - LOAD(agent->region->header.events_read) > YNP_EVENT_BYTES)
        return false;
    for (; backed < written + size && backed < YNP_EVENT_BYTES; backed += BACKING_STEP)
        if (!back(agent->region->events + backed, BACKING_STEP))
            return false;
    return true;
}

static void put(const void *data, size_t size)
{
    size_t at = written % YNP_EVENT_BYTES,
           first = size < YNP_EVENT_BYTES - at ? size : YNP_EVENT_BYTES - at;
    memcpy(agent->region->events + at, data, first);
    memcpy(agent->region->events, (const char *)data + first, size - first);
    written += size;
}

void event_write(const struct thread *thread, const struct event *event)
{
    if (!(known = known ?: map_wiped(SLOTS * sizeof *known)))
        return count_lost(YNP_PROBES, YNP_NO_ROOM);
    if (generation != agent->generation)
        generation = agent->generation, written = backed = 0, forget_stacks();
    if (known_count + thread->depth > YNP_EVENT_STACKS)
        forget_stacks();

    int32_t stack = YNP_NO_PARENT;
    uint32_t unknown = thread->depth;
    for (uint32_t found;
         unknown && (found = place_of(stack, &thread->stack[unknown - 1])->successor); unknown--)
        stack = (int32_t)found - 1;
    const char *texts[] = {event->probe, event->operation, event->subject, event->outcome};
    size_t size = sizeof(struct ynp_event) + unknown * sizeof(struct ynp_event_frame);
    for (size_t i = 0; i < 4; i++)
        size += strlen(texts[i]) + 1;
    if (!has_room(size))
        return count_lost(YNP_PROBES, YNP_NO_ROOM);

    struct ynp_event head = {
        .size = (uint32_t)size, .tid = thread->tid, .pthread = pthread_self(),
        .start_ns = event->start_ns, .duration_ns = event->duration_ns, .amount = event->amount,
        .stack = stack, .stacks_before = known_count, .frames = unknown,
    };
    put(&head, sizeof head);
    while (unknown--) {
        const struct captured *frame = &thread->stack[unknown];
        *place_of(stack, frame) =
            (struct known){stack, frame->offset, frame->name, known_count + 1};
        stack = (int32_t)known_count++;
        put(&(struct ynp_event_frame){frame->name, frames_line(frame)},
            sizeof(struct ynp_event_frame));
    }
    for (size_t i = 0; i < 4; i++)
        put(texts[i], strlen(texts[i]) + 1);
    STORE(agent->region->header.events_written, written);
}
