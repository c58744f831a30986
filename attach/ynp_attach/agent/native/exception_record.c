/* Counts each exception under the stack that raised it, with its class as the leaf. */
#include "exceptions.h"
#include "frames.h"
#include "names.h"

API object *PyExc_StopIteration, *PyExc_StopAsyncIteration, *PyExc_GeneratorExit;
API object *PyException_GetTraceback(object *);

#define EXCEPTION_SUBCLASS (1UL << 30)
#define VECTORCALL_FIELD 5 /* of a built-in function, counted in pointers from its type */

static bool is_exception(object *any)
{
    return PyType_GetFlags(type_of(any)) & EXCEPTION_SUBCLASS;
}

/* Whether these are raised at all depends on the version and on how hot the code is. */
static bool ends_iteration(object *type)
{
    return PyType_IsSubtype(type, PyExc_StopIteration) ||
           PyType_IsSubtype(type, PyExc_StopAsyncIteration) ||
           PyType_IsSubtype(type, PyExc_GeneratorExit);
}

/* The generic lookup passes by a metaclass's __getattribute__. */
static object *attribute(object *type, const char *text)
{
    object *name = PyUnicode_InternFromString(text);
    object *value = name ? PyObject_GenericGetAttr(type, name) : NULL;
    PyErr_Clear();
    Py_DecRef(name);
    return value;
}

static uint32_t name_of_class(object *type)
{
    static const char as_exception;
    uint32_t name = name_find(type, &as_exception);
    if (name != NAME_UNKNOWN)
        return name;
    struct naming naming = {
        .kind = KIND_EXCEPTION,
        .name.str = attribute(type, "__qualname__"),
        .name.utf8 = AT(const char *, type, layout.type_name),
        .module.str = attribute(type, "__module__"),
    };
    name = name_add((struct name_key){type, &as_exception, .hold_first = true}, &naming);
    Py_DecRef(naming.name.str), Py_DecRef(naming.module.str);
    return name;
}

static void add(struct thread *thread, object *type)
{
    uint32_t name = name_of_class(type);
    frames_capture(thread);
    lock();
    struct tree *tree = thread_tree(thread, YNP_EXCEPTIONS);
    int32_t stack = tree ? frames_node(thread, tree) : NO_NODE;
    int32_t leaf = stack == NO_NODE ? NO_NODE : tree_find(tree, stack, name, 0);
    if (stack != NO_NODE && leaf == NO_NODE)
        leaf = tree_add(tree, stack, name, 0, 0);
    if (leaf != NO_NODE)
        tree_node(tree, leaf)->amounts[0]++;
    else if (recording(YNP_EXCEPTIONS))
        count_lost(YNP_EXCEPTIONS, YNP_NO_ROOM);
    unlock();
}

void exception_sighted(object *exception, object *traceback, object *code, int32_t offset)
{
    struct thread *thread = recording(YNP_EXCEPTIONS) ? this_thread() : NULL;
    object *type = type_of(exception);
    if (!thread || thread->inside || !is_exception(exception) || ends_iteration(type))
        return;
    thread->inside = true;
    if (exception_is_new(exception, traceback, code, offset))
        add(thread, type);
    thread->inside = false;
}

/* The callback of sys.monitoring's RAISE: (code, offset, exception). */
static object *on_raise(__attribute__((unused)) object *self, object *const *arguments,
                        ssize_t count)
{
    if ((count & INT32_MAX) == 3 && is_exception(arguments[2])) { /* the top bit is a flag */
        object *traceback = PyException_GetTraceback(arguments[2]);
        int32_t offset = (int32_t)PyLong_AsLongLong(arguments[1]);
        exception_sighted(arguments[2], traceback, arguments[0], offset);
        Py_DecRef(traceback);
    }
    return new_none();
}

/* CPython is made to call it directly. Its own way checks the depth of the C stack first, and the
 * RecursionError from that would replace the application's exception. */
NATIVE(exception_listener)
{
    static struct method method = {"on_raise", on_raise, METH_FASTCALL, NULL};
    object *function = PyCFunction_NewEx(&method, NULL, NULL);
    if (function)
        (&AT(void *, function, layout.object_type))[VECTORCALL_FIELD] = on_raise;
    return function;
}
