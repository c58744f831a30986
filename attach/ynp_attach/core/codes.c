/* Numbers the code objects on a stack, and notices when an address holds a new one.
 *
 * The header of each code object that is new on a thread's stack is compared with the one known.
 * From 3.12 it has a version, which settles the matter. Before, a freed object and its strings can
 * all be replaced in place, so the text is compared too: always where that is likely, and
 * otherwise less often the longer it has stayed the same.
 */
#include "codes.h"

#include "code_copy.h"

#define CODES_FULL 65536
#define COPIED_FULL (32 << 20)
#define TRUST_DIVISOR 8
#define TRUST_MAX (60 * SECOND)
#define CODE_UNIT 2

struct entry {
    uint64_t address, globals, header_digest, text_digest, pass;
    uint64_t bytecode_copies;
    int64_t since, trusted_until;
    int64_t size, first_traceable; /* in bytes of bytecode */
    uint32_t number;               /* 0 until it has been copied */
    bool fleeting;                 /* made at run time, or at an address that was reused */
};

static uint64_t digest_header(const struct ynp_layout *l, const char *header)
{
    uint64_t digest = field(header, l->code_version, 4) << 32 | field(header, l->code_first_line, 4);
    digest = mix(digest) ^ field(header, l->code_name, 8);
    digest = mix(digest) ^ field(header, l->code_filename, 8);
    return mix(digest) ^ field(header, l->code_line_table, 8);
}

static uint64_t digest_text(const struct ynp_buffer *record)
{
    uint64_t digest = 0;
    for (size_t at = 0; at < record->size; at += 8)
        digest = mix(digest) ^ field(record->data + at, 0, MIN(8, record->size - at));
    return digest;
}

/* A stripped program has no symbol for PyCode_Type, so it is known by its name. */
static bool is_code(struct codes *codes, const char *header)
{
    uint64_t type = field(header, codes->layout->object_type, 8), name;
    char text[sizeof "code"];
    if (!codes->code_type &&
        remote_read(codes->remote, type + (uint64_t)codes->layout->type_name, 8, &name) &&
        remote_read(codes->remote, name, sizeof text, text) && !memcmp(text, "code", sizeof text))
        codes->code_type = type;
    return type && type == codes->code_type;
}

/* Such as `<string>`, but not `<frozen os>`. */
static bool has_no_file(const struct ynp_buffer *record)
{
    const struct ynp_code *code = ITEMS(struct ynp_code, *record);
    const char *file = record->data + sizeof *code + code->name_size;
    return code->file_size && file[0] == '<' && (code->file_size < 7 || memcmp(file, "<frozen", 7));
}

static bool check_text(struct codes *codes, struct entry *entry, const char *header,
                       uint64_t globals, int64_t now)
{
    if (!code_copy(codes->remote, codes->layout, header, &codes->record))
        return false;
    uint64_t digest = digest_text(&codes->record);
    if (entry->number && digest == entry->text_digest)
        return true;
    if (codes->count >= 2 * CODES_FULL || codes->copied >= 2 * COPIED_FULL)
        return false;
    entry->fleeting = entry->number || has_no_file(&codes->record);
    entry->number = YNP_MARKERS + codes->count++;
    entry->text_digest = digest;
    entry->since = now;
    codes->copied += codes->record.size;
    ITEMS(struct ynp_code, codes->record)->globals = globals;
    outbox_send(codes->outbox, &codes->outbox->filling.codes, codes->record.data,
                codes->record.size);
    return true;
}

static bool check(struct codes *codes, struct entry *entry, const char *header, uint64_t globals,
                  int64_t now)
{
    const struct ynp_layout *l = codes->layout;
    if (!is_code(codes, header))
        return false;
    uint64_t digest = digest_header(l, header);
    bool expired = now >= entry->trusted_until;
    bool doubtful = entry->fleeting || expired || globals != entry->globals;
    if (!entry->number || digest != entry->header_digest ||
        (doubtful && !field(header, l->code_version, 4))) {
        if (!check_text(codes, entry, header, globals, now))
            return false;
        expired = true;
    }
    if (expired)
        entry->trusted_until = now + MIN((now - entry->since) / TRUST_DIVISOR, TRUST_MAX);
    entry->header_digest = digest;
    entry->globals = globals;
    entry->size = (int64_t)field(header, l->object_size, 4) * CODE_UNIT;
    entry->first_traceable = (int64_t)field(header, l->code_first_traceable, 4) * CODE_UNIT;
    entry->bytecode_copies = field(header, l->code_tlbc, 8);
    return true;
}

