/* Finds a free-threaded build's tracked objects, which are on no list, in mimalloc's pages.

   Segments are recognised by their alignment and cookie, not reached through their threads. So
   those that are abandoned, or on their way from one thread to another, are found like the rest. */
#include "collector.h"

enum {
    MAX_BLOCKS = 1 << 16, /* a page counts them in 16 bits */
    MAX_DEBUG_PREFIX = 16, /* what PYTHONMALLOC=debug puts before each block */
    PREHEADER = 16,
    TAG_MASK = 15,
    POINTER_FLAGS = 3,
};

struct page {
    uint64_t header, start, block_size, capacity, tag;
};

struct search {
    const struct ynp_ranges *ranges;
    const struct ynp_mimalloc *layout;
    uint64_t secret; /* a segment's cookie is its address, xor this */
    uint64_t prefix;
    struct ynp_tracked *found;
};

static uint64_t number(const struct search *search, uint64_t address, size_t size)
{
    return ranges_int(search->ranges, address, size);
}

/* Reads the page at `*slice`, and moves that on to the next. False at the segment's end. */
static bool next_page(const struct search *search, uint64_t segment, uint64_t *slice,
                      struct page *page)
{
    const struct ynp_mimalloc *l = search->layout;
    if (*slice >= number(search, segment + l->mi_segment_slice_count, 8) ||
        *slice >= l->mi_segment_size / l->mi_slice_size)
        return false;
    uint64_t header = segment + l->mi_segment_slices + *slice * l->mi_page_size;
    uint64_t slices = number(search, header + l->mi_page_slice_count, 4);
    uint64_t size = number(search, header + l->mi_page_block_size, 4);
    /* As _mi_segment_page_start does, to keep small blocks off the start of a memory page. */
    uint64_t skipped = size <= 64 ? 3 * size : size <= 512 ? size : 0;
    *page = (struct page){
        .header = header,
        .start = segment + *slice * l->mi_slice_size + skipped,
        .block_size = size,
        .capacity = number(search, header + l->mi_page_capacity, 2),
        .tag = number(search, header + l->mi_page_tag_bit / 8, 1) >> l->mi_page_tag_bit % 8 &
               TAG_MASK,
    };
    /* Slices that are free have no block size, and their other fields are stale. */
    if (size < 8 || page->capacity * size > slices * l->mi_slice_size)
        page->capacity = 0;
    *slice += slices ? slices : 1;
    return true;
}

/* A block that was never handed out still holds whatever the page was last used for. */
static void mark_free(const struct search *search, const struct page *page, uint64_t list,
                      uint8_t *is_free)
{
    uint64_t block = number(search, page->header + list, 8) & ~(uint64_t)POINTER_FLAGS;
    for (uint64_t steps = 0; steps < page->capacity; steps++) {
        uint64_t index = (block - page->start) / page->block_size;
        if (index >= page->capacity)
            return;
        is_free[index] = true;
        block = number(search, block, 8);
    }
}

static void search_page(const struct search *search, const struct page *page)
{
    const struct ynp_mimalloc *l = search->layout;
    uint8_t is_free[MAX_BLOCKS];
    memset(is_free, 0, page->capacity);
    mark_free(search, page, l->mi_page_free, is_free);
    mark_free(search, page, l->mi_page_local_free, is_free);
    mark_free(search, page, l->mi_page_thread_free, is_free);
    uint64_t object = page->start + search->prefix + (page->tag == l->mi_tag_gc ? 0 : PREHEADER);
    for (uint64_t i = 0; i < page->capacity; i++, object += page->block_size)
        if (!is_free[i] && number(search, object + l->object_gc_bits, 1) & l->gc_bit_tracked)
            tracked_add(search->found, object);
}

/* Returns how far on the next segment may be. */
static uint64_t search_segment(const struct search *search, uint64_t segment)
{
    const struct ynp_mimalloc *l = search->layout;
    if ((number(search, segment + l->mi_segment_cookie, 8) ^ segment) != search->secret ||
        !number(search, segment + l->mi_segment_used, 8))
        return l->mi_segment_size;
    struct page page;
    for (uint64_t slice = 0; next_page(search, segment, &slice, &page);)
        if (page.tag == l->mi_tag_gc || page.tag == l->mi_tag_gc_preheader)
            search_page(search, &page);
    uint64_t bytes = number(search, segment + l->mi_segment_bytes, 8);
    return bytes > l->mi_segment_size ? bytes : l->mi_segment_size;
}

/* Learns the secret and the prefix from an object that is known to be there. */
static bool calibrate(struct search *search, uint64_t dict)
{
    const struct ynp_mimalloc *l = search->layout;
    uint64_t segment = dict & ~(l->mi_segment_size - 1);
    search->secret = number(search, segment + l->mi_segment_cookie, 8) ^ segment;
    struct page page;
    for (uint64_t slice = 0; next_page(search, segment, &slice, &page);)
        if (page.tag == l->mi_tag_gc && dict - page.start < page.capacity * page.block_size) {
            search->prefix = (dict - page.start) % page.block_size;
            return search->prefix <= MAX_DEBUG_PREFIX;
        }
    return false;
}

bool ynp_tracked_pages(const struct ynp_ranges *ranges, const struct ynp_mimalloc *layout,
                       uint64_t dict, struct ynp_tracked *found)
{
    struct search search = {.ranges = ranges, .layout = layout, .found = found};
    if (!calibrate(&search, dict))
        return false;
    uint64_t mask = layout->mi_segment_size - 1;
    for (size_t i = 0; i < ranges->count; i++) {
        uint64_t at = ranges->starts[i], step = 0;
        while (step < ranges->ends[i] - at && (at = (at + step + mask) & ~mask) < ranges->ends[i])
            step = search_segment(&search, at);
    }
    return true;
}
