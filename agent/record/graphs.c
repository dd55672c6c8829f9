#include "agent/record/graphs.h"

#include "agent/record/kernels.h"
#include "agent/record/operations.h"
#include "base/scope.h"

enum {
    GRAPH_LIMIT = 1 << 16,
    NESTED_GRAPH_LIMIT = 1024,
};

/* CUgraphNodeType */
enum {
    NODE_KERNEL = 0,
    NODE_COPY = 1,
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
    struct graph_contents contents;
    VECTOR(struct kernel *) collectives;
};

typedef VECTOR(word) word_list;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table graphs; /* by executable */

static void destroy(struct graph *graph)
{
    vector_deinit(&graph->collectives);
    free(graph);
}

static void scan_kernel(struct thread *thread, struct graph *graph, word node)
{
    struct kernel_node parameters = {0};
    if (driver.node_kernel(node, &parameters) != DRIVER_SUCCESS)
        return;
    struct kernel *kernel =
        kernel_find(thread, parameters.function ? parameters.function : parameters.kernel);
    graph->contents.ignored |= kernel->ignored;
    if (kernel->collective)
        (void)vector_append(&graph->collectives, kernel);
}

static void scan_node(struct thread *thread, struct graph *graph, word node, word_list *nested)
{
    int type = NODE_EMPTY;
    word child = 0;
    driver.node_type(node, &type);
    if (type == NODE_KERNEL)
        scan_kernel(thread, graph, node);
    else if (type == NODE_GRAPH && driver.node_child(node, &child) == DRIVER_SUCCESS)
        (void)vector_append(nested, child);
    graph->contents.kernels |= type == NODE_KERNEL;
    graph->contents.copies |= type == NODE_COPY;
}

static void scan(struct thread *thread, struct graph *graph, word handle, word_list *nested)
{
    size_t size = 0;
    if (driver.graph_nodes(handle, NULL, &size) != DRIVER_SUCCESS || size == 0)
        return;
    SCOPED_FREE word *nodes = calloc(size, sizeof *nodes);
    if (!nodes || driver.graph_nodes(handle, nodes, &size) != DRIVER_SUCCESS)
        return;
    for (size_t i = 0; i < size; i++)
        scan_node(thread, graph, nodes[i], nested);
}

void graph_remove(word executable)
{
    operations_forget_graph(executable);
    LOCKED(&lock);
    struct graph *graph = table_remove(&graphs, executable);
    if (graph)
        destroy(graph);
}

void graph_add(struct thread *thread, word executable, word handle)
{
    graph_remove(executable);
    struct graph *graph = calloc(1, sizeof *graph);
    if (!graph)
        return;
    word_list nested = {0};
    scan(thread, graph, handle, &nested);
    for (size_t i = 0; i < nested.count && i < NESTED_GRAPH_LIMIT; i++)
        scan(thread, graph, nested.items[i], &nested);
    vector_deinit(&nested);
    graph->contents.operations =
        operations_instantiate(executable, handle, graph->collectives.count);

    LOCKED(&lock);
    if (graphs.count == GRAPH_LIMIT || !table_set(&graphs, executable, graph))
        destroy(graph);
}

struct graph_contents graph_launched(word executable)
{
    LOCKED(&lock);
    const struct graph *graph = table_get(&graphs, executable);
    if (!graph)
        return (struct graph_contents){0};
    vector_each (kernel, &graph->collectives)
        (*kernel)->collective_launches++;
    return graph->contents;
}
