/* Reads the GILs, to learn who holds each and whose stack can have changed.
 *
 * A Python stack changes only under the GIL, and CPython counts each time that it changes hands.
 * So after no switch, or one, only the last holders need a look.
 */
#pragma once

#include "runtime.h"

/* Marks the threads that hold a GIL or may have held one since the last call, and asks for a scan
 * if thread states were made. Returns false if any thread may have run Python. */
bool gils_poll(struct runtime *runtime);

/* Looks again whether the thread holds a GIL, after time has passed. */
void gils_recheck(struct runtime *runtime, struct task *task);

/* Whether a futex at this address is part of a GIL. */
bool gils_contain(const struct runtime *runtime, uint64_t address);

size_t gil_extent(const struct ynp_layout *layout);
