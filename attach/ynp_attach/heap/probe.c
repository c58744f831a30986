/* Prints what a scan needs to know of CPython's objects beyond their Layout, one fact a line. */

#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#include <stdio.h>

#define SINCE(minor) (PY_MINOR_VERSION >= (minor))

#include <internal/pycore_pystate.h>
#if SINCE(9)
#include <internal/pycore_gc.h>
#endif
#if SINCE(10)
#include <internal/pycore_moduleobject.h>
#endif
#if SINCE(11)
#include <internal/pycore_code.h>
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif
#if SINCE(14)
#include <internal/pycore_interpframe.h>
#endif

#define VALUE(name, value) printf("layout " #name " %ld\n", (long)(value))
#define FIELD(name, type, member) VALUE(name, offsetof(type, member))
/* A strong reference of the structure STRUCT, under the name that Python has for it if any. */
#define HOLDS(owner, label, member) FIELD(owner.label, STRUCT, member)

static void headers(void)
{
    VALUE(header_size, sizeof(PyObject));
#ifdef Py_GIL_DISABLED
    FIELD(count_local, PyObject, ob_ref_local);
    FIELD(count_shared, PyObject, ob_ref_shared);
    VALUE(count_shared_shift, _Py_REF_SHARED_SHIFT);
    VALUE(gc_head_size, 0);
#else
    VALUE(gc_head_size, sizeof(PyGC_Head));
#endif
#if SINCE(12)
    VALUE(flags_preheader, Py_TPFLAGS_PREHEADER);
#elif SINCE(11)
    VALUE(flags_preheader, Py_TPFLAGS_MANAGED_DICT);
#endif
}

static void sizes(void)
{
    VALUE(int_least_digits, SINCE(11));
    VALUE(str_size, sizeof(PyUnicodeObject));
    FIELD(str_utf8, PyCompactUnicodeObject, utf8);
    FIELD(str_utf8_length, PyCompactUnicodeObject, utf8_length);
#if !SINCE(12)
    FIELD(str_wide, PyASCIIObject, wstr);
    FIELD(str_wide_length, PyCompactUnicodeObject, wstr_length);
#endif
    FIELD(list_allocated, PyListObject, allocated);
    FIELD(set_small_table, PySetObject, smalltable);
    FIELD(bytearray_allocated, PyByteArrayObject, ob_alloc);
    VALUE(bytearray_in_bytes, SINCE(15));
    VALUE(dict_size, sizeof(PyDictObject));
#if SINCE(11)
    FIELD(keys_log2_slots, PyDictKeysObject, dk_log2_size);
    FIELD(keys_usable, PyDictKeysObject, dk_usable);
#endif
}

static void types(void)
{
    FIELD(type_base, PyTypeObject, tp_base);
    FIELD(type_dict, PyTypeObject, tp_dict);
    FIELD(type_members, PyTypeObject, tp_members);
    FIELD(type_weak_list_offset, PyTypeObject, tp_weaklistoffset);
    FIELD(type_short_name, PyHeapTypeObject, ht_name);
    FIELD(type_qualified_name, PyHeapTypeObject, ht_qualname);
    VALUE(type_size, sizeof(PyTypeObject));
    VALUE(heap_type_size, sizeof(PyHeapTypeObject));
#define STRUCT PyHeapTypeObject
    HOLDS(type, __base__, ht_type.tp_base);
    HOLDS(type, __bases__, ht_type.tp_bases);
    HOLDS(type, __mro__, ht_type.tp_mro);
    HOLDS(type, __subclasses__, ht_type.tp_subclasses);
    HOLDS(type, __name__, ht_name);
    HOLDS(type, __qualname__, ht_qualname);
    HOLDS(type, __slots__, ht_slots);
#if SINCE(9)
    HOLDS(type, module, ht_module);
#endif
#undef STRUCT
}

static void modules(void)
{
#if SINCE(15)
    FIELD(module_state_size, PyModuleObject, md_state_size);
#elif SINCE(10)
    FIELD(module_definition, PyModuleObject, md_def);
#endif
    FIELD(definition_state_size, PyModuleDef, m_size);
#if SINCE(10)
    FIELD(module_state, PyModuleObject, md_state);
    FIELD(module.__name__, PyModuleObject, md_name);
#else
    /* The structure is private. It has the dict, definition, state, weak list and name. */
    VALUE(module_definition, sizeof(PyObject) + 1 * sizeof(void *));
    VALUE(module_state, sizeof(PyObject) + 2 * sizeof(void *));
    VALUE(module.__name__, sizeof(PyObject) + 4 * sizeof(void *));
#endif
}

