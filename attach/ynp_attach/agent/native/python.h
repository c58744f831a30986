/* The part of CPython's API that the agent calls. One build serves every version, so it is
 * declared here, and whatever some version lacks is weak: test it before use. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define API extern __attribute__((visibility("default")))
#define MAYBE API __attribute__((weak))

typedef struct object object;

struct method {
    const char *name;
    object *(*function)(object *self, object *const *arguments, ssize_t count);
    int flags;
    const char *doc;
};
#define METH_FASTCALL 0x80

/* Defines a function of the resident Python's `native` module. */
#define NATIVE(name)                                                                               \
    static object *native_##name(object *, object *const *, ssize_t);                              \
    __attribute__((used, section("ynp_natives"), aligned(8))) static struct method method_##name = \
        {#name, native_##name, METH_FASTCALL, NULL};                                               \
    static object *native_##name(__attribute__((unused)) object *self,                             \
                                 __attribute__((unused)) object *const *arguments,                 \
                                 __attribute__((unused)) ssize_t count)

API char _Py_NoneStruct[];
#define None ((object *)_Py_NoneStruct)

API void Py_IncRef(object *);
API void Py_DecRef(object *);
API int Py_IsInitialized(void);
API int PyGILState_Ensure(void);
API void PyGILState_Release(int);
API void *PyEval_SaveThread(void);
API void PyEval_RestoreThread(void *);
API void *PyGILState_GetThisThreadState(void);
API void *PyInterpreterState_Main(void);
API void *PyInterpreterState_Head(void);
API void *PyInterpreterState_ThreadHead(void *interpreter);
API void *PyThreadState_Next(void *tstate);
MAYBE void *PyThreadState_GetUnchecked(void);
MAYBE void *_PyThreadState_UncheckedGet(void);

API void PyErr_Clear(void);
API object *PyErr_Occurred(void);
API object *PyEval_GetBuiltins(void);
API object *Py_CompileString(const char *source, const char *file, int start);
API object *PyEval_EvalCode(object *code, object *globals, object *locals);
API object *PyCFunction_NewEx(struct method *, object *self, object *module);
API object *PyObject_CallFunction(object *callable, const char *format, ...);
API object *PyMarshal_ReadObjectFromString(const char *, ssize_t);
API object *PyBool_FromLong(long);
API object *PyErr_NoMemory(void);
API int PyDict_Next(object *dict, ssize_t *position, object **key, object **value);
API object *PyImport_ImportModuleLevel(const char *, object *, object *, object *, int level);
API object *PyObject_GetAttrString(object *, const char *);
API object *PyDict_New(void);
API object *PyDict_GetItem(object *dict, object *key);
API object *PyDict_GetItemString(object *dict, const char *key);
API int PyDict_SetItemString(object *dict, const char *key, object *value);
API object *PyUnicode_InternFromString(const char *);
API object *PyBytes_FromStringAndSize(const char *, ssize_t);
API int PyBytes_AsStringAndSize(object *, char **data, ssize_t *size);
API long long PyLong_AsLongLong(object *);
API int PyCode_Addr2Line(object *code, int offset);
API unsigned long PyType_GetFlags(object *type);
API object *PyObject_Call(object *callable, object *arguments, object *keywords);
API object *PyObject_GetAttr(object *, object *name);
API object *PyObject_GenericGetAttr(object *, object *name);
API object *PyTuple_GetItem(object *, ssize_t);
API int PyType_IsSubtype(void *type, void *base);
API object *_PyType_Lookup(void *type, object *name);
API int PyUnicode_CompareWithASCIIString(object *, const char *);
API char PyCFunction_Type[], PyMethodDescr_Type[];
MAYBE char PyCMethod_Type[];
MAYBE void _Py_MergeZeroLocalRefcount(object *); /* free-threaded builds only */
MAYBE void _PyEval_StopTheWorld(void *interpreter);
MAYBE void _PyEval_StartTheWorld(void *interpreter);

#define Py_file_input 257

/* A new reference, or NULL. This passes by `__import__`, which may have been replaced. */
static inline object *builtin_function(const char *module_name, const char *name)
{
    object *module = PyImport_ImportModuleLevel(module_name, NULL, NULL, NULL, 0);
    object *function = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_DecRef(module);
    return function;
}

static inline object *new_none(void)
{
    Py_IncRef(None);
    return None;
}
