#include "frames.h"

#include "names.h"
#include "thread_name.h"

void *own_tstate(void)
{
    void *tstate = (PyThreadState_GetUnchecked ?: _PyThreadState_UncheckedGet)();
    void *interpreter = tstate ? AT(void *, tstate, layout.tstate_interp) : NULL;
    return interpreter == PyInterpreterState_Main() ? tstate : NULL;
}

/* Before 3.12 the current thread state is that of whoever has the GIL, and may go at any time. */
void *attached_tstate(void)
{
    void *current = (PyThreadState_GetUnchecked ?: _PyThreadState_UncheckedGet)();
    return current && current == PyGILState_GetThisThreadState() ? own_tstate() : NULL;
}

void *top_frame(void *tstate)
{
    void *top = AT(void *, tstate, layout.tstate_frame);
    return top && layout.cframe_frame >= 0 ? AT(void *, top, layout.cframe_frame) : top;
}

static int32_t byte_offset(void *frame, object *code)
{
    if (layout.frame_instruction < 0)
        return AT(int32_t, frame, layout.frame_lasti) * layout.frame_lasti_unit;
    char *bytecode = (char *)code + layout.code_bytecode;
    if (layout.code_tlbc >= 0) {
        char *copies = AT(char *, code, layout.code_tlbc) + layout.tlbc_entries;
        bytecode = ((char **)copies)[AT(int32_t, frame, layout.frame_tlbc_index)];
    }
    return (int32_t)(AT(char *, frame, layout.frame_instruction) - bytecode);
}

/* False for a shim, a frame that is still being built, and the agent's own code. */
static bool describe(void *frame, struct captured *out)
{
    if (is_shim(frame))
        return false;
    int owner = layout.frame_owner < 0 ? 0 : AT(char, frame, layout.frame_owner);
    out->code = code_of(frame);
    out->offset = byte_offset(frame, out->code);
    if (layout.code_first_traceable >= 0 && owner != layout.owner_generator &&
        out->offset < 2 * AT(int32_t, out->code, layout.code_first_traceable))
        return false;
    out->name = name_of_code(out->code, globals_of(frame));
    return out->name != NAME_HIDDEN;
}

void frames_capture(struct thread *thread)
{
    void *tstate = own_tstate(), *frame = tstate ? top_frame(tstate) : NULL;
    uint32_t depth = 0;
    if (!thread->named)
        thread_name_tell(thread);
    for (; frame && depth < DEPTH_MAX; frame = previous_of(frame))
        depth += describe(frame, &thread->stack[depth]);
    if (frame || !depth)
        thread->stack[depth++] =
            (struct captured){.name = frame ? YNP_NAME_TRUNCATED : YNP_NAME_NO_FRAME};
    thread->depth = depth;
}

struct address_range {
    int start, end, line;
    struct {
        int computed_line;
        const char *next, *limit;
    } reading;
};
API int _PyCode_CheckLineNumber(int offset, struct address_range *);

/* Early free-threaded releases of 3.14 lock the code in PyCode_Addr2Line. To wait for that under
 * our lock, or in an allocator, could stop the process for good. */
static int line_at(object *code, int offset)
{
    if (layout.code_tlbc < 0 || offset < 0)
        return PyCode_Addr2Line(code, offset);
    const char *bytes = AT(const char *, code, layout.code_line_table);
    const char *table = bytes + layout.bytes_data;
    const char *end = table + AT(size_t, bytes, layout.object_size);
    struct address_range range = {-1, 0, -1, {AT(int, code, layout.code_first_line), table, end}};
    return _PyCode_CheckLineNumber(offset, &range);
}

int32_t frames_line(const struct captured *frame)
{
    int line = frame->code ? line_at(frame->code, frame->offset) : 0;
    return line < 0 ? 0 : line;
}

int32_t frames_node(const struct thread *thread, struct tree *tree)
{
    int32_t node = YNP_NO_PARENT;
    for (uint32_t i = thread->depth; i-- && node != NO_NODE;) {
        const struct captured *frame = &thread->stack[i];
        int32_t found = tree_find(tree, node, frame->name, frame->offset);
        if (found == NO_NODE)
            found = tree_add(tree, node, frame->name, frame->offset, frames_line(frame));
        node = found;
    }
    return node;
}
