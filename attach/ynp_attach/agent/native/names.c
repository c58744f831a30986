#include "names.h"

#include <string.h>
#include <sys/mman.h>

#include "objects.h"
#include "thread_name.h"

#define SLOTS (1 << 17)
#define MAX_NAMES (SLOTS / 4 * 3)
#define TEXT_MAX 1024
#define RECORD_MAX (sizeof(struct ynp_name) + 4 * (TEXT_MAX + 1) + 4)
#define UNICODE_SUBCLASS (1UL << 28)
#define OWN_FILES "<ynp>"

/* Read without the lock: `first` is written last, and entries are never removed. */
static struct entry {
    const void *first, *second;
    uint32_t name;
    bool hold_first, hold_second;
} *entries;
static uint32_t entry_count, name_count;
static size_t written;
static object *name_attribute;

bool names_open(void)
{
    entry_count = 0, written = 0, name_count = YNP_NAME_MARKERS;
    entries = entries ?: map_wiped(SLOTS * sizeof *entries);
    name_attribute = PyUnicode_InternFromString("__name__");
    return entries && name_attribute && thread_names_open();
}

void names_close(void)
{
    for (struct entry *entry = entries; entry_count && entry < entries + SLOTS; entry++) {
        if (entry->hold_first)
            Py_DecRef((object *)entry->first);
        if (entry->hold_second)
            Py_DecRef((object *)entry->second);
    }
    if (entries)
        madvise(entries, SLOTS * sizeof *entries, MADV_DONTNEED);
    entry_count = 0;
    Py_DecRef(name_attribute), name_attribute = NULL;
    thread_names_close();
}

static struct entry *place_of(const void *first, const void *second)
{
    for (size_t at = hash_word((uintptr_t)first + 31 * (uintptr_t)second);; at++) {
        struct entry *entry = &entries[at % SLOTS];
        const void *found = LOAD(entry->first);
        if (!found || (found == first && entry->second == second))
            return entry;
    }
}

uint32_t name_find(const void *first, const void *second)
{
    struct entry *entry = place_of(first, second);
    return LOAD(entry->first) == first && entry->second == second ? entry->name : NAME_UNKNOWN;
}

static size_t encode(unsigned char *out, uint32_t c)
{
    if (c < 0x80)
        return *out = c ? (unsigned char)c : ' ', 1;
    size_t size = c < 0x800 ? 2 : c < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i; i--, c >>= 6)
        out[i] = (unsigned char)(0x80 | (c & 0x3F));
    *out = (unsigned char)(0xF00U >> size | c);
    return size;
}

size_t text_write(char *out, size_t room, struct text text)
{
    if (!text.str) {
        size_t size = text.utf8 ? strnlen(text.utf8, room) : 0;
        memcpy(out, text.utf8 ?: "", size);
        return size;
    }
    if (!(PyType_GetFlags(type_of(text.str)) & UNICODE_SUBCLASS))
        return 0;
    uint32_t state = AT(uint32_t, text.str, layout.str_state);
    uint32_t width = state >> layout.str_kind_shift & 7;
    const char *data = (const char *)text.str;
    if (!(state >> layout.str_compact_shift & 1))
        data = AT(const char *, text.str, layout.str_compact_data);
    else
        data += state >> layout.str_ascii_shift & 1 ? layout.str_ascii_data
                                                    : layout.str_compact_data;
    size_t length = data ? AT(size_t, text.str, layout.str_length) : 0, size = 0, done = 0;
    for (; done < length && size + 7 <= room; done++) {
        uint32_t c = 0;
        memcpy(&c, data + done * width, width);
        if (text.as_os_bytes && c >= 0xDC80 && c <= 0xDCFF)
            out[size++] = (char)c;
        else
            size += encode((unsigned char *)out + size, c);
    }
    if (done < length && size + 3 <= room)
        size += encode((unsigned char *)out + size, 0x2026);
    return size;
}

static uint32_t log_name(const struct naming *naming)
{
    char *start = agent->region->names + written, *at = start + sizeof(struct ynp_name);
    if (written + RECORD_MAX > YNP_NAME_BYTES || !back(start, RECORD_MAX))
        return YNP_NAME_NO_ROOM;
    size_t prefix = text_write(at, TEXT_MAX, naming->prefix);
    if (prefix)
        at += prefix, *at++ = '.';
    const struct text texts[] = {naming->name, naming->module, naming->file};
    char *last = at;
    for (size_t i = 0; i < 3; i++)
        last = at, at += text_write(at, TEXT_MAX, texts[i]), *at++ = 0;
    if (!strncmp(last, OWN_FILES, strlen(OWN_FILES)))
        return NAME_HIDDEN;
    uint32_t size = ((uint32_t)(at - start) + 3) & ~3U;
    *(struct ynp_name *)start = (struct ynp_name){size, (int32_t)naming->kind, naming->line};
    STORE(agent->region->header.names_written, written += size);
    return name_count++;
}

uint32_t name_add(struct name_key key, const struct naming *naming)
{
    lock();
    struct entry *entry = place_of(key.first, key.second);
    if (!entry->first && entry_count < MAX_NAMES && agent->generation) {
        entry_count++;
        uint32_t name = log_name(naming);
        *entry = (struct entry){NULL, key.second, name, key.hold_first, key.hold_second};
        if (key.hold_first)
            Py_IncRef((object *)key.first);
        if (key.hold_second)
            Py_IncRef((object *)key.second);
        STORE(entry->first, key.first);
    }
    uint32_t name = entry->first ? entry->name : YNP_NAME_NO_ROOM;
    unlock();
    return name;
}

/* A lookup by key may run a key's __eq__, or with no GIL wait for the dict's lock and so let a
 * collection in, and an allocator can bear neither. A module's name is its first entry. */
static object *module_name(object *globals)
{
    object *key, *value;
    ssize_t position = 0;
    while (position < 256 && PyDict_Next(globals, &position, &key, &value))
        if (key == name_attribute)
            return value;
    return NULL;
}

struct naming naming_of_code(object *code, object *globals)
{
    return (struct naming){
        .kind = KIND_PYTHON,
        .name.str = AT(object *, code, layout.code_name),
        .module.str = globals ? module_name(globals) : NULL,
        .file.str = AT(object *, code, layout.code_filename),
        .line = AT(int, code, layout.code_first_line),
    };
}

uint32_t name_of_code(object *code, object *globals)
{
    uint32_t name = name_find(code, NULL);
    if (name != NAME_UNKNOWN)
        return name;
    struct naming naming = naming_of_code(code, globals);
    return name_add((struct name_key){.first = code, .hold_first = true}, &naming);
}
