/* Follows one thread state's chain of frames. */
#include "walk.h"

/* From 3.14 a frame's reference to its code carries tags in the low bits. */
#define TAG_BITS UINT64_C(3)
#define FRAME_SIZE_MAX 65536

size_t frame_extent(const struct ynp_layout *l)
{
    return EXTENT(l->frame_previous, l->frame_code, l->frame_globals, l->frame_lasti,
                  l->frame_instruction, l->frame_owner, l->frame_is_entry, l->frame_tlbc_index,
                  l->frame_function, l->frame_stack_pointer, l->frame_stack_top);
}

static bool read_field(struct view *view, uint64_t base, int32_t offset, size_t size,
                       uint64_t *value)
{
    *value = 0;
    return !present(offset) || view_read(view, base + (uint64_t)offset, size, value);
}

struct frame frame_decode(const struct ynp_layout *l, uint64_t address, const char *copy)
{
    struct frame frame = {
        .address = address,
        .code = field(copy, l->frame_code, 8) & ~TAG_BITS,
        .globals = field(copy, l->frame_globals, 8),
        .instruction = field(copy, l->frame_instruction, 8),
        .bytecode_copy = (uint32_t)field(copy, l->frame_tlbc_index, 4),
        .in_generator = (int32_t)field(copy, l->frame_owner, 1) == l->owner_generator,
    };
    if (!present(l->frame_instruction))
        frame.instruction =
            (uint64_t)((int32_t)field(copy, l->frame_lasti, 4) * (int64_t)l->frame_lasti_unit);
    return frame;
}

/* While a function that Python called directly runs, it is still just above the top of its
 * caller's value stack, before 3.13 after a NULL. The value that it returns overwrites that. */
static bool is_calling(struct view *view, const struct ynp_layout *l, uint64_t address,
                       const char *copy, uint64_t function)
{
    uint64_t top = field(copy, l->frame_stack_pointer, 8), slots[2];
    if (present(l->frame_stack_top))
        top = address + (uint64_t)l->frame_locals + 8 * field(copy, l->frame_stack_top, 4);
    return top - address < FRAME_SIZE_MAX && view_read(view, top, sizeof slots, slots) &&
           (slots[0] ? slots[0] & ~TAG_BITS : slots[1]) == function;
}

static enum walk_result follow(struct view *view, const struct ynp_layout *l, uint64_t address,
                               struct stack *stack)
{
    size_t size = frame_extent(l);
    bool rooted = true;
    uint64_t callee = 0;   /* the function of the frame before, unless that was a shim */
    uint64_t landmark = 0; /* Brent's check for a cycle */
    for (size_t step = 1; address; step++) {
        char copy[STRUCT_MAX];
        if (address % 8 || address == landmark || !view_read(view, address, size, copy))
            return WALK_BROKEN;
        if (!(step & (step - 1)))
            landmark = address;
        struct frame frame = frame_decode(l, address, copy);
        bool shim = present(l->owner_first_shim) &&
                    (int32_t)field(copy, l->frame_owner, 1) >= l->owner_first_shim;
        if (step > 2 * DEPTH_MAX + 2 || (!shim && COUNT(struct frame, stack->frames) == DEPTH_MAX)) {
            stack->truncated = true;
            return WALK_OK;
        }
        if (callee && !shim)
            ITEMS(struct frame, stack->frames)[COUNT(struct frame, stack->frames) - 1].vouched =
                is_calling(view, l, address, copy, callee);
        callee = shim ? 0 : field(copy, l->frame_function, 8) & ~TAG_BITS;
        if (!shim && !buffer_add(&stack->frames, &frame, sizeof frame))
            return WALK_BROKEN;
        /* A whole chain ends where C entered the interpreter. */
        if (present(l->owner_first_shim))
            rooted = shim;
        else if (present(l->frame_is_entry))
            rooted = field(copy, l->frame_is_entry, 1);
        address = field(copy, l->frame_previous, 8);
        stack->loose_root = !address && frame.in_generator;
    }
    return rooted ? WALK_OK : WALK_BROKEN;
}

enum walk_result walk(struct view *view, const struct ynp_layout *l, struct identity tstate,
                      struct stack *stack)
{
    *stack = (struct stack){.frames = stack->frames};
    stack->frames.size = 0;
    uint64_t id, pthread, attached, top;
    if (!read_field(view, tstate.address, l->tstate_id, 8, &id) ||
        !read_field(view, tstate.address, l->tstate_pthread, 8, &pthread) ||
        !read_field(view, tstate.address, l->tstate_attached, 4, &attached) ||
        !read_field(view, tstate.address, l->tstate_frame, 8, &top) ||
        id != tstate.id || pthread != tstate.pthread)
        return WALK_REPLACED;
    stack->attached = attached == 1;
    if (present(l->cframe_frame) && !read_field(view, top, l->cframe_frame, 8, &top))
        return WALK_BROKEN;
    return follow(view, l, top, stack);
}

static bool same_call(const struct frame *a, const struct frame *b)
{
    return a->address == b->address && a->code == b->code && a->globals == b->globals;
}

size_t stack_common(const struct stack *a, const struct stack *b)
{
    size_t a_count = COUNT(struct frame, a->frames), b_count = COUNT(struct frame, b->frames);
    size_t common = 0;
    for (; common < a_count && common < b_count; common++) {
        const struct frame *x = ITEMS(struct frame, a->frames) + (a_count - 1 - common);
        const struct frame *y = ITEMS(struct frame, b->frames) + (b_count - 1 - common);
        if (!same_call(x, y) || x->instruction != y->instruction)
            break;
    }
    return common;
}

bool stack_same_calls(const struct stack *a, const struct stack *b)
{
    if (a->frames.size != b->frames.size)
        return false;
    return !a->frames.size ||
           (stack_common(a, b) + 1 >= COUNT(struct frame, a->frames) &&
            same_call(ITEMS(struct frame, a->frames), ITEMS(struct frame, b->frames)));
}

bool stack_vouched(const struct stack *stack, const struct stack *later)
{
    const struct frame *frames = ITEMS(struct frame, stack->frames);
    size_t common = stack_common(stack, later);
    size_t inner = COUNT(struct frame, stack->frames) - common;
    size_t later_inner = COUNT(struct frame, later->frames) - common;
    if (inner && later_inner &&
        same_call(&frames[inner - 1], ITEMS(struct frame, later->frames) + later_inner - 1))
        inner--;
    for (size_t i = 0; i < inner; i++)
        if (!frames[i].vouched)
            return false;
    /* Else a stack that ends early would pass where a deeper one cannot. */
    return stack->frames.size && frames[0].vouched;
}
