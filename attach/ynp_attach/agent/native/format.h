/* The memory that the agent shares with the daemon. cffi parses this file, so it has no
 * preprocessor lines. Any change to it needs a new YNP_AGENT_VERSION. */

enum {
    YNP_AGENT_VERSION = 2,
    YNP_MAILBOX_BYTES = 1048576,
    YNP_NAME_BYTES = 16777216,
    YNP_EVENT_BYTES = 4194304,
    YNP_EVENT_STACKS = 65536,
    YNP_THREAD_NAMES = 8192,
    YNP_BLOCKS = 32768,
    YNP_BLOCK_NODES = 84,
    YNP_AMOUNTS = 4,
    YNP_NO_PARENT = -1
};

/* What the amounts of a node mean is told in records.py. */
enum ynp_kind { YNP_TRACING, YNP_ALLOCATIONS, YNP_EXCEPTIONS, YNP_PROBES, YNP_KINDS };

enum ynp_loss { YNP_NO_ROOM, YNP_NOT_FOLLOWED, YNP_UNHOOKED, YNP_LOSSES };

enum ynp_presence {
    YNP_ABSENT, YNP_SERVING, YNP_BUSY, YNP_FAILED, YNP_DISMISSED, YNP_ABANDONED, YNP_EXITING,
    YNP_CRAMPED /* the process had no room for the region, or for a thread */
};

/* The first name numbers stand for these. Those in the log follow. */
enum ynp_agent_marker { YNP_NAME_NO_FRAME, YNP_NAME_TRUNCATED, YNP_NAME_NO_ROOM, YNP_NAME_MARKERS };

/* The fields of cpython/layout.py that the agent uses, under the same names. */
struct ynp_agent_layout {
    int32_t runtime_finalizing;
    int32_t runtime_gc;
    int32_t tstate_interp, tstate_frame, cframe_frame;
    int32_t frame_previous, frame_code, frame_globals, frame_lasti, frame_lasti_unit;
    int32_t frame_instruction, frame_owner, frame_tlbc_index, frame_locals;
    int32_t owner_generator, owner_first_shim;
    int32_t code_name, code_filename, code_first_line, code_first_traceable, code_bytecode;
    int32_t code_tlbc, tlbc_entries, code_line_table, object_size, bytes_data;
    int32_t object_type, type_name;
    int32_t str_length, str_state, str_kind_shift, str_compact_shift, str_ascii_shift;
    int32_t str_ascii_data, str_compact_data;
    int32_t runtime_interpreters_head, interp_next_thread_id, tstate_pthread, tstate_native_id;
    int32_t code_flags, code_arg_count, code_local_names, code_cell_names, tuple_items;
    int32_t type_flags;
};

struct ynp_header {
    /* The first two fields keep their place in every version. */
    uint32_t version;  /* the daemon's, written last */
    uint32_t presence; /* the agent's enum ynp_presence */

    /* The daemon writes these. */
    uint32_t heartbeat;
    uint32_t doorbell; /* a futex, changed after `asked` or `dismissed` */
    uint32_t asked;    /* the number of the request in the mailbox */
    uint32_t dismissed;
    uint64_t events_read;
    uint64_t runtime;
    struct ynp_agent_layout layout;

    /* The agent writes these. */
    uint32_t answered;
    uint32_t mail_size; /* of the request, and then of the answer */
    uint32_t blocks_used;
    uint64_t names_written;
    uint64_t events_written;
    uint64_t thread_names_written;
    uint64_t lost[YNP_KINDS][YNP_LOSSES];
};

/* Followed by the name, the module and the file, in UTF-8 with a NUL after each. */
struct ynp_name {
    uint32_t size; /* of the whole record, a multiple of 4 */
    int32_t kind;  /* a FrameKind */
    int32_t line;
};

struct ynp_thread_name {
    uint64_t pthread;
    int32_t tid;
    char name[116]; /* UTF-8, padded with NULs */
};

enum ynp_node_flag { YNP_DROPPED = 1 };

/* A stack of one thread. Nodes are numbered within their tree, parents first. */
struct ynp_tree_node {
    int32_t parent;
    uint32_t name;
    int32_t line;
    uint32_t flags;
    int64_t amounts[YNP_AMOUNTS]; /* running totals, of this stack alone */
};

/* The agent takes a free block and later finishes it. The daemon reads it again and frees it. */
enum ynp_block_state { YNP_FREE, YNP_IN_USE, YNP_FINISHED };

struct ynp_block {
    uint32_t state;
    uint32_t kind;
    uint32_t ordinal; /* its place among the blocks of its tree */
    uint32_t count;
    uint64_t tree;
    uint64_t pthread;
    int32_t tid; /* in the target's PID namespace; 0 for a tree that several threads share */
    uint32_t unused[7];
    struct ynp_tree_node nodes[YNP_BLOCK_NODES];
};

/* Followed by its frames, outermost first, and then by the probe, the operation, the subject and
 * the outcome, with a NUL after each. Each frame extends `stack`, and takes the next number. */
struct ynp_event {
    uint32_t size; /* of the whole record */
    int32_t tid;
    uint64_t pthread;
    int64_t start_ns, duration_ns, amount; /* a negative amount is unknown */
    int32_t stack;                         /* the part that earlier events have told of */
    uint32_t stacks_before, frames, unused;
};

struct ynp_event_frame {
    uint32_t name;
    int32_t line;
};

struct ynp_region {
    struct ynp_header header;
    char mailbox[YNP_MAILBOX_BYTES];
    char names[YNP_NAME_BYTES];
    char events[YNP_EVENT_BYTES]; /* a ring */
    struct ynp_thread_name thread_names[YNP_THREAD_NAMES]; /* a ring that overwrites */
    struct ynp_block blocks[YNP_BLOCKS];
};
