/* Decides when to read a stack from the CPU that its thread runs on, and runs that read there.
 *
 * A stack that changes every microsecond cannot be copied whole from another CPU, and keeping only
 * the lucky copies would favour the slow calls. But a thread is not running while we have its CPU.
 * A visitor thread takes an ordinary turn there, as any process might: nothing is signalled or
 * traced, and if it dies or blocks, the scheduler gives the CPU back.
 */
#pragma once

#include <sched.h>
#include <semaphore.h>

#include "task.h"

#define NO_CPU (-1)

struct turn {
    bool allowed;
    cpu_set_t home; /* the CPUs that we may use */
    int debt;       /* rises with each torn read from afar, and falls with each good one */
    int ticks_left; /* of reading every running thread from its own CPU */

    bool has_visitor;
    pthread_t visitor;
    int visitor_cpu;
    int64_t visitor_cpu_ns;
    sem_t begin, done;
    void (*job)(void *); /* NULL ends the visitor */
    void *argument;
};

/* Call it on the sampling thread. */
void turn_start(struct turn *turn, bool allowed);

void turn_note_read(struct turn *turn, bool steady);
void turn_end_tick(struct turn *turn);

/* The CPU that the thread is running on or waiting for, if we may take a turn there. */
int turn_cpu(const struct turn *turn, struct task *task);

/* Runs the job on that CPU and waits for it. Returns false if it could not. */
bool turn_take(struct turn *turn, int cpu, void (*job)(void *), void *argument);

void turn_free(struct turn *turn);
