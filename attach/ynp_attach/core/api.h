/* What the core offers to Python. cffi parses this file, so it has no preprocessor lines. */

/* The fields of cpython/layout.py that the core uses, under the same names. */
struct ynp_layout {
    int32_t runtime_interpreters_head, runtime_gil;
    int32_t interp_next, interp_id, interp_threads_head, interp_next_thread_id, interp_gil;
    int32_t gil_size, gil_last_holder, gil_locked, gil_switch_number, gil_enabled;
    int32_t gil_cond, gil_switch_cond;
    int32_t runtime_gc, interp_gc, gc_collecting, gc_stats, gc_stat_size, gc_stat_collections;
    int32_t gc_young_ring, gc_old_ring;
    int32_t tstate_prev, tstate_next, tstate_interp, tstate_id, tstate_pthread, tstate_native_id;
    int32_t tstate_frame, tstate_attached, cframe_frame;
    int32_t frame_previous, frame_code, frame_globals, frame_lasti, frame_lasti_unit;
    int32_t frame_instruction, frame_owner, frame_is_entry, frame_tlbc_index;
    int32_t frame_function, frame_stack_pointer, frame_stack_top, frame_locals;
    int32_t owner_generator, owner_first_shim;
    int32_t code_name, code_filename, code_first_line, code_line_table, code_first_traceable;
    int32_t code_bytecode, code_version, code_tlbc, tlbc_entries;
    int32_t code_local_names, code_stack_size;
    int32_t object_type, object_size, type_name, bytes_data;
    int32_t str_length, str_state, str_kind_shift, str_compact_shift, str_ascii_shift;
    int32_t str_ascii_data, str_compact_data;
};

enum ynp_detail { YNP_STACKS, YNP_STATES, YNP_PROCESS_ONLY };

/* The descriptors stay the caller's, and must stay open until the sampler is freed. */
struct ynp_settings {
    struct ynp_layout layout;
    uint64_t runtime;
    int32_t pid;
    int32_t pidfd;
    int32_t memory_fd;
    int32_t tasks_fd;  /* the folder /proc/PID/task */
    int32_t tracer_fd; /* a socket to the ptrace helper, or -1 */
    int32_t stop_fd;   /* the sampler stops once this is readable */
    int32_t ended_fd;  /* an eventfd that the sampler writes when it has ended */
    int32_t news_fd;   /* an eventfd that it writes when it has something that cannot wait */
    int32_t share_cpu;
    int32_t date_cpu;  /* book CPU time at the tick that saw it spent; never carry it forward */
    enum ynp_detail detail;
    int64_t still_after_ns;    /* 0 for no reports of threads that stand still */
    int64_t reading_period_ns; /* 0 for no readings */
    int64_t period_ns;   /* 0 for a single tick */
    int64_t duration_ns; /* 0 for no end */
    int64_t interpreter; /* the id of the one whose frames are wanted, or -1 for all */
    uint64_t seed;
};

enum ynp_state {
    YNP_UNKNOWN, YNP_RUNNING, YNP_NATIVE, YNP_GIL_WAIT, YNP_LOCK, YNP_IO, YNP_SLEEP, YNP_STOPPED,
    YNP_WAITING
};

/* The first code numbers stand for these. Code objects are numbered from YNP_MARKERS. */
enum ynp_marker {
    YNP_NO_FRAME, YNP_UNREADABLE, YNP_TRUNCATED, YNP_UNSAMPLED, YNP_NOT_RECORDED, YNP_COLLECTING,
    YNP_MARKERS
};

enum ynp_ending {
    YNP_GOING, YNP_ASKED, YNP_ELAPSED, YNP_MEMORY_GONE, YNP_FULL, YNP_OUT_OF_MEMORY,
    YNP_TOO_MANY_THREADS, YNP_CANNOT_STOP
};

enum ynp_counter {
    YNP_SAMPLES, YNP_LOST_LATE, YNP_LOST_BACKLOG, YNP_FAILED_UNSTEADY, YNP_FAILED_BROKEN,
    YNP_FAILED_THREAD_LIST, YNP_RETAKEN, YNP_COUNTERS
};

/* Followed by the name, the file name and the line table. Sizes are in bytes. */
struct ynp_code {
    uint64_t globals;
    int32_t first_line;
    uint32_t name_size, file_size, table_size;
    uint8_t name_kind, file_kind, name_cut, file_cut;
    uint32_t unused;
};

struct ynp_node {
    int32_t parent; /* -1 for a root */
    uint32_t code;
    int32_t offset; /* into the bytecode; negative before the first instruction */
};

/* Sent when a thread is first seen, and again when its pthread id becomes known. A tid of 0 stands
 * for the CPU time that threads spent after our last look at them, or without our ever seeing them. */
struct ynp_thread {
    uint64_t pthread, birth;
    uint32_t number;
    int32_t tid;
};

struct ynp_tick {
    int64_t time_ns, weight_ns;
};

struct ynp_run {
    uint64_t cpu_ns;
    uint32_t first_tick, count, thread, stack;
    uint8_t state, holds_gil, unused[6];
};

/* The process's counters over the span that ends at time_ns. -1 is unknown. */
struct ynp_reading {
    int64_t time_ns, span_ns;
    int64_t rss_bytes, threads, open_files; /* at the end; the rest are increases */
    int64_t cpu_ns, user_ns, system_ns, minor_faults, major_faults, context_switches;
    int64_t read_bytes, write_bytes, disk_read_bytes, disk_write_bytes;
    int64_t collections[3];
    int64_t ticked_ns, gil_held_ns, gil_wait_ns; /* weights of the ticks and of their samples */
};

/* Sent when a thread has stood still for long enough, and again when it moves. */
struct ynp_standstill {
    int64_t since_ns, until_ns; /* until_ns is 0 while it lasts */
    int32_t tid, state;
};

struct ynp_buffer {
    char *data;
    size_t size, capacity;
};

struct ynp_batch {
    struct ynp_buffer codes, nodes, threads, ticks, runs, readings, standstills;
    uint64_t counters[YNP_COUNTERS];
};

struct ynp_sampler;

/* Starts a thread that samples. Returns NULL and sets errno if it cannot. */
struct ynp_sampler *ynp_sampler_start(const struct ynp_settings *settings);

/* Takes what was seen since the last call, without waiting for a read of the target. With `flush`,
 * runs that are still open are ended. The batch is valid until the next call. */
const struct ynp_batch *ynp_sampler_drain(struct ynp_sampler *sampler, int flush);

enum ynp_ending ynp_sampler_ending(struct ynp_sampler *sampler);

/* The CPU time that the sampler's threads have used. */
int64_t ynp_sampler_cpu_ns(struct ynp_sampler *sampler);

/* Only after the sampler has ended. */
void ynp_sampler_free(struct ynp_sampler *sampler);
