/* Stream capture and graphs. A graph is a list of operations. */
#include <string.h>

#include "tests/standin/driver/handlers.h"

enum {
    CAPTURE_STATUS_NONE,
    CAPTURE_STATUS_ACTIVE,
    CAPTURE_STATUS_INVALIDATED,
};

enum {
    NODE_KERNEL = 0,
    NODE_COPY = 1,
    NODE_HOST = 3,
    NODE_EMPTY = 5,
};

enum {
    ENTRIES_WITH_COPIES = 3
};

static __thread enum capture_mode thread_mode;

static enum status spoil(struct graph *capture, enum status status)
{
    capture->spoiled = true;
    return status;
}

enum status capture_check_thread(void)
{
    if (thread_mode == CAPTURE_RELAXED)
        return STATUS_SUCCESS;
    model_each(struct graph, graph, OBJECT_GRAPH)
    {
        if (!graph->origin || graph->mode == CAPTURE_RELAXED)
            continue;
        if (pthread_equal(graph->thread, pthread_self()) ||
            (graph->mode == CAPTURE_GLOBAL && thread_mode == CAPTURE_GLOBAL))
            return spoil(graph, STATUS_CAPTURE_UNSUPPORTED);
    }
    return STATUS_SUCCESS;
}

/* The capture that using the legacy default stream would join. */
static struct graph *implied_capture(const struct stream *stream)
{
    if (stream != stream->context->legacy_stream)
        return NULL;
    model_each(struct graph, graph, OBJECT_GRAPH) if (graph->origin &&
                                                      graph->origin->context == stream->context &&
                                                      graph->origin->blocking) return graph;
    return NULL;
}

enum status capture_check_stream(struct stream *stream)
{
    if (stream->capture)
        return spoil(stream->capture, STATUS_CAPTURE_UNSUPPORTED);
    struct graph *implied = implied_capture(stream);
    return implied ? spoil(implied, STATUS_CAPTURE_IMPLICIT) : STATUS_SUCCESS;
}

enum status capture_check_context(struct context *context)
{
    model_each(struct graph, graph,
               OBJECT_GRAPH) if (graph->origin &&
                                 graph->origin->context ==
                                     context) return spoil(graph, STATUS_CAPTURE_UNSUPPORTED);
    return STATUS_SUCCESS;
}

enum status capture_begin(void *handle, enum capture_mode mode)
{
    struct stream *stream;
    enum status status = stream_find(handle, &stream);
    if (status)
        return status;
    if (stream == stream->context->legacy_stream)
        return STATUS_CAPTURE_UNSUPPORTED;
    if (stream->capture)
        return STATUS_ILLEGAL_STATE;
    stream->capture = model_create(OBJECT_GRAPH, sizeof *stream->capture);
    stream->capture->origin = stream;
    stream->capture->thread = pthread_self();
    stream->capture->mode = mode;
    return STATUS_SUCCESS;
}

enum status capture_end(void *handle, struct graph **graph)
{
    struct stream *stream;
    enum status status = stream_find(handle, &stream);
    if (status)
        return status;
    struct graph *capture = stream->capture;
    if (!capture || capture->origin != stream)
        return STATUS_ILLEGAL_STATE;
    capture->origin = NULL;
    model_each(struct stream, member, OBJECT_STREAM) if (member->capture == capture)
        member->capture = NULL;
    *graph = capture->spoiled ? NULL : capture;
    return capture->spoiled ? STATUS_CAPTURE_INVALIDATED : STATUS_SUCCESS;
}

static enum status set_cig_capture(void *handle, bool on)
{
    struct stream *stream;
    enum status status = stream_find(handle, &stream);
    if (status)
        return status;
    if (stream->captures_to_cig == on)
        return STATUS_ILLEGAL_STATE;
    stream->captures_to_cig = on;
    return STATUS_SUCCESS;
}

enum status capture_begin_cig(void *handle)
{
    return set_cig_capture(handle, true);
}

