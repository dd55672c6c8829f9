#include "agent/record/graphs.h"

#include "agent/record/kernels.h"
#include "base/scope.h"

enum {
    BUCKETS = 256,
    GRAPH_LIMIT = 1 << 16,
    NESTED_GRAPH_LIMIT = 1024,
};

/* CUgraphNodeType */
enum {
    NODE_KERNEL = 0,
    NODE_COPY = 1,
    NODE_MEMSET = 2,
    NODE_HOST = 3,
    NODE_GRAPH = 4,
    NODE_EMPTY = 5,
};

/* CUDA_KERNEL_NODE_PARAMS_v2 */
struct kernel_node {
    word function;
    uint32_t dimensions[7];
    void *arguments[2];
    word kernel;
    word context;
};

struct graph {
    struct graph *next;
    word executable;
    struct work work;
    VECTOR(struct kernel *) collectives;
};

typedef VECTOR(word) word_list;

static const struct work lightest = {.weight = QUEUE_ENTRY, .launches = 2};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct graph *buckets[BUCKETS];
static size_t count;

static void destroy(struct graph *graph)
{
    vector_deinit(&graph->collectives);
    free(graph);
}

static void weigh_kernel(struct thread *thread, struct graph *graph, word node)
{
    struct kernel_node parameters = {0};
    if (driver.node_kernel(node, &parameters) != DRIVER_SUCCESS)
        return;
    struct kernel *kernel =
        kernel_find(thread, parameters.function ? parameters.function : parameters.kernel);
    graph->work.ignored |= kernel->ignored;
    if (kernel->collective)
        (void)vector_append(&graph->collectives, kernel);
}

/* A run of kernels shares one entry however long it is; a node for another engine takes its own. */
static void weigh_node(struct thread *thread, struct graph *graph, word node, word_list *nested)
{
    int type = NODE_EMPTY;
    word child = 0;
    driver.node_type(node, &type);
    if (type == NODE_KERNEL)
        weigh_kernel(thread, graph, node);
    else if (type == NODE_GRAPH && driver.node_child(node, &child) == DRIVER_SUCCESS)
        (void)vector_append(nested, child);
    else if (type != NODE_MEMSET && type != NODE_EMPTY)
        graph->work.weight += type == NODE_HOST ? QUEUE_HOST_FUNCTION : QUEUE_ENTRY;
    graph->work.copies |= type == NODE_COPY;
    graph->work.weight = MINIMUM(graph->work.weight, QUEUE_HEAVIEST);
}

static void weigh(struct thread *thread, struct graph *graph, word handle, word_list *nested)
{
    size_t size = 0;
    if (driver.graph_nodes(handle, NULL, &size) != DRIVER_SUCCESS || size == 0)
        return;
    SCOPED_FREE word *nodes = calloc(size, sizeof *nodes);
    if (!nodes || driver.graph_nodes(handle, nodes, &size) != DRIVER_SUCCESS)
        return;
    for (size_t i = 0; i < size; i++)
        weigh_node(thread, graph, nodes[i], nested);
}

static struct graph **link_to(word executable)
{
    struct graph **link = &buckets[handle_hash(executable) % BUCKETS];
    while (*link && (*link)->executable != executable)
        link = &(*link)->next;
    return link;
}

void graph_remove(word executable)
{
    LOCKED(&lock);
    struct graph **link = link_to(executable);
    struct graph *graph = *link;
    if (!graph)
        return;
    *link = graph->next;
    count--;
    destroy(graph);
}

void graph_add(struct thread *thread, word executable, word handle)
{
    graph_remove(executable);
    struct graph *graph = calloc(1, sizeof *graph);
    if (!graph)
        return;
    *graph = (struct graph){.executable = executable, .work = lightest};
    word_list nested = {0};
    weigh(thread, graph, handle, &nested);
    for (size_t i = 0; i < nested.count && i < NESTED_GRAPH_LIMIT; i++)
        weigh(thread, graph, nested.items[i], &nested);
    vector_deinit(&nested);

    LOCKED(&lock);
    if (count == GRAPH_LIMIT) {
        destroy(graph);
        return;
    }
    *link_to(executable) = graph;
    count++;
}

struct work graph_launched(word executable)
{
    LOCKED(&lock);
    const struct graph *graph = *link_to(executable);
    if (!graph)
        return lightest;
    vector_each (kernel, &graph->collectives)
        kernel_count_collective(*kernel, 1);
    return graph->work;
}
