/* Reads each object in the order in which it was found, until no new one turns up. */
#include "scan.h"

#define MAX_SIZE (UINT64_C(1) << 44) /* of one object */
#define DEFERRED (INT64_MAX / 8) /* added to a count that stacks leave alone, without the GIL */

struct scan *ynp_scan_new(const struct scan_layout *layout, const uint64_t *starts,
                          const uint64_t *ends, const uint64_t *places, size_t ranges,
                          uint64_t filled_bytes)
{
    struct scan *scan = malloc(sizeof *scan);
    if (!scan)
        return NULL;
    *scan = (struct scan){
        .layout = *layout, .starts = starts, .ends = ends, .places = places, .ranges = ranges};
    for (size_t i = 0; i < ranges; i++)
        scan->slots_left += 2 * (ends[i] - starts[i]) / WORD;
    scan->edges_max = 2 * filled_bytes / WORD;
    literal_name(scan, "");
    scan->class_label = literal_name(scan, "__class__");
    scan->dict_label = literal_name(scan, "__dict__");
    return scan;
}

void ynp_scan_free(struct scan *scan)
{
    struct table *tables[] = {&scan->nodes, &scan->types, &scan->texts};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        free(tables[i]->keys.data);
        free(tables[i]->slots);
    }
    for (int column = 0; column < SCAN_COLUMNS; column++)
        free(scan->columns[column].data);
    free(scan->shapes.data);
    free(scan);
}

static void describe_node(struct scan *scan, int32_t kind, const struct object *object)
{
    if (object->name) {
        APPEND(int32_t, scan, NAMED_NODE, scan->columns[NODE_KIND].size);
        APPEND(int32_t, scan, NAMED_AS, object->name);
    }
    APPEND(uint8_t, scan, NODE_KIND, kind);
    APPEND(uint64_t, scan, NODE_SIZE, object->size);
    APPEND(uint32_t, scan, NODE_EXTRA, MIN(object->extra, UINT32_MAX));
}

static void end_edges(struct scan *scan)
{
    APPEND(uint32_t, scan, NODE_EDGES_END, scan->columns[EDGE_KIND].size);
}

void ynp_scan_holder(struct scan *scan, int32_t kind, int32_t name)
{
    table_add(scan, &scan->nodes, 0);
    APPEND(int32_t, scan, NODE_CLASS, -1);
    describe_node(scan, kind, &(struct object){.name = name});
}

void ynp_scan_hold_node(struct scan *scan, int32_t kind, int32_t node)
{
    add_edge(scan, kind, 0, node);
}

void ynp_scan_hold_object(struct scan *scan, int32_t kind, int32_t label, uint64_t address)
{
    refer(scan, kind, label, address);
}

void ynp_scan_end_holder(struct scan *scan)
{
    end_edges(scan);
}

void ynp_scan_objects(struct scan *scan, const uint64_t *addresses, size_t count)
{
    for (size_t i = 0; i < count && !scan->failure; i++)
        node_of(scan, addresses[i], false);
}

void ynp_scan_shape(struct scan *scan, const struct scan_shape *shape)
{
    append(scan, &scan->shapes, shape, sizeof *shape);
}

static void read_items(struct scan *scan, struct object *object, int32_t kind, uint64_t offset)
{
    uint64_t count = ob_size(scan, object->address);
    object->size += count * WORD;
    refer_to_items(scan, kind, object->address + offset, count);
}

static void read_body(struct scan *scan, struct object *object)
{
    const struct scan_shape *shape = object->shape;
    switch (shape->body) {
    case BODY_PLAIN:
    case BODY_BYTES:
        if (shape->item_size)
            object->size += ob_size(scan, object->address) * (uint64_t)shape->item_size;
        break;
    case BODY_BYTEARRAY: read_bytearray(scan, object); break;
    case BODY_GUESSED_ITEMS: read_items(scan, object, GUESSED, object->size); break;
    case BODY_TUPLE: read_items(scan, object, ITEM, (uint64_t)scan->layout.tuple_items); break;
    case BODY_INT: read_int(scan, object); break;
    case BODY_STR: read_str(scan, object); break;
    case BODY_LIST: read_list(scan, object); break;
    case BODY_SET: read_set(scan, object); break;
    case BODY_DICT: read_dict(scan, object); break;
    case BODY_ORDERED_DICT: read_ordered_dict(scan, object); break;
    case BODY_DEQUE: read_deque(scan, object); break;
    case BODY_TYPE: read_type(scan, object); break;
    case BODY_MODULE: read_module(scan, object); break;
    case BODY_THREAD_LOCAL: read_thread_local(scan, object); break;
    case BODY_FUNCTION: read_function(scan, object); break;
    case BODY_CODE: read_code(scan, object); break;
    case BODY_FRAME: read_frame(scan, object); break;
    case BODY_GENERATOR: read_generator(scan, object); break;
    case BODY_ARRAY: read_array(scan, object); break;
    case BODY_BYTES_IO: read_bytes_io(scan, object); break;
    case BODY_NDARRAY: read_ndarray(scan, object); break;
    }
}

