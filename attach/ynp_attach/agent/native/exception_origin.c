/* Tells an exception's raising from its passage through a frame. CPython reports both alike. */
#include "exceptions.h"
#include "objects.h"

API void PyErr_GetExcInfo(object **type, object **value, object **traceback);
MAYBE object *PyFrame_GetCode(object *frame);

/* What follows the object header of a traceback, in every version. */
struct entry {
    object *next, *frame;
    int offset;
};

#define EMPTY_CODE_BYTES 6 /* from 3.11, PyCode_NewEmpty's three instructions end in a raise */

static int raise_opcode;
static object *bytecode_attribute;
static const object *importers[2];

/* Only compared: the exception may be gone. */
static __thread struct sighting {
    const object *exception, *type;
} leaving_import;

static struct entry *entry_of(object *traceback)
{
    bool present = traceback && traceback != None;
    return present ? body_of(traceback) : NULL;
}

/* `size`, unless it is 0, is how long the code must be. */
static bool raises_at(object *code, ssize_t offset, ssize_t size)
{
    object *bytecode = PyObject_GetAttr(code, bytecode_attribute);
    char *bytes;
    ssize_t length;
    bool read = bytecode && !PyBytes_AsStringAndSize(bytecode, &bytes, &length);
    bool raises = read && (!size || length == size) && offset >= 0 && offset < length &&
                  (unsigned char)bytes[offset] == raise_opcode;
    if (!read)
        PyErr_Clear();
    Py_DecRef(bytecode);
    return raises;
}

/* Cython and some C modules add entries for frames that never ran, and so raised no event. */
static bool is_made_up(const struct entry *entry)
{
    if (entry->offset < 0 || layout.frame_instruction < 0 || entry->offset > 2)
        return entry->offset < 0;
    object *code = PyFrame_GetCode(entry->frame);
    bool empty = raises_at(code, EMPTY_CODE_BYTES - 2, EMPTY_CODE_BYTES);
    Py_DecRef(code);
    return empty;
}

/* The first entry is for the present frame. */
static bool has_history(object *traceback)
{
    struct entry *entry = entry_of(traceback);
    while (entry && (entry = entry_of(entry->next)))
        if (!is_made_up(entry))
            return true;
    return false;
}

static bool is_being_handled(object *exception)
{
    object *type, *value, *traceback;
    PyErr_GetExcInfo(&type, &value, &traceback);
    Py_DecRef(type), Py_DecRef(value), Py_DecRef(traceback);
    return value == exception;
}

bool exception_is_new(object *exception, object *traceback, object *code, int32_t offset)
{
    struct sighting now = {exception, type_of(exception)};
    struct sighting before = leaving_import;
    leaving_import = code == importers[0] || code == importers[1] ? now : (struct sighting){0};
    if (is_being_handled(exception))
        return false;
    /* An import statement cuts importlib's frames out of the traceback, which may leave none. */
    bool trimmed = before.exception == now.exception && before.type == now.type;
    return !(trimmed || has_history(traceback)) || raises_at(code, offset, 0);
}

/* exception_facts(raise_opcode, importer, importer). The last two are the code objects from which
 * an import returns to C. */
NATIVE(exception_facts)
{
    raise_opcode = (int)PyLong_AsLongLong(arguments[0]);
    importers[0] = arguments[1], importers[1] = arguments[2];
    bytecode_attribute = bytecode_attribute ?: PyUnicode_InternFromString("co_code");
    return bytecode_attribute ? new_none() : NULL;
}
