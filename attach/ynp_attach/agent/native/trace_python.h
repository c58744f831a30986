/* The part of CPython's API, and of its objects, that only tracing uses. */
#pragma once
#include "frames.h"

API char PyCFunction_Type[], PyMethodDescr_Type[], PyCell_Type[];
MAYBE char PyCMethod_Type[];

API object *PyObject_GetAttr(object *, object *name);
API int PyUnicode_CompareWithASCIIString(object *, const char *);
API void *PyInterpreterState_ThreadHead(void *interpreter);
API void *PyThreadState_Next(void *tstate);
API int PyThread_acquire_lock(void *, int wait);
API void PyThread_release_lock(void *);
MAYBE void PyMutex_Lock(void *);
MAYBE void PyMutex_Unlock(void *);
MAYBE void _PyEval_StopTheWorld(void *interpreter);
MAYBE void _PyEval_StartTheWorld(void *interpreter);
MAYBE object *PyType_GetQualName(object *type);
MAYBE int PyUnstable_InterpreterFrame_GetLasti(void *frame);

#define RESUMABLE 0x2A0 /* the code flags of generators, coroutines and asynchronous generators */
#define HEAP_TYPE (1UL << 9)
#define TYPE_SUBCLASS (1UL << 31)

static inline object *type_of(object *any) { return AT(object *, any, layout.object_type); }
static inline bool is_type(object *any) { return PyType_GetFlags(type_of(any)) & TYPE_SUBCLASS; }

/* The pointers that follow an object's header, which ends with its type. */
static inline void **fields_of(object *any) { return &AT(void *, any, layout.object_type) + 1; }

/* Among the fields of a PyCFunctionObject, and of a PyMethodDescrObject. */
enum { FUNCTION_DEFINITION, FUNCTION_SELF, FUNCTION_MODULE };
enum { DESCRIPTOR_TYPE, DESCRIPTOR_DEFINITION = 3 };

/* NULL for a callable that is no C function. */
static inline const struct method *builtin_definition(object *callable)
{
    void *type = type_of(callable);
    if (type == PyCFunction_Type || type == PyCMethod_Type)
        return fields_of(callable)[FUNCTION_DEFINITION];
    return type == PyMethodDescr_Type ? fields_of(callable)[DESCRIPTOR_DEFINITION] : NULL;
}

static inline object *untagged(uintptr_t reference) { return (object *)(reference & ~TAG_BITS); }

static inline object *code_of(void *frame)
{
    return untagged(AT(uintptr_t, frame, layout.frame_code));
}

static inline object *globals_of(void *frame) { return AT(object *, frame, layout.frame_globals); }
static inline void *previous_of(void *frame) { return AT(void *, frame, layout.frame_previous); }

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
    int owner = AT(char, frame, layout.frame_owner);
    if (layout.owner_first_shim >= 0 && owner >= layout.owner_first_shim)
        return false;
    return owner == layout.owner_generator ||
           offset_of(frame) >= 2 * AT(int32_t, code_of(frame), layout.code_first_traceable);
}