enum status capture_end_cig(void *handle)
{
    return set_cig_capture(handle, false);
}

enum status capture_status(void *handle, int *state)
{
    struct stream *stream;
    enum status status = stream_find(handle, &stream);
    if (status)
        return status;
    if (implied_capture(stream))
        return STATUS_CAPTURE_IMPLICIT;
    if (!stream->capture)
        *state = CAPTURE_STATUS_NONE;
    else
        *state = stream->capture->spoiled ? CAPTURE_STATUS_INVALIDATED : CAPTURE_STATUS_ACTIVE;
    return STATUS_SUCCESS;
}

enum status capture_describe(void *handle, int *state, uint64_t *id, struct graph **graph)
{
    struct stream *stream;
    enum status status = capture_status(handle, state) ?: stream_find(handle, &stream);
    if (!status) {
        *graph = stream->capture;
        *id = (uintptr_t)stream->capture;
    }
    return status;
}

enum status capture_exchange_mode(enum capture_mode *mode)
{
    enum capture_mode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return STATUS_SUCCESS;
}

enum status graph_instantiate(struct graph **executable, struct graph *graph)
{
    if (!model_is(graph, OBJECT_GRAPH))
        return STATUS_INVALID_VALUE;
    *executable = model_create(OBJECT_GRAPH, sizeof **executable);
    (*executable)->operations = graph->operations;
    return STATUS_SUCCESS;
}

enum status graph_nodes(struct graph *graph, struct operation **nodes, size_t *count)
{
    if (!model_is(graph, OBJECT_GRAPH))
        return STATUS_INVALID_VALUE;
    *count = nodes ? MINIMUM(*count, graph->operations.count) : graph->operations.count;
    for (size_t index = 0; nodes && index < *count; index++)
        nodes[index] = &graph->operations.items[index];
    return STATUS_SUCCESS;
}

enum status graph_node_type(const struct operation *node, int *type)
{
    switch (node->kind) {
    case OPERATION_KERNEL:
        *type = NODE_KERNEL;
        break;
    case OPERATION_COPY:
        *type = NODE_COPY;
        break;
    default:
        *type = node->kind == OPERATION_HOST ? NODE_HOST : NODE_EMPTY;
    }
    return STATUS_SUCCESS;
}

enum status graph_kernel_node(const struct operation *node, struct kernel_node *parameters)
{
    if (node->kind != OPERATION_KERNEL)
        return STATUS_INVALID_VALUE;
    *parameters = (struct kernel_node){.grid = node->launch.grid, .block = node->launch.block};
    if (model_is(node->launch.function, OBJECT_KERNEL))
        parameters->kernel = node->launch.function;
    else
        parameters->function = node->launch.function;
    return STATUS_SUCCESS;
}

enum status graph_destroy(struct graph *graph)
{
    if (!model_is(graph, OBJECT_GRAPH))
        return STATUS_INVALID_VALUE;
    graph->object.destroyed = true;
    return STATUS_SUCCESS;
}

/* A graph takes one entry, or three if it has copies, however many. */
enum status graph_launch(struct graph *graph, void *handle)
{
    if (!model_is(graph, OBJECT_GRAPH))
        return STATUS_INVALID_VALUE;
    int entries = 1;
    vector_each (node, &graph->operations) {
        struct operation operation = *node;
        size_t size = node->launch.argument_bytes;
        operation.weightless = true;
        if (node->kind == OPERATION_COPY)
            entries = ENTRIES_WITH_COPIES;
        if (size > 0)
            operation.launch.arguments = memcpy(must(malloc(size)), node->launch.arguments, size);
        enum status status = work_submit(handle, operation);
        if (status)
            return status;
    }
    enum status status = STATUS_SUCCESS;
    while (!status && entries-- > 0)
        status = work_submit(handle, (struct operation){.kind = OPERATION_NOTHING});
    return status;
}
