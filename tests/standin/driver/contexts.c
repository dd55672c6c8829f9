/* Initialization, devices and contexts. */
#include <stdio.h>

#include "tests/standin/debugger/session.h"
#include "tests/standin/driver/handlers.h"

enum {
    CONTEXT_STACK_LIMIT = 16,
    ATTRIBUTE_PCI_BUS = 33,
    ATTRIBUTE_PCI_DEVICE = 34,
    ATTRIBUTE_PCI_DOMAIN = 50,
    ATTRIBUTE_MPS_ENABLED = 133,
};

static __thread struct context *stack[CONTEXT_STACK_LIMIT];
static __thread size_t top;

static void mark_forked(void)
{
    model.forked = true;
}

static void shut_down(void)
{
    if (model.forked)
        return;
    LOCKED(&model.lock);
    session_check_exit();
    model.exiting = true;
}

enum status driver_initialize(void)
{
    if (model.initialized)
        return STATUS_SUCCESS;
    const char *devices = getenv("STANDIN_DEVICES");
    model.device_count = devices ? (uint32_t)MINIMUM(strtoul(devices, NULL, 0), DEVICE_LIMIT) : 1;
    const char *slot = getenv("STANDIN_PCI_DEVICE");
    model.pci_device = slot ? (uint32_t)strtoul(slot, NULL, 0) : (uint32_t)getpid();
    const char *domain = getenv("STANDIN_PCI_DOMAIN");
    model.pci_domain = domain ? (uint32_t)strtoul(domain, NULL, 0) : 0;
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    model.launch_blocking = blocking && *blocking == '1';
    model.initialized = true;
    pthread_atfork(NULL, NULL, mark_forked);
    atexit(shut_down);
    queue_start();
    session_start();
    return STATUS_SUCCESS;
}

enum status driver_version(int *version)
{
    *version = CUDA_VERSION_SERVED;
    return STATUS_SUCCESS;
}

enum status driver_error_name(enum status status, const char **name)
{
    *name = status == STATUS_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "CUDA_ERROR_UNKNOWN";
    return STATUS_SUCCESS;
}

static struct device *device_at(int ordinal)
{
    return ordinal >= 0 && (uint32_t)ordinal < model.device_count ? &model.devices[ordinal] : NULL;
}

enum status device_get(int *device, int ordinal)
{
    *device = ordinal;
    return device_at(ordinal) ? STATUS_SUCCESS : STATUS_INVALID_DEVICE;
}

enum status device_count(int *count)
{
    *count = (int)model.device_count;
    return STATUS_SUCCESS;
}

enum status device_name(char *name, int size, int device)
{
    snprintf(name, (size_t)size, DEVICE_NAME);
    return device_at(device) ? STATUS_SUCCESS : STATUS_INVALID_DEVICE;
}

enum status device_attribute(int *value, int attribute, int device)
{
    static const int values[] = {
        [16] = SM_COUNT,       [39] = WARPS_PER_SM * WARP_LANES, [75] = 9, /* compute capability */
        [81] = 233472, /* shared bytes in an SM */
        [82] = 65536,  /* registers in an SM */
        [106] = BLOCKS_PER_SM,
    };
    if (!device_at(device))
        return STATUS_INVALID_DEVICE;
    *value = (size_t)attribute < COUNT_OF(values) ? values[attribute] : 0;
    if (attribute == ATTRIBUTE_PCI_BUS)
        *value = model.pci_domain ? 0 : device + 1;
    if (attribute == ATTRIBUTE_PCI_DOMAIN && model.pci_domain)
        *value = (int)model.pci_domain + device;
    if (attribute == ATTRIBUTE_PCI_DEVICE)
        *value = (int)model.pci_device;
    if (attribute == ATTRIBUTE_MPS_ENABLED)
        *value = getenv("STANDIN_MPS") != NULL;
    return STATUS_SUCCESS;
}

static void open_context(struct context *context)
{
    static uint64_t opened;
    *context = (struct context){.object.kind = OBJECT_CONTEXT, .device = context->device};
    context->id = ++opened;
    context->legacy_stream = stream_make(context, true);
    session_context_created(context);
    module_load_system(context);
}

static struct context *make_context(int device)
{
    struct context *context = model_create(OBJECT_CONTEXT, sizeof *context);
    context->device = (uint32_t)device;
    open_context(context);
    return context;
}

