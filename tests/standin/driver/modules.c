/* Modules, libraries and their functions. A library is a module of the current context. */
#include <stdio.h>

#include "tests/standin/debugger/session.h"
#include "tests/standin/driver/handlers.h"
#include "tests/standin/gpu/image.h"

enum {
    FILE_CHUNK = 65536
};

static struct module *add_module(struct context *context, struct image *image, bool system)
{
    struct module *module = model_create(OBJECT_MODULE, sizeof *module);
    module->context = context;
    module->image = image;
    module->system = system;
    session_module_loaded(module);
    return module;
}

void module_load_system(struct context *context)
{
    add_module(context, image_create(".entry driver_helper() { ret; }"), true);
}

enum status module_load(struct module **module, const void *bytes)
{
    struct context *context;
    enum status status = context_usable(&context);
    if (status)
        return status;
    struct image *image = image_create(bytes);
    if (!image)
        return STATUS_INVALID_IMAGE;
    *module = add_module(context, image, false);
    return STATUS_SUCCESS;
}

enum status module_load_file(struct module **module, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return STATUS_FILE_NOT_FOUND;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    char chunk[FILE_CHUNK];
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, file)) > 0;)
        buffer_append(&bytes, chunk, size);
    fclose(file);
    return module_load(module, buffer_text(&bytes));
}

enum status module_unload(struct module *module)
{
    if (!model_is(module, OBJECT_MODULE))
        return STATUS_INVALID_HANDLE;
    queue_await(queue_context_idle(module->context));
    session_module_unloading(module);
    module->object.destroyed = true;
    for (enum object_kind kind = OBJECT_FUNCTION; kind <= OBJECT_KERNEL; kind++)
        model_each(struct function, function, kind) function->object.destroyed =
            function->module == module;
    struct device *device = &model.devices[module->context->device];
    for (size_t index = device->breakpoints.count; index-- > 0;)
        if (image_routine_at(module->image, device->breakpoints.items[index]))
            vector_remove(&device->breakpoints, &device->breakpoints.items[index]);
    return STATUS_SUCCESS;
}

void function_load(struct function *function)
{
    uint32_t count = image_load(function->module->image, function->routine);
    if (count > 0)
        session_functions_loaded(function->module, count);
}

static enum status find(struct function **found, enum object_kind kind, struct module *module,
                        const char *name)
{
    if (!model_is(module, OBJECT_MODULE))
        return STATUS_INVALID_HANDLE;
    struct routine *routine = image_routine_named(module->image, name);
    if (!routine)
        return STATUS_NOT_FOUND;
    model_each(struct function, function, kind)
    {
        if (function->routine == routine) {
            *found = function;
            return STATUS_SUCCESS;
        }
    }
    *found = model_create(kind, sizeof **found);
    (*found)->module = module;
    (*found)->routine = routine;
    return STATUS_SUCCESS;
}

enum status module_function(struct function **function, struct module *module, const char *name)
{
    enum status status = find(function, OBJECT_FUNCTION, module, name);
    if (!status)
        function_load(*function);
    return status;
}

enum status library_kernel(struct function **kernel, struct module *module, const char *name)
{
    return find(kernel, OBJECT_KERNEL, module, name);
}

enum status kernel_function(struct function **function, struct function *kernel)
{
    if (!model_is(kernel, OBJECT_KERNEL))
        return STATUS_INVALID_HANDLE;
    return module_function(function, kernel->module, kernel->routine->name);
}

static enum status name_of(const char **name, struct function *function, enum object_kind kind)
{
    if (!model_is(function, kind))
        return STATUS_INVALID_HANDLE;
    *name = function->routine->name;
    return STATUS_SUCCESS;
}

enum status kernel_name(const char **name, struct function *kernel)
{
    return name_of(name, kernel, OBJECT_KERNEL);
}

enum status function_name(const char **name, struct function *function)
{
    return name_of(name, function, OBJECT_FUNCTION);
}

/* All of a kernel's arguments count as one parameter. */
static enum status parameter_of(struct function *function, enum object_kind kind, size_t index,
                                size_t *offset, size_t *size)
{
    if (!model_is(function, kind))
        return STATUS_INVALID_HANDLE;
    if (index > 0 || function->routine->argument_bytes == 0)
        return STATUS_INVALID_VALUE;
    *offset = 0;
    if (size)
        *size = function->routine->argument_bytes;
    return STATUS_SUCCESS;
}

enum status kernel_parameter(struct function *kernel, size_t index, size_t *offset, size_t *size)
{
    return parameter_of(kernel, OBJECT_KERNEL, index, offset, size);
}

enum status function_parameter(struct function *function, size_t index, size_t *offset,
                               size_t *size)
{
    return parameter_of(function, OBJECT_FUNCTION, index, offset, size);
}
