#include "guard.h"

#include <unistd.h>

#include "collector.h"
#include "frames.h"
#include "resident.h"
#include "serve.h"

#define FORK_PATIENCE_NS 1000000000
#define WARNS_OF_THREADS 0x030C0000
#define RESUME_TRIES 4096
#define CURRENT(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define ADD(place, amount) __atomic_add_fetch(&(place), (amount), __ATOMIC_SEQ_CST)

MAYBE const unsigned long Py_Version;
MAYBE int Py_IsFinalizing(void);
API int PyGILState_Check(void);
API int Py_AddPendingCall(int (*)(void *), void *);
API object *PyCapsule_New(void *, const char *name, void (*destructor)(object *));
API object *Py_BuildValue(const char *format, ...);
/* glibc exports the first, and musl the second. */
MAYBE int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *library);
MAYBE int pthread_atfork(void (*)(void), void (*)(void), void (*)(void));

static bool exit_guarded, fork_guarded, c_fork_guarded;
static __thread enum { NOT_FORKING, IN_PYTHON_FORK, IN_C_FORK } forking;
static __thread int gil_state;
static void *forking_frame;
static int resume_tries;
static object *lock_held; /* of _imp; never released, since its interpreter may have gone */

/* From 3.15 Python is not yet "initialized" while it imports `site`. */
static bool is_finalizing(void)
{
    return Py_IsFinalizing ? Py_IsFinalizing() : !Py_IsInitialized();
}

/* A thread counts itself as entered before it looks at the guards, and a handler changes its guard
 * before it looks at the count. So one of the two always sees the other. */
bool guard_enter(void)
{
    for (; ADD(agent->entered, 1), CURRENT(agent->forks); pause_briefly())
        ADD(agent->entered, -1);
    if (!CURRENT(exit_guarded) || is_finalizing())
        return ADD(agent->entered, -1), false;
    gil_state = PyGILState_Ensure();
    collector_pause();
    return true;
}

void guard_leave(void)
{
    PyErr_Clear();
    collector_resume();
    PyGILState_Release(gil_state);
    ADD(agent->entered, -1);
}

static bool nobody_entered(void) { return !CURRENT(agent->entered); }

static void wait_until(bool (*done)(void), int64_t deadline)
{
    while (!done() && monotonic_ns() < deadline)
        pause_briefly();
}

static void wait_detached(bool (*done)(void), int64_t deadline)
{
    if (done())
        return;
    void *tstate = PyEval_SaveThread();
    wait_until(done, deadline);
    PyEval_RestoreThread(tstate);
}

static void leave_interpreter(void)
{
    if (!__atomic_exchange_n(&exit_guarded, false, __ATOMIC_SEQ_CST))
        return;
    wait_detached(nobody_entered, INT64_MAX);
    resident_close();
    resident_forget();
    collector_forget();
}

/* atexit._clear() drops the handler, and one that was registered during the exit is never run. */
static void on_exit_dropped(__attribute__((unused)) object *capsule) { leave_interpreter(); }

static void on_fork_dropped(__attribute__((unused)) object *capsule) { fork_guarded = false; }

#define HANDLER(name)                                                                              \
    static object *name(object *, object *const *, ssize_t);                                       \
    static struct method method_##name = {"ynp_" #name, name, METH_FASTCALL, NULL};                \
    static object *name(__attribute__((unused)) object *self,                                      \
                        __attribute__((unused)) object *const *arguments,                          \
                        __attribute__((unused)) ssize_t count)

HANDLER(at_exit)
{
    leave_interpreter();
    return new_none();
}

/* From 3.12 os.fork() warns if the kernel counts a second thread, so ours end for the moment. */
HANDLER(before_fork)
{
    if (forking || on_agent_thread)
        return new_none();
    forking = IN_PYTHON_FORK;
    int64_t deadline = monotonic_ns() + FORK_PATIENCE_NS;
    if (&Py_Version && Py_Version >= WARNS_OF_THREADS && own_tid() == getpid()) {
        serve_park();
        wait_detached(serve_is_parked, deadline);
    }
    ADD(agent->forks, 1);
    wait_detached(nobody_entered, deadline);
    return new_none();
}

static void *current_frame(void)
{
    void *tstate = LOAD(agent->generation) ? own_tstate() : NULL;
    return tstate ? top_frame(tstate) : NULL;
}

/* Some releases count threads after all fork handlers, so wait until os.fork() has returned. */
static int resume(__attribute__((unused)) void *unused)
{
    bool in_handler = current_frame() != forking_frame && resume_tries++ < RESUME_TRIES;
    if (!forking && (!in_handler || Py_AddPendingCall(resume, NULL)))
        serve_resume();
    return 0;
}

