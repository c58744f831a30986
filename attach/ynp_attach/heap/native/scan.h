/* The state of a scan, its bounded reads, and what its parts ask of each other. */
#pragma once

#include "../../core/base.h"

#pragma GCC visibility push(default)
#include "scan_api.h"
#pragma GCC visibility pop

#define WORD UINT64_C(8)
#define NO_NODE (-1)
#define NAME_CACHE 4096

/* These bits of tp_flags belong to the stable ABI. */
#define IS_HEAP_TYPE (UINT64_C(1) << 9)
#define IS_READY_OR_READYING (UINT64_C(3) << 12)
#define HAS_GC (UINT64_C(1) << 14)
#define IS_STR (UINT64_C(1) << 28)
#define IS_DICT (UINT64_C(1) << 29)
#define IS_TYPE (UINT64_C(1) << 31)

/* EdgeKind of graph.py */
enum { ATTRIBUTE = 2, NAMESPACE, VARIABLE, ITEM, VALUE, KEY, MEMBER, INTERNAL, GUESSED };

/* A set of 64-bit keys, each known by the position at which it was added. */
struct table {
    struct ynp_buffer keys;
    uint32_t *slots; /* a position plus one, or 0 */
    size_t mask;
};

struct scan {
    struct scan_layout layout;
    const uint64_t *starts, *ends, *places;
    size_t ranges;
    struct window {
        uint64_t start, size, place;
    } windows[64]; /* ranges that were read lately */
    uint64_t slots_left; /* so that garbage cannot have one array read over and over */
    uint64_t edges_max;  /* a reference fills a word, while most of a range may be untouched */

    struct table nodes, types, texts;
    struct ynp_buffer shapes, columns[SCAN_COLUMNS];
    struct cached_name {
        uint64_t address;
        int32_t row;
    } names[NAME_CACHE], attributes[NAME_CACHE];
    int32_t class_label, dict_label;

    uint64_t skipped[SCAN_SKIPS];
    enum scan_status failure;
};

/* The object that is being read. */
struct object {
    uint64_t address, type;
    const struct scan_shape *shape;
    uint64_t size, extra;
    int32_t name;
};

#define COLUMN(type, scan, column) ITEMS(type, (scan)->columns[column])
#define APPEND(type, scan, column, value) \
    append(scan, &(scan)->columns[column], &(type){(type)(value)}, sizeof(type))

static inline void append(struct scan *scan, struct ynp_buffer *to, const void *data, size_t size)
{
    if (!buffer_add(to, data, size))
        scan->failure = SCAN_NO_MEMORY;
}

static inline uint64_t at(uint64_t address, int32_t offset)
{
    return address + (uint64_t)offset;
}

/* scan_memory.c */
bool find_window(const struct scan *scan, uint64_t address, struct window *window);
/* Whether to read an array. If not, it is counted as skipped. */
bool may_read(struct scan *scan, uint64_t address, uint64_t count, uint64_t stride);

/* Where the copy has these bytes, or NULL. */
static inline const uint8_t *span(struct scan *scan, uint64_t address, uint64_t size)
{
    struct window *window = &scan->windows[address >> 20 & 63];
    if (address - window->start >= window->size && !find_window(scan, address, window))
        return NULL;
    uint64_t offset = address - window->start;
    return size <= window->size - offset ? (const uint8_t *)(window->place + offset) : NULL;
}

/* An unsigned field. It is 0 if the layout or the copy lacks it. */
static inline uint64_t number(struct scan *scan, uint64_t address, int32_t offset, size_t size)
{
    const uint8_t *bytes = present(offset) ? span(scan, at(address, offset), size) : NULL;
    return bytes ? field((const char *)bytes, 0, size) : 0;
}

static inline uint64_t word(struct scan *scan, uint64_t address, int32_t offset)
{
    return number(scan, address, offset, WORD);
}

static inline uint64_t slot(struct scan *scan, uint64_t array, uint64_t index)
{
    return word(scan, array + index * WORD, 0);
}

static inline uint64_t ob_size(struct scan *scan, uint64_t address)
{
    return word(scan, address, scan->layout.object_size);
}

/* scan_table.c. Both give a position, or -1. */
int32_t table_find(const struct table *table, uint64_t key);
int32_t table_add(struct scan *scan, struct table *table, uint64_t key);

/* scan_graph.c */
int64_t reference_count(struct scan *scan, uint64_t address);
int32_t node_of(struct scan *scan, uint64_t address, bool guessed);
void add_edge(struct scan *scan, int32_t kind, int32_t label, int32_t node);
void refer(struct scan *scan, int32_t kind, int32_t label, uint64_t address);
void refer_to_items(struct scan *scan, int32_t kind, uint64_t array, uint64_t count);

/* scan_texts.c. Each gives a row of the strings, which is 0 if there is no such text. */
int32_t literal_name(struct scan *scan, const char *text);
int32_t name_of(struct scan *scan, uint64_t str);
int32_t attribute_name(struct scan *scan, uint64_t str);
int32_t static_type_name(struct scan *scan, uint64_t type);
int32_t key_text(struct scan *scan, uint64_t key);

/* scan_values.c */
struct str {
    uint64_t data, length, width;
    bool compact, ascii;
};
struct str str_at(struct scan *scan, uint64_t address);
uint64_t digit_count(struct scan *scan, uint64_t address, bool *negative);
void read_int(struct scan *scan, struct object *object);
void read_str(struct scan *scan, struct object *object);

/* scan_containers.c */
void read_list(struct scan *scan, struct object *object);
void read_set(struct scan *scan, struct object *object);
void read_deque(struct scan *scan, struct object *object);
void read_bytearray(struct scan *scan, struct object *object);
void read_array(struct scan *scan, struct object *object);
void read_bytes_io(struct scan *scan, struct object *object);
void read_ndarray(struct scan *scan, struct object *object);

/* scan_dicts.c */
void read_dict(struct scan *scan, struct object *object);
void read_ordered_dict(struct scan *scan, struct object *object);
void read_attributes(struct scan *scan, struct object *object);
void read_type(struct scan *scan, struct object *object);
void read_module(struct scan *scan, struct object *object);
void read_thread_local(struct scan *scan, struct object *object);
void label_dicts(struct scan *scan, bool dict_keys);

/* scan_calls.c */
void read_function(struct scan *scan, struct object *object);
void read_code(struct scan *scan, struct object *object);
void read_frame(struct scan *scan, struct object *object);
void read_generator(struct scan *scan, struct object *object);
