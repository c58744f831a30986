/* Parses the `stat` file of a process or thread. */
#include "stat.h"

#include <unistd.h>

bool stat_parse(char *text, uint64_t fields[STAT_FIELDS])
{
    /* The name may hold anything, brackets too. */
    char *at = strrchr(text, ')');
    if (!at || strlen(at) < 4)
        return false;
    fields[STAT_STATE] = (uint64_t)at[2];
    at += 3;
    for (size_t i = STAT_STATE + 1; i < STAT_FIELDS; i++)
        fields[i] = strtoull(at, &at, 10);
    uint64_t tick_ns = (uint64_t)(SECOND / sysconf(_SC_CLK_TCK));
    fields[STAT_USER] *= tick_ns;
    fields[STAT_SYSTEM] *= tick_ns;
    return true;
}
