/* Decides what is an object, and adds nodes and edges. */
#include "scan.h"

#define FIRST_PAGE 4096
#define MAX_METATYPES 16
#define GC_HEAD_SIZE 16

int64_t reference_count(struct scan *scan, uint64_t address)
{
    const struct scan_layout *layout = &scan->layout;
    if (!present(layout->count_local))
        return (int64_t)word(scan, address, 0);
    int64_t shared = (int64_t)word(scan, address, layout->count_shared);
    return (int64_t)number(scan, address, layout->count_local, 4) +
           (shared >> layout->count_shared_shift);
}

/* An allocator links a free block through its first word. No count has the bits that such a
   pointer has, though an immortal object keeps flags above them. */
static bool is_alive(struct scan *scan, uint64_t address)
{
    int64_t count = reference_count(scan, address);
    return count > 0 && (present(scan->layout.count_local) || !(count >> 33 & 0x7fff));
}

/* A type's type makes types, and so on up to `type`, which is its own. It need not be
   ready: before 3.10, nothing readies that of an lru_cache's entries. */
static bool is_type(struct scan *scan, uint64_t type)
{
    const struct scan_layout *layout = &scan->layout;
    if (type % WORD || !is_alive(scan, type))
        return false;
    for (int depth = 0; depth < MAX_METATYPES; depth++) {
        uint64_t metatype = word(scan, type, layout->object_type);
        uint64_t flags = word(scan, metatype, layout->type_flags);
        if (!(flags & IS_TYPE) || flags >> 32)
            return false;
        if (metatype == type) {
            const uint8_t *name = span(scan, word(scan, type, layout->type_name), sizeof "type");
            return name && !memcmp(name, "type", sizeof "type");
        }
        type = metatype;
    }
    return false;
}

/* C code has tables of types, and what comes before an entry passes for the rest of a header. */
static bool is_lookalike(struct scan *scan, uint64_t address, uint64_t type)
{
    const struct scan_layout *layout = &scan->layout;
    uint64_t flags = word(scan, type, layout->type_flags);
    if (!(flags & IS_READY_OR_READYING))
        return true;
    /* No count is an address. Without the GIL, the counts follow that of the owning thread. */
    if (present(layout->count_local))
        return span(scan, slot(scan, address, 1), 1) || span(scan, slot(scan, address, 2), 1);
    if (span(scan, slot(scan, address, 0), 1))
        return true;
    /* Whatever is linked into the collector's lists has been found already. */
    return flags & HAS_GC && !(flags & IS_TYPE) && slot(scan, address - GC_HEAD_SIZE, 0);
}

int32_t node_of(struct scan *scan, uint64_t address, bool guessed)
{
    int32_t node = table_find(&scan->nodes, address);
    if (node != NO_NODE)
        return node;
    uint64_t type = address % WORD ? 0 : word(scan, address, scan->layout.object_type);
    int32_t class = table_find(&scan->types, type);
    if (class < 0 && !is_type(scan, type)) {
        scan->skipped[SKIP_NO_OBJECT] += !guessed;
        return NO_NODE;
    }
    if (!is_alive(scan, address)) {
        scan->skipped[SKIP_DEAD] += !guessed;
        return NO_NODE;
    }
    if (guessed && is_lookalike(scan, address, type))
        return NO_NODE;
    if (class < 0)
        class = table_add(scan, &scan->types, type);
    APPEND(int32_t, scan, NODE_CLASS, class);
    return table_add(scan, &scan->nodes, address);
}

void add_edge(struct scan *scan, int32_t kind, int32_t label, int32_t node)
{
    if (scan->columns[EDGE_KIND].size == INT32_MAX)
        scan->failure = SCAN_TOO_LARGE;
    if (node == NO_NODE || scan->failure)
        return;
    APPEND(int32_t, scan, EDGE_TARGET, node);
    APPEND(uint8_t, scan, EDGE_KIND, kind);
    APPEND(int32_t, scan, EDGE_LABEL, label);
}

void refer(struct scan *scan, int32_t kind, int32_t label, uint64_t address)
{
    /* Not only null: a built-in type has an index in place of its subclasses. */
    if (address >= FIRST_PAGE)
        add_edge(scan, kind, label, node_of(scan, address, kind == GUESSED));
}

void refer_to_items(struct scan *scan, int32_t kind, uint64_t array, uint64_t count)
{
    if (may_read(scan, array, count, WORD))
        for (uint64_t i = 0; i < count; i++)
            refer(scan, kind, kind == ITEM ? (int32_t)i : 0, slot(scan, array, i));
}
