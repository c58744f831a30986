/* Walks the lists on which a build with a GIL keeps its tracked objects. */
#include "collector.h"

/* A PyGC_Head is two links, whose low bits are flags. Its object follows it. */
enum { NEXT = 0, PREVIOUS = 8, HEAD_SIZE = 16, FLAGS = 3 };

static uint64_t follow(const struct ynp_ranges *ranges, uint64_t node, uint64_t link)
{
    return ranges_int(ranges, node + link, 8) & ~(uint64_t)FLAGS;
}

/* Only forwards: during a collection the other link holds a reference count. */
bool ynp_tracked_list(const struct ynp_ranges *ranges, uint64_t head, struct ynp_tracked *found)
{
    uint64_t landmark = 0, steps = 0; /* Brent's way of noticing a loop that misses the head */
    for (uint64_t node = head; (node = follow(ranges, node, NEXT)) != head; steps++) {
        if (!node || node == landmark)
            return false;
        if (!(steps & (steps - 1)))
            landmark = node;
        tracked_add(found, node + HEAD_SIZE);
    }
    return true;
}

/* One end of the list may be changing, so it is enough that the other points back. */
void ynp_tracked_heads(const struct ynp_ranges *ranges, uint64_t start, uint64_t end,
                       struct ynp_tracked *found)
{
    const uint8_t *words = ranges_find(ranges, start, end - start);
    for (uint64_t head = start; words && head < end && end - head >= HEAD_SIZE; head += 8) {
        uint64_t links[2];
        memcpy(links, words + (head - start), sizeof links);
        uint64_t first = links[0] & ~(uint64_t)FLAGS, last = links[1] & ~(uint64_t)FLAGS;
        if (first && last && first != head &&
            (follow(ranges, first, PREVIOUS) == head || follow(ranges, last, NEXT) == head))
            tracked_add(found, head);
    }
}
