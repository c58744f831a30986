/* Follows each thread's calls, and charges the time between two events to the innermost one.
 * Each event is checked against the real frames, which mends a missed one or a greenlet switch. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "frames.h"
#include "trace.h"

#define HOT static inline __attribute__((always_inline))
#define SLOW __attribute__((noinline))

enum { CALLS, WALL_NS, CPU_NS };

/* With `from_main`, the frame below which nothing is shown. */
static void *main_frame;
static object *main_code;

static struct call *innermost(struct tracer *tracer) { return &tracer->calls[tracer->depth - 1]; }

static bool is_dropped(uint32_t name) { return trace_functions[name].verdict == DROPPED; }

HOT int64_t charge(struct tracer *tracer)
{
    /* The return of a function that was dropped meanwhile may never be reported. */
    while (trace_plan.adaptive && tracer->depth > 1 && is_dropped(innermost(tracer)->name))
        tracer->depth--;
    struct timespec time;
    if (clock_gettime(tracer->clock, &time))
        return tracer->charged_until;
    int64_t now = time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
    if (tracer->depth && innermost(tracer)->charged)
        innermost(tracer)->charged->amounts[trace_plan.cpu_time ? CPU_NS : WALL_NS] +=
            now - tracer->charged_until;
    return tracer->charged_until = now;
}

void trace_charge(struct tracer *tracer) { charge(tracer); }

static inline bool make_room(struct tracer *tracer)
{
    if (tracer->depth < tracer->room)
        return true;
    uint32_t room = 2 * tracer->room + 32;
    struct call *calls = realloc(tracer->calls, room * sizeof *calls);
    if (calls)
        tracer->calls = calls, tracer->room = room;
    return calls;
}

/* Below a call that found no room nothing gets a node, or it would have the wrong caller. */
HOT void place(struct tracer *tracer, struct call *call)
{
    bool root = call == tracer->calls;
    int32_t parent = root ? YNP_NO_PARENT : call[-1].node;
    int32_t node = parent == NO_NODE ? NO_NODE : tree_find(tracer->tree, parent, call->name, 0);
    if (node == NO_NODE && parent != NO_NODE) {
        lock();
        node = tree_add(tracer->tree, parent, call->name, 0, 0);
        unlock();
    }
    call->node = node;
    struct ynp_tree_node *callers = root ? NULL : call[-1].charged;
    call->charged = node != NO_NODE ? tree_node(tracer->tree, node) : callers;
}

HOT bool push(struct tracer *tracer, void *frame, const void *callee, uint32_t name)
{
    if (!make_room(tracer))
        return count_lost(YNP_TRACING, YNP_NO_ROOM), false;
    struct call *call = &tracer->calls[tracer->depth++];
    call->frame = frame, call->callee = callee, call->name = name;
    call->began = tracer->charged_until;
    place(tracer, call);
    if (call->node == NO_NODE)
        count_lost(YNP_TRACING, YNP_NO_ROOM);
    else
        call->charged->amounts[CALLS]++;
    return true;
}

HOT enum verdict verdict_of(void *frame, uint32_t name)
{
    if (name == NAME_HIDDEN)
        return FILTERED;
    if (trace_plan.full || name < YNP_NAME_MARKERS)
        return TRACED;
    if (trace_functions[name].verdict == UNJUDGED)
        trace_functions[name].verdict =
            filters_hide(code_of(frame), globals_of(frame)) ? FILTERED : TRACED;
    return trace_functions[name].verdict;
}

static uint32_t name_of_frame(void *frame)
{
    return name_of_code(code_of(frame), globals_of(frame));
}

static uint32_t shown_name(void *frame, uint32_t name)
{
    return trace_plan.concrete_classes ? name_by_class(frame, name) : name;
}

static void *caller_of(void *frame)
{
    return frame == main_frame && code_of(frame) == main_code ? NULL : previous_of(frame);
}

/* A thread's outermost function is traced whatever the filters say, so all time has a place. */
static bool is_root(void *frame)
{
    while ((frame = caller_of(frame)))
        if (has_begun(frame) && name_of_frame(frame) != NAME_HIDDEN)
            return false;
    return true;
}

void trace_seed(struct tracer *tracer, void *frame)
{
    struct call root = {0};
    for (tracer->depth = 0; frame; frame = caller_of(frame)) {
        uint32_t name = has_begun(frame) ? name_of_frame(frame) : NAME_HIDDEN;
        if (name == NAME_HIDDEN)
            continue;
        if (!make_room(tracer)) {
            tracer->depth = 0;
            return;
        }
        root = (struct call){frame, code_of(frame), .name = shown_name(frame, name)};
        if (verdict_of(frame, name) == TRACED && !is_dropped(root.name))
            tracer->calls[tracer->depth++] = root, root.frame = NULL;
    }
    if (root.frame)
        tracer->calls[tracer->depth++] = root;
    for (uint32_t i = 0, j = tracer->depth; i + 1 < j; i++) {
        struct call swapped = tracer->calls[--j];
        tracer->calls[j] = tracer->calls[i], tracer->calls[i] = swapped;
    }
    for (uint32_t i = 0; i < tracer->depth; i++)
        place(tracer, &tracer->calls[i]);
}

