/* Reads dicts, and the objects that keep their attributes in them or share their keys. */
#include "scan.h"

#define GENERAL_KEYS 0 /* the one dk_kind whose entries store a hash */
#define MAX_SHARED_KEYS 4096
#define ORDER_NODE_SIZE 32

struct keys {
    uint64_t first; /* the first entry's key, which its value follows */
    uint64_t stride, count;
    uint64_t room; /* for values, in a table that shares these keys */
    uint64_t size;
};

static struct keys keys_at(struct scan *scan, uint64_t address)
{
    const struct scan_layout *layout = &scan->layout;
    uint64_t slots, index_bytes;
    if (present(layout->keys_slots)) {
        slots = word(scan, address, layout->keys_slots);
        index_bytes = slots * (slots >> 32 ? 8 : slots >> 16 ? 4 : slots >> 8 ? 2 : 1);
    } else {
        slots = UINT64_C(1) << number(scan, address, layout->keys_log2_slots, 1) % 64;
        index_bytes = UINT64_C(1) << number(scan, address, layout->keys_log2_index_bytes, 1) % 64;
    }
    bool hashed = number(scan, address, layout->keys_kind, 1) == GENERAL_KEYS;
    uint64_t usable = slots * 2 / 3, stride = (2 + hashed) * WORD;
    uint64_t count = word(scan, address, layout->keys_entry_count);
    return (struct keys){
        .first = at(address, layout->keys_indices) + index_bytes + hashed * WORD,
        .stride = stride,
        .count = MIN(count, usable),
        .room = present(layout->keys_usable) ? count + word(scan, address, layout->keys_usable)
                                             : usable,
        .size = (uint64_t)layout->keys_indices + index_bytes + usable * stride,
    };
}

static uint64_t key_at(struct scan *scan, const struct keys *keys, uint64_t entry)
{
    return word(scan, keys->first + entry * keys->stride, 0);
}

/* How many of the shared keys to look for in these values. */
static uint64_t value_count(struct scan *scan, const struct keys *keys, uint64_t values)
{
    uint64_t count = MIN(keys->count, MAX_SHARED_KEYS);
    if (present(scan->layout.values_capacity))
        count = MIN(count, number(scan, values, scan->layout.values_capacity, 1));
    return may_read(scan, at(values, scan->layout.values_items), count, WORD) ? count : 0;
}

/* Until `label_dicts`, a value's label is the number of its entry. */
void read_dict(struct scan *scan, struct object *object)
{
    uint64_t table = word(scan, object->address, scan->layout.dict_keys);
    uint64_t values = word(scan, object->address, scan->layout.dict_values);
    struct keys keys = keys_at(scan, table);
    if (word(scan, table, 0) == 1) /* the count of those that use the table */
        object->size += keys.size;
    if (values) {
        object->size += keys.room * WORD;
        for (uint64_t i = 0, count = value_count(scan, &keys, values); i < count; i++)
            refer(scan, VALUE, (int32_t)i, slot(scan, at(values, scan->layout.values_items), i));
    } else if (may_read(scan, keys.first + 2 * WORD - keys.stride, keys.count, keys.stride)) {
        for (uint64_t i = 0; i < keys.count; i++) {
            uint64_t value = slot(scan, keys.first + i * keys.stride, 1);
            if (value) {
                refer(scan, KEY, 0, key_at(scan, &keys, i));
                refer(scan, VALUE, (int32_t)i, value);
            }
        }
    }
}

/* After the dict come the two ends of a list of nodes, a table of them, and its length. */
void read_ordered_dict(struct scan *scan, struct object *object)
{
    read_dict(scan, object);
    object->size += WORD * slot(scan, at(object->address, scan->layout.dict_size), 3) +
                    ORDER_NODE_SIZE * word(scan, object->address, scan->layout.dict_used);
}

static void read_values(struct scan *scan, struct object *object, uint64_t values)
{
    struct keys keys = keys_at(scan, word(scan, object->type, scan->layout.type_cached_keys));
    for (uint64_t i = 0, count = value_count(scan, &keys, values); i < count; i++) {
        uint64_t value = slot(scan, at(values, scan->layout.values_items), i);
        if (!value)
            continue;
        int32_t name = attribute_name(scan, key_at(scan, &keys, i));
        refer(scan, name ? ATTRIBUTE : INTERNAL, name ? name : scan->dict_label, value);
    }
    /* Values kept apart from their object follow a prefix, which ends with its own size. */
    if (!object->shape->inline_values)
        object->extra += MIN(keys.room, MAX_SHARED_KEYS) * WORD + number(scan, values - 1, 0, 1);
}

/* Returns the instance's dict, or reads the values that it has in place of one. */
static uint64_t managed_dict(struct scan *scan, struct object *object)
{
    const struct scan_layout *layout = &scan->layout;
    uint64_t dict = word(scan, at(object->address, -layout->managed_dict_before), 0), values = 0;
    if (object->shape->inline_values) {
        values = object->address + (uint64_t)object->shape->basic_size;
        uint64_t capacity = number(scan, values, layout->values_capacity, 1);
        /* A dict that still uses them counts them. A byte for each gives their order. */
        if (!dict || word(scan, dict, layout->dict_values) != values)
            object->extra += capacity * WORD;
        object->extra += (uint64_t)layout->values_items + (capacity + WORD - 1) / WORD * WORD;
        if (!number(scan, values, layout->values_valid, 1))
            values = 0;
    } else if (layout->managed_values_before == layout->managed_dict_before) {
        if (dict & 1) {
            values = dict + 1;
            dict = 0;
        }
    } else if (present(layout->managed_values_before)) {
        values = word(scan, at(object->address, -layout->managed_values_before), 0);
    }
    if (values && !dict)
        read_values(scan, object, values);
    return dict;
}

