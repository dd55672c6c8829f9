#include "agent/gpu/modules.h"

#include <stdlib.h>

static uint64_t editions;

struct module *module_add(module_list *modules, const struct api_event *event)
{
    struct module *module = malloc(sizeof *module);
    if (!module || !vector_append(modules, module)) {
        free(module);
        return NULL;
    }
    *module = (struct module){
        .id = event->module,
        .context = event->context,
        .device = event->device,
        .handle = event->handle,
        .size = event->size,
        .system = event->system,
        .edition = ++editions,
    };
    return module;
}

struct module *module_find(module_list *modules, uint64_t id)
{
    vector_each (module, modules) {
        if ((*module)->id == id)
            return *module;
    }
    return NULL;
}

void module_forget_cubin(struct module *module)
{
    cubin_destroy(module->cubin);
    free(module->bytes);
    module->cubin = NULL;
    module->bytes = NULL;
}

void module_remove(module_list *modules, struct module *module)
{
    for (size_t i = modules->count; i-- > 0;) {
        if (modules->items[i] == module) {
            vector_remove(modules, &modules->items[i]);
            break;
        }
    }
    module_forget_cubin(module);
    free(module);
}

void module_changed(struct module *module)
{
    module_forget_cubin(module);
    module->edition = ++editions;
}

void *module_fetch(const struct module *module, struct error *error)
{
    void *bytes = malloc(module->size);
    if (!bytes)
        (void)fail_memory(error);
    else if (api_read_image(module->device, module->handle, bytes, module->size, error))
        return bytes;
    free(bytes);
    return NULL;
}

struct cubin *module_cubin(struct module *module, struct error *error)
{
    if (!module->bytes)
        module->bytes = module_fetch(module, error);
    if (module->bytes && !module->cubin)
        module->cubin = cubin_create(module->bytes, module->size, error);
    return module->cubin;
}

static bool holds(struct module *module, uint32_t device, uint64_t address)
{
    if (module->device != device)
        return false;
    bool was_fetched = module->bytes;
    const struct cubin *cubin = module_cubin(module, NULL);
    if (cubin && cubin_contains(cubin, address))
        return true;
    if (!was_fetched)
        module_forget_cubin(module);
    return false;
}

struct module *module_holding(module_list *modules, uint32_t device, uint64_t address,
                              uint64_t likely)
{
    struct module *first = module_find(modules, likely);
    if (first && holds(first, device, address))
        return first;
    /* Code outside a kernel's own image is nearly always the driver's, and those images are small.
     */
    for (int system = 1; system >= 0; system--) {
        vector_each (module, modules) {
            if ((*module)->system == system && holds(*module, device, address))
                return *module;
        }
    }
    return NULL;
}
