/* Watches functions written in Python, through stand-ins that have no frame of their own. */
#include "probe.h"

struct slot {
    int number;
    void *function;
};
struct type_spec {
    const char *name;
    int size, item_size;
    unsigned flags;
    struct slot *slots;
};
enum {
    TP_CALL = 50,
    TP_DEALLOC = 52,
    TP_DESCR_GET = 54,
    TP_GETATTRO = 58,
    TP_HASH,
    TP_ITER = 62,
    TP_ITERNEXT,
    TP_METHODS,
    TP_NEW,
    TP_REPR,
    TP_RICHCOMPARE,
    TP_SETATTRO = 69,
    TP_TRAVERSE = 71,
    TP_FINALIZE = 80
};
#define WEAK_LIST_AFTER_NAME (23 * sizeof(void *)) /* from tp_name to tp_weaklistoffset */
#define HAVE_GC (1U << 14)
#define HAVE_VERSION_TAG (1U << 18)

API object *PyType_FromSpec(struct type_spec *);
API object *PyType_GenericAlloc(object *type, ssize_t items);
API void PyObject_GC_UnTrack(void *);
API void PyObject_GC_Del(void *);
API int PyObject_CallFinalizerFromDealloc(object *);
API void PyObject_ClearWeakRefs(object *);
API object *PyMethod_New(object *function, object *self);
API object *PyObject_SelfIter(object *);
API object *PyObject_Repr(object *);
API ssize_t PyObject_Hash(object *);
API object *PyObject_RichCompare(object *, object *, int operation);
API int PyObject_SetAttr(object *, object *name, object *value);

/* A function's stand-in uses the first two. A generator's holds the rest until it ends. */
struct stand_in {
    object *inner, *rule, *span, *arguments, *keywords;
    object *weak_references;
};

static object *function_type, *generator_type;

static struct stand_in *parts(object *self) { return body_of(self); }

static int traverse(object *self, int (*visit)(object *, void *), void *context)
{
    object *members[] = {parts(self)->inner, parts(self)->rule, parts(self)->arguments,
                         parts(self)->keywords};
    int stop = 0;
    for (size_t i = 0; i < 4 && !stop; i++)
        stop = members[i] ? visit(members[i], context) : 0;
    return stop;
}

/* A weak reference was meant for the function, and must not die with the stop of the probes. */
static void stay_if_wanted(object *self)
{
    if (LOAD(parts(self)->weak_references))
        Py_IncRef(self);
}

static void deallocate(object *self)
{
    object *type = type_of(self);
    if (type == function_type && PyObject_CallFinalizerFromDealloc(self) < 0)
        return;
    PyObject_GC_UnTrack(self);
    PyObject_ClearWeakRefs(self);
    struct stand_in was = *parts(self);
    PyObject_GC_Del(self);
    if (was.span)
        span_abandon(was.span);
    Py_DecRef(was.inner), Py_DecRef(was.rule), Py_DecRef(was.span);
    Py_DecRef(was.arguments), Py_DecRef(was.keywords), Py_DecRef(type);
}

static object *refuse_new(void)
{
    return PyErr_SetString(PyExc_TypeError, "only ynpd's agent makes these"), NULL;
}

/* `__class__` is passed on too, which is what isinstance and inspect go by. */
static object *get_attribute(object *self, object *name)
{
    static const char *const own[] = {"__reduce_ex__", "send"};
    bool ours = !PyUnicode_CompareWithASCIIString(name, own[type_of(self) == generator_type]);
    return ours ? PyObject_GenericGetAttr(self, name) : PyObject_GetAttr(parts(self)->inner, name);
}

static int set_attribute(object *self, object *name, object *value)
{
    return PyObject_SetAttr(parts(self)->inner, name, value);
}
static object *represent(object *self) { return PyObject_Repr(parts(self)->inner); }
static ssize_t hash(object *self) { return PyObject_Hash(parts(self)->inner); }
static object *compare(object *self, object *other, int how)
{
    return PyObject_RichCompare(parts(self)->inner, other, how);
}
static object *bind(object *self, object *instance)
{
    return instance && instance != None ? PyMethod_New(self, instance) : held(self);
}

/* A function is pickled and copied by name. */
static object *reduce(object *self, __attribute__((unused)) object *const *arguments,
                      __attribute__((unused)) ssize_t count)
{
    return PyObject_GetAttrString(parts(self)->inner, "__qualname__");
}

static object *send(object *self, object *const *arguments, ssize_t count)
{
    struct stand_in *generator = parts(self);
    object *sent = count ? arguments[0] : None, *span;
    object *yielded = PyObject_CallMethod(generator->inner, "send", "(O)", sent);
    if (yielded || !(span = __atomic_exchange_n(&generator->span, NULL, __ATOMIC_ACQ_REL)))
        return yielded;
    struct call call = {.tuple = generator->arguments, .keywords = generator->keywords};
    if (PyErr_ExceptionMatches(PyExc_StopIteration)) {
        object *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        call.result = PyTuple_GetItem(call.tuple, 0);
        span_close(span, generator->rule, &call);
        PyErr_Restore(type, value, traceback);
    } else {
        span_close(span, generator->rule, &call);
    }
    generator->arguments = generator->keywords = NULL;
    Py_DecRef(span), Py_DecRef(call.tuple), Py_DecRef(call.keywords);
    return NULL;
}

