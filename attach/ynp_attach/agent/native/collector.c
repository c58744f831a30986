#include "collector.h"

#include <limits.h>

#include "link.h"

/* Other threads may run during a pause, so it is a threshold that is never reached: they can still
 * call gc.collect(), gc.disable() and gc.enable() as if we were not there. */
#define NEVER (INT_MAX - 7)

API object *PyObject_CallObject(object *callable, object *arguments);
API int PyObject_IsTrue(object *);

enum function { IS_ENABLED, DISABLE, ENABLE, GET_THRESHOLD, SET_THRESHOLD, FUNCTIONS };
static object *functions[FUNCTIONS];
static long long usual = -1; /* the application's threshold, during a pause */

bool collector_prepare(void)
{
    const char *names[] = {"isenabled", "disable", "enable", "get_threshold", "set_threshold"};
    for (enum function each = 0; each < FUNCTIONS; each++)
        if (!functions[each] && !(functions[each] = builtin_function("gc", names[each])))
            return false;
    return true;
}

void collector_forget(void)
{
    for (enum function each = 0; each < FUNCTIONS; each++)
        Py_DecRef(functions[each]), functions[each] = NULL;
}

static object *call(enum function function)
{
    object *result = PyObject_CallObject(functions[function], NULL);
    PyErr_Clear();
    return result;
}

static long long threshold(void)
{
    object *all = call(GET_THRESHOLD);
    long long first = all ? PyLong_AsLongLong(PyTuple_GetItem(all, 0)) : -1;
    Py_DecRef(all);
    return first;
}

static void set_threshold(long long first)
{
    Py_DecRef(PyObject_CallFunction(functions[SET_THRESHOLD], "L", first));
    PyErr_Clear();
}

void collector_pause(void)
{
    if (__atomic_fetch_add(&agent->pauses, 1, __ATOMIC_SEQ_CST))
        return;
    /* Before 3.12 the tuples made here could start a collection. The GIL hides this switch. */
    object *enabled = _Py_MergeZeroLocalRefcount ? NULL : call(IS_ENABLED);
    bool switching = enabled && PyObject_IsTrue(enabled);
    if (switching)
        Py_DecRef(call(DISABLE));
    long long first = threshold();
    if (first >= 0 && first != NEVER)
        usual = first, set_threshold(NEVER);
    if (switching)
        Py_DecRef(call(ENABLE));
    Py_DecRef(enabled);
}

void collector_resume(void)
{
    /* A forked child has no pause of its own, but may have inherited the threshold. */
    if (LOAD(agent->pauses) && __atomic_sub_fetch(&agent->pauses, 1, __ATOMIC_SEQ_CST))
        return;
    if (usual >= 0 && threshold() == NEVER)
        set_threshold(usual);
    usual = -1;
}
