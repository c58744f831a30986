/* Immediate dominators by Lengauer and Tarjan's method, and the preorder of their tree.
 *
 * Semi-NCA would take quadratic time on a linked list whose items are also in an index. */
#include "graph.h"

/* By depth-first number. While number N is at hand, those above it are linked to their parents. */
struct forest {
    int32_t *ancestor, *semi, *least, *stack;
};

/* `next` is scratch. */
static void number_nodes(const struct graph *g, int32_t *number, int32_t *parent, int32_t *stack,
                         uint32_t *next)
{
    int32_t count = 1, depth = 0;
    for (int32_t node = 0; node < g->nodes; node++)
        number[node] = NONE;
    number[0] = stack[0] = 0;
    next[0] = 0;
    while (depth >= 0) {
        int32_t node = stack[depth];
        if (next[depth] == g->edges_end[node]) {
            depth--;
            continue;
        }
        int32_t target = g->edge_target[next[depth]++];
        if (number[target] == NONE) {
            parent[count] = number[node];
            number[target] = count++;
            stack[++depth] = target;
            next[depth] = first_edge(g, target);
        }
    }
}

/* The sources of the edges to number N end up in sources[start[N]] to sources[start[N + 1]]. */
static void reverse_edges(const struct graph *g, const int32_t *number, uint32_t *start,
                          int32_t *sources)
{
    for (uint32_t edge = 0; edge < g->edges_end[g->nodes - 1]; edge++)
        start[number[g->edge_target[edge]]]++;
    for (int32_t n = 0; n < g->nodes; n++)
        start[n + 1] += start[n];
    for (int32_t node = 0; node < g->nodes; node++)
        EACH_EDGE(edge, g, node)
            sources[--start[number[g->edge_target[edge]]]] = number[node];
}

/* The number with the least semidominator on the linked path above `n`, which is compressed. */
static int32_t evaluate(const struct forest *f, int32_t n, int32_t at_hand)
{
    int32_t depth = 0;
    for (int32_t v = n; f->ancestor[v] > at_hand; v = f->ancestor[v])
        f->stack[depth++] = v;
    while (depth) {
        int32_t v = f->stack[--depth], above = f->ancestor[v];
        if (f->semi[f->least[above]] < f->semi[f->least[v]])
            f->least[v] = f->least[above];
        f->ancestor[v] = f->ancestor[above];
    }
    return f->least[n];
}

/* The root must reach every node. */
EXPORT int64_t find_dominators(const struct graph *g, int32_t *dominator)
{
    int32_t *number = dominator, nodes = g->nodes;
    SCRATCH(int32_t, ancestor, nodes);
    SCRATCH(int32_t, semi, nodes);
    SCRATCH(int32_t, least, nodes);
    SCRATCH(int32_t, stack, nodes);
    SCRATCH(int32_t, idom, nodes);
    SCRATCH(uint32_t, start, nodes);
    SCRATCH(int32_t, sources, g->edges_end[nodes - 1]);
    if (!ancestor || !semi || !least || !stack || !idom || !start || !sources)
        return NO_MEMORY;
    number_nodes(g, number, ancestor, stack, (uint32_t *)semi);
    reverse_edges(g, number, start, sources);
    for (int32_t n = 0; n < nodes; n++)
        semi[n] = least[n] = n;

    /* Until it is known, idom[N] heads the list of those that N semidominates, then links one. */
    struct forest forest = {ancestor, semi, least, stack};
    for (int32_t n = nodes; n--;) {
        for (int32_t v = idom[n], next; v; v = next) {
            int32_t lowest = evaluate(&forest, v, n);
            next = idom[v];
            idom[v] = semi[lowest] < n ? lowest : n;
        }
        if (!n)
            break;
        for (uint32_t i = start[n]; i < start[n + 1]; i++) {
            int32_t candidate = semi[evaluate(&forest, sources[i], n)];
            if (candidate < semi[n])
                semi[n] = candidate;
        }
        idom[n] = idom[semi[n]];
        idom[semi[n]] = n;
    }
    idom[0] = 0;
    for (int32_t n = 1; n < nodes; n++)
        if (idom[n] != semi[n])
            idom[n] = idom[idom[n]];

    int32_t *node_of = least;
    for (int32_t node = 0; node < nodes; node++)
        node_of[number[node]] = node;
    for (int32_t node = 0; node < nodes; node++)
        dominator[node] = node_of[idom[number[node]]];
    return 0;
}

/* Gives each node its `row` in preorder, siblings as in `found`, and each row its `end`. */
EXPORT int64_t find_rows(const struct graph *g, const int32_t *found, const int32_t *dominator,
                         int32_t *row, int32_t *end)
{
    int32_t *below = row; /* how many it dominates, until it has its row */
    for (int32_t node = 0; node < g->nodes; node++)
        below[node] = 0;
    for (int32_t i = g->nodes; --i;)
        below[dominator[found[i]]] += below[found[i]] + 1;
    row[0] = 0;
    end[0] = 1;
    /* An end grows as the children are placed. A path is found after those of its dominators. */
    for (int32_t i = 1; i < g->nodes; i++) {
        int32_t node = found[i], *vacant = &end[row[dominator[node]]], place = *vacant;
        *vacant += below[node] + 1;
        row[node] = place;
        end[place] = place + 1;
    }
    return 0;
}

/* Lists the edges of the nodes in `order`, and renumbers each node's `via` to suit. */
EXPORT int64_t order_edges(const struct graph *g, const int32_t *order, uint32_t *edge_order,
                           uint32_t *edges_end, const uint32_t *via, uint32_t *new_via)
{
    uint32_t count = 0;
    for (int32_t row = 0; row < g->nodes; row++) {
        EACH_EDGE(edge, g, order[row]) {
            if (via[g->edge_target[edge]] == edge)
                new_via[g->edge_target[edge]] = count;
            edge_order[count++] = edge;
        }
        edges_end[row] = count;
    }
    new_via[0] = 0;
    return 0;
}