static object *next(object *self) { return send(self, NULL, 0); }

static object *timed_generator(object *generator, object *rule, const struct call *call)
{
    object *span = generator ? span_open(rule, call) : NULL;
    object *self = span ? PyType_GenericAlloc(generator_type, 0) : NULL;
    if (self) {
        *parts(self) = (struct stand_in){
            generator, held(rule), span, held(call->tuple), held(call->keywords), NULL};
    } else if (span) {
        PyErr_Clear();
        Py_DecRef(span);
    }
    return self ?: generator;
}

/* The helper maps module names to what installs their probes. It is the one place where our Python
 * runs on an application's thread: an error other than a shortage is then a signal handler's. */
static object *after_import(object *module, object *helper, object *arguments)
{
    object *name = module && PyTuple_Size(arguments) ? PyTuple_GetItem(arguments, 0) : NULL;
    object *install = name && type_of(name) == PyUnicode_Type ? PyDict_GetItem(helper, name) : NULL;
    struct thread *thread = install ? this_thread() : NULL;
    if (!thread || thread->inside)
        return module;
    thread->inside = true;
    object *done = PyObject_CallFunctionObjArgs(install, name, NULL);
    thread->inside = false;
    Py_DecRef(done);
    if (!done && !PyErr_ExceptionMatches(PyExc_RecursionError) &&
        !PyErr_ExceptionMatches(PyExc_MemoryError))
        return Py_DecRef(module), NULL;
    PyErr_Clear();
    return module;
}

static object *proceed(void *context)
{
    object **call = context;
    return PyObject_Call(call[0], call[1], call[2]);
}

static object *call_function(object *self, object *arguments, object *keywords)
{
    object *rule = parts(self)->rule, *context[] = {parts(self)->inner, arguments, keywords};
    if (!rule_in_force(rule))
        return proceed(context);
    struct call call = {.tuple = arguments, .keywords = keywords};
    object *helper = PyTuple_GetItem(rule, RULE_HELPER);
    switch (role_of(rule)) {
    case ROLE_GENERATOR:
        return timed_generator(proceed(context), rule, &call);
    case ROLE_COROUTINE:
        return PyObject_CallFunctionObjArgs(helper, context[0], rule, arguments, keywords, NULL);
    case ROLE_IMPORT:
        return after_import(proceed(context), helper, arguments);
    default:
        return probe_call(rule, &call, proceed, context);
    }
}

#define COMMON_SLOTS                                                                               \
    {TP_NEW, refuse_new}, {TP_DEALLOC, deallocate}, {TP_TRAVERSE, traverse}, {TP_REPR, represent}, \
        {TP_GETATTRO, get_attribute}, {TP_SETATTRO, set_attribute}

static object *make_type(const char *name, struct slot *slots)
{
    int size = layout.object_type + (int)(sizeof(void *) + sizeof(struct stand_in));
    ssize_t last_field = size - (ssize_t)sizeof(void *);
    struct type_spec spec = {name, size, 0, HAVE_GC | HAVE_VERSION_TAG, slots};
    object *type = PyType_FromSpec(&spec);
    if (type) /* before 3.9 a spec cannot say this */
        AT(ssize_t, (char *)type + WEAK_LIST_AFTER_NAME, layout.type_name) = last_field;
    return type;
}

static bool make_types(void)
{
    static struct method of_function[] = {{"__reduce_ex__", reduce, METH_FASTCALL, NULL}, {0}};
    static struct method of_generator[] = {{"send", send, METH_FASTCALL, NULL}, {0}};
    struct slot function[] = {COMMON_SLOTS,
                              {TP_CALL, call_function},
                              {TP_FINALIZE, stay_if_wanted},
                              {TP_DESCR_GET, bind},
                              {TP_HASH, hash},
                              {TP_RICHCOMPARE, compare},
                              {TP_METHODS, of_function},
                              {0}};
    struct slot generator[] = {COMMON_SLOTS,
                               {TP_ITER, PyObject_SelfIter},
                               {TP_ITERNEXT, next},
                               {TP_METHODS, of_generator},
                               {0}};
    /* Tracing names a method by its class, and so books this `send` as the real one. */
    return (function_type = function_type ?: make_type("ynp.probed_function", function)) &&
           (generator_type = generator_type ?: make_type("builtins.generator", generator));
}

/* probe_wrap(function, rule). A stand-in that someone has put back is replaced, not wrapped. */
NATIVE(probe_wrap)
{
    object *wrapper = make_types() ? PyType_GenericAlloc(function_type, 0) : NULL,
           *inner = arguments[0];
    if (wrapper) {
        parts(wrapper)->inner = held(type_of(inner) == function_type ? parts(inner)->inner : inner);
        parts(wrapper)->rule = held(arguments[1]);
    }
    return wrapper;
}
