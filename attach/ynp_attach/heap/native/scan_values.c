/* Measures ints and strs. */
#include "scan.h"

#define DIGIT 4
#define WIDE_CHARACTER 4

uint64_t digit_count(struct scan *scan, uint64_t address, bool *negative)
{
    if (present(scan->layout.int_tag)) {
        uint64_t tag = word(scan, address, scan->layout.int_tag);
        *negative = (tag & 3) == 2;
        return tag >> 3;
    }
    uint64_t size = ob_size(scan, address);
    *negative = (int64_t)size < 0;
    return *negative ? -size : size;
}

void read_int(struct scan *scan, struct object *object)
{
    const struct scan_layout *layout = &scan->layout;
    bool negative;
    uint64_t digits = digit_count(scan, object->address, &negative);
    /* Until ints had a tag, int.__sizeof__ left out what a subclass adds. */
    if (!present(layout->int_tag))
        object->size = (uint64_t)layout->int_digits;
    object->size += DIGIT * MAX(digits, (uint64_t)layout->int_least_digits);
}

struct str str_at(struct scan *scan, uint64_t address)
{
    const struct scan_layout *layout = &scan->layout;
    uint64_t state = number(scan, address, layout->str_state, 4);
    struct str str = {
        .length = word(scan, address, layout->str_length),
        .width = state >> layout->str_kind_shift & 7,
        .compact = state >> layout->str_compact_shift & 1,
        .ascii = state >> layout->str_ascii_shift & 1,
    };
    if (str.compact)
        str.data = at(address, str.ascii ? layout->str_ascii_data : layout->str_compact_data);
    else
        str.data = word(scan, address, layout->str_compact_data);
    return str;
}

void read_str(struct scan *scan, struct object *object)
{
    const struct scan_layout *layout = &scan->layout;
    uint64_t address = object->address;
    struct str str = str_at(scan, address);
    bool brief = str.compact && str.ascii;
    object->size = str.compact ? str.data - address : (uint64_t)layout->str_size;
    if (str.data)
        object->size += (str.length + 1) * str.width;

    /* It keeps the other encodings that were asked of it. */
    uint64_t wide = word(scan, address, layout->str_wide);
    if (wide && wide != str.data) {
        uint64_t length = brief ? str.length : word(scan, address, layout->str_wide_length);
        object->size += (length + 1) * WIDE_CHARACTER;
    }
    uint64_t utf8 = brief ? 0 : word(scan, address, layout->str_utf8);
    if (utf8 && utf8 != str.data)
        object->size += word(scan, address, layout->str_utf8_length) + 1;
}