static void functions(void)
{
#define STRUCT PyFunctionObject
    HOLDS(function, __code__, func_code);
    HOLDS(function, __globals__, func_globals);
    HOLDS(function, __defaults__, func_defaults);
    HOLDS(function, __kwdefaults__, func_kwdefaults);
    HOLDS(function, __closure__, func_closure);
    HOLDS(function, __doc__, func_doc);
    HOLDS(function, __name__, func_name);
    HOLDS(function, __qualname__, func_qualname);
    HOLDS(function, __module__, func_module);
    HOLDS(function, __annotations__, func_annotations);
#if SINCE(10)
    HOLDS(function, __builtins__, func_builtins);
#endif
#if SINCE(12)
    HOLDS(function, __type_params__, func_typeparams);
#endif
#if SINCE(14)
    HOLDS(function, __annotate__, func_annotate);
#endif
#undef STRUCT
    FIELD(method.__func__, PyMethodObject, im_func);
    FIELD(method.__self__, PyMethodObject, im_self);
    FIELD(builtin.__self__, PyCFunctionObject, m_self);
    FIELD(builtin.__module__, PyCFunctionObject, m_module);
    FIELD(cell.cell_contents, PyCellObject, ob_ref);
    FIELD(descriptor.__objclass__, PyDescrObject, d_type);
    FIELD(descriptor.__name__, PyDescrObject, d_name);
    FIELD(descriptor.__qualname__, PyDescrObject, d_qualname);
    FIELD(weakref.__callback__, PyWeakReference, wr_callback);
}

static void code(void)
{
#define STRUCT PyCodeObject
    HOLDS(code, co_consts, co_consts);
    HOLDS(code, co_names, co_names);
    HOLDS(code, co_filename, co_filename);
    HOLDS(code, co_name, co_name);
#if SINCE(11)
    HOLDS(code, co_qualname, co_qualname);
    HOLDS(code, co_exceptiontable, co_exceptiontable);
    HOLDS(code, co_localsplusnames, co_localsplusnames);
    HOLDS(code, co_localspluskinds, co_localspluskinds);
#else
    HOLDS(code, co_code, co_code);
    HOLDS(code, co_varnames, co_varnames);
    HOLDS(code, co_cellvars, co_cellvars);
    HOLDS(code, co_freevars, co_freevars);
    FIELD(code_cell_arguments, PyCodeObject, co_cell2arg);
#endif
#if SINCE(10)
    HOLDS(code, co_linetable, co_linetable);
#else
    HOLDS(code, co_lnotab, co_lnotab);
#endif
#undef STRUCT
}

static void frames(void)
{
#define STRUCT PyFrameObject
    HOLDS(frame, f_back, f_back);
    HOLDS(frame, f_trace, f_trace);
#if SINCE(13)
    HOLDS(frame, f_extra_locals, f_extra_locals);
    HOLDS(frame, f_locals_cache, f_locals_cache);
#endif
#if SINCE(11)
    FIELD(frame_object_frame, PyFrameObject, f_frame);
    FIELD(frame_object_data, PyFrameObject, _f_frame_data);
    FIELD(frame_mapping, _PyInterpreterFrame, f_locals);
    FIELD(frame_object, _PyInterpreterFrame, frame_obj);
#else
    HOLDS(frame, f_builtins, f_builtins);
    HOLDS(frame, f_globals, f_globals);
    FIELD(frame_mapping, PyFrameObject, f_locals);
#endif
#if SINCE(10)
    VALUE(state_running, FRAME_EXECUTING);
#else
    VALUE(state_running, 1);
    FIELD(frame_state, PyFrameObject, f_executing);
    FIELD(frame_stack_end, PyFrameObject, f_stacktop);
#endif
#if PY_MINOR_VERSION == 10
    FIELD(frame_state, PyFrameObject, f_state);
    FIELD(frame_stack_depth, PyFrameObject, f_stackdepth);
#endif
#undef STRUCT

    /* Coroutines and asynchronous generators begin alike. */
#define STRUCT PyGenObject
    HOLDS(generator, __name__, gi_name);
    HOLDS(generator, __qualname__, gi_qualname);
    HOLDS(generator, exception, gi_exc_state.exc_value);
#if SINCE(11)
    FIELD(coroutine.cr_origin, PyCoroObject, cr_origin_or_finalizer);
    FIELD(async_generator.finalizer, PyAsyncGenObject, ag_origin_or_finalizer);
#else
    HOLDS(generator, frame, gi_frame);
    HOLDS(generator, exception_type, gi_exc_state.exc_type);
    HOLDS(generator, traceback, gi_exc_state.exc_traceback);
    FIELD(coroutine.cr_origin, PyCoroObject, cr_origin);
    FIELD(async_generator.finalizer, PyAsyncGenObject, ag_finalizer);
#endif
#if !SINCE(12)
    FIELD(generator_code, PyGenObject, gi_code);
#endif
#undef STRUCT
}

static void exceptions(void)
{
#define STRUCT PyBaseExceptionObject
    HOLDS(exception, args, args);
    HOLDS(exception, __traceback__, traceback);
    HOLDS(exception, __context__, context);
    HOLDS(exception, __cause__, cause);
#undef STRUCT
    FIELD(traceback.tb_next, PyTracebackObject, tb_next);
    FIELD(traceback.tb_frame, PyTracebackObject, tb_frame);
}

int main(void)
{
    headers();
    sizes();
    types();
    modules();
    functions();
    code();
    frames();
    exceptions();
    return 0;
}
