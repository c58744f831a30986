/* A local copy of the memory that one stack walk touches.
 *
 * A walk mostly touches what the thread's last walks did. That is kept as its plan and fetched in
 * one call, so the walk need not know where a version keeps its frames. The rest is read on demand.
 */
#pragma once

#include "index.h"
#include "remote.h"

struct view {
    struct remote *remote;
    struct ynp_buffer pages, bytes, pieces;
    struct index index;
    size_t copy;     /* which of a page's two copies is being read */
    bool has_second; /* the second copy is there, and later than all that was read */
};

/* Fetches what the plan names, if asked `twice` in the one call. An empty buffer is a plan too. */
void view_load(struct view *view, const struct ynp_buffer *plan, bool twice);

/* Moves on to a copy that was made after everything that has been read so far. */
void view_advance(struct view *view);

bool view_read(struct view *view, uint64_t address, size_t size, void *data);

/* Replaces the plan with what was touched now or lately. */
void view_plan(const struct view *view, struct ynp_buffer *plan);

void view_free(struct view *view);
