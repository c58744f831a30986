/* Reads a stack that really existed: two walks agree on it, or its thread was not running. */
#pragma once

#include "codes.h"
#include "collector.h"
#include "turn.h"

struct steady {
    struct runtime *runtime;
    struct view view;
    struct codes codes;
    struct turn turn;
    struct sighting sighting;
    struct stack first, second;
    int64_t asked_at; /* when the thread's state was known to be current */
    int tracer_fd;
    bool cannot_stop;
};

enum read_result { READ_OK, READ_UNSTEADY, READ_BROKEN, READ_REPLACED, READ_NEW_CODE };

/* Updates the state's stack. If that took a while, the thread's other facts are updated to match. */
enum read_result steady_read(struct steady *steady, struct tstate *tstate, int64_t now);

void steady_free(struct steady *steady);
