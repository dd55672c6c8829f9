#include "agent/record/graphs.h"

#include <string.h>

#include "agent/record/kernels.h"
#include "agent/record/operations.h"
#include "base/scope.h"

enum {
    GRAPH_LIMIT = 1 << 16,
    NESTED_GRAPH_LIMIT = 1024,
    WAIT_LIMIT = 64, /* for each graph */
};

/* CUgraphNodeType */
enum {
    NODE_KERNEL = 0,
    NODE_COPY = 1,
    NODE_HOST = 3,
    NODE_GRAPH = 4,
    NODE_EMPTY = 5,
    NODE_WAIT_EVENT = 6,
    NODE_WAIT_SEMAPHORE = 9,
    NODE_BATCH = 12,
    NODE_CONDITIONAL = 13,
};

/* CUDA_BATCH_MEM_OP_NODE_PARAMS */
struct batch_node {
    word context;
    uint32_t count;
    const struct batch_operation *operations;
    uint32_t flags;
};

/* CUDA_HOST_NODE_PARAMS */
struct host_node {
    word function;
    word data;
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
    VECTOR(struct snapshot_wait) waits; /* without strings */
    size_t nodes;
    bool conditional;
};

typedef VECTOR(word) word_list;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table graphs; /* by executable */

static void destroy(struct graph *graph)
{
    vector_deinit(&graph->collectives);
    vector_deinit(&graph->waits);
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

static void add_wait(struct graph *graph, struct snapshot_wait wait)
{
    wait.in_graph = true;
    if (graph->waits.count < WAIT_LIMIT)
        (void)vector_append(&graph->waits, wait);
}

static void scan_batch(struct graph *graph, word node)
{
    struct batch_node batch = {0};
    if (driver.node_batch(node, &batch) != DRIVER_SUCCESS)
        return;
    for (uint32_t i = 0; i < batch.count; i++) {
        const struct batch_operation *item = &batch.operations[i];
        bool wide = item->operation == BATCH_WAIT_64;
        if (wide || item->operation == BATCH_WAIT_32)
            add_wait(graph, (struct snapshot_wait){
                                .kind = SNAPSHOT_WAIT_VALUE,
                                .address = item->address,
                                .width = wide ? sizeof(uint64_t) : sizeof(uint32_t),
                                .flags = item->flags,
                                .wanted = wide ? item->value : (uint32_t)item->value,
                            });
    }
}

static void scan_waits(struct graph *graph, word node, int type)
{
    struct host_node host = {0};
    word event = 0;
    if (type == NODE_BATCH)
        scan_batch(graph, node);
    else if (type == NODE_WAIT_EVENT && driver.node_event(node, &event) == DRIVER_SUCCESS)
        add_wait(graph, (struct snapshot_wait){.kind = SNAPSHOT_WAIT_EVENT, .address = event});
    else if (type == NODE_HOST && driver.node_host(node, &host) == DRIVER_SUCCESS)
        add_wait(graph,
                 (struct snapshot_wait){.kind = SNAPSHOT_WAIT_CALLBACK, .address = host.function});
    else if (type == NODE_WAIT_SEMAPHORE)
        add_wait(graph, (struct snapshot_wait){.kind = SNAPSHOT_WAIT_SEMAPHORE});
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
    else
        scan_waits(graph, node, type);
    if (graph->nodes++ == 0)
        graph->contents.begins_with_kernel = type == NODE_KERNEL;
    graph->conditional |= type == NODE_CONDITIONAL;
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

void graph_describe(struct snapshot_launch *launch, struct snapshot *snapshot)
{
    LOCKED(&lock);
    const struct graph *graph = table_get(&graphs, launch->handle);
    if (!graph)
        return;
    launch->conditional = graph->conditional;
    vector_each (node, &graph->waits) {
        struct snapshot_wait *wait = vector_push(&snapshot->waits);
        if (!wait)
            return;
        *wait = *node;
        wait->call = launch->call ? strdup(launch->call) : NULL;
        wait->time = launch->time;
        wait->thread = launch->thread;
        wait->stream = launch->stream;
        wait->stream_id = launch->stream_id;
    }
}
