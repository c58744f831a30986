/* Judges a function by the filter rules, as ynpd.analysis.filters does, without running Python. */
#include <stdlib.h>
#include <string.h>

#include "trace.h"

#define TEXT_MAX 512
#define DIGITS "0123456789"

/* Each rule is "+" or "-", one pattern and a NUL. An empty one ends them. */
static char *rules;

bool filters_set(const char *text, size_t size)
{
    free(rules);
    rules = calloc(1, size + 2);
    return rules && memcpy(rules, text, size);
}

static bool skip(const char **at, const char *prefix)
{
    size_t size = strlen(prefix);
    return !strncmp(*at, prefix, size) && (*at += size);
}

static bool in_packages(const char *file)
{
    return strstr(file, "/site-packages/") || strstr(file, "/dist-packages/");
}

static bool in_library(const char *file)
{
    if (skip(&file, "<frozen "))
        return true;
    for (const char *at = file; (at = strstr(at, "/lib"));) {
        skip(&at, "/lib"), skip(&at, "64");
        const char *end = at;
        if (!skip(&end, "/python3"))
            continue;
        skip(&end, ".");
        size_t digits = strspn(end, DIGITS);
        end += digits, skip(&end, "t"), skip(&end, ".zip");
        if (digits && *end == '/')
            return true;
    }
    return false;
}

static bool matches(const char *pattern, const char *name, const char *file)
{
    if (!strcmp(pattern, "@stdlib"))
        return in_library(file) && !in_packages(file);
    if (!strcmp(pattern, "@site-packages"))
        return in_packages(file);
    return skip(&name, pattern) && (!*name || *name == '.');
}

bool filters_hide(object *code, object *globals)
{
    struct naming naming = naming_of_code(code, globals);
    char name[2 * TEXT_MAX + 2], file[2 * TEXT_MAX + 1];
    size_t size = text_write(name, TEXT_MAX, naming.module);
    if (size)
        name[size++] = '.';
    name[size + text_write(name + size, TEXT_MAX, naming.name)] = 0;
    file[text_write(file, 2 * TEXT_MAX, naming.file)] = 0;
    bool hidden = *rules == '+';
    for (const char *rule = rules; *rule; rule += strlen(rule) + 1)
        if (matches(rule + 1, name, file))
            hidden = *rule == '-';
    return hidden;
}
