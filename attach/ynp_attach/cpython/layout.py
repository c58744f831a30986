"""Where one CPython build keeps the fields that we read."""

from dataclasses import dataclass
from enum import IntEnum

ABSENT = -1


class LineFormat(IntEnum):
    LNOTAB = 0  # 3.8 and 3.9
    LINETABLE = 1  # 3.10
    LOCATIONS = 2  # from 3.11


@dataclass(frozen=True, slots=True)
class Layout:
    """Byte offsets, unless a comment says otherwise. A field that a build lacks is ABSENT."""

    # _PyRuntimeState
    runtime_finalizing: int
    runtime_interpreters_head: int
    runtime_gil: int  # ceval.gil, embedded, while all interpreters shared it

    # PyInterpreterState
    interp_next: int
    interp_id: int
    interp_threads_head: int
    interp_next_thread_id: int  # tstate_next_unique_id, later threads.next_unique_id
    interp_gil: int  # ceval.gil, a pointer
    interp_modules: int  # sys.modules

    # struct _gil_runtime_state
    gil_size: int
    gil_interval: int  # an unsigned long of microseconds
    gil_last_holder: int
    gil_locked: int
    gil_switch_number: int
    gil_cond: int
    gil_switch_cond: int
    gil_enabled: int  # free-threaded only

    # struct _gc_runtime_state, embedded in the interpreter or, in 3.8, the runtime
    runtime_gc: int
    interp_gc: int
    gc_collecting: int
    gc_stats: int  # an array by generation or, where there are rings, a pointer to those
    gc_stat_size: int
    gc_stat_collections: int
    gc_young_ring: int  # entries in a generation's ring; a word follows them
    gc_old_ring: int
    gc_generations: int  # three list heads; with the next two, only where there is a GIL
    gc_generation_size: int
    gc_permanent: int

    # mimalloc, through which a free-threaded collector finds objects
    mi_segment_size: int  # also the alignment of a segment
    mi_segment_bytes: int  # segment_size, which is more for one that holds a huge block
    mi_segment_cookie: int
    mi_segment_used: int
    mi_segment_slice_count: int  # slice_entries
    mi_segment_slices: int  # an array of mi_page_t
    mi_slice_size: int
    mi_page_size: int  # sizeof(mi_page_t)
    mi_page_slice_count: int
    mi_page_tag_bit: int  # counted in bits
    mi_page_capacity: int
    mi_page_block_size: int
    mi_page_free: int
    mi_page_local_free: int
    mi_page_thread_free: int
    mi_tag_gc: int  # the values of the tag
    mi_tag_gc_preheader: int
    object_gc_bits: int
    gc_bit_tracked: int  # a mask for object_gc_bits

    # The queue of pending calls, counted from `ceval` in the interpreter or, in 3.8, the runtime
    runtime_ceval: int
    interp_ceval: int
    pending_lock: int  # a pointer to a semaphore, where there is no pending_mutex
    pending_mutex: int
    pending_to_do: int  # a flag, where there is no pending_count
    pending_count: int
    pending_max: int
    pending_calls: int  # a ring, whose entries begin with the function and its argument
    pending_call_size: int
    pending_slots: int  # entries in the ring
    pending_first: int
    pending_next: int  # last, later next
    pending_any_thread: int  # 0 if only the main thread makes the calls
    ceval_breaker: int  # eval_breaker, where there is no tstate_breaker
    ceval_drop_request: int  # this and the next two set it too; only without pending_any_thread
    ceval_async_exc: int
    runtime_signals_pending: int
    tstate_breaker: int
    breaker_calls_bit: int  # a mask for tstate_breaker
    interp_remote_debug: int  # config.remote_debug

    # PyThreadState
    tstate_prev: int
    tstate_next: int
    tstate_interp: int
    tstate_id: int
    tstate_pthread: int  # thread_id
    tstate_native_id: int
    tstate_frame: int  # frame, cframe or current_frame
    tstate_attached: int  # state, which is 1 when attached; free-threaded only
    tstate_dict: int
    tstate_context: int
    tstate_raised: int  # curexc_value or current_exception
    tstate_handled: int  # exc_info, the innermost of a chain of _PyErr_StackItem
    handled_value: int
    handled_previous: int
    cframe_frame: int  # current_frame, where tstate_frame points to a _PyCFrame that has it

    # PyFrameObject, from 3.11 _PyInterpreterFrame
    frame_previous: int
    frame_code: int
    frame_globals: int
    frame_namespace: int  # f_locals
    frame_object: int  # frame_obj, where a frame is no object itself
    frame_lasti: int  # a 32-bit index, where there is no frame_instruction
    frame_lasti_unit: int  # bytes per step of frame_lasti: 1 or 2
    frame_instruction: int  # prev_instr or instr_ptr
    frame_function: int
    frame_stack_pointer: int
    frame_stack_top: int  # a 32-bit index from frame_locals, where there is no frame_stack_pointer
    frame_locals: int  # localsplus
    frame_owner: int
    frame_is_entry: int
    frame_tlbc_index: int  # free-threaded only
    owner_generator: int  # the value of FRAME_OWNED_BY_GENERATOR
    owner_first_shim: int  # the lowest value of frame_owner that marks an entry shim

    # PyCodeObject
    code_name: int  # co_qualname, or co_name where there is none
    code_filename: int
    code_first_line: int
    code_line_table: int
    code_line_format: int  # a LineFormat
    code_first_traceable: int
    code_bytecode: int  # co_code_adaptive, embedded
    code_version: int
    code_tlbc: int  # free-threaded only
    tlbc_entries: int
    code_flags: int
    code_arg_count: int
    code_keyword_only_count: int
    code_stack_size: int
    code_local_names: int  # co_localsplusnames, or co_varnames where the next two follow it
    code_cell_names: int
    code_free_names: int
    code_local_kinds: int
    kinds_in_cell: int  # a mask for the bytes of code_local_kinds

    # Generators and coroutines, where they embed their frame
    generator_frame: int
    generator_state: int
    state_first_finished: int  # the lowest value of generator_state at which the frame is gone

    # Objects
    object_type: int
    object_size: int  # ob_size
    type_name: int
    bytes_data: int
    str_length: int
    str_state: int
    str_kind_shift: int  # bit positions within the 32 bits at str_state
    str_compact_shift: int
    str_ascii_shift: int
    str_ascii_data: int  # sizeof(PyASCIIObject)
    str_compact_data: int  # sizeof(PyCompactUnicodeObject), also the data pointer of the others
    int_tag: int  # lv_tag, where ob_size no longer holds the sign and the number of digits
    int_digits: int
    float_value: int
    tuple_items: int  # embedded
    list_items: int  # a pointer
    set_used: int
    set_mask: int
    set_table: int
    cell_value: int
    weakref_object: int
    builtin_self: int  # m_self of a method written in C

    # Dicts
    dict_used: int
    dict_keys: int
    dict_values: int  # not null in a split table
    keys_slots: int  # dk_size, where there is no keys_log2_index_bytes
    keys_log2_index_bytes: int
    keys_kind: int
    keys_entry_count: int
    keys_indices: int
    values_items: int
    values_capacity: int
    values_valid: int

    # Instance attributes
    type_flags: int
    type_basic_size: int
    type_item_size: int
    type_dict_offset: int
    type_cached_keys: int
    flag_managed_dict: int  # masks for type_flags
    flag_inline_values: int
    managed_dict_before: int  # bytes before the object
    managed_values_before: int  # equal to managed_dict_before where one tagged pointer is both