/* A primary context keeps its handle across a reset, as the real one does. */
enum status primary_retain(struct context **context, int ordinal)
{
    struct device *device = device_at(ordinal);
    if (!device)
        return STATUS_INVALID_DEVICE;
    if (!device->primary)
        device->primary = make_context(ordinal);
    else if (device->primary->object.destroyed)
        open_context(device->primary);
    device->primary_users++;
    *context = device->primary;
    return STATUS_SUCCESS;
}

enum status primary_release(int ordinal)
{
    struct device *device = device_at(ordinal);
    if (!device || device->primary_users == 0)
        return STATUS_INVALID_CONTEXT;
    return --device->primary_users == 0 ? primary_reset(ordinal) : STATUS_SUCCESS;
}

enum status primary_reset(int ordinal)
{
    struct device *device = device_at(ordinal);
    if (!device)
        return STATUS_INVALID_DEVICE;
    context_destroy(device->primary);
    return STATUS_SUCCESS;
}

enum status primary_state(int ordinal, unsigned *flags, int *active)
{
    struct device *device = device_at(ordinal);
    if (!device)
        return STATUS_INVALID_DEVICE;
    *flags = 0;
    *active = model_is(device->primary, OBJECT_CONTEXT);
    return STATUS_SUCCESS;
}

enum status context_create_v2(struct context **context, unsigned flags, int device)
{
    (void)flags;
    if (!device_at(device))
        return STATUS_INVALID_DEVICE;
    *context = make_context(device);
    return context_push(*context);
}

enum status context_create_v3(struct context **context, void *affinities, int count, unsigned flags,
                              int device)
{
    return affinities || count ? STATUS_INVALID_VALUE : context_create_v2(context, flags, device);
}

enum status context_create_v4(struct context **context, void *options, unsigned flags, int device)
{
    return options ? STATUS_INVALID_VALUE : context_create_v2(context, flags, device);
}

enum status context_destroy(struct context *context)
{
    if (!model_is(context, OBJECT_CONTEXT))
        return STATUS_INVALID_CONTEXT;
    session_context_ending(context);
    queue_await(queue_context_idle(context));
    model_each(struct module, module, OBJECT_MODULE) if (module->context == context)
        module_unload(module);
    model_each(struct stream, stream, OBJECT_STREAM) stream->object.destroyed =
        stream->context == context;
    model_each(struct event, event, OBJECT_EVENT) event->object.destroyed =
        event->context == context;
    memory_end_registrations(context);
    context->object.destroyed = true;
    if (top > 0 && stack[top] == context && model.devices[context->device].primary != context)
        top--;
    session_context_destroyed(context);
    return STATUS_SUCCESS;
}

enum status context_get_current(struct context **context)
{
    *context = stack[top];
    return STATUS_SUCCESS;
}

enum status context_set_current(struct context *context)
{
    session_context_switched();
    stack[top] = green_underlying(context);
    return STATUS_SUCCESS;
}

int standin_switch(void *context)
{
    LOCKED(&model.lock);
    return (int)context_set_current(context);
}

enum status context_push(struct context *context)
{
    if (!context)
        return STATUS_INVALID_CONTEXT;
    if (top + 1 == CONTEXT_STACK_LIMIT)
        misuse("contexts are pushed and never popped");
    top++;
    return context_set_current(context);
}

enum status context_pop(struct context **context)
{
    if (!stack[top])
        return STATUS_INVALID_CONTEXT;
    if (context)
        *context = stack[top];
    context_set_current(NULL);
    top -= top > 0;
    return STATUS_SUCCESS;
}

enum status context_usable(struct context **context)
{
    *context = stack[top];
    if (!*context)
        return STATUS_INVALID_CONTEXT;
    return (*context)->object.destroyed ? STATUS_CONTEXT_DESTROYED : (*context)->sticky_error;
}

enum status context_device(int *device)
{
    if (!model_is(stack[top], OBJECT_CONTEXT))
        return STATUS_INVALID_CONTEXT;
    *device = (int)stack[top]->device;
    return STATUS_SUCCESS;
}

enum status context_id(struct context *context, uint64_t *id)
{
    context = context ? context : stack[top];
    if (!model_is(context, OBJECT_CONTEXT))
        return STATUS_INVALID_CONTEXT;
    *id = context->id;
    return STATUS_SUCCESS;
}

enum status context_synchronize(struct context *context)
{
    context = context ? context : stack[top];
    if (!model_is(context, OBJECT_CONTEXT))
        return STATUS_INVALID_CONTEXT;
    enum status status = capture_check_context(context);
    if (status)
        return status;
    queue_await(queue_context_idle(context));
    return context->sticky_error;
}

enum status context_synchronize_current(void)
{
    return context_synchronize(NULL);
}
