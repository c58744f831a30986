/* Copies what names a code object and maps it to lines. */
#include "code_copy.h"

#define TEXT_MAX 4096       /* characters; longer names are cut and marked */
#define TABLE_MAX (4 << 20) /* bytes; lines past it are unknown */

/* An object's first bytes, which mostly hold its data too and so save a second read. */
struct start {
    uint64_t address;
    size_t size;
    char bytes[STRUCT_MAX];
};

size_t code_extent(const struct ynp_layout *l)
{
    return EXTENT(l->object_type, l->object_size, l->code_name, l->code_filename,
                  l->code_first_line, l->code_line_table, l->code_first_traceable, l->code_version,
                  l->code_tlbc);
}

static bool read_start(const struct remote *remote, uint64_t address, int32_t least,
                       struct start *start)
{
    *start = (struct start){.address = address};
    long got = remote_read_some(remote, address, sizeof start->bytes, start->bytes);
    start->size = (size_t)got;
    return got >= least;
}

static bool add_data(const struct remote *remote, const struct start *start, uint64_t address,
                     size_t size, struct ynp_buffer *record)
{
    uint64_t offset = address - start->address;
    if (offset <= start->size && size <= start->size - offset)
        return buffer_add(record, start->bytes + offset, size);
    void *room = buffer_grow(record, size);
    return room && remote_read(remote, address, size, room);
}

static bool add_text(const struct remote *remote, const struct ynp_layout *l, uint64_t address,
                     struct ynp_buffer *record, uint32_t *size, uint8_t *kind, uint8_t *cut)
{
    struct start start;
    if (!read_start(remote, address, l->str_ascii_data, &start))
        return false;
    uint64_t state = field(start.bytes, l->str_state, 4);
    uint64_t length = field(start.bytes, l->str_length, 8);
    *kind = state >> l->str_kind_shift & 7;
    if ((*kind != 1 && *kind != 2 && *kind != 4) || length > INT32_MAX)
        return false;
    *cut = length > TEXT_MAX;
    *size = (uint32_t)MIN(length, TEXT_MAX) * *kind;
    uint64_t data = field(start.bytes, l->str_compact_data, 8);
    if (state >> l->str_compact_shift & 1)
        data = address +
               (uint64_t)(state >> l->str_ascii_shift & 1 ? l->str_ascii_data : l->str_compact_data);
    return add_data(remote, &start, data, *size, record);
}

static bool add_table(const struct remote *remote, const struct ynp_layout *l, uint64_t address,
                      struct ynp_buffer *record, uint32_t *size)
{
    struct start start;
    if (!read_start(remote, address, l->bytes_data, &start))
        return false;
    uint64_t length = field(start.bytes, l->object_size, 8);
    *size = (uint32_t)MIN(length, TABLE_MAX);
    return length <= INT32_MAX &&
           add_data(remote, &start, address + (uint64_t)l->bytes_data, *size, record);
}

bool code_copy(const struct remote *remote, const struct ynp_layout *l, const char *header,
               struct ynp_buffer *record)
{
    struct ynp_code code = {.first_line = (int32_t)field(header, l->code_first_line, 4)};
    record->size = 0;
    if (!buffer_grow(record, sizeof code) ||
        !add_text(remote, l, field(header, l->code_name, 8), record, &code.name_size,
                  &code.name_kind, &code.name_cut) ||
        !add_text(remote, l, field(header, l->code_filename, 8), record, &code.file_size,
                  &code.file_kind, &code.file_cut) ||
        !add_table(remote, l, field(header, l->code_line_table, 8), record, &code.table_size))
        return false;
    memcpy(record->data, &code, sizeof code);
    return true;
}
