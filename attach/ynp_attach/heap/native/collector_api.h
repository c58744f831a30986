/* Lists the objects that the collector tracks. cffi reads this file, so it has no directives. */

struct ynp_ranges {
    const uint64_t *starts, *ends, *places;
    size_t count;
};

/* `count` goes on past `room`, so a first call with no room tells how much is needed. */
struct ynp_tracked {
    uint64_t *addresses;
    size_t room, count;
};

/* The fields of Layout with these names. */
struct ynp_mimalloc {
    uint64_t mi_segment_size, mi_segment_bytes, mi_segment_cookie, mi_segment_used;
    uint64_t mi_segment_slice_count, mi_segment_slices, mi_slice_size, mi_page_size;
    uint64_t mi_page_slice_count, mi_page_tag_bit, mi_page_capacity, mi_page_block_size;
    uint64_t mi_page_free, mi_page_local_free, mi_page_thread_free;
    uint64_t mi_tag_gc, mi_tag_gc_preheader, object_gc_bits, gc_bit_tracked;
};

/* Adds the objects of one list. False if it does not lead back to its head. */
bool ynp_tracked_list(const struct ynp_ranges *ranges, uint64_t head, struct ynp_tracked *found);

/* Adds what looks like the head of a list that is not empty, in this part of one range. */
void ynp_tracked_heads(const struct ynp_ranges *ranges, uint64_t start, uint64_t end,
                       struct ynp_tracked *found);

/* Adds the objects in mimalloc's pages. `dict` is any dict. False if it is in no such page. */
bool ynp_tracked_pages(const struct ynp_ranges *ranges, const struct ynp_mimalloc *layout,
                       uint64_t dict, struct ynp_tracked *found);
