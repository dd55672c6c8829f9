#include "ctl/analysis/job/graph.h"

#include "base/scope.h"

void graph_init(struct graph *graph, size_t count)
{
    graph->failed = !vector_extend(&graph->nodes, count);
}

void graph_deinit(struct graph *graph)
{
    vector_each (node, &graph->nodes) {
        vector_deinit(&node->out);
        vector_deinit(&node->in);
    }
    vector_deinit(&graph->nodes);
}

static void push(struct graph *graph, node_list *list, uint32_t node)
{
    graph->failed |= !vector_append(list, node);
}

void graph_link(struct graph *graph, uint32_t from, uint32_t to)
{
    push(graph, &graph->nodes.items[from].out, to);
    push(graph, &graph->nodes.items[to].in, from);
}

void graph_measure(struct graph *graph, const node_list *ends)
{
    struct graph_node *nodes = graph->nodes.items;
    SCOPED(node_list_deinit) node_list queue = {0};
    vector_each (node, &graph->nodes)
        node->distance = GRAPH_NOWHERE;
    vector_each (end, ends) {
        nodes[*end].distance = 0;
        push(graph, &queue, *end);
    }
    for (size_t i = 0; i < queue.count; i++) {
        const struct graph_node *node = &nodes[queue.items[i]];
        vector_each (from, &node->in) {
            if (nodes[*from].distance != GRAPH_NOWHERE)
                continue;
            nodes[*from].distance = node->distance + 1;
            push(graph, &queue, *from);
        }
    }
}

/* A search against the edges, which lists each node once it has done with it. `distance` counts the
 * edges tried, from 1. */
static void list_finished(struct graph *graph, uint32_t start, node_list *finished)
{
    struct graph_node *nodes = graph->nodes.items;
    SCOPED(node_list_deinit) node_list path = {0};
    nodes[start].distance = 1;
    for (push(graph, &path, start); path.count;) {
        struct graph_node *node = &nodes[path.items[path.count - 1]];
        if (node->distance > node->in.count) {
            push(graph, finished, path.items[--path.count]);
            continue;
        }
        uint32_t next = node->in.items[node->distance++ - 1];
        if (!nodes[next].distance) {
            nodes[next].distance = 1;
            push(graph, &path, next);
        }
    }
}

/* Takes the nodes that `start` leads to and that are not taken yet. */
static void take_component(struct graph *graph, uint32_t start)
{
    struct graph_node *nodes = graph->nodes.items;
    SCOPED(node_list_deinit) node_list members = {0};
    bool leads_out = false;
    nodes[start].distance = 0;
    nodes[start].knot = start;
    push(graph, &members, start);
    for (size_t i = 0; i < members.count; i++) {
        vector_each (next, &nodes[members.items[i]].out) {
            if (nodes[*next].distance) {
                nodes[*next].distance = 0;
                nodes[*next].knot = start;
                push(graph, &members, *next);
            }
            leads_out |= nodes[*next].knot != start;
        }
    }
    vector_each (member, &members)
        nodes[*member].knot = leads_out ? GRAPH_NOWHERE : start;
}

/* Kosaraju's algorithm. */
void graph_find_knots(struct graph *graph)
{
    SCOPED(node_list_deinit) node_list finished = {0};
    vector_each (node, &graph->nodes)
        node->distance = 0;
    for (uint32_t i = 0; i < graph->nodes.count; i++)
        if (!graph->nodes.items[i].distance)
            list_finished(graph, i, &finished);
    for (size_t i = finished.count; i-- > 0;)
        if (graph->nodes.items[finished.items[i]].distance)
            take_component(graph, finished.items[i]);
}
