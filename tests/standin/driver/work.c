/* Launches and the other calls that put work on a stream. */
#include <string.h>

#include "tests/standin/debugger/session.h"
#include "tests/standin/driver/handlers.h"
#include "tests/standin/gpu/image.h"

enum {
    BLOCK_THREAD_LIMIT = 1024,
    WAIT_TEST_MASK = 3,
    SMALL_UPLOAD_LIMIT = 64 << 10,
    SMALL_PINNED_UPLOAD_LIMIT = 1024,
};

static __thread struct standin_behavior next_behavior;

void standin_behave(const struct standin_behavior *behavior)
{
    next_behavior = *behavior;
}

static enum status admit(void *handle, struct stream **stream)
{
    enum status status = stream_find(handle, stream);
    if (status)
        return status;
    if ((*stream)->capture)
        return (*stream)->capture->spoiled ? STATUS_CAPTURE_INVALIDATED : STATUS_SUCCESS;
    return capture_check_stream(*stream);
}

enum status work_submit(void *handle, struct operation operation)
{
    struct stream *stream;
    enum status status = admit(handle, &stream);
    if (status || stream->captures_to_cig)
        free(operation.launch.arguments);
    else if (stream->capture)
        must(vector_append(&stream->capture->operations, operation));
    else
        queue_push(stream, operation);
    return status;
}

/* For a call that returns only when its work is done, unless it is captured. */
static enum status submit_and_wait(void *handle, struct operation operation)
{
    struct stream *stream;
    enum status status = work_submit(handle, operation);
    if (status || (status = stream_find(handle, &stream)) || stream->capture)
        return status;
    struct mark mark = {stream, stream->submitted};
    queue_await(queue_reached(mark));
    return stream->context->sticky_error;
}

enum status launch_extended(const struct launch_configuration *configuration,
                            struct function *function, void **arguments)
{
    struct launch launch = {.function = function,
                            .grid = configuration->grid,
                            .block = configuration->block,
                            .shared_bytes = configuration->shared_bytes,
                            .behavior = next_behavior};
    next_behavior = (struct standin_behavior){0};
    for (uint32_t index = 0; index < configuration->attribute_count; index++)
        launch.programmatic |= configuration->attributes[index].id == LAUNCH_ATTRIBUTE_PROGRAMMATIC;
    if (!model_is(function, OBJECT_FUNCTION) && !model_is(function, OBJECT_KERNEL))
        return STATUS_INVALID_HANDLE;
    uint64_t threads = dim3_volume(launch.block);
    size_t size = function->routine->argument_bytes;
    if (dim3_volume(launch.grid) == 0 || threads == 0 || threads > BLOCK_THREAD_LIMIT ||
        (size > 0 && !arguments))
        return STATUS_INVALID_VALUE;
    if (!launch.behavior.fault)
        launch.behavior.fault = function->routine->fault;
    function_load(function);
    session_launching(&launch);
    launch.argument_bytes = size;
    if (size > 0)
        launch.arguments = memcpy(must(malloc(size)), arguments[0], size);
    struct operation kernel = {.kind = OPERATION_KERNEL, .launch = launch};
    return model.launch_blocking ? submit_and_wait(configuration->stream, kernel)
                                 : work_submit(configuration->stream, kernel);
}

enum status launch_kernel(struct function *function, unsigned grid_x, unsigned grid_y,
                          unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, void *handle, void **arguments)
{
    struct launch_configuration configuration = {.grid = {grid_x, grid_y, grid_z},
                                                 .block = {block_x, block_y, block_z},
                                                 .shared_bytes = shared_bytes,
                                                 .stream = handle};
    return launch_extended(&configuration, function, arguments);
}

/* For calls whose only effect here is the room that they take. */
enum status work_enqueue(void)
{
    return work_submit(current_call.stream, (struct operation){.kind = OPERATION_NOTHING});
}

