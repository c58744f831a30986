/* Gets events from the profile hook of each thread state, on 3.8 to 3.11. The fields are written
 * directly: the interpreter's setter runs audit hooks, during which a thread state can be freed. */
#include "trace.h"

enum { CALL = 0, RETURN = 3, C_CALL, C_EXCEPTION, C_RETURN };
/* Offsets in PyThreadState. c_tracefunc follows c_profilefunc. */
enum { TRACING = 44, USE_TRACING = 48, CFRAME_310 = 48, PROFILE = 56, PROFILE_311 = 64 };

static const uint64_t *newest_id; /* counts the thread states ever made */
static uint64_t hooked_id;

static bool is_311(void) { return layout.frame_owner >= 0; }

static void **functions_of(void *tstate)
{
    return &AT(void *, tstate, is_311() ? PROFILE_311 : PROFILE);
}

void *tstate_hook(void *tstate, enum tstate_hook which) { return functions_of(tstate)[which]; }

void tstate_set_hook(void *tstate, enum tstate_hook which, void *function)
{
    void **functions = functions_of(tstate);
    functions[which] = function;
    bool use = (functions[PROFILE_HOOK] || functions[TRACE_HOOK]) && !AT(int, tstate, TRACING);
    if (is_311())
        *AT(uint8_t *, tstate, layout.tstate_frame) = use ? 255 : 0;
    else if (layout.frame_lasti_unit == 2)
        *AT(int *, tstate, CFRAME_310) = use;
    else
        AT(int, tstate, USE_TRACING) = use;
}

static int on_event(__attribute__((unused)) object *own, __attribute__((unused)) object *frame,
                    int what, object *argument)
{
    /* A thread's state is made by the thread that starts it, whose next event comes before the
     * new one can have the GIL. */
    if (*newest_id != hooked_id && recording(YNP_TRACING))
        profile_hook_spread(false);
    if (what == CALL)
        trace_enter();
    else if (what == RETURN)
        trace_leave();
    else if (!trace_plan.full)
        return 0;
    else if (what == C_CALL)
        trace_enter_builtin(argument, NULL);
    else if (what == C_RETURN || what == C_EXCEPTION)
        trace_leave_builtin(argument);
    return 0;
}

bool profile_hook_taken(void)
{
    bool taken = false;
    tstates_lock(true);
    EACH_TSTATE(tstate)
        taken |= *functions_of(tstate) && *functions_of(tstate) != on_event;
    tstates_unlock();
    return taken;
}

/* The application has set a profile function. What the thread has done since is unknown. */
static void note_replacement(void *tstate)
{
    bool create = *functions_of(tstate) && !trace_plan.awaiting_main;
    struct tracer *tracer = tracer_of_tstate(tstate, create);
    if (tracer) {
        bool had_calls = tracer->depth;
        if (!had_calls)
            trace_charge(tracer);
        if (had_calls || *functions_of(tstate))
            trace_interrupt(tracer);
        tracer_put(tracer);
    }
}

void profile_hook_spread(bool wait)
{
    if (!tstates_lock(wait))
        return;
    newest_id = &AT(uint64_t, PyInterpreterState_Main(), layout.interp_next_thread_id);
    hooked_id = *newest_id;
    EACH_TSTATE(tstate) {
        if (*functions_of(tstate) == on_event || !recording(YNP_TRACING))
            continue;
        note_replacement(tstate);
        if (!*functions_of(tstate)) {
            tstate_set_hook(tstate, PROFILE_HOOK, on_event);
            tstate_seed(tstate);
        }
    }
    tstates_unlock();
}

void profile_hook_remove(void)
{
    bool forked = !agent->generation; /* then there is one thread, and no region */
    if (!forked)
        tstates_lock(true);
    EACH_TSTATE(tstate) {
        if (*functions_of(tstate) == on_event)
            tstate_set_hook(tstate, PROFILE_HOOK, NULL);
        else if (!forked)
            note_replacement(tstate);
    }
    if (!forked)
        tstates_unlock();
}
