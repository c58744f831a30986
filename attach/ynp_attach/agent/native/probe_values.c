/* Finds the values that a rule names in a call, and writes them as text. */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "names.h"
#include "probe.h"

API char PyByteArray_Type[], PyMemoryView_Type[];
API object *PySequence_GetItem(object *, ssize_t);
API ssize_t PyObject_Size(object *);

API char PyMemberDescr_Type[], PyGetSetDescr_Type[];
MAYBE object *_PyType_LookupRef(void *type, object *name);

#define BASE_AFTER_NAME (29 * sizeof(void *))   /* from tp_name to tp_base */
#define GETTER_AFTER_NAME (31 * sizeof(void *)) /* and to tp_descr_get */

enum { AT_RESULT = -1, AT_ERROR = -2 };

static object *argument(const struct call *call, ssize_t index, object *keyword)
{
    if (index < 0)
        return index == AT_RESULT ? call->result : call->error;
    if (call->self && !index--)
        return call->self;
    if (index < (call->tuple ? PyTuple_Size(call->tuple) : call->count))
        return call->tuple ? PyTuple_GetItem(call->tuple, index) : call->vector[index];
    for (ssize_t i = 0; call->names && i < PyTuple_Size(call->names); i++)
        if (!PyUnicode_Compare(PyTuple_GetItem(call->names, i), keyword))
            return call->vector[call->count + i];
    return call->keywords ? PyDict_GetItem(call->keywords, keyword) : NULL;
}

/* A subclass may have made a property of it, which is left alone. */
static object *plain_attribute(object *value, object *name)
{
    void *type = type_of(value);
    object *found =
        _PyType_LookupRef ? _PyType_LookupRef(type, name) : held(_PyType_Lookup(type, name));
    char *kind = found ? type_of(found) : NULL;
    bool plain = !kind || !AT(void *, kind + GETTER_AFTER_NAME, layout.type_name) ||
                 kind == PyMemberDescr_Type || kind == PyGetSetDescr_Type ||
                 strstr(AT(const char *, kind, layout.type_name), "collections._tuplegetter");
    Py_DecRef(found);
    return plain ? PyObject_GenericGetAttr(value, name) : NULL;
}

static object *follow(object *value, object *step)
{
    void *type = type_of(value);
    if (type_of(step) == PyUnicode_Type)
        return type == PyDict_Type ? held(PyDict_GetItem(value, step))
                                   : plain_attribute(value, step);
    if (type_of(step) != PyLong_Type)
        return PyObject_CallFunctionObjArgs(step, value, NULL);
    return type == PyTuple_Type || type == PyList_Type
               ? PySequence_GetItem(value, PyLong_AsLongLong(step))
               : NULL;
}

object *value_at(object *path, const struct call *call)
{
    if (path == None)
        return NULL;
    object *value =
        held(argument(call, PyLong_AsLongLong(PyTuple_GetItem(path, 0)), PyTuple_GetItem(path, 1)));
    for (ssize_t i = 2; value && i < PyTuple_Size(path); i++) {
        object *next = follow(value, PyTuple_GetItem(path, i));
        Py_DecRef(value);
        value = next;
    }
    PyErr_Clear();
    return value;
}

/* Returns the size, or -1 for what is not plain text or a number. */
static ssize_t write_value(char *out, size_t room, object *value)
{
    char *data, digits[24];
    ssize_t size;
    if (is_a(value, PyUnicode_Type))
        return (ssize_t)text_write(out, room, (struct text){.str = value, .as_os_bytes = true});
    if (is_a(value, PyLong_Type))
        size = snprintf(data = digits, sizeof digits, "%lld", PyLong_AsLongLong(value));
    else if (!is_a(value, PyBytes_Type) || PyBytes_AsStringAndSize(value, &data, &size))
        return -1;
    size_t kept = (size_t)size < room ? (size_t)size : room;
    for (size_t i = 0; i < kept; i++)
        out[i] = data[i] ?: '@'; /* as in the name of an abstract socket */
    if (kept < (size_t)size && kept >= 3)
        memcpy(out + kept - 3, "…", 3);
    return (ssize_t)kept;
}

