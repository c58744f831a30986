/* Sorts the best paths into routes: those that differ only in indexes, keys and repetition. */
#include "graph.h"

#define MAX_DEPTH 32 /* all that lies deeper stays on its route */
#define MAX_NAME 256

struct route {
    uint64_t key;  /* a hash of the names on the way, and so the same in any heap */
    uint64_t step; /* and of the last one alone */
    int64_t bytes, objects; /* of the nodes at its end */
    int32_t parent, depth;
    int32_t first; /* node */
    int32_t folded; /* its nodes are; what they hold goes on from the route above */
};

/* Open addressing. A slot holds a route's number, or 0: the root's is never looked up. */
struct table {
    int32_t *slots;
    size_t mask;
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9E3779B97F4A7C15u;
    return hash ^ hash >> 29;
}

/* The number of a thread in its pool, and the line that a frame is at, count as indexes. */
static uint64_t mix_name(const struct graph *g, uint64_t hash, int32_t row, uint8_t of)
{
    uint32_t start = row ? g->text_end[row - 1] : 0;
    for (uint32_t i = start; i < g->text_end[row] && i - start < MAX_NAME; i++) {
        uint8_t letter = g->text[i];
        if (of == FRAME && letter == ':')
            break;
        if (of != THREAD || letter < '0' || letter > '9')
            hash = mix(hash, letter);
    }
    return mix(hash, 256);
}

static uint64_t mix_title(const struct graph *g, uint64_t hash, int32_t node)
{
    int32_t row = g->kind[node] == OBJECT ? g->class_name[g->type[node]] : g->name[node];
    return mix_name(g, hash, row, g->kind[node]);
}

static bool is_folded(const struct graph *g, int32_t node)
{
    return node && leads_to_folded(g, g->via[node]);
}

static bool is_named(uint8_t kind)
{
    return kind != ROOT && (kind < ITEM || kind > MEMBER);
}

static int32_t *find_slot(const struct table *table, const struct route *routes, uint64_t key)
{
    size_t at = key & table->mask;
    while (table->slots[at] && routes[table->slots[at]].key != key)
        at = (at + 1) & table->mask;
    return &table->slots[at];
}

static bool grow(struct table *table, const struct route *routes, int32_t count)
{
    free(table->slots);
    table->mask = table->mask * 2 + 1;
    table->slots = calloc(table->mask + 1, sizeof *table->slots);
    for (int32_t route = 1; table->slots && route < count; route++)
        *find_slot(table, routes, routes[route].key) = route;
    return table->slots;
}

/* `routes` starts as zeros, with room for one a node. Returns how many there are. */
EXPORT int64_t find_routes(const struct graph *g, int32_t *route_of, struct route *routes)
{
    struct table table = {NULL, 511};
    int32_t count = 1;
    route_of[0] = 0;
    for (int32_t node = 1; node < g->nodes; node++) {
        if ((!table.slots || (size_t)count > table.mask / 2) && !grow(&table, routes, count))
            return NO_MEMORY;
        int32_t owner = g->parent[node];
        uint32_t edge = g->via[node];
        if (is_folded(g, owner)) {
            if (g->type[owner] == g->cell)
                edge = g->via[owner];
            owner = g->parent[owner];
        }
        uint8_t kind = g->edge_kind[edge];
        uint64_t step = mix(is_folded(g, node) ? 256 : 512, kind);
        if (kind == ROOT || is_named(kind)) {
            step = mix_title(g, step, kind == ROOT ? node : owner);
            step = mix_name(g, step, g->edge_label[edge], OBJECT);
        }

        int32_t above = route_of[owner];
        uint64_t key = mix(mix(routes[above].key, 1), step);
        int32_t *slot = find_slot(&table, routes, key), route = *slot;
        if (!route && is_named(kind)) /* a list or tree comes back to a step that it has taken */
            for (route = above; route && routes[route].step != step;)
                route = routes[route].parent;
        if (!route && routes[above].depth == MAX_DEPTH)
            route = above;
        if (!route) {
            route = *slot = count++;
            routes[route] = (struct route){
                .key = key,
                .step = step,
                .parent = above,
                .depth = routes[above].depth + 1,
                .first = node,
                .folded = is_folded(g, node),
            };
        }
        route_of[node] = route;
        routes[route].bytes += g->bytes_before[node + 1] - g->bytes_before[node];
        routes[route].objects += g->kind[node] < THREAD;
    }
    free(table.slots);
    return count;
}
