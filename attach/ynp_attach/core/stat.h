/* Parses the `stat` file of a process or thread. */
#pragma once

#include "base.h"

#define STAT_TEXT_MAX 1024

/* Numbered as in proc_pid_stat(5). */
enum stat_field {
    STAT_STATE = 3, STAT_MINOR_FAULTS = 10, STAT_MAJOR_FAULTS = 12, STAT_USER = 14, STAT_SYSTEM = 15,
    STAT_THREADS = 20, STAT_BIRTH = 22, STAT_RSS = 24, STAT_CPU = 39, STAT_POLICY = 41, STAT_FIELDS
};

/* The state is its letter, and STAT_USER and STAT_SYSTEM are in nanoseconds. */
bool stat_parse(char *text, uint64_t fields[STAT_FIELDS]);
