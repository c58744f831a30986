#include "resident.h"

#include <string.h>
#include <time.h>

#include "thread.h"

extern struct method __start_ynp_natives[], __stop_ynp_natives[];

static object *globals;
static int gil_state;
static bool exiting, wants_gil, registered;

bool resident_exiting(void)
{
    return __atomic_load_n(&exiting, __ATOMIC_SEQ_CST) || !Py_IsInitialized() ||
           AT(void *, agent->region->header.runtime, layout.runtime_finalizing);
}

bool resident_enter(void)
{
    __atomic_store_n(&wants_gil, true, __ATOMIC_SEQ_CST);
    if (resident_exiting())
        return STORE(wants_gil, false), false;
    gil_state = PyGILState_Ensure();
    return true;
}

void resident_leave(void)
{
    PyErr_Clear();
    PyGILState_Release(gil_state);
    STORE(wants_gil, false);
}

static object *native_functions(void)
{
    object *functions = PyDict_New();
    for (struct method *each = __start_ynp_natives; functions && each < __stop_ynp_natives; each++) {
        object *function = PyCFunction_NewEx(each, NULL, NULL);
        if (!function || PyDict_SetItemString(functions, each->name, function)) {
            Py_DecRef(functions);
            functions = NULL;
        }
        Py_DecRef(function);
    }
    return functions;
}

static bool start(const char *source)
{
    object *scope = PyDict_New(), *functions = native_functions(), *result = NULL;
    object *code = scope && functions ? Py_CompileString(source, "<ynp>/main.py", Py_file_input) : NULL;
    if (code && !PyDict_SetItemString(scope, "__builtins__", PyEval_GetBuiltins()) &&
        !PyDict_SetItemString(scope, "NATIVES", functions))
        result = PyEval_EvalCode(code, scope, scope);
    if (result)
        Py_IncRef(globals = scope);
    Py_DecRef(result), Py_DecRef(code), Py_DecRef(functions), Py_DecRef(scope);
    return result;
}

bool resident_answer(char *mail, uint32_t *size)
{
    ssize_t length = *size < YNP_MAILBOX_BYTES ? *size : YNP_MAILBOX_BYTES - 1;
    *size = 0;
    if (!globals)
        return mail[length] = 0, start(mail);
    object *request = PyMarshal_ReadObjectFromString(mail, length), *answer = NULL;
    if (request)
        answer = PyObject_CallFunction(PyDict_GetItemString(globals, "answer"), "(O)", request);
    char *text;
    bool answered = answer && !PyBytes_AsStringAndSize(answer, &text, &length) && length < YNP_MAILBOX_BYTES;
    if (answered)
        memcpy(mail, text, *size = (uint32_t)length);
    Py_DecRef(answer), Py_DecRef(request);
    return answered;
}

void resident_shut_down(void)
{
    object *scope = __atomic_exchange_n(&globals, NULL, __ATOMIC_ACQ_REL);
    PyErr_Clear();
    if (scope)
        Py_DecRef(PyObject_CallFunction(PyDict_GetItemString(scope, "shut_down"), NULL));
    PyErr_Clear();
    Py_DecRef(scope);
}

/* True once in a process's life, since a fork handler cannot be removed. */
NATIVE(needs_handlers)
{
    bool needs = !registered;
    registered = true;
    return PyBytes_FromStringAndSize("1", needs);
}

NATIVE(at_exit)
{
    __atomic_store_n(&exiting, true, __ATOMIC_SEQ_CST);
    void *tstate = PyEval_SaveThread();
    while (__atomic_load_n(&wants_gil, __ATOMIC_SEQ_CST))
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    PyEval_RestoreThread(tstate);
    resident_shut_down();
    return new_none();
}

NATIVE(in_forked_child)
{
    wants_gil = false;
    resident_shut_down();
    return new_none();
}

/* switch(kind, on). Whoever switches tracing off must have removed its hooks. */
NATIVE(switch)
{
    enum ynp_kind kind = (enum ynp_kind)PyLong_AsLongLong(arguments[0]) % YNP_KINDS;
    bool on = PyLong_AsLongLong(arguments[1]);
    lock();
    STORE(agent->on[kind], on && agent->generation);
    if (!on)
        threads_release(kind);
    unlock();
    return new_none();
}
