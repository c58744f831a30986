/* Reads functions, code, and the frames that no thread is running. */
#include "scan.h"

#define TAG_BITS UINT64_C(3) /* of a reference in a frame; with both set it is an integer */

static uint64_t tuple_item(struct scan *scan, uint64_t tuple, uint64_t index)
{
    return slot(scan, at(tuple, scan->layout.tuple_items), index);
}

/* A frame's variables are its locals, cells and free variables, named by one tuple or three. */
struct variables {
    uint64_t names[3], counts[3], count;
};

static struct variables variables_of(struct scan *scan, uint64_t code)
{
    const struct scan_layout *layout = &scan->layout;
    int32_t offsets[] = {layout->code_local_names, layout->code_cell_names,
                         layout->code_free_names};
    struct variables variables = {0};
    for (int i = 0; i < 3; i++) {
        variables.names[i] = word(scan, code, offsets[i]);
        variables.counts[i] = ob_size(scan, variables.names[i]);
        variables.count += variables.counts[i];
    }
    return variables;
}

static int32_t variable_name(struct scan *scan, const struct variables *variables, uint64_t index)
{
    for (int i = 0; i < 3; index -= variables->counts[i++])
        if (index < variables->counts[i])
            return name_of(scan, tuple_item(scan, variables->names[i], index));
    return 0;
}

void read_function(struct scan *scan, struct object *object)
{
    uint64_t cells = word(scan, object->address, scan->layout.function_closure);
    uint64_t count = ob_size(scan, cells);
    if (!count || !may_read(scan, at(cells, scan->layout.tuple_items), count, WORD))
        return;
    uint64_t code = word(scan, object->address, scan->layout.function_code);
    struct variables variables = variables_of(scan, code);
    for (uint64_t i = 0; i < count; i++)
        refer(scan, VARIABLE, variable_name(scan, &variables, variables.count - count + i),
              tuple_item(scan, cells, i));
}

void read_code(struct scan *scan, struct object *object)
{
    object->size += ob_size(scan, object->address) * (uint64_t)object->shape->item_size;
    object->size += -object->size % WORD;
    if (word(scan, object->address, scan->layout.code_cell_arguments))
        object->size += WORD * variables_of(scan, object->address).counts[1];
}

static uint64_t untagged(uint64_t reference)
{
    return (reference & TAG_BITS) == TAG_BITS ? 0 : reference & ~TAG_BITS;
}

static uint64_t code_of(struct scan *scan, uint64_t frame)
{
    return untagged(word(scan, frame, scan->layout.frame_code));
}

static uint64_t slot_count(struct scan *scan, uint64_t code)
{
    return variables_of(scan, code).count + number(scan, code, scan->layout.code_stack_size, 4);
}

static uint64_t slots_end(struct scan *scan, uint64_t frame, uint64_t code)
{
    return at(frame, scan->layout.frame_locals) + WORD * slot_count(scan, code);
}

/* How many slots are in use: the variables, then the value stack. */
static int64_t used_slots(struct scan *scan, uint64_t frame, int64_t variables)
{
    const struct scan_layout *layout = &scan->layout;
    if (present(layout->frame_stack_top))
        return (int32_t)number(scan, frame, layout->frame_stack_top, 4);
    if (present(layout->frame_stack_depth)) {
        int32_t depth = (int32_t)number(scan, frame, layout->frame_stack_depth, 4);
        return variables + MAX(depth, 0);
    }
    uint64_t end = word(scan, frame, MAX(layout->frame_stack_pointer, layout->frame_stack_end));
    return end ? (int64_t)((end - at(frame, layout->frame_locals)) / WORD) : variables;
}

static void read_call(struct scan *scan, uint64_t frame)
{
    const struct scan_layout *layout = &scan->layout;
    uint64_t code = code_of(scan, frame), slots = at(frame, layout->frame_locals);
    struct variables variables = variables_of(scan, code);
    uint64_t used = (uint64_t)used_slots(scan, frame, (int64_t)variables.count);
    if (used > slot_count(scan, code))
        used = variables.count;
    if (may_read(scan, slots, used, WORD))
        for (uint64_t i = 0; i < used; i++) {
            uint64_t value = untagged(slot(scan, slots, i));
            if (i < variables.count)
                refer(scan, VARIABLE, variable_name(scan, &variables, i), value);
            else
                refer(scan, INTERNAL, literal_name(scan, "value stack"), value);
        }
    refer(scan, INTERNAL, literal_name(scan, "function"),
          untagged(word(scan, frame, layout->frame_function)));
    refer(scan, INTERNAL, literal_name(scan, "f_locals"), word(scan, frame, layout->frame_mapping));
}

void read_frame(struct scan *scan, struct object *object)
{
    const struct scan_layout *layout = &scan->layout;
    uint64_t frame = object->address, start = frame;
    bool owns_call;
    if (present(layout->frame_object_frame)) {
        frame = word(scan, object->address, layout->frame_object_frame);
        start = at(object->address, layout->frame_object_data);
        owns_call = frame == start; /* else a thread or a generator does */
    } else {
        owns_call = (int8_t)number(scan, frame, layout->frame_state, 1) != layout->state_running;
    }
    uint64_t code = code_of(scan, frame);
    object->name = name_of(scan, word(scan, code, layout->code_name));
    object->size = slots_end(scan, start, code) - object->address;
    if (owns_call) {
        refer(scan, INTERNAL, literal_name(scan, "f_code"), code);
        read_call(scan, frame);
    }
}

void read_generator(struct scan *scan, struct object *object)
{
    const struct scan_layout *layout = &scan->layout;
    uint64_t frame = at(object->address, layout->generator_frame);
    uint64_t code = present(layout->generator_code)
                        ? word(scan, object->address, layout->generator_code)
                        : code_of(scan, frame);
    refer(scan, INTERNAL, literal_name(scan, "code"), code);
    if (!present(layout->generator_frame))
        return; /* it refers to a frame object */
    object->size = slots_end(scan, frame, code) - object->address;
    if ((int8_t)number(scan, object->address, layout->generator_state, 1) < layout->state_running) {
        read_call(scan, frame);
        refer(scan, INTERNAL, literal_name(scan, "frame"), word(scan, frame, layout->frame_object));
    }
}