void read_attributes(struct scan *scan, struct object *object)
{
    const struct scan_shape *shape = object->shape;
    uint64_t dict = 0;
    if (shape->managed_dict) {
        dict = managed_dict(scan, object);
    } else if (shape->dict_offset > 0) {
        dict = word(scan, object->address, shape->dict_offset);
    } else if (shape->dict_offset < 0) { /* counted from the end of an object whose size varies */
        bool negative;
        uint64_t count = shape->body == BODY_INT ? digit_count(scan, object->address, &negative)
                                                 : ob_size(scan, object->address);
        uint64_t size = (uint64_t)shape->basic_size + count * (uint64_t)shape->item_size;
        dict = word(scan, at(object->address + size + -size % WORD, shape->dict_offset), 0);
    }
    refer(scan, NAMESPACE, scan->dict_label, dict);
}

void read_type(struct scan *scan, struct object *object)
{
    const struct scan_layout *layout = &scan->layout;
    uint64_t address = object->address;
    if (!(word(scan, address, layout->type_flags) & IS_HEAP_TYPE)) {
        object->name = static_type_name(scan, address);
        /* Nothing is allocated before it. */
        object->size = (uint64_t)(layout->type_size - object->shape->head_size);
        return;
    }
    object->name = name_of(scan, word(scan, address, layout->type_qualified_name));
    object->size = (uint64_t)layout->heap_type_size;
    object->extra = ob_size(scan, address) * (uint64_t)object->shape->item_size;
    uint64_t table = word(scan, address, layout->type_cached_keys);
    if (!table)
        return;
    struct keys keys = keys_at(scan, table);
    object->size += keys.size;
    if (may_read(scan, keys.first, keys.count, WORD))
        for (uint64_t i = 0; i < keys.count; i++)
            refer(scan, INTERNAL, literal_name(scan, "attribute name"), key_at(scan, &keys, i));
}

/* A module written in C keeps what it needs in a structure that only it knows. */
void read_module(struct scan *scan, struct object *object)
{
    const struct scan_layout *layout = &scan->layout;
    uint64_t state = word(scan, object->address, layout->module_state);
    uint64_t definition = word(scan, object->address, layout->module_definition);
    uint64_t size = definition ? word(scan, definition, layout->definition_state_size)
                               : word(scan, object->address, layout->module_state_size);
    if (state && (int64_t)size > 0) {
        object->extra += size;
        refer_to_items(scan, GUESSED, state, size / WORD);
    }
}

/* After its weak list comes a dict, whose values are each thread's attributes. */
void read_thread_local(struct scan *scan, struct object *object)
{
    const struct scan_layout *layout = &scan->layout;
    uint64_t dict = slot(scan, at(object->address, object->shape->weak_list_offset), 1);
    if (!(word(scan, word(scan, dict, layout->object_type), layout->type_flags) & IS_DICT))
        return;
    struct keys keys = keys_at(scan, word(scan, dict, layout->dict_keys));
    if (may_read(scan, keys.first, keys.count, WORD))
        for (uint64_t i = 0; i < keys.count; i++)
            refer(scan, NAMESPACE, scan->dict_label, slot(scan, keys.first + i * keys.stride, 1));
}

static void label_dict(struct scan *scan, size_t node, bool is_namespace, bool dict_keys)
{
    uint8_t *kinds = COLUMN(uint8_t, scan, EDGE_KIND);
    int32_t *labels = COLUMN(int32_t, scan, EDGE_LABEL);
    const uint32_t *ends = COLUMN(uint32_t, scan, NODE_EDGES_END);
    uint64_t address = ITEMS(uint64_t, scan->nodes.keys)[node];
    struct keys keys = {0};
    if (is_namespace || dict_keys)
        keys = keys_at(scan, word(scan, address, scan->layout.dict_keys));
    for (uint32_t edge = node ? ends[node - 1] : 0; edge < ends[node]; edge++) {
        if (kinds[edge] != VALUE)
            continue;
        uint64_t key = keys.count ? key_at(scan, &keys, (uint64_t)labels[edge]) : 0;
        labels[edge] = is_namespace ? attribute_name(scan, key) : 0;
        if (labels[edge])
            kinds[edge] = ATTRIBUTE;
        else if (dict_keys)
            labels[edge] = key_text(scan, key);
    }
}

/* Only when all is read is it known which dicts are namespaces, whose keys are names. */
void label_dicts(struct scan *scan, bool dict_keys)
{
    size_t nodes = COUNT(uint64_t, scan->nodes.keys);
    bool *is_namespace = calloc(nodes + 1, sizeof *is_namespace);
    if (!is_namespace) {
        scan->failure = SCAN_NO_MEMORY;
        return;
    }
    /* A dict that is its own `__dict__` holds data, which it lets a dot reach too. */
    for (size_t node = 0, edge = 0; node < nodes; node++)
        for (; edge < COLUMN(uint32_t, scan, NODE_EDGES_END)[node]; edge++) {
            size_t target = (size_t)COLUMN(int32_t, scan, EDGE_TARGET)[edge];
            if (COLUMN(uint8_t, scan, EDGE_KIND)[edge] == NAMESPACE && target != node)
                is_namespace[target] = true;
        }
    for (size_t node = 0; node < nodes; node++) {
        int32_t class = COLUMN(int32_t, scan, NODE_CLASS)[node];
        if (class < 0)
            continue;
        enum scan_body body = ITEMS(struct scan_shape, scan->shapes)[class].body;
        if (body == BODY_DICT || body == BODY_ORDERED_DICT)
            label_dict(scan, node, is_namespace[node], dict_keys);
    }
    free(is_namespace);
}
