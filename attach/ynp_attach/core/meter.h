/* Takes readings of the whole process: CPU, memory, files, I/O, collections and GIL use. */
#pragma once

#include "runtime.h"

struct meter {
    const struct runtime *runtime;
    int stat_fd, io_fd, files_fd;
    int64_t read_at;
    struct ynp_reading totals; /* as of then */
    int64_t ticked_ns, gil_held_ns, gil_wait_ns;
};

/* Takes the totals that the first reading starts from. */
void meter_start(struct meter *meter, const struct runtime *runtime, int64_t now);

/* Adds the samples just taken to the use of the GIL. */
void meter_tick(struct meter *meter, int64_t weight_ns);

/* Returns false if the process is gone. */
bool meter_read(struct meter *meter, int64_t now, struct ynp_reading *reading);

void meter_free(struct meter *meter);