void trace_interrupt(struct tracer *tracer)
{
    static const struct naming marker = {.kind = KIND_MARKER,
                                         .name.utf8 = "<profile function replaced>"};
    tracer->depth = 0;
    if (!make_room(tracer))
        return;
    uint32_t name = name_add((struct name_key){.first = &marker}, &marker);
    tracer->calls[tracer->depth++] = (struct call){.name = name};
    place(tracer, tracer->calls);
}

/* While an exception is thrown through `yield from`, 3.9 gives the outer generator no caller. */
static bool is_cut_off(void *outermost)
{
    return outermost && layout.frame_owner < 0 &&
           AT(int, code_of(outermost), layout.code_flags) & RESUMABLE;
}

/* Make sure that the innermost call we know of is `frame` or one of its callers. */
HOT void align(struct tracer *tracer, void *frame)
{
    void *known = tracer->depth ? innermost(tracer)->frame : NULL, *at = frame, *last = NULL;
    while (known && at && at != known)
        last = at, at = previous_of(at);
    if (!known || (!at && !is_cut_off(last)))
        trace_seed(tracer, frame);
}

static inline bool is_innermost(struct tracer *tracer, void *frame, const void *callee)
{
    return tracer->depth && innermost(tracer)->frame == frame &&
           innermost(tracer)->callee == callee;
}

static bool main_begins(void *frame)
{
    object *code = code_of(frame);
    if (PyUnicode_CompareWithASCIIString(AT(object *, code, layout.code_name), "<module>"))
        return false;
    char module[16];
    size_t size = text_write(module, sizeof module, naming_of_code(code, globals_of(frame)).module);
    if (size != strlen("__main__") || memcmp(module, "__main__", size) ||
        name_of_frame(frame) == NAME_HIDDEN)
        return false;
    main_frame = frame, main_code = code;
    STORE(trace_plan.awaiting_main, false);
    return true;
}

/* NULL if the event is to be ignored. */
HOT struct thread *listener(void)
{
    struct thread *thread = recording(YNP_TRACING) ? this_thread() : NULL;
    if (!thread || thread->inside)
        return NULL;
    if (thread->trace_epoch != trace_epoch)
        thread->trace_epoch = trace_epoch, thread->tracer = NULL;
    return thread;
}

HOT struct tracer *take_tracer(struct thread *thread)
{
    if (!thread->tracer)
        return thread->tracer = tracer_of_this_thread();
    while (!tracer_try(thread->tracer))
        pause_briefly();
    return thread->tracer;
}

HOT struct shortcut *shortcut_to(struct tracer *tracer, int32_t parent, const void *callee)
{
    return &tracer->shortcuts[hash_word((uintptr_t)callee + (uint32_t)parent) % SHORTCUTS];
}

/* For the call just pushed. Only a code object that has a name is held, and keeps its address. */
static void keep_shortcut(struct tracer *tracer, const char *c_name)
{
    struct call *call = trace_plan.full && tracer->depth > 1 ? innermost(tracer) : NULL;
    if (call && call->node != NO_NODE && call->name >= YNP_NAME_MARKERS)
        *shortcut_to(tracer, call[-1].node, call->callee) = (struct shortcut){
            call->callee, c_name, call->charged, call[-1].node, call->node, call->name};
}

/* Nearly every call under `full` is done with here. */
HOT bool take_shortcut(struct thread *thread, void *caller, void *frame, const void *callee,
                       const char *c_name)
{
    if (!trace_plan.full || !thread->tracer)
        return false;
    struct tracer *tracer = take_tracer(thread);
    struct call *from = tracer->depth ? innermost(tracer) : NULL;
    struct shortcut *known = from ? shortcut_to(tracer, from->node, callee) : NULL;
    bool taken = known && from->frame == caller && known->parent == from->node &&
                 known->callee == callee && known->c_name == c_name &&
                 tracer->depth < tracer->room;
    if (taken) {
        from[1] = (struct call){frame, callee, known->charged, 0, known->node, known->name};
        known->charged->amounts[CALLS]++;
        charge(tracer);
        tracer->depth++;
    }
    tracer_put(tracer);
    return taken;
}

/* Events come only from the main interpreter, and from inside a frame. */
static inline void *event_frame(void)
{
    void *top = AT(void *, (PyThreadState_GetUnchecked ?: _PyThreadState_UncheckedGet)(),
                   layout.tstate_frame);
    return layout.cframe_frame >= 0 ? AT(void *, top, layout.cframe_frame) : top;
}

