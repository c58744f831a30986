/* Turns a watched call into an event, by a rule from resident/probes/rules.py. No Python code runs
 * for that, so there is no frame to see, and no signal handler can raise in the middle of it. */
#pragma once
#include "events.h"
#include "objects.h"

API char PyUnicode_Type[], PyBytes_Type[], PyLong_Type[], PyTuple_Type[], PyList_Type[],
    PyDict_Type[];
API char PyModule_Type[];
API object *PyExc_TypeError, *PyExc_StopIteration, *PyExc_RecursionError, *PyExc_MemoryError;
API ssize_t PyTuple_Size(object *);
API ssize_t PyList_Size(object *);
API object *PyList_GetItem(object *, ssize_t);
API char *PyBytes_AsString(object *);
API object *PyLong_FromLongLong(long long);
API object *PyObject_CallFunctionObjArgs(object *callable, ...);
API object *PyObject_CallMethod(object *, const char *name, const char *format, ...);
API int PyUnicode_Compare(object *, object *);
API int PyErr_ExceptionMatches(object *);
API void PyErr_SetString(object *type, const char *);
API void PyErr_Fetch(object **type, object **value, object **traceback);
API void PyErr_Restore(object *type, object *value, object *traceback);

/* The items of a rule, and the values of its RULE_ROLE. */
enum {
    RULE_EPOCH,
    RULE_NUMBER,
    RULE_PROBE,
    RULE_ROLE,
    RULE_OPERATION,
    RULE_SUBJECT,
    RULE_LATE_SUBJECT,
    RULE_OUTCOME,
    RULE_AMOUNT,
    RULE_KEY,
    RULE_HELPER,
    RULE_TOPIC
};
enum role { ROLE_CALL, ROLE_SHORTCUT, ROLE_NAMED_CALL, ROLE_GENERATOR, ROLE_COROUTINE,
            ROLE_BEGIN, ROLE_NOTE, ROLE_STEP, ROLE_END, ROLE_IMPORT };

/* Arguments, in any of CPython's calling conventions. All are borrowed. */
struct call {
    object *self; /* if set, it comes before the others */
    object *const *vector;
    ssize_t count;
    object *names;            /* of those in the vector after `count` */
    object *tuple, *keywords; /* in place of the vector */
    object *result, *error;
};

struct span {
    uint32_t epoch, probe, events_before;
    int64_t began_ns;
    struct event event;
};

static inline bool is_a(object *value, void *type)
{
    return PyType_IsSubtype(type_of(value), type);
}
static inline object *held(object *value) { return Py_IncRef(value), value; }
static inline enum role role_of(object *rule)
{
    return (enum role)PyLong_AsLongLong(PyTuple_GetItem(rule, RULE_ROLE));
}

/* probe_values.c. These leave no error set. The first gives a new reference, or NULL. */
object *value_at(object *path, const struct call *);
/* Writes the first of the `choices` that the call has. False, with `out` empty, if it has none. */
bool value_text(char *out, size_t room, object *choices, const struct call *);

/* probe_spans.c */
bool rule_in_force(object *rule);
/* Returns what `proceed(context)` returns, with its error. */
object *probe_call(object *rule, struct call *, object *(*proceed)(void *), void *context);
/* For what outlasts its call: a span in a bytes object, or NULL. */
object *span_open(object *rule, const struct call *);
/* The error that is set, if any, is its outcome and stays set. */
void span_close(object *span, object *rule, struct call *);
/* Nobody ran it to its end, so the present stack is not its own. */
void span_abandon(object *span);
