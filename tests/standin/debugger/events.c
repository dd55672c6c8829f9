/* Debugger events. Driver 580 puts them all on the queue that must be acknowledged. */
#include "tests/standin/debugger/api.h"
#include "tests/standin/gpu/image.h"

static VECTOR(CUDBGEvent) pending;
static uint64_t posted;
static uint64_t acknowledged;
static void (*notify)(void *data);
static CUDBGKernelLaunchNotifyMode launch_notification;

void events_reset(void)
{
    pending.count = 0;
    acknowledged = posted;
    notify = NULL;
    launch_notification = CUDBG_KNL_LAUNCH_NOTIFY_EVENT;
    model_changed();
}

uint64_t events_post(CUDBGEvent event)
{
    must(vector_append(&pending, event));
    uint64_t data[2] = {0};
    if (notify)
        notify(data);
    return ++posted;
}

static void announce(CUDBGEvent event)
{
    if (!session_attached())
        return;
    uint64_t number = events_post(event);
    while (acknowledged < number)
        model_wait();
}

void events_send(CUDBGEventKind kind)
{
    events_post((CUDBGEvent){.kind = kind, .cases.internalError = {CUDBG_ERROR_INTERNAL}});
}

void standin_send_event(uint32_t kind)
{
    LOCKED(&model.lock);
    if (session_attached())
        events_send(kind);
}

CUDBGResult api_set_callback(void (*callback)(void *data))
{
    notify = callback;
    return CUDBG_SUCCESS;
}

CUDBGResult api_next_event(CUDBGEventQueueType queue, CUDBGEvent *event)
{
    if (queue != CUDBG_EVENT_QUEUE_TYPE_SYNC || pending.count == 0)
        return CUDBG_ERROR_NO_EVENT_AVAILABLE;
    *event = pending.items[0];
    vector_remove(&pending, pending.items);
    return CUDBG_SUCCESS;
}

CUDBGResult api_acknowledge(void)
{
    acknowledged = posted - pending.count;
    model_changed();
    return CUDBG_SUCCESS;
}

CUDBGResult api_set_launch_notification(CUDBGKernelLaunchNotifyMode mode)
{
    launch_notification = mode;
    return CUDBG_SUCCESS;
}

static CUDBGEvent context_event(CUDBGEventKind kind, const struct context *context)
{
    return (CUDBGEvent){
        .kind = kind, .cases.contextCreate = {context->device, model_thread(), (uintptr_t)context}};
}

/* The handle of an image is its module. */
static CUDBGEvent image_event(CUDBGEventKind kind, const struct module *module)
{
    return (CUDBGEvent){.kind = kind,
                        .cases.elfImageLoaded = {
                            .dev = module->context->device,
                            .context = (uintptr_t)module->context,
                            .module = (uintptr_t)module,
                            .size = module->image->elf.size,
                            .handle = (uintptr_t)module,
                            .properties = module->system ? CUDBG_ELF_IMAGE_PROPERTIES_SYSTEM : 0}};
}

void events_describe_job(void)
{
    model_each(struct context, context, OBJECT_CONTEXT)
    {
        context->debugged = true;
        events_post(context_event(CUDBG_EVENT_CTX_CREATE, context));
    }
    model_each(struct module, module, OBJECT_MODULE)
        events_post(image_event(CUDBG_EVENT_ELF_IMAGE_LOADED, module));
    events_send(CUDBG_EVENT_ATTACH_COMPLETE);
}

void session_context_created(struct context *context)
{
    session_contexts_changed(context);
    context->debugged = session_attached();
    announce(context_event(CUDBG_EVENT_CTX_CREATE, context));
}

void session_context_destroyed(struct context *context)
{
    session_contexts_changed(context);
    announce(context_event(CUDBG_EVENT_CTX_DESTROY, context));
}

void session_module_loaded(const struct module *module)
{
    announce(image_event(CUDBG_EVENT_ELF_IMAGE_LOADED, module));
}

void session_module_unloading(const struct module *module)
{
    announce(image_event(CUDBG_EVENT_ELF_IMAGE_UNLOADED, module));
}

void session_functions_loaded(const struct module *module, uint32_t count)
{
    announce((CUDBGEvent){.kind = CUDBG_EVENT_FUNCTIONS_LOADED,
                          .cases.functionsLoaded = {.dev = module->context->device,
                                                    .count = count,
                                                    .context = (uintptr_t)module->context,
                                                    .module = (uintptr_t)module}});
}

void session_launching(const struct launch *launch)
{
    const struct module *module = launch->function->module;
    if (launch_notification == CUDBG_KNL_LAUNCH_NOTIFY_EVENT)
        announce((CUDBGEvent){
            .kind = CUDBG_EVENT_KERNEL_READY,
            .cases.kernelReady = {.dev = module->context->device,
                                  .context = (uintptr_t)module->context,
                                  .module = (uintptr_t)module,
                                  .functionEntry = launch->function->routine->address}});
}
