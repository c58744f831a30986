/* The callbacks that sys.monitoring is given, from 3.12. */
#include "trace.h"

static object *disable, *missing; /* which live as long as the interpreter */
static bool disabled_some;

/* None is immortal from 3.12, and needs no new reference. */
static object *answer(bool wanted)
{
    if (wanted || trace_plan.full)
        return None;
    disabled_some = true;
    Py_IncRef(disable);
    return disable;
}

/* trace_sentinels(DISABLE, MISSING) */
NATIVE(trace_sentinels)
{
    disable = arguments[0], missing = arguments[1];
    disabled_some = false;
    return None;
}

NATIVE(trace_disabled_some) { return PyBytes_FromStringAndSize("1", disabled_some); }

NATIVE(trace_on_start) { return answer(trace_enter()); }
NATIVE(trace_on_return) { return answer(trace_leave()); }

/* These two events cannot be disabled. */
NATIVE(trace_on_throw) { return trace_enter(), None; }
NATIVE(trace_on_unwind) { return trace_leave(), None; }

/* Their arguments are the code, an offset, the callable and its first argument. */
NATIVE(trace_on_call)
{
    return trace_enter_builtin(arguments[2], arguments[3] == missing ? NULL : arguments[3]), None;
}

NATIVE(trace_on_c_return) { return trace_leave_builtin(arguments[2]), None; }
