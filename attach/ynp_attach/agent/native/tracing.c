/* Starts and stops tracing. */
#include <sys/mman.h>

#include "guard.h"
#include "trace.h"

#define FUNCTIONS_SIZE (YNP_NAME_BYTES / sizeof(struct ynp_name) * sizeof *trace_functions)

struct trace_plan trace_plan;
struct traced_function *trace_functions; /* never freed, and backed only where it is used */

static bool begun;

static void pause_others(bool paused)
{
    if (layout.code_tlbc >= 0) /* else the GIL does that */
        (paused ? _PyEval_StopTheWorld : _PyEval_StartTheWorld)(PyInterpreterState_Main());
}

static object *outcome(const char *word)
{
    return PyBytes_FromStringAndSize(word, (ssize_t)__builtin_strlen(word));
}

/* See resident/native.pyi. */
NATIVE(trace_begin)
{
    char *rules;
    ssize_t size;
    if (PyBytes_AsStringAndSize(arguments[0], &rules, &size))
        return NULL;
    if (profile_hook_needed() && profile_hook_taken())
        return outcome("taken");
    trace_functions = trace_functions ?: map_wiped(FUNCTIONS_SIZE);
    if (!trace_functions || !filters_set(rules, (size_t)size))
        return outcome("short");
    madvise(trace_functions, FUNCTIONS_SIZE, MADV_DONTNEED);
    int64_t numbers[8];
    for (size_t i = 0; i < 8; i++)
        numbers[i] = PyLong_AsLongLong(arguments[i + 1]);
    if (PyErr_Occurred())
        return NULL;
    trace_plan = (struct trace_plan){numbers[0], numbers[1], numbers[2], numbers[3],
                                     numbers[4], (int)numbers[5], numbers[6], numbers[7]};
    trace_forget_main();
    tracers_open();
    begun = true;

    pause_others(true);
    STORE(agent->on[YNP_TRACING], true);
    if (profile_hook_needed()) {
        profile_hook_spread(true);
    } else {
        tstates_lock(true);
        EACH_TSTATE(tstate)
            tstate_seed(tstate);
        tstates_unlock();
    }
    pause_others(false);
    return outcome("");
}

void trace_tick(void)
{
    if (!profile_hook_needed()) {
        tracers_settle();
    } else if (guard_enter()) {
        if (recording(YNP_TRACING))
            profile_hook_spread(false), tracers_settle();
        guard_leave();
    }
}

/* Functions that were dropped are traced again. */
NATIVE(trace_forget_verdicts)
{
    if (begun) {
        pause_others(true);
        tracers_settle(); /* which takes them off the stacks */
        madvise(trace_functions, FUNCTIONS_SIZE, MADV_DONTNEED);
        pause_others(false);
    }
    return new_none();
}

NATIVE(trace_end)
{
    if (!begun)
        return new_none();
    begun = false;
    pause_others(true); /* after which no hook is half done */
    STORE(agent->on[YNP_TRACING], false);
    pause_others(false);
    if (profile_hook_needed())
        profile_hook_remove();
    tracers_close();
    return new_none();
}
