#include "thread_name.h"

#include <pthread.h>

#include "alloc_record.h"
#include "frames.h"
#include "names.h"

API ssize_t PyUnicode_Tailmatch(object *, object *part, ssize_t start, ssize_t end, int direction);

static object *attribute, *function, *file;
static uint64_t written;

bool thread_names_open(void)
{
    written = 0;
    attribute = PyUnicode_InternFromString("_name");
    function = PyUnicode_InternFromString("_bootstrap");
    file = PyUnicode_InternFromString("/threading.py");
    return attribute && function && file;
}

void thread_names_close(void)
{
    Py_DecRef(attribute), Py_DecRef(function), Py_DecRef(file);
    attribute = function = file = NULL;
}

static bool ends_with(object *text, object *end)
{
    return PyUnicode_Tailmatch(text, end, 0, INT32_MAX, 1) == 1;
}

static void *root_frame(void *tstate)
{
    void *root = NULL, *frame = top_frame(tstate);
    for (; frame; frame = previous_of(frame))
        if (!is_shim(frame))
            root = frame;
    return root;
}

/* The root frame is Thread._bootstrap(self). No code of a subclass may run, nor any allocation. */
static object *name_in(void *root)
{
    object *code = code_of(root);
    if (!ends_with(AT(object *, code, layout.code_name), function) ||
        !ends_with(AT(object *, code, layout.code_filename), file))
        return NULL;
    object *self = untagged(AT(uintptr_t, root, layout.frame_locals));
    if (!self || _PyType_Lookup(type_of(self), attribute))
        return NULL;
    return PyObject_GenericGetAttr(self, attribute);
}

void thread_name_tell(struct thread *thread)
{
    /* With no GIL a lookup may wait for a lock, and so let go of those of an allocator's caller. */
    if (layout.code_tlbc >= 0 && alloc_under_way())
        return;
    void *tstate = attached_tstate();
    void *root = tstate ? root_frame(tstate) : NULL;
    if (!root || PyErr_Occurred())
        return;
    bool was_inside = thread->inside;
    thread->named = thread->inside = true;
    object *name = name_in(root);
    struct ynp_thread_name told = {.pthread = pthread_self(), .tid = thread->tid};
    if (name && text_write(told.name, sizeof told.name, (struct text){.str = name})) {
        lock();
        struct ynp_region *region = thread->generation == agent->generation ? agent->region : NULL;
        size_t at = written % YNP_THREAD_NAMES;
        if (region && back(&region->thread_names[at], sizeof told)) {
            region->thread_names[at] = told;
            STORE(region->header.thread_names_written, ++written);
        }
        unlock();
    }
    Py_DecRef(name);
    PyErr_Clear();
    thread->inside = was_inside;
}
