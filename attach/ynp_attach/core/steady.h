/* Reads a stack that really existed: one that two walks in a row agree on. */
#pragma once

#include "codes.h"
#include "runtime.h"
#include "turn.h"

struct steady {
    struct runtime *runtime;
    struct view view;
    struct codes codes;
    struct turn turn;
    struct stack first, second;
    int tracer_fd;
    bool cannot_stop;
};

enum read_result { READ_OK, READ_UNSTEADY, READ_BROKEN, READ_REPLACED };

/* Updates the state's stack. If that took a while, the thread's other facts are updated to match. */
enum read_result steady_read(struct steady *steady, struct tstate *tstate, int64_t now);

void steady_free(struct steady *steady);