/* A choice is a text, a path, or a list of them that must all be there. */
static ssize_t write_choice(char *out, size_t room, object *choice, const struct call *call)
{
    ssize_t size = 0;
    if (type_of(choice) == PyList_Type) {
        for (ssize_t i = 0; size >= 0 && i < PyList_Size(choice); i++) {
            ssize_t more =
                write_choice(out + size, room - (size_t)size, PyList_GetItem(choice, i), call);
            size = more < 0 ? more : size + more;
        }
        return size;
    }
    object *value = type_of(choice) == PyTuple_Type ? value_at(choice, call) : held(choice);
    size = value ? write_value(out, room, value) : -1;
    Py_DecRef(value);
    PyErr_Clear();
    return size;
}

bool value_text(char *out, size_t room, object *choices, const struct call *call)
{
    ssize_t size = -1;
    for (ssize_t i = 0; size < 0 && i < PyTuple_Size(choices); i++)
        size = write_choice(out, room - 1, PyTuple_GetItem(choices, i), call);
    out[size < 0 ? 0 : size] = 0;
    return size >= 0;
}

/* probe_path(file): what a descriptor is open on. Anything else is returned as it is. */
NATIVE(probe_path)
{
    if (type_of(arguments[0]) != PyLong_Type)
        return held(arguments[0]);
    char link[40], path[SUBJECT_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%lld", PyLong_AsLongLong(arguments[0]));
    ssize_t size = readlink(link, path, sizeof path);
    return size < 0 ? new_none() : PyBytes_FromStringAndSize(path, size);
}

/* The socket module would let go of the GIL for this, and then wait its turn to get it back. */
static object *address_of(object *descriptor, bool peer)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    } address = {0};
    socklen_t size = sizeof address;
    int fd = (int)PyLong_AsLongLong(descriptor);
    if (peer ? getpeername(fd, &address.any, &size) : getsockname(fd, &address.any, &size))
        return new_none();
    char host[INET6_ADDRSTRLEN], text[INET6_ADDRSTRLEN + 16];
    if (address.any.sa_family == AF_UNIX) {
        size_t length = size - offsetof(struct sockaddr_un, sun_path);
        const char *path = address.local.sun_path;
        length = *path ? strnlen(path, sizeof address.local.sun_path) : length;
        return length ? PyBytes_FromStringAndSize(path, (ssize_t)length) : new_none();
    }
    bool v4 = address.any.sa_family == AF_INET;
    if (!inet_ntop(address.any.sa_family, v4 ? (void *)&address.v4.sin_addr : &address.v6.sin6_addr,
                   host, sizeof host))
        return new_none();
    return PyBytes_FromStringAndSize(text, snprintf(text, sizeof text, v4 ? "%s:%d" : "[%s]:%d",
                                                    host, ntohs(address.v4.sin_port)));
}

/* probe_descriptor(socket): by the C class's own `fileno`, whatever a subclass has made of it. */
NATIVE(probe_descriptor)
{
    for (object *type = type_of(arguments[0]); type;
         type = AT(object *, (char *)type + BASE_AFTER_NAME, layout.type_name))
        if (!strcmp(AT(const char *, type, layout.type_name), "_socket.socket"))
            return PyObject_CallMethod(type, "fileno", "(O)", arguments[0]);
    return PyLong_FromLongLong(-1);
}

NATIVE(probe_peer) { return address_of(arguments[0], true); }

NATIVE(probe_local) { return address_of(arguments[0], false); }

/* probe_size(value): the bytes of a buffer or the items of a list, if no Python code has to tell.
 * A number is a size already. */
NATIVE(probe_size)
{
    void *type = type_of(arguments[0]);
    if (type == PyLong_Type)
        return held(arguments[0]);
    if (type == PyMemoryView_Type)
        return PyObject_GetAttrString(arguments[0], "nbytes");
    bool plain = type == PyBytes_Type || type == PyByteArray_Type || type == PyList_Type;
    return plain ? PyLong_FromLongLong(PyObject_Size(arguments[0])) : new_none();
}