static void read_fields(struct scan *scan, const struct object *object)
{
    const struct scan_shape *shape = object->shape;
    uint64_t start = 0, end = UINT64_MAX;
    if (shape->body == BODY_TUPLE) /* the fields of a struct sequence begin as its items */
        start = (uint64_t)scan->layout.tuple_items + WORD * ob_size(scan, object->address);
    else if (shape->body == BODY_TYPE &&
             !(word(scan, object->address, scan->layout.type_flags) & IS_HEAP_TYPE))
        end = (uint64_t)scan->layout.type_size;
    if (!may_read(scan, object->address, shape->field_count, 0))
        return;
    for (uint32_t i = 0; i < shape->field_count; i++) {
        struct scan_field field = shape->fields[i];
        if (start <= (uint64_t)field.offset && (uint64_t)field.offset < end)
            refer(scan, field.edge_kind, field.label, word(scan, object->address, field.offset));
    }
}

static void read_object(struct scan *scan, uint64_t address, int32_t class)
{
    const struct scan_shape *shape = &ITEMS(struct scan_shape, scan->shapes)[class];
    struct object object = {
        .address = address,
        .type = ITEMS(uint64_t, scan->types.keys)[class],
        .shape = shape,
        .size = (uint64_t)shape->basic_size,
        .name = shape->name_offset ? name_of(scan, word(scan, address, shape->name_offset)) : 0,
    };
    read_attributes(scan, &object);
    read_body(scan, &object);
    read_fields(scan, &object);
    if (shape->heap_type)
        refer(scan, INTERNAL, scan->class_label, object.type);
    object.size += (uint64_t)shape->head_size;
    if (object.size > MAX_SIZE) {
        scan->skipped[SKIP_CONTENTS]++;
        object.size = (uint64_t)(shape->basic_size + shape->head_size);
    }
    describe_node(scan, shape->node_kind, &object);
    end_edges(scan);
}

enum scan_status ynp_scan_run(struct scan *scan, uint64_t *type)
{
    while (!scan->failure) {
        size_t shaped = COUNT(struct scan_shape, scan->shapes);
        if (shaped < COUNT(uint64_t, scan->types.keys)) {
            *type = ITEMS(uint64_t, scan->types.keys)[shaped];
            return SCAN_NEEDS_SHAPE;
        }
        size_t node = COUNT(uint32_t, scan->columns[NODE_EDGES_END]);
        if (node == COUNT(uint64_t, scan->nodes.keys))
            break;
        read_object(scan, ITEMS(uint64_t, scan->nodes.keys)[node],
                    COLUMN(int32_t, scan, NODE_CLASS)[node]);
    }
    return scan->failure;
}

static void mark_outside(struct scan *scan)
{
    size_t nodes = COUNT(uint64_t, scan->nodes.keys);
    uint32_t *referrers = calloc(nodes + 1, sizeof *referrers);
    if (!referrers) {
        scan->failure = SCAN_NO_MEMORY;
        return;
    }
    for (size_t edge = 0; edge < scan->columns[EDGE_KIND].size; edge++)
        referrers[COLUMN(int32_t, scan, EDGE_TARGET)[edge]]++;
    for (size_t node = 0; node < nodes; node++) {
        uint64_t address = ITEMS(uint64_t, scan->nodes.keys)[node];
        int64_t count = address ? reference_count(scan, address) : 0;
        if (present(scan->layout.count_local) && count > DEFERRED / 2)
            count -= DEFERRED;
        APPEND(bool, scan, NODE_OUTSIDE, count > referrers[node]);
    }
    free(referrers);
}

enum scan_status ynp_scan_finish(struct scan *scan, bool dict_keys)
{
    free(scan->nodes.slots);
    scan->nodes.slots = NULL;
    if (!scan->failure)
        label_dicts(scan, dict_keys);
    if (!scan->failure)
        mark_outside(scan);
    buffer_swap(&scan->columns[NODE_ADDRESS], &scan->nodes.keys);
    return scan->failure;
}

uint64_t ynp_scan_skipped(const struct scan *scan, enum scan_skip reason)
{
    return scan->skipped[reason];
}

void *ynp_scan_take(struct scan *scan, enum scan_column column, size_t *size)
{
    struct ynp_buffer taken = {0};
    buffer_swap(&taken, &scan->columns[column]);
    *size = taken.size;
    return taken.data;
}

void ynp_scan_release(void *column)
{
    free(column);
}