enum status work_without_entry(void)
{
    return work_submit(current_call.stream,
                       (struct operation){.kind = OPERATION_NOTHING, .weightless = true});
}

enum status work_set(void *address, unsigned value, size_t count)
{
    (void)address;
    (void)value;
    return count > 0 ? work_enqueue() : work_without_entry();
}

enum status work_set_2d(void *address, size_t pitch, unsigned value, size_t width, size_t height)
{
    (void)pitch;
    return work_set(address, value, width * height);
}

enum status work_copy(void *to, const void *from, size_t size, void *handle)
{
    struct operation copy = {.kind = OPERATION_COPY, .address = to, .source = from, .size = size};
    enum memory_type source = memory_type_of((uintptr_t)from);
    enum memory_type destination = memory_type_of((uintptr_t)to);
    if (destination != MEMORY_DEVICE)
        copy.engine = ENGINE_DOWNLOAD;
    else if (source != MEMORY_DEVICE &&
             size > (source == MEMORY_PAGEABLE ? SMALL_UPLOAD_LIMIT : SMALL_PINNED_UPLOAD_LIMIT))
        copy.engine = ENGINE_UPLOAD;
    else if (source == MEMORY_PAGEABLE)
        copy.inline_bytes = size;
    bool waits = copy.engine != ENGINE_COMPUTE &&
                 (source == MEMORY_PAGEABLE || destination == MEMORY_PAGEABLE);
    return waits ? submit_and_wait(handle, copy) : work_submit(handle, copy);
}

enum status work_host_function(void *handle, void (*function)(void *), void *data)
{
    return work_submit(
        handle,
        (struct operation){.kind = OPERATION_HOST, .host_function = function, .address = data});
}

enum status work_host_function_v2(void *handle, void (*function)(void *), void *data, unsigned mode)
{
    return mode > HOST_TASK_SPINS ? STATUS_INVALID_VALUE
                                  : work_host_function(handle, function, data);
}

enum status work_callback(void *handle, void (*function)(void *, int, void *), void *data)
{
    return work_submit(handle, (struct operation){.kind = OPERATION_HOST,
                                                  .callback = function,
                                                  .source = handle,
                                                  .address = data});
}

static enum status wait_value(void *handle, void *address, size_t size, uint64_t value,
                              unsigned flags)
{
    return work_submit(handle, (struct operation){.kind = OPERATION_WAIT_VALUE,
                                                  .address = address,
                                                  .size = size,
                                                  .value = value,
                                                  .test = flags & WAIT_TEST_MASK});
}

enum status work_wait_32(void *handle, void *address, uint32_t value, unsigned flags)
{
    return wait_value(handle, address, sizeof value, value, flags);
}

enum status work_wait_64(void *handle, void *address, uint64_t value, unsigned flags)
{
    return wait_value(handle, address, sizeof value, value, flags);
}

static enum status write_value(void *handle, void *address, size_t size, uint64_t value)
{
    if (!memory_at((uintptr_t)address, size) || (uintptr_t)address % size != 0)
        misuse("a stream writes to %p, which is misaligned, or neither allocated nor registered",
               address);
    return work_submit(
        handle, (struct operation){
                    .kind = OPERATION_WRITE, .address = address, .size = size, .value = value});
}

enum status work_write_32(void *handle, void *address, uint32_t value)
{
    return write_value(handle, address, sizeof value, value);
}

enum status work_write_64(void *handle, void *address, uint64_t value)
{
    return write_value(handle, address, sizeof value, value);
}

enum status work_batch(void *handle, unsigned count, const struct batch_operation *operations)
{
    enum status status = STATUS_SUCCESS;
    for (const struct batch_operation *item = operations; !status && item < operations + count;
         item++) {
        if (item->kind != BATCH_WAIT_32)
            return STATUS_INVALID_VALUE;
        status = work_wait_32(handle, item->address, (uint32_t)item->value, item->flags);
    }
    return status;
}
