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
};

/* Forgets the last copy, and fetches what the plan names. An empty buffer is an empty plan. */
void view_load(struct view *view, const struct ynp_buffer *plan);

/* Fetches again exactly what was touched since the load. */
void view_reload(struct view *view);

bool view_read(struct view *view, uint64_t address, size_t size, void *data);

/* Replaces the plan with what was touched now or lately. */
void view_plan(const struct view *view, struct ynp_buffer *plan);

void view_free(struct view *view);
