/* Finds what the root does not reach, and the best path to each node once it reaches all. */
#include "graph.h"

/* What `held` says of a node. */
enum { UNSEEN, REACHED, NATIVE, GARBAGE, SWEPT, CANDIDATE };

/* Marks all that `start` leads to as `mark`, through the nodes that are marked `open`. */
static void flood(const struct graph *g, int32_t start, uint8_t open, uint8_t mark, uint8_t *held,
                  int32_t *stack)
{
    int32_t depth = 0;
    stack[depth++] = start;
    while (depth) {
        int32_t node = stack[--depth];
        EACH_EDGE(edge, g, node) {
            int32_t target = g->edge_target[edge];
            if (held[target] == open || (open == SWEPT && held[target] == CANDIDATE)) {
                held[target] = mark;
                stack[depth++] = target;
            }
        }
    }
}

/* Sets `held`, which starts as zeros, to NATIVE or GARBAGE for the nodes that need a holder. */
EXPORT int64_t find_strays(const struct graph *g, const uint8_t *outside, uint8_t *held)
{
    SCRATCH(int32_t, stack, g->nodes);
    if (!stack)
        return NO_MEMORY;
    held[0] = REACHED;
    flood(g, 0, UNSEEN, REACHED, held, stack);
    for (int32_t node = 0; node < g->nodes; node++)
        if (held[node] == UNSEEN && outside[node])
            held[node] = NATIVE;
    for (int32_t node = 0; node < g->nodes; node++)
        if (held[node] == NATIVE)
            flood(g, node, UNSEEN, REACHED, held, stack);
    for (int32_t node = 0; node < g->nodes; node++)
        if (held[node] == UNSEEN) {
            held[node] = CANDIDATE;
            flood(g, node, UNSEEN, SWEPT, held, stack);
        }
    /* No candidate leads to a later one. Taken backwards, those left are the fewest that do. */
    for (int32_t node = g->nodes; node--;)
        if (held[node] == CANDIDATE) {
            held[node] = GARBAGE;
            flood(g, node, SWEPT, REACHED, held, stack);
        }
    return 0;
}

enum { BY_NAME, BY_THREAD, BY_INTERNAL, BY_GUESS, BY_HOLDER, TIERS };

static int tier_of(const struct graph *g, int32_t node, uint32_t edge)
{
    switch (g->edge_kind[edge]) {
    case ROOT: {
        uint8_t kind = g->kind[g->edge_target[edge]];
        return kind == HOLDER ? BY_HOLDER : kind == MODULE ? BY_NAME : BY_THREAD;
    }
    case INTERNAL:
        return g->type[node] == g->cell ? BY_NAME : BY_INTERNAL;
    case GUESSED:
        return BY_GUESS;
    default:
        return BY_NAME;
    }
}

struct search {
    int32_t *found, *parent;
    uint32_t *via;
    int32_t count;
};

/* A folded node is no step of a path, so what it holds is as near as the node itself. */
static void follow(const struct graph *g, struct search *s, int32_t node, int tier, bool unfold)
{
    EACH_EDGE(edge, g, node) {
        int32_t target = g->edge_target[edge];
        if (tier_of(g, node, edge) != tier || s->parent[target] != NONE)
            continue;
        s->parent[target] = node;
        s->via[target] = edge;
        s->found[s->count++] = target;
        if (unfold && leads_to_folded(g, edge))
            follow(g, s, target, tier, false);
    }
}

/* Breadth first, taking an edge of a later tier only when the earlier ones lead nowhere new.
 * `found` gets the nodes in the order of their finding. */
EXPORT int64_t find_paths(const struct graph *g, int32_t *found, int32_t *parent, uint32_t *via)
{
    struct search search = {found, parent, via, 1};
    int32_t done[TIERS] = {0};
    for (int32_t node = 0; node < g->nodes; node++)
        parent[node] = NONE;
    found[0] = parent[0] = 0;
    via[0] = 0;
    for (int tier = 0; tier < TIERS && search.count < g->nodes;) {
        int32_t before = search.count;
        while (done[tier] < before)
            follow(g, &search, found[done[tier]++], tier, true);
        tier = search.count > before ? 0 : tier + 1;
    }
    return search.count;
}
