/* Reads the state of the target's garbage collector. */
#pragma once

#include "runtime.h"

#define GENERATIONS 3

/* The address of the interpreter's flag that is set during a collection. */
uint64_t collector_flag(const struct runtime *runtime, size_t interpreter);

/* Where a running thread was last seen during a collection. */
struct sighting {
    int64_t collection;
    uint64_t frame, instruction, cpu_ns;
    int repeats;    /* how often it has used the CPU since, and stayed there */
    bool contested; /* Python code has run during this collection */
    bool first;     /* it may have, before we began to look */
};

/* Whether the thread, whose stack was read with that flag set, is the one collecting. */
bool collector_confirm(const struct runtime *runtime, const struct tstate *tstate,
                       struct sighting *last);

/* Counts the collections so far, over all interpreters. */
bool collector_count(const struct runtime *runtime, int64_t collections[GENERATIONS]);