SLOW static bool enter(struct thread *thread, void *frame)
{
    if (trace_plan.awaiting_main && !main_begins(frame))
        return true;
    uint32_t name = name_of_frame(frame);
    if (name == NAME_HIDDEN)
        return false;
    bool traced = verdict_of(frame, name) == TRACED;
    if (!traced && !is_root(frame))
        return false;
    name = shown_name(frame, name);
    if (traced && trace_plan.adaptive && is_dropped(name) && !is_root(frame))
        return true; /* the same code may be called on another class */
    struct tracer *tracer = take_tracer(thread);
    if (tracer) {
        charge(tracer);
        align(tracer, caller_of(frame));
        if (push(tracer, frame, code_of(frame), name) && !trace_plan.concrete_classes)
            keep_shortcut(tracer, NULL);
        tracer_put(tracer);
    }
    return true;
}

bool trace_enter(void)
{
    struct thread *thread = listener();
    void *frame = thread ? event_frame() : NULL;
    return !frame || take_shortcut(thread, caller_of(frame), frame, code_of(frame), NULL) ||
           enter(thread, frame);
}

/* A recursive call's time is taken out of its caller's, so that it counts once in the average. */
static void adapt(struct call *call, int64_t now)
{
    struct traced_function *function = &trace_functions[call->name];
    if (!call->began || call->node == NO_NODE || call->name < YNP_NAME_MARKERS)
        return;
    function->total_ns += now - call->began;
    if (call[-1].name == call->name && call[-1].began)
        call[-1].began += now - call->began;
    if (++function->calls >= trace_plan.min_calls &&
        function->total_ns / function->calls <= trace_plan.max_average_ns) {
        function->verdict = DROPPED;
        call->charged->flags |= YNP_DROPPED;
    }
}

bool trace_leave(void)
{
    struct thread *thread = listener();
    void *frame = thread ? event_frame() : NULL;
    if (!frame || trace_plan.awaiting_main)
        return true;
    if (!trace_plan.full) {
        uint32_t name = name_of_frame(frame);
        if (name == NAME_HIDDEN || (verdict_of(frame, name) != TRACED && !is_root(frame)))
            return false;
    }
    struct tracer *tracer = take_tracer(thread);
    if (!tracer)
        return true;
    int64_t now = charge(tracer);
    if (is_innermost(tracer, frame, code_of(frame))) {
        if (trace_plan.adaptive && tracer->depth > 1)
            adapt(innermost(tracer), now);
        tracer->depth--;
    } else if (tracer->depth || !main_frame) { /* what started __main__ stays out of the tree */
        align(tracer, caller_of(frame));
    }
    tracer_put(tracer);
    return true;
}

/* A wrapper of ours passes a call on as f(*arguments). Its other C calls are bookkeeping. */
static bool passes_on(void *frame)
{
    static object *attribute;
    attribute = attribute ?: PyUnicode_InternFromString("co_code");
    object *bytecode = attribute ? PyObject_GetAttr(code_of(frame), attribute) : NULL;
    char *bytes;
    ssize_t size, at = offset_of(frame);
    if (!bytecode || PyBytes_AsStringAndSize(bytecode, &bytes, &size))
        PyErr_Clear(), size = 0;
    bool passes = at >= 0 && at < size && (unsigned char)bytes[at] == trace_plan.star_call;
    Py_DecRef(bytecode);
    return passes;
}

SLOW static void enter_builtin(struct thread *thread, void *frame, object *callable)
{
    const struct method *definition = builtin_definition(callable);
    uint32_t name = name_of_builtin(callable);
    struct tracer *tracer = name == NAME_HIDDEN ? NULL : take_tracer(thread);
    if (!tracer)
        return;
    if (!is_innermost(tracer, frame, code_of(frame))) {
        tracer_put(tracer);
        if (name_of_frame(frame) == NAME_HIDDEN && !passes_on(frame))
            return;
        /* With no GIL, `passes_on` may have waited for a lock while tracing stopped. */
        if (!listener() || !(tracer = take_tracer(thread)))
            return;
    }
    charge(tracer);
    align(tracer, frame);
    if (push(tracer, frame, definition, name) && !is_new(definition))
        keep_shortcut(tracer, definition->name);
    tracer_put(tracer);
}

void trace_enter_builtin(object *callable, object *first_argument)
{
    const struct method *definition = builtin_definition(callable);
    bool lacks_self = !first_argument && type_of(callable) == PyMethodDescr_Type;
    struct thread *thread = definition && !trace_plan.awaiting_main ? listener() : NULL;
    void *frame = thread && !lacks_self ? event_frame() : NULL;
    if (frame && !take_shortcut(thread, frame, frame, definition, definition->name))
        enter_builtin(thread, frame, callable);
}

void trace_leave_builtin(object *callable)
{
    const struct method *definition = builtin_definition(callable);
    struct thread *thread = definition && !trace_plan.awaiting_main ? listener() : NULL;
    void *frame = thread ? event_frame() : NULL;
    struct tracer *tracer = frame ? take_tracer(thread) : NULL;
    if (!tracer)
        return;
    charge(tracer);
    if (is_innermost(tracer, frame, definition))
        tracer->depth--;
    else if (tracer->depth || !main_frame)
        align(tracer, frame);
    tracer_put(tracer);
}

void trace_forget_main(void) { main_frame = NULL; }
