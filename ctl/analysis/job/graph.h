/* A directed graph of numbered nodes. One thread at a time. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

#define GRAPH_NOWHERE UINT32_MAX

typedef VECTOR(uint32_t) node_list;

struct graph_node {
    node_list out;
    node_list in;
    uint32_t distance; /* see graph_measure() */
    uint32_t knot;     /* see graph_find_knots() */
};

/* Zeroed is empty. */
struct graph {
    VECTOR(struct graph_node) nodes;
    bool failed; /* out of memory */
};

void graph_init(struct graph *graph, size_t count);
void graph_deinit(struct graph *graph);
void graph_link(struct graph *graph, uint32_t from, uint32_t to);

/* Sets each node's distance to the nearest of `ends`, or GRAPH_NOWHERE. */
void graph_measure(struct graph *graph, const node_list *ends);

/* A knot is a set of nodes that all lead to one another and to no other; it may be a single node.
 * Gives those of each knot the number of one of them, and all others GRAPH_NOWHERE. */
void graph_find_knots(struct graph *graph);

static inline void node_list_deinit(node_list *list)
{
    vector_deinit(list);
}
