/* Decides when to read a stack from the CPU that its thread runs on, and goes there.
 *
 * A stack that changes every microsecond cannot be copied whole from another CPU, and keeping only
 * the lucky copies would favour the slow calls. But a thread is not running while we have its CPU.
 * We take an ordinary turn there, as any process might: nothing is signalled or traced, and if we
 * die or block, the scheduler gives the CPU back.
 */
#pragma once

#include <sched.h>

#include "task.h"

struct turn {
    bool allowed;
    cpu_set_t home; /* the CPUs that we may use */
    int pinned;     /* the one that we keep to, or -1 */
    int debt;       /* rises with each torn read from afar, and falls with each good one */
    int ticks_left; /* of reading every running thread from its own CPU */
};

/* Call it on the sampling thread. */
void turn_start(struct turn *turn, bool allowed);

void turn_note_read(struct turn *turn, bool steady);
void turn_end_tick(struct turn *turn);

enum turn_result { TURN_REFUSED, TURN_HAD, TURN_MOVED };

enum turn_result turn_take(struct turn *turn, struct task *task);
