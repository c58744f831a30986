/* Finds the target's addresses in the copy. */
#include "scan.h"

bool find_window(const struct scan *scan, uint64_t address, struct window *window)
{
    size_t low = 0, high = scan->ranges;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (scan->ends[middle] <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == scan->ranges || address < scan->starts[low])
        return false;
    uint64_t start = scan->starts[low];
    *window = (struct window){start, scan->ends[low] - start, scan->places[low]};
    return true;
}

/* One allocation may lie across several mappings. */
static bool is_copied(const struct scan *scan, uint64_t address, uint64_t size)
{
    struct window window;
    while (find_window(scan, address, &window)) {
        uint64_t rest = window.start + window.size - address;
        if (size <= rest)
            return true;
        address += rest;
        size -= rest;
    }
    return false;
}

bool may_read(struct scan *scan, uint64_t address, uint64_t count, uint64_t stride)
{
    if (!count)
        return true;
    if (count <= scan->slots_left && count <= INT32_MAX &&
        scan->columns[EDGE_KIND].size <= scan->edges_max &&
        (span(scan, address, count * stride) || is_copied(scan, address, count * stride))) {
        scan->slots_left -= count;
        return true;
    }
    scan->skipped[SKIP_CONTENTS]++;
    return false;
}
