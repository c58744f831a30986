/* The scan as Python calls it. cffi parses this file, so it has no directives. */

/* Fields of Layout and of the heap's own tables, by their names there. Absent ones are -1. */
struct scan_layout {
    int32_t header_size, object_type, object_size, count_local, count_shared, count_shared_shift;
    int32_t type_name, type_flags, type_dict, type_cached_keys, type_qualified_name, type_size;
    int32_t heap_type_size;
    int32_t module_state, module_state_size, module_definition, definition_state_size;
    int32_t managed_dict_before, managed_values_before;
    int32_t int_tag, int_digits, int_least_digits, bytes_data;
    int32_t bytearray_allocated, bytearray_in_bytes;
    int32_t str_length, str_state, str_kind_shift, str_compact_shift, str_ascii_shift;
    int32_t str_ascii_data, str_compact_data, str_size, str_utf8, str_utf8_length;
    int32_t str_wide, str_wide_length;
    int32_t tuple_items, list_items, list_allocated, set_mask, set_table, set_small_table;
    int32_t dict_size, dict_used, dict_keys, dict_values;
    int32_t keys_slots, keys_log2_slots, keys_log2_index_bytes, keys_kind, keys_usable;
    int32_t keys_entry_count, keys_indices, values_items, values_capacity, values_valid;
    int32_t function_code, function_closure;
    int32_t code_name, code_stack_size, code_local_names, code_cell_names, code_free_names;
    int32_t code_cell_arguments;
    int32_t frame_code, frame_function, frame_mapping, frame_object, frame_locals, frame_state;
    int32_t frame_stack_pointer, frame_stack_top, frame_stack_end, frame_stack_depth;
    int32_t frame_object_frame, frame_object_data;
    int32_t generator_frame, generator_state, generator_code, state_running;
};

/* What an object has besides references at fixed offsets. */
enum scan_body {
    BODY_PLAIN, BODY_GUESSED_ITEMS, BODY_INT, BODY_STR, BODY_BYTES, BODY_BYTEARRAY, BODY_TUPLE,
    BODY_LIST, BODY_SET, BODY_DICT, BODY_ORDERED_DICT, BODY_DEQUE, BODY_TYPE, BODY_FUNCTION,
    BODY_CODE, BODY_FRAME, BODY_GENERATOR, BODY_ARRAY, BODY_BYTES_IO, BODY_NDARRAY,
    BODY_MODULE, BODY_THREAD_LOCAL
};

struct scan_field {
    int32_t offset, edge_kind, label;
};

/* How to read the instances of one type. */
struct scan_shape {
    enum scan_body body;
    int32_t node_kind;
    int32_t name_offset; /* of the str that names the object, or 0 */
    int32_t dict_offset, weak_list_offset; /* as the type has them */
    int64_t basic_size, item_size;
    int64_t head_size; /* what is allocated before the object */
    bool heap_type, managed_dict, inline_values;
    bool literal; /* a str, bytes or int, and no subclass */
    uint32_t field_count;
    const struct scan_field *fields; /* the caller keeps them */
};

/* Graph's arrays; the nodes that have a name, and those names; then the strings' UTF-8, where
   each ends, and its form. */
enum scan_column {
    NODE_KIND, NODE_CLASS, NODE_ADDRESS, NODE_SIZE, NODE_EXTRA, NODE_OUTSIDE, NODE_EDGES_END,
    EDGE_TARGET, EDGE_KIND, EDGE_LABEL, NAMED_NODE, NAMED_AS, TEXT_BYTES, TEXT_END, TEXT_FORM,
    SCAN_COLUMNS
};

enum scan_form {
    FORM_NAME,
    FORM_STR,
    FORM_CUT_STR,
    FORM_BYTES,
    FORM_CUT_BYTES,
    FORM_MAYBE_NAME, /* not ASCII: only Python knows whether it is an identifier */
};
enum { MAX_KEY = 48 }; /* the characters of a key that are kept */
enum scan_skip { SKIP_DEAD, SKIP_NO_OBJECT, SKIP_CONTENTS, SCAN_SKIPS };
enum scan_status { SCAN_DONE, SCAN_NEEDS_SHAPE, SCAN_NO_MEMORY, SCAN_TOO_LARGE };

struct scan;

/* The three arrays, which give the copy's ranges in order, must outlast the scan. */
struct scan *ynp_scan_new(const struct scan_layout *layout, const uint64_t *starts,
                          const uint64_t *ends, const uint64_t *places, size_t ranges,
                          uint64_t filled_bytes);
void ynp_scan_free(struct scan *scan);

/* Returns the row of a name. */
int32_t ynp_scan_name(struct scan *scan, const char *text, size_t size);

/* First add every holder. Then give each one's edges in turn, and end them. */
void ynp_scan_holder(struct scan *scan, int32_t kind, int32_t name);
void ynp_scan_hold_node(struct scan *scan, int32_t kind, int32_t node);
void ynp_scan_hold_object(struct scan *scan, int32_t kind, int32_t label, uint64_t address);
void ynp_scan_end_holder(struct scan *scan);
void ynp_scan_objects(struct scan *scan, const uint64_t *addresses, size_t count);

/* Goes on until all is read, or it needs the shape of `*type`, which is the next class. */
enum scan_status ynp_scan_run(struct scan *scan, uint64_t *type);
void ynp_scan_shape(struct scan *scan, const struct scan_shape *shape);
enum scan_status ynp_scan_finish(struct scan *scan, bool dict_keys);

uint64_t ynp_scan_skipped(const struct scan *scan, enum scan_skip reason);
/* Gives a column away, to be released by the function below. */
void *ynp_scan_take(struct scan *scan, enum scan_column column, size_t *size);
void ynp_scan_release(void *column);
