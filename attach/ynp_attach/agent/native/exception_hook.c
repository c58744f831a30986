/* Hears of exceptions through the trace hook of each thread state, on 3.8 to 3.11. */
#include "exceptions.h"
#include "frames.h"
#include "trace.h"

API void *PyInterpreterState_Next(void *interpreter);
API char _PyRuntime[];

#define EXCEPTION_EVENT 1
/* ceval.tracing_possible: in the runtime in 3.8, and in the interpreter in 3.9. */
enum { TRACERS_38 = 588, TRACERS_39 = 68 };

static bool hooked;
static bool in_gap; /* one that has been counted */
static const uint64_t *newest_id; /* counts the thread states ever made */
static uint64_t hooked_id;

static void spread(bool wait);

static int on_event(__attribute__((unused)) object *own, __attribute__((unused)) object *place,
                    int what, object *argument)
{
    /* A thread's state is made by the thread that starts it, which gets here at its next line. */
    if (__builtin_expect(*newest_id != hooked_id, 0) && hooked && recording(YNP_EXCEPTIONS))
        spread(false);
    void *tstate = what == EXCEPTION_EVENT ? own_tstate() : NULL;
    if (tstate) {
        void *frame = top_frame(tstate);
        exception_sighted(PyTuple_GetItem(argument, 1), PyTuple_GetItem(argument, 2),
                          code_of(frame), offset_of(frame));
    }
    return 0;
}

/* Before 3.10 no trace function gets lines unless this count is right, not a later one either. */
static void recount(void)
{
    if (layout.frame_lasti_unit != 1)
        return;
    int count = 0;
    for (void *each = PyInterpreterState_Head(); each; each = PyInterpreterState_Next(each))
        for (void *at = PyInterpreterState_ThreadHead(each); at; at = PyThreadState_Next(at))
            count += !!tstate_hook(at, TRACE_HOOK);
    if (layout.runtime_gc >= 0)
        AT(int, _PyRuntime, TRACERS_38) = count;
    else
        AT(int, PyInterpreterState_Main(), TRACERS_39) = count;
}

static void spread(bool wait)
{
    if (!tstates_lock(wait))
        return;
    newest_id = &AT(uint64_t, PyInterpreterState_Main(), layout.interp_next_thread_id);
    hooked_id = *newest_id;
    EACH_TSTATE(tstate)
        if (!tstate_hook(tstate, TRACE_HOOK) && !(on_agent_thread && tstate == own_tstate()))
            tstate_set_hook(tstate, TRACE_HOOK, on_event);
    recount();
    tstates_unlock();
}

static bool any_has_another(bool wait)
{
    bool found = false;
    if (!tstates_lock(wait))
        return false;
    EACH_TSTATE(tstate)
        found |= tstate_hook(tstate, TRACE_HOOK) && tstate_hook(tstate, TRACE_HOOK) != on_event;
    tstates_unlock();
    return found;
}

bool exception_hook_is_on(void) { return LOAD(hooked); }

/* A thread that has frames and lacks our hook has run unheard. */
void exception_hook_tend(void)
{
    bool gap = false;
    if (!hooked || !tstates_lock(false))
        return;
    EACH_TSTATE(tstate)
        gap |= tstate != own_tstate() && top_frame(tstate) &&
               tstate_hook(tstate, TRACE_HOOK) != on_event;
    tstates_unlock();
    if (gap && !in_gap)
        count_lost(YNP_EXCEPTIONS, YNP_UNHOOKED);
    spread(false);
    in_gap = any_has_another(false);
}

/* Returns false if some thread has a trace function already. */
NATIVE(exception_hook)
{
    if (any_has_another(true))
        return PyBool_FromLong(false);
    in_gap = false;
    STORE(hooked, true);
    spread(true);
    return PyBool_FromLong(true);
}

NATIVE(exception_unhook)
{
    bool forked = !agent->generation; /* then there is one thread, and no region */
    if (!hooked)
        return new_none();
    if (!forked) {
        exception_hook_tend();
        tstates_lock(true);
    }
    STORE(hooked, false);
    EACH_TSTATE(tstate)
        if (tstate_hook(tstate, TRACE_HOOK) == on_event)
            tstate_set_hook(tstate, TRACE_HOOK, NULL);
    recount();
    if (!forked)
        tstates_unlock();
    return new_none();
}