/* Returns the position of the address's entry, which is added if need be, or -1. */
static int32_t locate(struct codes *codes, uint64_t address)
{
    uint32_t hash = (uint32_t)mix(address), probe = 0;
    for (int32_t at; (at = index_next(&codes->index, hash, &probe)) >= 0;)
        if (ITEMS(struct entry, codes->entries)[at].address == address)
            return at;
    size_t count = COUNT(struct entry, codes->entries);
    if (count >= 2 * CODES_FULL ||
        !buffer_add(&codes->entries, &(struct entry){.address = address}, sizeof(struct entry)) ||
        !index_add(&codes->index, hash, count))
        return -1;
    return (int32_t)count;
}

/* Leaves each frame's entry position in its code_number, and lists the frames to check. */
static bool list_due(struct codes *codes, struct stack *stack, size_t settled, int64_t now)
{
    size_t count = COUNT(struct frame, stack->frames);
    codes->due.size = 0;
    codes->pass++;
    for (size_t i = 0; i < count; i++) {
        struct frame *frame = ITEMS(struct frame, stack->frames) + i;
        int32_t at = locate(codes, frame->code);
        if (at < 0)
            return false;
        frame->code_number = (uint32_t)at;
        struct entry *entry = ITEMS(struct entry, codes->entries) + at;
        if (entry->pass != codes->pass &&
            (i < count - settled || entry->fleeting || now >= entry->trusted_until)) {
            entry->pass = codes->pass;
            if (!buffer_add(&codes->due, &frame, sizeof frame))
                return false;
        }
    }
    return true;
}

static bool check_due(struct codes *codes, int64_t now)
{
    struct frame **due = ITEMS(struct frame *, codes->due);
    size_t count = COUNT(struct frame *, codes->due), size = code_extent(codes->layout);
    codes->pieces.size = codes->headers.size = 0;
    struct piece *pieces = buffer_grow(&codes->pieces, count * sizeof *pieces);
    char *headers = buffer_grow(&codes->headers, count * size);
    if (!pieces || !headers)
        return false;
    for (size_t i = 0; i < count; i++)
        pieces[i] = (struct piece){.address = due[i]->code, .size = size, .data = headers + i * size};
    remote_read_all(codes->remote, pieces, count);
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = ITEMS(struct entry, codes->entries) + due[i]->code_number;
        if (!pieces[i].ok || !check(codes, entry, pieces[i].data, due[i]->globals, now))
            return false;
    }
    return true;
}

/* A free-threaded build gives each thread after the first its own copy of the bytecode. */
static bool find_bytecode(struct codes *codes, const struct entry *entry,
                          const struct frame *frame, uint64_t *start)
{
    const struct ynp_layout *l = codes->layout;
    *start = frame->code + (uint64_t)l->code_bytecode;
    uint64_t slot = (uint64_t)l->tlbc_entries + 8 * (uint64_t)frame->bytecode_copy;
    /* A frame that was resumed on another thread may still point into the first copy. */
    return !frame->bytecode_copy || frame->instruction - *start < (uint64_t)entry->size ||
           remote_read(codes->remote, entry->bytecode_copies + slot, 8, start);
}

static bool place(struct codes *codes, struct frame *frame)
{
    struct entry *entry = ITEMS(struct entry, codes->entries) + frame->code_number;
    frame->code_number = entry->number;
    frame->offset = (int32_t)frame->instruction;
    if (!present(codes->layout->frame_instruction))
        return true;
    uint64_t start;
    bool found = find_bytecode(codes, entry, frame, &start);
    int64_t offset = (int64_t)(frame->instruction - start);
    if (!found || offset < -CODE_UNIT || offset >= entry->size) {
        entry->trusted_until = 0;
        return false;
    }
    frame->offset = (int32_t)offset;
    /* As _PyFrame_IsIncomplete: half-built frames, and the one that cleans up after __init__. */
    if (!frame->in_generator && offset < entry->first_traceable)
        frame->code_number = HIDDEN;
    return true;
}

bool codes_resolve(struct codes *codes, struct stack *stack, size_t settled, int64_t now)
{
    if (!list_due(codes, stack, settled, now) || !check_due(codes, now))
        return false;
    for (size_t i = 0; i < COUNT(struct frame, stack->frames); i++)
        if (!place(codes, ITEMS(struct frame, stack->frames) + i))
            return false;
    return true;
}

bool codes_seen(struct codes *codes, const struct stack *stack)
{
    for (size_t i = 0; i < COUNT(struct frame, stack->frames); i++) {
        int32_t at = locate(codes, ITEMS(struct frame, stack->frames)[i].code);
        if (at < 0 || !ITEMS(struct entry, codes->entries)[at].number)
            return false;
    }
    return true;
}

bool codes_full(const struct codes *codes)
{
    return MAX(codes->count, COUNT(struct entry, codes->entries)) >= CODES_FULL ||
           codes->copied >= COPIED_FULL;
}

void codes_free(struct codes *codes)
{
    free(codes->entries.data);
    free(codes->due.data);
    free(codes->pieces.data);
    free(codes->headers.data);
    free(codes->record.data);
    free(codes->index.slots);
}
