/* The graph's strings. Only what is copied here can leave the target's memory. */
#include "scan.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_NAME 256 /* characters */
#define DIGIT_BITS 30

static bool is_row(struct scan *scan, int32_t row, enum scan_form form, const uint8_t *text,
                   size_t size)
{
    const uint64_t *ends = COLUMN(uint64_t, scan, TEXT_END);
    uint64_t start = row ? ends[row - 1] : 0;
    return COLUMN(uint8_t, scan, TEXT_FORM)[row] == form && ends[row] - start == size &&
           !memcmp(scan->columns[TEXT_BYTES].data + start, text, size);
}

static int32_t row_of(struct scan *scan, enum scan_form form, const uint8_t *text, size_t size)
{
    if (scan->failure)
        return 0;
    uint64_t hash = form + 1;
    for (size_t i = 0; i < size; i++)
        hash = mix(hash + text[i] + 1);
    int32_t row;
    for (hash |= 1; (row = table_find(&scan->texts, hash)) >= 0; hash += 2)
        if (is_row(scan, row, form, text, size))
            return row;
    append(scan, &scan->columns[TEXT_BYTES], text, size);
    APPEND(uint64_t, scan, TEXT_END, scan->columns[TEXT_BYTES].size);
    APPEND(uint8_t, scan, TEXT_FORM, form);
    row = table_add(scan, &scan->texts, hash);
    return MAX(row, 0);
}

int32_t ynp_scan_name(struct scan *scan, const char *text, size_t size)
{
    return row_of(scan, FORM_NAME, (const uint8_t *)text, size);
}

int32_t literal_name(struct scan *scan, const char *text)
{
    return ynp_scan_name(scan, text, strlen(text));
}

static size_t put_utf8(uint8_t *out, uint32_t point)
{
    if (point < 0x80) {
        *out = (uint8_t)point;
        return 1;
    }
    size_t size = point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i; i--, point >>= 6)
        out[i] = (uint8_t)(0x80 | (point & 0x3f));
    *out = (uint8_t)(0xf00u >> size | point);
    return size;
}

static int32_t str_row(struct scan *scan, enum scan_form form, struct str str, uint64_t limit)
{
    uint8_t text[4 * MAX_NAME];
    size_t size = 0;
    for (uint64_t i = 0; i < MIN(str.length, limit); i++) {
        const uint8_t *character = span(scan, str.data + i * str.width, str.width);
        if (!character || !str.width)
            return 0;
        size += put_utf8(text + size, (uint32_t)field((const char *)character, 0, str.width));
    }
    return row_of(scan, form, text, size);
}

static bool is_str(struct scan *scan, uint64_t address)
{
    uint64_t type = word(scan, address, scan->layout.object_type);
    return word(scan, type, scan->layout.type_flags) & IS_STR && reference_count(scan, address) > 0;
}

int32_t name_of(struct scan *scan, uint64_t str)
{
    struct cached_name *cached = &scan->names[(str >> 4) % NAME_CACHE];
    if (cached->address != str) {
        cached->address = str;
        cached->row = is_str(scan, str) ? str_row(scan, FORM_NAME, str_at(scan, str), MAX_NAME) : 0;
    }
    return cached->row;
}

/* Programs put data in namespaces too. What could not follow a dot is taken for that. */
static int32_t identifier_row(struct scan *scan, struct str str)
{
    enum scan_form form = FORM_NAME;
    if (!str.length || str.length > MAX_NAME)
        return 0;
    for (uint64_t i = 0; i < str.length; i++) {
        uint64_t point = number(scan, str.data + i * str.width, 0, str.width);
        if (point >= 0x80)
            form = FORM_MAYBE_NAME;
        else if (point != '_' && (point | 0x20) - 'a' >= 26 && (!i || point - '0' > 9))
            return 0;
    }
    return str_row(scan, form, str, MAX_NAME);
}

int32_t attribute_name(struct scan *scan, uint64_t str)
{
    struct cached_name *cached = &scan->attributes[(str >> 4) % NAME_CACHE];
    if (cached->address != str) {
        cached->address = str;
        cached->row = is_str(scan, str) ? identifier_row(scan, str_at(scan, str)) : 0;
    }
    return cached->row;
}

int32_t static_type_name(struct scan *scan, uint64_t type)
{
    uint64_t address = word(scan, type, scan->layout.type_name);
    uint8_t text[MAX_NAME];
    size_t size = 0;
    for (int32_t i = 0; i < MAX_NAME && (text[size] = (uint8_t)number(scan, address, i, 1)); i++)
        size = text[size] == '.' ? 0 : size + 1; /* the module comes first */
    return row_of(scan, FORM_NAME, text, size);
}

static int32_t int_text(struct scan *scan, uint64_t key)
{
    bool negative;
    uint64_t count = digit_count(scan, key, &negative), value = 0;
    if (count > 3)
        return 0;
    while (count--) {
        if (value >> (64 - DIGIT_BITS))
            return 0;
        value = value << DIGIT_BITS | number(scan, key + 4 * count, scan->layout.int_digits, 4);
    }
    char text[24];
    snprintf(text, sizeof text, "%s%" PRIu64, negative ? "-" : "", value);
    return literal_name(scan, text);
}

int32_t key_text(struct scan *scan, uint64_t key)
{
    int32_t class = table_find(&scan->types, word(scan, key, scan->layout.object_type));
    if (class < 0 || !ITEMS(struct scan_shape, scan->shapes)[class].literal)
        return 0;
    switch (ITEMS(struct scan_shape, scan->shapes)[class].body) {
    case BODY_STR: {
        struct str str = str_at(scan, key);
        return str_row(scan, str.length > MAX_KEY ? FORM_CUT_STR : FORM_STR, str, MAX_KEY);
    }
    case BODY_BYTES: {
        uint64_t size = ob_size(scan, key), kept = MIN(size, MAX_KEY);
        const uint8_t *data = span(scan, at(key, scan->layout.bytes_data), kept);
        return data ? row_of(scan, size > kept ? FORM_CUT_BYTES : FORM_BYTES, data, kept) : 0;
    }
    default:
        return int_text(scan, key);
    }
}
