/* Walks and sums over a stored heap, whose nodes are in dominator preorder. */
#include "graph.h"

struct total {
    int64_t count, shallow, retained;
    int64_t largest, largest_bytes; /* the first member that retains most */
    int64_t covered;                /* the rows before this are counted in `retained` */
};

/* Adds each node to the total of its group, if it has one. The totals start as zeros. */
EXPORT int64_t sum_groups(const struct graph *g, const int32_t *group, struct total *totals)
{
    for (int32_t node = 0; node < g->nodes; node++) {
        if (group[node] == NONE)
            continue;
        struct total *total = &totals[group[node]];
        total->shallow += g->size[node];
        if (node >= total->covered) {
            int64_t bytes = g->bytes_before[g->end[node]] - g->bytes_before[node];
            total->retained += bytes;
            total->covered = g->end[node];
            if (!total->count || bytes > total->largest_bytes) {
                total->largest = node;
                total->largest_bytes = bytes;
            }
        }
        total->count++;
    }
    return 0;
}

/* Puts each node that has no group in that of its dominator, and sums each group's bytes. */
EXPORT int64_t spread_groups(const struct graph *g, const int32_t *dominator, int32_t *group,
                             int64_t *bytes)
{
    for (int32_t node = 0; node < g->nodes; node++) {
        if (group[node] == NONE)
            group[node] = group[dominator[node]];
        if (group[node] != NONE)
            bytes[group[node]] += g->bytes_before[node + 1] - g->bytes_before[node];
    }
    return 0;
}

/* Adds the nodes of one group to the totals of their classes. */
EXPORT int64_t sum_contents(const struct graph *g, const int32_t *group, int64_t wanted,
                            int64_t *count, int64_t *shallow)
{
    for (int32_t node = 0; node < g->nodes; node++)
        if (group[node] == wanted && g->type[node] != NONE) {
            count[g->type[node]]++;
            shallow[g->type[node]] += g->size[node];
        }
    return 0;
}

/* Takes out of its group each node that a member of any group dominates. */
EXPORT int64_t keep_outermost(const struct graph *g, int32_t *group)
{
    for (int32_t node = 0, covered = 0; node < g->nodes; node++)
        if (node < covered)
            group[node] = NONE;
        else if (group[node] != NONE)
            covered = g->end[node];
    return 0;
}

/* These two return how many nodes there are, and list them if there is a place for that. */

EXPORT int64_t list_children(const struct graph *g, int64_t node, int32_t *children)
{
    int64_t count = 0;
    for (int32_t child = (int32_t)node + 1; child < g->end[node]; child = g->end[child], count++)
        if (children)
            children[count] = child;
    return count;
}

/* From the node up, without the root. */
EXPORT int64_t list_path(const struct graph *g, int64_t node, int32_t *path)
{
    int64_t count = 0;
    for (int32_t step = (int32_t)node; step; step = g->parent[step], count++)
        if (path)
            path[count] = step;
    return count;
}
