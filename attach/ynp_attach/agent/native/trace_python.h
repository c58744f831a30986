/* The part of CPython's API, and of its objects, that the trace and profile hooks use. */
#pragma once
#include "frames.h"

API char PyCell_Type[];

API int PyThread_acquire_lock(void *, int wait);
API void PyThread_release_lock(void *);
MAYBE void PyMutex_Lock(void *);
MAYBE void PyMutex_Unlock(void *);
MAYBE object *PyType_GetQualName(object *type);
MAYBE int PyUnstable_InterpreterFrame_GetLasti(void *frame);

#define RESUMABLE 0x2A0 /* the code flags of generators, coroutines and asynchronous generators */
#define HEAP_TYPE (1UL << 9)
#define TYPE_SUBCLASS (1UL << 31)

static inline bool is_type(object *any) { return PyType_GetFlags(type_of(any)) & TYPE_SUBCLASS; }

/* NULL for a callable that is no C function. */
static inline const struct method *builtin_definition(object *callable)
{
    void *type = type_of(callable);
    if (type == PyCFunction_Type || type == PyCMethod_Type)
        return fields_of(callable)[FUNCTION_DEFINITION];
    return type == PyMethodDescr_Type ? fields_of(callable)[DESCRIPTOR_DEFINITION] : NULL;
}

/* Of the instruction that the frame is at, in bytes. */
static inline int32_t offset_of(void *frame)
{
    if (PyUnstable_InterpreterFrame_GetLasti)
        return PyUnstable_InterpreterFrame_GetLasti(frame);
    if (layout.frame_instruction < 0)
        return AT(int32_t, frame, layout.frame_lasti) * layout.frame_lasti_unit;
    char *bytecode = (char *)code_of(frame) + layout.code_bytecode;
    return (int32_t)(AT(char *, frame, layout.frame_instruction) - bytecode);
}

/* False for a shim, and for a frame whose own code has not begun. */
static inline bool has_begun(void *frame)
{
    if (layout.frame_owner < 0)
        return true;
    if (is_shim(frame))
        return false;
    return AT(char, frame, layout.frame_owner) == layout.owner_generator ||
           offset_of(frame) >= 2 * AT(int32_t, code_of(frame), layout.code_first_traceable);
}
