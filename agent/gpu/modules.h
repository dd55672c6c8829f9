/* The images that the debugger API has announced during this attach. Their bytes are fetched only
 * when wanted. The debugger thread only. */
#pragma once

#include "agent/gpu/api.h"
#include "cubin/cubin.h"

struct module {
    uint64_t id;
    uint64_t context;
    uint32_t device;
    uint64_t handle;
    uint64_t size;
    bool system;
    uint64_t edition; /* unique in the process; changes when more functions load */
    bool awaited;     /* a breakpoint waits for one of its functions */
    void *bytes;
    struct cubin *cubin;
};

typedef VECTOR(struct module *) module_list;

struct module *module_add(module_list *modules, const struct api_event *event);
struct module *module_find(module_list *modules, uint64_t id);
void module_remove(module_list *modules, struct module *module);
void module_changed(struct module *module);

/* A copy of the relocated image, `size` bytes from malloc. */
void *module_fetch(const struct module *module, struct error *error);

/* Lasts until the module changes, is removed, or is told to forget it. */
struct cubin *module_cubin(struct module *module, struct error *error);
void module_forget_cubin(struct module *module);

/* The module whose loaded code holds `address`, or NULL. `likely` is tried first and may be 0. */
struct module *module_holding(module_list *modules, uint32_t device, uint64_t address,
                              uint64_t likely);