HANDLER(after_fork)
{
    if (forking != IN_PYTHON_FORK)
        return new_none();
    forking = NOT_FORKING;
    ADD(agent->forks, -1);
    if (LOAD(agent->parking) && own_tid() == getpid()) {
        forking_frame = current_frame(), resume_tries = 0;
        if (!serve_has_visits() || Py_AddPendingCall(resume, NULL))
            serve_resume();
    }
    return new_none();
}

HANDLER(in_child)
{
    collector_resume();
    resident_close();
    return new_none();
}

/* Whether the caller has the GIL, and only threads of the agent could take it. */
static bool has_gil_alone(void)
{
    void *own = (PyThreadState_GetUnchecked ?: _PyThreadState_UncheckedGet)();
    void *interpreter = PyInterpreterState_Main();
    if (_Py_MergeZeroLocalRefcount || !own || own != PyGILState_GetThisThreadState() ||
        PyInterpreterState_Head() != interpreter)
        return false;
    uint32_t others = 0, ours = CURRENT(agent->entered);
    for (void *each = PyInterpreterState_ThreadHead(interpreter); each && others <= ours;
         each = PyThreadState_Next(each))
        others += each != own;
    return others <= ours;
}

static bool imports_are_locked(void)
{
    object *held = lock_held ? PyObject_CallFunction(lock_held, NULL) : NULL;
    bool locked = !held || PyLong_AsLongLong(held);
    Py_DecRef(held);
    PyErr_Clear();
    return locked;
}

/* C code that forks must not leave its child a GIL that our thread holds or has asked for. With
 * threads of its own, an application has to renew the GIL in the child anyway.
 *
 * So does an os.fork() that began before our handlers were set, which the import lock gives away.
 * From 3.13 it also holds the lock on the list of threads: given the GIL, ours would keep that
 * for ever, waiting for the lock. */
static void before_c_fork(void)
{
    if (forking || on_agent_thread || !CURRENT(exit_guarded))
        return;
    forking = IN_C_FORK;
    ADD(agent->forks, 1);
    int64_t deadline = monotonic_ns() + FORK_PATIENCE_NS;
    if (!PyGILState_Check())
        wait_until(nobody_entered, deadline);
    else if (!nobody_entered() && has_gil_alone() && !PyErr_Occurred() && !imports_are_locked())
        wait_detached(nobody_entered, deadline);
}

static void after_c_fork(void)
{
    if (forking == IN_C_FORK)
        forking = NOT_FORKING, ADD(agent->forks, -1);
}

static void in_c_child(void) { forking = NOT_FORKING; }

/* A function whose end is told to `dropped`. */
static object *watched(struct method *method, void (*dropped)(object *))
{
    object *capsule = PyCapsule_New(method, NULL, dropped);
    object *function = capsule ? PyCFunction_NewEx(method, capsule, NULL) : NULL;
    Py_DecRef(capsule);
    return function;
}

/* This takes over both references, either of which may be NULL after a failure. */
static bool call(const char *module, const char *name, object *arguments, object *keywords)
{
    object *function = arguments && keywords ? builtin_function(module, name) : NULL;
    object *result = function ? PyObject_Call(function, arguments, keywords) : NULL;
    Py_DecRef(result), Py_DecRef(function), Py_DecRef(arguments), Py_DecRef(keywords);
    return result;
}

static bool guard_forks(void)
{
    object *handlers = Py_BuildValue(
        "{sNsNsN}", "before", watched(&method_before_fork, on_fork_dropped), "after_in_parent",
        PyCFunction_NewEx(&method_after_fork, NULL, NULL), "after_in_child",
        PyCFunction_NewEx(&method_in_child, NULL, NULL));
    return call("posix", "register_at_fork", Py_BuildValue("()"), handlers);
}

static bool guard_c_forks(void)
{
    if (__register_atfork)
        return !__register_atfork(before_c_fork, after_c_fork, in_c_child, NULL);
    return pthread_atfork && !pthread_atfork(before_c_fork, after_c_fork, in_c_child);
}

static bool guard_exit(void)
{
    object *handler = Py_BuildValue("(N)", watched(&method_at_exit, on_exit_dropped));
    return call("atexit", "register", handler, PyDict_New());
}

static void guard_every_fork(void)
{
    c_fork_guarded = c_fork_guarded || guard_c_forks();
    fork_guarded = fork_guarded || guard_forks();
}

void guard_install(bool patient)
{
    if (CURRENT(exit_guarded) || is_finalizing())
        return;
    int state = PyGILState_Ensure();
    if (!(lock_held = builtin_function("_imp", "lock_held")))
        PyErr_Clear();
    if (!patient && imports_are_locked()) {
        guard_every_fork();
    } else if (collector_prepare()) {
        collector_pause();
        guard_every_fork();
        if (c_fork_guarded && fork_guarded && !exit_guarded && guard_exit())
            STORE(exit_guarded, true);
        PyErr_Clear();
        collector_resume();
    }
    PyErr_Clear();
    PyGILState_Release(state);
}
