/* Reads sequences, sets and buffers. */
#include "scan.h"

/* No header declares the structures below. Each follows the object's header. */

#define BLOCK_ITEMS 64 /* between a link to the left and one to the right */
struct deque {
    uint64_t length, left_block, right_block, left_index;
};

struct array {
    uint64_t length, items, allocated, description;
};

struct ndarray {
    uint64_t data;
    int32_t dimension_count;
    uint64_t dimensions, strides, base, dtype;
    int32_t flags;
};
#define OWNS_DATA 4
#define MAX_DIMENSIONS 64

struct dtype {
    uint64_t scalar_type;
    char kind, code, byte_order, flags;
    int32_t number;
    uint32_t old_item_size, old_alignment; /* NumPy 2 has flags here, with a zero upper half */
    uint64_t item_size;
};

static void load(struct scan *scan, uint64_t address, void *structure, size_t size)
{
    for (size_t i = 0; i < size / WORD; i++) {
        uint64_t value = slot(scan, at(address, scan->layout.header_size), i);
        memcpy((char *)structure + i * WORD, &value, WORD);
    }
}

void read_list(struct scan *scan, struct object *object)
{
    uint64_t address = object->address;
    int64_t allocated = (int64_t)word(scan, address, scan->layout.list_allocated);
    object->size += WORD * (uint64_t)MAX(allocated, 0); /* it is -1 during a sort */
    uint64_t items = word(scan, address, scan->layout.list_items);
    refer_to_items(scan, ITEM, items, ob_size(scan, address));
}

void read_set(struct scan *scan, struct object *object)
{
    uint64_t table = word(scan, object->address, scan->layout.set_table);
    uint64_t count = word(scan, object->address, scan->layout.set_mask) + 1;
    if (!may_read(scan, table, count, 2 * WORD))
        return;
    if (table != at(object->address, scan->layout.set_small_table))
        object->size += count * 2 * WORD;
    for (uint64_t i = 0; i < count; i++)
        if (slot(scan, table, 2 * i + 1) != UINT64_MAX) /* the hash of a removed member */
            refer(scan, MEMBER, 0, slot(scan, table, 2 * i));
}

void read_deque(struct scan *scan, struct object *object)
{
    struct deque deque;
    load(scan, object->address, &deque, sizeof deque);
    uint64_t block = deque.left_block, first = deque.left_index % BLOCK_ITEMS;
    for (uint64_t done = 0; done < MIN(deque.length, INT32_MAX) || first; first = 0) {
        if (!may_read(scan, block, BLOCK_ITEMS + 2, WORD))
            return;
        object->size += (BLOCK_ITEMS + 2) * WORD;
        for (uint64_t i = first; i < BLOCK_ITEMS && done < deque.length; i++)
            refer(scan, ITEM, (int32_t)(done++ & INT32_MAX), slot(scan, block, 1 + i));
        block = slot(scan, block, 1 + BLOCK_ITEMS);
    }
}

void read_bytearray(struct scan *scan, struct object *object)
{
    uint64_t allocated = word(scan, object->address, scan->layout.bytearray_allocated);
    object->size += allocated;
    if (allocated && scan->layout.bytearray_in_bytes)
        object->size += (uint64_t)scan->layout.bytes_data + 1;
}

void read_array(struct scan *scan, struct object *object)
{
    struct array array;
    load(scan, object->address, &array, sizeof array);
    /* The size of an item follows the type code, which is a character or points to a string. */
    bool pointer = span(scan, word(scan, array.description, 0), 1) &&
                   number(scan, array.description, 4, 4) > 2 * WORD;
    object->size += array.allocated * number(scan, array.description, pointer ? 8 : 4, 4);
}

void read_bytes_io(struct scan *scan, struct object *object)
{
    uint64_t bytes = word(scan, object->address, scan->layout.header_size);
    if (bytes && reference_count(scan, bytes) == 1)
        object->size += (uint64_t)scan->layout.bytes_data + ob_size(scan, bytes) + 1;
    else
        refer(scan, INTERNAL, literal_name(scan, "buffer"), bytes);
}

void read_ndarray(struct scan *scan, struct object *object)
{
    struct ndarray array;
    struct dtype dtype;
    load(scan, object->address, &array, sizeof array);
    load(scan, array.dtype, &dtype, sizeof dtype);
    refer(scan, ATTRIBUTE, literal_name(scan, "base"), array.base);
    refer(scan, INTERNAL, literal_name(scan, "dtype"), array.dtype);

    uint64_t count = 1;
    for (uint64_t i = 0; i < MIN((uint64_t)array.dimension_count, MAX_DIMENSIONS); i++) {
        count *= slot(scan, array.dimensions, i);
        object->size += 2 * WORD;
    }
    if (!(array.flags & OWNS_DATA) || !array.data)
        return;
    object->size += count * (dtype.old_alignment ? dtype.old_item_size : dtype.item_size);
    if (dtype.code == 'O')
        refer_to_items(scan, ITEM, array.data, count);
}
