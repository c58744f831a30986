/* Prints the Layout of the CPython whose headers it is compiled against, one fact a line. */

#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define SINCE(minor) (PY_MINOR_VERSION >= (minor))

#include <internal/pycore_pystate.h>
#if SINCE(9)
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if SINCE(11)
#include <internal/pycore_code.h>
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#else
#include <longintrepr.h>
#endif
#if SINCE(13)
#include <internal/pycore_ceval.h>
#endif
#if SINCE(14)
#include <internal/pycore_interpframe.h>
#endif

#define VALUE(name, value) printf("layout " #name " %ld\n", (long)(value))
#define FIELD(name, type, member) VALUE(name, offsetof(type, member))
#define PUBLISHED(name, member) \
    printf("debug_offsets " #name " %zu\n", offsetof(_Py_DebugOffsets, member))

/* A bit field has no offsetof: set its lowest bit and see where that lands. */
#define STATE_BIT(name, member)                     \
    do {                                            \
        PyASCIIObject text;                         \
        unsigned int bits;                          \
        memset(&text, 0, sizeof text);              \
        text.state.member = 1;                      \
        memcpy(&bits, &text.state, sizeof bits);    \
        VALUE(name, __builtin_ctz(bits));           \
    } while (0)

static void runtime(void)
{
#if SINCE(9)
    FIELD(runtime_finalizing, _PyRuntimeState, _finalizing);
#else
    FIELD(runtime_finalizing, _PyRuntimeState, finalizing);
#endif
    FIELD(runtime_interpreters_head, _PyRuntimeState, interpreters.head);
    FIELD(interp_next, PyInterpreterState, next);
    FIELD(interp_id, PyInterpreterState, id);
#if SINCE(11)
    FIELD(interp_threads_head, PyInterpreterState, threads.head);
    FIELD(interp_next_thread_id, PyInterpreterState, threads.next_unique_id);
#else
    FIELD(interp_threads_head, PyInterpreterState, tstate_head);
    FIELD(interp_next_thread_id, PyInterpreterState, tstate_next_unique_id);
#endif
#if SINCE(12)
    FIELD(interp_gil, PyInterpreterState, ceval.gil);
    FIELD(interp_modules, PyInterpreterState, imports.modules);
#else
    FIELD(runtime_gil, _PyRuntimeState, ceval.gil);
    FIELD(interp_modules, PyInterpreterState, modules);
#endif
    VALUE(gil_size, sizeof(struct _gil_runtime_state));
    FIELD(gil_interval, struct _gil_runtime_state, interval);
    FIELD(gil_last_holder, struct _gil_runtime_state, last_holder);
    FIELD(gil_locked, struct _gil_runtime_state, locked);
    FIELD(gil_switch_number, struct _gil_runtime_state, switch_number);
    FIELD(gil_cond, struct _gil_runtime_state, cond);
    FIELD(gil_switch_cond, struct _gil_runtime_state, switch_cond);
#ifdef Py_GIL_DISABLED
    FIELD(gil_enabled, struct _gil_runtime_state, enabled);
#endif
}

static void threads(void)
{
    FIELD(tstate_prev, PyThreadState, prev);
    FIELD(tstate_next, PyThreadState, next);
    FIELD(tstate_interp, PyThreadState, interp);
    FIELD(tstate_id, PyThreadState, id);
    FIELD(tstate_pthread, PyThreadState, thread_id);
#if SINCE(11)
    FIELD(tstate_native_id, PyThreadState, native_thread_id);
#endif
    FIELD(tstate_dict, PyThreadState, dict);
    FIELD(tstate_context, PyThreadState, context);
    FIELD(tstate_handled, PyThreadState, exc_info);
    FIELD(handled_value, _PyErr_StackItem, exc_value);
    FIELD(handled_previous, _PyErr_StackItem, previous_item);
#if SINCE(12)
    FIELD(tstate_raised, PyThreadState, current_exception);
#else
    FIELD(tstate_raised, PyThreadState, curexc_value);
#endif
#if SINCE(13)
    FIELD(tstate_frame, PyThreadState, current_frame);
#elif SINCE(11)
    FIELD(tstate_frame, PyThreadState, cframe);
    FIELD(cframe_frame, _PyCFrame, current_frame);
#else
    FIELD(tstate_frame, PyThreadState, frame);
#endif
#ifdef Py_GIL_DISABLED
    FIELD(tstate_attached, PyThreadState, state);
#endif
}

static void frames(void)
{
#if SINCE(11)
    FIELD(frame_previous, _PyInterpreterFrame, previous);
    FIELD(frame_globals, _PyInterpreterFrame, f_globals);
    FIELD(frame_namespace, _PyInterpreterFrame, f_locals);
    FIELD(frame_object, _PyInterpreterFrame, frame_obj);
    FIELD(frame_owner, _PyInterpreterFrame, owner);
    VALUE(owner_generator, FRAME_OWNED_BY_GENERATOR);
#else
    FIELD(frame_previous, PyFrameObject, f_back);
    FIELD(frame_code, PyFrameObject, f_code);
    FIELD(frame_globals, PyFrameObject, f_globals);
    FIELD(frame_namespace, PyFrameObject, f_locals);
    FIELD(frame_lasti, PyFrameObject, f_lasti);
    VALUE(frame_lasti_unit, SINCE(10) ? 2 : 1);
#endif
#if SINCE(13)
    FIELD(frame_code, _PyInterpreterFrame, f_executable);
    FIELD(frame_instruction, _PyInterpreterFrame, instr_ptr);
#elif SINCE(11)
    FIELD(frame_code, _PyInterpreterFrame, f_code);
    FIELD(frame_instruction, _PyInterpreterFrame, prev_instr);
#endif
#if SINCE(14)
    VALUE(owner_first_shim, FRAME_OWNED_BY_INTERPRETER);
#elif SINCE(12)
    VALUE(owner_first_shim, FRAME_OWNED_BY_CSTACK);
#elif SINCE(11)
    FIELD(frame_is_entry, _PyInterpreterFrame, is_entry);
#endif
#if SINCE(12)
    FIELD(frame_function, _PyInterpreterFrame, f_funcobj);
#elif SINCE(11)
    FIELD(frame_function, _PyInterpreterFrame, f_func);
#endif
#if SINCE(14)
    FIELD(frame_stack_pointer, _PyInterpreterFrame, stackpointer);
#elif SINCE(11)
    FIELD(frame_stack_top, _PyInterpreterFrame, stacktop);
#endif
#ifdef Py_GIL_DISABLED
    FIELD(frame_tlbc_index, _PyInterpreterFrame, tlbc_index);
#endif
}

static void code(void)
{
    FIELD(code_filename, PyCodeObject, co_filename);
    FIELD(code_first_line, PyCodeObject, co_firstlineno);
    VALUE(code_line_format, SINCE(11) ? 2 : SINCE(10) ? 1 : 0);
#if SINCE(10)
    FIELD(code_line_table, PyCodeObject, co_linetable);
#else
    FIELD(code_line_table, PyCodeObject, co_lnotab);
#endif
#if SINCE(11)
    FIELD(code_name, PyCodeObject, co_qualname);
    FIELD(code_first_traceable, PyCodeObject, _co_firsttraceable);
    FIELD(code_bytecode, PyCodeObject, co_code_adaptive);
#else
    FIELD(code_name, PyCodeObject, co_name);
#endif
#if SINCE(12)
    FIELD(code_version, PyCodeObject, co_version);
#endif
#ifdef Py_GIL_DISABLED
    FIELD(code_tlbc, PyCodeObject, co_tlbc);
    FIELD(tlbc_entries, _PyCodeArray, entries);
#endif
}

static void variables(void)
{
    FIELD(code_flags, PyCodeObject, co_flags);
    FIELD(code_arg_count, PyCodeObject, co_argcount);
    FIELD(code_keyword_only_count, PyCodeObject, co_kwonlyargcount);
    FIELD(code_stack_size, PyCodeObject, co_stacksize);
#if SINCE(11)
    FIELD(frame_locals, _PyInterpreterFrame, localsplus);
    FIELD(code_local_names, PyCodeObject, co_localsplusnames);
    FIELD(code_local_kinds, PyCodeObject, co_localspluskinds);
    VALUE(kinds_in_cell, CO_FAST_CELL | CO_FAST_FREE);
#else
    FIELD(frame_locals, PyFrameObject, f_localsplus);
    FIELD(code_local_names, PyCodeObject, co_varnames);
    FIELD(code_cell_names, PyCodeObject, co_cellvars);
    FIELD(code_free_names, PyCodeObject, co_freevars);
#endif
}

static void generators(void)
{
#if SINCE(11)
    FIELD(generator_frame, PyGenObject, gi_iframe);
    FIELD(generator_state, PyGenObject, gi_frame_state);
#endif
#if SINCE(15)
    VALUE(state_first_finished, FRAME_CLEARED);
#elif SINCE(11)
    VALUE(state_first_finished, FRAME_COMPLETED);
#endif
}

static void containers(void)
{
    FIELD(tuple_items, PyTupleObject, ob_item);
    FIELD(list_items, PyListObject, ob_item);
    FIELD(set_used, PySetObject, used);
    FIELD(set_mask, PySetObject, mask);
    FIELD(set_table, PySetObject, table);
    FIELD(cell_value, PyCellObject, ob_ref);
    FIELD(weakref_object, PyWeakReference, wr_object);
    FIELD(builtin_self, PyCFunctionObject, m_self);
}

static void objects(void)
{
    FIELD(object_type, PyObject, ob_type);
    FIELD(object_size, PyVarObject, ob_size);
    FIELD(type_name, PyTypeObject, tp_name);
    FIELD(float_value, PyFloatObject, ob_fval);
    FIELD(bytes_data, PyBytesObject, ob_sval);
    FIELD(str_length, PyASCIIObject, length);
    FIELD(str_state, PyASCIIObject, state);
    STATE_BIT(str_kind_shift, kind);
    STATE_BIT(str_compact_shift, compact);
    STATE_BIT(str_ascii_shift, ascii);
    VALUE(str_ascii_data, sizeof(PyASCIIObject));
    VALUE(str_compact_data, sizeof(PyCompactUnicodeObject));
#if SINCE(12)
    FIELD(int_tag, PyLongObject, long_value.lv_tag);
    FIELD(int_digits, PyLongObject, long_value.ob_digit);
#else
    FIELD(int_digits, PyLongObject, ob_digit);
#endif
}

static void dicts(void)
{
    FIELD(dict_used, PyDictObject, ma_used);
    FIELD(dict_keys, PyDictObject, ma_keys);
    FIELD(dict_values, PyDictObject, ma_values);
#if SINCE(11)
    FIELD(keys_log2_index_bytes, PyDictKeysObject, dk_log2_index_bytes);
    FIELD(keys_kind, PyDictKeysObject, dk_kind);
    FIELD(keys_entry_count, PyDictKeysObject, dk_nentries);
    FIELD(keys_indices, PyDictKeysObject, dk_indices);
    FIELD(values_items, PyDictValues, values);
#else
    /* Objects/dict-common.h is not installed. Its keys start with five words: the reference
       count, the slots, the lookup function, the usable entries and the used ones. */
    VALUE(keys_slots, 1 * sizeof(void *));
    VALUE(keys_entry_count, 4 * sizeof(void *));
    VALUE(keys_indices, 5 * sizeof(void *));
    VALUE(values_items, 0);
#endif
#if SINCE(13)
    FIELD(values_capacity, PyDictValues, capacity);
    FIELD(values_valid, PyDictValues, valid);
#endif
}

static void attributes(void)
{
    FIELD(type_flags, PyTypeObject, tp_flags);
    FIELD(type_basic_size, PyTypeObject, tp_basicsize);
    FIELD(type_item_size, PyTypeObject, tp_itemsize);
    FIELD(type_dict_offset, PyTypeObject, tp_dictoffset);
    FIELD(type_cached_keys, PyHeapTypeObject, ht_cached_keys);
#if SINCE(11)
    static PyObject room[8];
    PyObject *object = &room[4];
#define BEFORE(name, pointer) VALUE(name, (char *)object - (char *)(pointer))
    VALUE(flag_managed_dict, Py_TPFLAGS_MANAGED_DICT);
#endif
#if SINCE(13)
    VALUE(flag_inline_values, Py_TPFLAGS_INLINE_VALUES);
    BEFORE(managed_dict_before, _PyObject_ManagedDictPointer(object));
#elif SINCE(12)
    BEFORE(managed_dict_before, _PyObject_DictOrValuesPointer(object));
    BEFORE(managed_values_before, _PyObject_DictOrValuesPointer(object));
#elif SINCE(11)
    BEFORE(managed_dict_before, _PyObject_ManagedDictPointer(object));
    BEFORE(managed_values_before, _PyObject_ValuesPointer(object));
#endif
}

static void collector(void)
{
#if SINCE(9)
    FIELD(interp_gc, PyInterpreterState, gc);
#else
    FIELD(runtime_gc, _PyRuntimeState, gc);
#endif
    FIELD(gc_collecting, struct _gc_runtime_state, collecting);
    FIELD(gc_stats, struct _gc_runtime_state, generation_stats);
    VALUE(gc_stat_size, sizeof(struct gc_generation_stats));
    FIELD(gc_stat_collections, struct gc_generation_stats, collections);
#if SINCE(15)
    VALUE(gc_young_ring, GC_YOUNG_STATS_SIZE);
    VALUE(gc_old_ring, GC_OLD_STATS_SIZE);
#endif
}

static void tracked_objects(void)
{
#ifdef Py_GIL_DISABLED
    VALUE(mi_segment_size, MI_SEGMENT_SIZE);
    FIELD(mi_segment_bytes, mi_segment_t, segment_size);
    FIELD(mi_segment_cookie, mi_segment_t, cookie);
    FIELD(mi_segment_used, mi_segment_t, used);
    FIELD(mi_segment_slice_count, mi_segment_t, slice_entries);
    FIELD(mi_segment_slices, mi_segment_t, slices);
    VALUE(mi_slice_size, MI_SEGMENT_SLICE_SIZE);
    VALUE(mi_page_size, sizeof(mi_page_t));
    FIELD(mi_page_slice_count, mi_page_t, slice_count);
    FIELD(mi_page_capacity, mi_page_t, capacity);
    FIELD(mi_page_block_size, mi_page_t, xblock_size);
    FIELD(mi_page_free, mi_page_t, free);
    FIELD(mi_page_local_free, mi_page_t, local_free);
    FIELD(mi_page_thread_free, mi_page_t, xthread_free);
    VALUE(mi_tag_gc, _Py_MIMALLOC_HEAP_GC);
    VALUE(mi_tag_gc_preheader, _Py_MIMALLOC_HEAP_GC_PRE);
    FIELD(object_gc_bits, PyObject, ob_gc_bits);
    VALUE(gc_bit_tracked, _PyGC_BITS_TRACKED);
    static mi_page_t page = {.tag = 1};
    const unsigned char *bytes = (const unsigned char *)&page;
    size_t at = 0;
    while (!bytes[at])
        at++;
    VALUE(mi_page_tag_bit, 8 * at + __builtin_ctz(bytes[at]));
#else
#if PY_MINOR_VERSION == 14 && PY_MICRO_VERSION < 5
    FIELD(gc_generations, struct _gc_runtime_state, young); /* old[2] follows it */
#else
    FIELD(gc_generations, struct _gc_runtime_state, generations);
#endif
    VALUE(gc_generation_size, sizeof(struct gc_generation));
    FIELD(gc_permanent, struct _gc_runtime_state, permanent_generation);
#endif
}

static void pending_calls(void)
{
#if SINCE(9)
    struct _ceval_state ceval;
    FIELD(interp_ceval, PyInterpreterState, ceval);
#else
    struct _ceval_runtime_state ceval;
    FIELD(runtime_ceval, _PyRuntimeState, ceval);
#endif
#define CEVAL(name, member) FIELD(name, __typeof__(ceval), member)
    CEVAL(pending_calls, pending.calls);
    CEVAL(pending_first, pending.first);
    VALUE(pending_call_size, sizeof ceval.pending.calls[0]);
    VALUE(pending_slots, sizeof ceval.pending.calls / sizeof ceval.pending.calls[0]);
#if SINCE(13)
    CEVAL(pending_mutex, pending.mutex);
    CEVAL(pending_count, pending.npending);
    CEVAL(pending_max, pending.max);
    CEVAL(pending_next, pending.next);
    FIELD(tstate_breaker, PyThreadState, eval_breaker);
    VALUE(breaker_calls_bit, _PY_CALLS_TO_DO_BIT);
#else
    CEVAL(pending_lock, pending.lock);
    CEVAL(pending_to_do, pending.calls_to_do);
    CEVAL(pending_next, pending.last);
    CEVAL(ceval_breaker, eval_breaker);
#endif
#if !SINCE(12)
    CEVAL(ceval_drop_request, gil_drop_request);
    CEVAL(ceval_async_exc, pending.async_exc);
    FIELD(runtime_signals_pending, _PyRuntimeState, ceval.signals_pending);
#endif
    VALUE(pending_any_thread, SINCE(12));
#if SINCE(14)
    FIELD(interp_remote_debug, PyInterpreterState, config.remote_debug);
#endif
}

/* Where _Py_DebugOffsets holds the value of each Layout field that it has. */
static void published(void)
{
#if SINCE(13)
    PUBLISHED(runtime_finalizing, runtime_state.finalizing);
    PUBLISHED(runtime_interpreters_head, runtime_state.interpreters_head);
    PUBLISHED(interp_next, interpreter_state.next);
    PUBLISHED(interp_id, interpreter_state.id);
    PUBLISHED(interp_threads_head, interpreter_state.threads_head);
    PUBLISHED(interp_gil, interpreter_state.ceval_gil);
    PUBLISHED(interp_modules, interpreter_state.imports_modules);
    PUBLISHED(interp_gc, interpreter_state.gc);
    PUBLISHED(gc_collecting, gc.collecting);
    PUBLISHED(own_gil, interpreter_state.gil_runtime_state);
    PUBLISHED(gil_last_holder, interpreter_state.gil_runtime_state_holder);
    PUBLISHED(gil_locked, interpreter_state.gil_runtime_state_locked);
    PUBLISHED(tstate_prev, thread_state.prev);
    PUBLISHED(tstate_next, thread_state.next);
    PUBLISHED(tstate_interp, thread_state.interp);
    PUBLISHED(tstate_pthread, thread_state.thread_id);
    PUBLISHED(tstate_native_id, thread_state.native_thread_id);
    PUBLISHED(tstate_frame, thread_state.current_frame);
    PUBLISHED(frame_previous, interpreter_frame.previous);
    PUBLISHED(frame_code, interpreter_frame.executable);
    PUBLISHED(frame_instruction, interpreter_frame.instr_ptr);
    PUBLISHED(frame_owner, interpreter_frame.owner);
    PUBLISHED(frame_locals, interpreter_frame.localsplus);
    PUBLISHED(code_local_names, code_object.localsplusnames);
    PUBLISHED(code_local_kinds, code_object.localspluskinds);
    PUBLISHED(tuple_items, tuple_object.ob_item);
    PUBLISHED(list_items, list_object.ob_item);
    PUBLISHED(code_name, code_object.qualname);
    PUBLISHED(code_filename, code_object.filename);
    PUBLISHED(code_first_line, code_object.firstlineno);
    PUBLISHED(code_line_table, code_object.linetable);
    PUBLISHED(code_bytecode, code_object.co_code_adaptive);
    PUBLISHED(object_type, pyobject.ob_type);
    PUBLISHED(object_size, bytes_object.ob_size);
    PUBLISHED(type_name, type_object.tp_name);
    PUBLISHED(type_flags, type_object.tp_flags);
    PUBLISHED(bytes_data, bytes_object.ob_sval);
    PUBLISHED(str_length, unicode_object.length);
    PUBLISHED(str_state, unicode_object.state);
    PUBLISHED(str_ascii_data, unicode_object.asciiobject_size);
    PUBLISHED(int_tag, long_object.lv_tag);
    PUBLISHED(int_digits, long_object.ob_digit);
    PUBLISHED(dict_keys, dict_object.ma_keys);
    PUBLISHED(dict_values, dict_object.ma_values);
#endif
#if SINCE(14)
    PUBLISHED(tstate_breaker, debugger_support.eval_breaker);
    PUBLISHED(interp_remote_debug, debugger_support.remote_debugging_enabled);
#endif
#if SINCE(15)
    PUBLISHED(str_compact_data, unicode_object.compactunicodeobject_size);
    PUBLISHED(type_basic_size, type_object.tp_basicsize);
    PUBLISHED(type_dict_offset, type_object.tp_dictoffset);
    PUBLISHED(type_cached_keys, heap_type_object.ht_cached_keys);
#endif
#ifdef Py_GIL_DISABLED
    PUBLISHED(frame_tlbc_index, interpreter_frame.tlbc_index);
    PUBLISHED(code_tlbc, code_object.co_tlbc);
#endif
}

int main(void)
{
    runtime();
    threads();
    frames();
    code();
    variables();
    generators();
    containers();
    objects();
    dicts();
    attributes();
    collector();
    tracked_objects();
    pending_calls();
    published();
    return 0;
}
