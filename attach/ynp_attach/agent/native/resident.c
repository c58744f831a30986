#include "resident.h"

#include <string.h>

#include "names.h"
#include "thread.h"

extern struct method __start_ynp_natives[], __stop_ynp_natives[];

static object *globals;
/* Those of the last connection, for the next. Functions and classes are freed only by a collection,
 * which a process may never run, so making them again for each connection would make it grow. */
static object *resting;
static uint32_t last_generation;

static object *native_functions(void)
{
    object *functions = PyDict_New();
    struct method *each = __start_ynp_natives;
    for (; functions && each < __stop_ynp_natives; each++) {
        object *function = PyCFunction_NewEx(each, NULL, NULL);
        if (!function || PyDict_SetItemString(functions, each->name, function)) {
            Py_DecRef(functions);
            functions = NULL;
        }
        Py_DecRef(function);
    }
    return functions;
}

static bool resume(const char *source)
{
    object *scope = __atomic_exchange_n(&resting, NULL, __ATOMIC_ACQ_REL);
    object *known = scope ? PyDict_GetItemString(scope, "SOURCE") : NULL;
    char *text;
    if (known && !PyBytes_AsStringAndSize(known, &text, NULL) && !strcmp(text, source))
        return globals = scope, true;
    Py_DecRef(scope);
    return false;
}

static bool start(const char *source)
{
    object *scope = PyDict_New(), *functions = native_functions(), *code = NULL, *result = NULL;
    object *text = PyBytes_FromStringAndSize(source, (ssize_t)strlen(source));
    if (scope && functions && text && !PyDict_SetItemString(scope, "SOURCE", text))
        code = Py_CompileString(source, "<ynp>/main.py", Py_file_input);
    if (code && !PyDict_SetItemString(scope, "__builtins__", PyEval_GetBuiltins()) &&
        !PyDict_SetItemString(scope, "NATIVES", functions))
        result = PyEval_EvalCode(code, scope, scope);
    if (result)
        Py_IncRef(globals = scope);
    Py_DecRef(result), Py_DecRef(code), Py_DecRef(functions), Py_DecRef(scope), Py_DecRef(text);
    return result;
}

uint32_t resident_open(void)
{
    resident_close(); /* a child that C code forked has run no handler */
    layout = agent->region->header.layout;
    trees_open();
    if (!names_open())
        return 0;
    STORE(agent->generation, ++last_generation);
    return last_generation;
}

bool resident_answer(char *mail, uint32_t *size)
{
    ssize_t length = *size < YNP_MAILBOX_BYTES ? *size : YNP_MAILBOX_BYTES - 1;
    *size = 0;
    if (!globals)
        return mail[length] = 0, resume(mail) || start(mail);
    object *request = PyMarshal_ReadObjectFromString(mail, length), *answer = NULL;
    if (request)
        answer = PyObject_CallFunction(PyDict_GetItemString(globals, "answer"), "(O)", request);
    char *text;
    bool answered =
        answer && !PyBytes_AsStringAndSize(answer, &text, &length) && length < YNP_MAILBOX_BYTES;
    if (answered)
        memcpy(mail, text, *size = (uint32_t)length);
    Py_DecRef(answer), Py_DecRef(request);
    return answered;
}

/* With no GIL, a hook that saw its recording on may still be running. No thread stops in one. */
static void outwait_hooks(void)
{
    if (_Py_MergeZeroLocalRefcount && _PyEval_StopTheWorld) {
        _PyEval_StopTheWorld(PyInterpreterState_Main());
        _PyEval_StartTheWorld(PyInterpreterState_Main());
    }
}

static void switch_off(enum ynp_kind kind)
{
    lock();
    bool was_on = agent->on[kind];
    STORE(agent->on[kind], false);
    unlock();
    if (was_on)
        outwait_hooks();
    lock();
    threads_release(kind);
    unlock();
}

void resident_close(void)
{
    object *scope = __atomic_exchange_n(&globals, NULL, __ATOMIC_ACQ_REL);
    if (scope) {
        PyErr_Clear();
        Py_DecRef(PyObject_CallFunction(PyDict_GetItemString(scope, "shut_down"), NULL));
        PyErr_Clear();
        /* A forked child has no connection, and may have got the globals halfway through a turn. */
        if (LOAD(agent->generation))
            scope = __atomic_exchange_n(&resting, scope, __ATOMIC_ACQ_REL);
        Py_DecRef(scope);
    }
    for (enum ynp_kind kind = 0; kind < YNP_KINDS; kind++)
        switch_off(kind);
    lock();
    agent->threads = NULL, STORE(agent->generation, 0);
    unlock();
    names_close();
}

void resident_forget(void) { Py_DecRef(__atomic_exchange_n(&resting, NULL, __ATOMIC_ACQ_REL)); }

/* switch(kind, on). Whoever switches tracing off must have removed its hooks. */
NATIVE(switch)
{
    enum ynp_kind kind = (enum ynp_kind)PyLong_AsLongLong(arguments[0]) % YNP_KINDS;
    if (PyLong_AsLongLong(arguments[1]))
        STORE(agent->on[kind], LOAD(agent->generation) != 0);
    else
        switch_off(kind);
    return new_none();
}
