/* Numbers functions and classes, and logs their names for the daemon. None of this allocates
 * Python objects, so it may run in an allocator hook. It needs an attached thread state. */
#pragma once
#include "link.h"

#define NAME_UNKNOWN UINT32_MAX
#define NAME_HIDDEN (UINT32_MAX - 1) /* the agent's own code */

enum frame_kind { KIND_PYTHON = 1, KIND_MARKER = 2, KIND_BUILTIN = 7, KIND_EXCEPTION = 8 };

/* Either a str, or else UTF-8, or else empty. */
struct text {
    object *str;
    const char *utf8;
    bool as_os_bytes; /* U+DC80 to U+DCFF become the bytes that they stand for in a path */
};

/* A name is "PREFIX.NAME", or with no prefix "NAME". */
struct naming {
    enum frame_kind kind;
    struct text prefix, name, module, file;
    int line;
};

/* A key is two words. The objects named as held stay alive until the connection ends, so that
 * their addresses mean one thing. */
struct name_key {
    const void *first, *second;
    bool hold_first, hold_second;
};

bool names_open(void);
void names_close(void);
/* NAME_UNKNOWN if it has not been added. */
uint32_t name_find(const void *first, const void *second);
uint32_t name_add(struct name_key, const struct naming *);
struct naming naming_of_code(object *code, object *globals);
uint32_t name_of_code(object *code, object *globals);
/* Write at most `room` bytes of UTF-8, and return how many. What does not fit ends in "…". A lone
 * surrogate is encoded like any other character. */
size_t text_write(char *out, size_t room, struct text);
