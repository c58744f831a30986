/* A heap's columns, as passes.py hands them over. Every index in them has been checked. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))
#define NONE (-1)
#define NO_MEMORY (-1)

/* HeapNodeKind and HeapEdgeKind of heap.proto. */
enum { OBJECT = 1, MODULE, CLASS, FUNCTION, THREAD, FRAME, HOLDER };
enum { ROOT = 1, ATTRIBUTE, NAMESPACE, VARIABLE, ITEM, VALUE, KEY, MEMBER, INTERNAL, GUESSED };

/* A pass is given only the columns that it reads. */
struct graph {
    int32_t nodes;
    int32_t cell; /* the class of closure cells; one that no node has if there is none */
    const uint8_t *kind;
    const int32_t *type;
    const int32_t *name;
    const uint32_t *edges_end;
    const int32_t *end;
    const int32_t *parent;
    const uint32_t *via;
    const int64_t *size;
    const int64_t *bytes_before;
    const int32_t *edge_target;
    const uint8_t *edge_kind;
    const int32_t *edge_label;
    const int32_t *class_name;
    const uint8_t *text;
    const uint32_t *text_end;
};

static inline uint32_t first_edge(const struct graph *g, int32_t node)
{
    return node ? g->edges_end[node - 1] : 0;
}

#define EACH_EDGE(edge, g, node) \
    for (uint32_t edge = first_edge(g, node); edge < (g)->edges_end[node]; edge++)

/* Paths leave out namespaces, and the cells of variables. wording.py has the same rule. */
static inline bool leads_to_folded(const struct graph *g, uint32_t edge)
{
    uint8_t kind = g->edge_kind[edge];
    return kind == NAMESPACE || (kind == VARIABLE && g->type[g->edge_target[edge]] == g->cell);
}

static inline void release(void *pointer)
{
    free(*(void **)pointer);
}

/* A zeroed array, or NULL, that is freed at the end of its block. */
#define SCRATCH(type, name, count) \
    __attribute__((cleanup(release))) type *name = calloc((size_t)(count) + 1, sizeof(type))
