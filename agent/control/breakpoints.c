#include "agent/control/breakpoints.h"

#include <stdatomic.h>
#include <string.h>

#include "agent/gpu/traps.h"
#include "agent/runtime/events.h"
#include "agent/runtime/log.h"

enum {
    SITES_LISTED = 256
};

breakpoint_list breakpoints;

static atomic_size_t published_count;
static uint32_t last_number;
static bool all_lifted;

size_t breakpoints_count(void)
{
    return published_count;
}

static json_object *site_json(const struct site *site)
{
    json_object *object = json_object_new_object();
    json_set_integer(object, "device", site->device);
    json_set_hex(object, "address", site->address);
    json_set_text(object, "function", site->function);
    json_set_text(object, "file", site->file);
    if (site->line)
        json_set_integer(object, "line", site->line);
    return object;
}

json_object *breakpoint_json(const struct breakpoint *breakpoint)
{
    const struct breakpoint_options *options = &breakpoint->options;
    json_object *object = json_object_new_object();
    json_set_integer(object, "number", breakpoint->number);
    json_set_text(object, "location", location_text(breakpoint->location));
    json_set_text(object, "owner", owner_name(breakpoint->owner));
    json_set_boolean(object, "enabled", breakpoint->enabled);
    json_set_integer(object, "hits", (int64_t)breakpoint->hits);
    if (options->has_block)
        json_set_dim3(object, "block", options->block);
    if (options->has_thread)
        json_set_dim3(object, "thread", options->thread);
    if (options->after)
        json_set_integer(object, "after", options->after);
    json_set_boolean(object, "temporary", options->temporary);
    json_set_boolean(object, "dump", options->dump);
    json_object *sites = json_set(object, "sites", json_object_new_array());
    for (size_t i = 0; i < MINIMUM(breakpoint->sites.count, SITES_LISTED); i++)
        json_push(sites, site_json(&breakpoint->sites.items[i]));
    if (!breakpoint->matched && breakpoint->suggestions.count) {
        json_object *names = json_set(object, "suggestions", json_object_new_array());
        for (size_t i = 0; i < breakpoint->suggestions.count; i++)
            json_push(names, json_new_text(breakpoint->suggestions.items[i].text));
    }
    return object;
}

static void publish(const struct breakpoint *breakpoint, const char *action)
{
    json_object *event = json_object_new_object();
    json_set_text(event, "action", action);
    json_set(event, "breakpoint", breakpoint_json(breakpoint));
    events_publish("breakpoint", event);
}

static bool is_armed(const struct breakpoint *breakpoint)
{
    return breakpoint->enabled && !all_lifted;
}

static void arm(struct session *session, const struct breakpoint *breakpoint, bool armed)
{
    vector_each (site, &breakpoint->sites) {
        if (armed)
            trap_set(&session->traps, site->device, site->address, NULL);
        else
            trap_unset(&session->traps, site->device, site->address);
    }
}

bool breakpoint_is_at(const struct breakpoint *breakpoint, uint32_t device, uint64_t address)
{
    vector_each (site, &breakpoint->sites) {
        if (site->device == device && site->address == address)
            return true;
    }
    return false;
}

static bool add_site(struct session *session, struct breakpoint *breakpoint,
                     const struct module *module, const struct location_site *found)
{
    if (breakpoint->sites.count == BREAKPOINT_SITE_LIMIT ||
        breakpoint_is_at(breakpoint, module->device, found->address))
        return false;
    struct error error;
    struct site *site = vector_push(&breakpoint->sites);
    if (!site)
        return false;
    if (is_armed(breakpoint) &&
        !trap_set(&session->traps, module->device, found->address, &error)) {
        log_message("cannot set breakpoint %u in %s: %s", breakpoint->number, found->name,
                    error.message);
        breakpoint->sites.count--;
        return false;
    }
    *site = (struct site){module->id,
                          module->device,
                          found->address,
                          strdup(found->name),
                          found->file ? strdup(found->file) : NULL,
                          found->line};
    return true;
}

/* Returns whether it gained a site. */
static bool resolve(struct session *session, struct breakpoint *breakpoint, struct module *module)
{
    struct cubin *cubin = module->system ? NULL : module_cubin(module, NULL);
    if (!cubin)
        return false;
    SCOPED(location_sites_deinit) struct location_sites found = {0};
    if (location_may_match(breakpoint->location, cubin))
        location_match(breakpoint->location, cubin, &found, NULL);
    breakpoint->matched |= found.loaded.count || found.unloaded.count;
    if (!breakpoint->matched)
        location_suggest(breakpoint->location, cubin, &breakpoint->suggestions);
    module->awaited |= found.unloaded.count != 0;
    bool gained = false;
    vector_each (site, &found.loaded)
        gained |= add_site(session, breakpoint, module, site);
    return gained;
}

void breakpoints_enter_module(struct session *session, struct module *module)
{
    module->awaited = false;
    vector_each (breakpoint, &breakpoints) {
        if (resolve(session, *breakpoint, module))
            publish(*breakpoint, "resolved");
    }
    module_forget_cubin(module);
}

static void remove_site(struct session *session, struct breakpoint *breakpoint, struct site *site)
{
    if (is_armed(breakpoint))
        trap_unset(&session->traps, site->device, site->address);
    free(site->function);
    free(site->file);
    vector_remove(&breakpoint->sites, site);
}

void breakpoints_leave_module(struct session *session, const struct module *module)
{
    vector_each (item, &breakpoints) {
        struct breakpoint *breakpoint = *item;
        size_t before = breakpoint->sites.count;
        for (size_t i = before; i-- > 0;) {
            if (breakpoint->sites.items[i].module == module->id)
                remove_site(session, breakpoint, &breakpoint->sites.items[i]);
        }
        if (breakpoint->sites.count != before)
            publish(breakpoint, "changed");
    }
}

struct breakpoint *breakpoint_create(struct session *session, struct location *location,
                                     struct breakpoint_options options, owner_id owner,
                                     struct error *error)
{
    bool has_room = breakpoints.count < BREAKPOINT_LIMIT;
    struct breakpoint *breakpoint = has_room ? malloc(sizeof *breakpoint) : NULL;
    if (!breakpoint || !vector_append(&breakpoints, breakpoint)) {
        error_set(error, ERROR_LIMIT, "no room for another breakpoint: the limit is %d",
                  BREAKPOINT_LIMIT);
        free(breakpoint);
        location_destroy(location);
        return NULL;
    }
    *breakpoint = (struct breakpoint){.number = ++last_number,
                                      .owner = owner,
                                      .location = location,
                                      .options = options,
                                      .enabled = true,
                                      .dumped_grid = UINT64_MAX};
    vector_each (module, &session->modules) {
        resolve(session, breakpoint, *module);
        module_forget_cubin(*module);
    }
    published_count = breakpoints.count;
    publish(breakpoint, "set");
    return breakpoint;
}

void breakpoint_destroy(struct session *session, struct breakpoint *breakpoint)
{
    publish(breakpoint, "deleted");
    for (size_t i = breakpoints.count; i-- > 0;) {
        if (breakpoints.items[i] == breakpoint)
            vector_remove(&breakpoints, &breakpoints.items[i]);
    }
    published_count = breakpoints.count;
    while (breakpoint->sites.count)
        remove_site(session, breakpoint, &breakpoint->sites.items[breakpoint->sites.count - 1]);
    vector_deinit(&breakpoint->sites);
    location_suggestions_deinit(&breakpoint->suggestions);
    location_destroy(breakpoint->location);
    free(breakpoint);
}

void breakpoint_enable(struct session *session, struct breakpoint *breakpoint, bool enabled)
{
    if (breakpoint->enabled == enabled)
        return;
    breakpoint->enabled = enabled;
    arm(session, breakpoint, enabled);
    publish(breakpoint, "changed");
}

void breakpoints_lift(struct session *session, bool lifted)
{
    all_lifted = lifted;
    vector_each (breakpoint, &breakpoints) {
        if ((*breakpoint)->enabled)
            arm(session, *breakpoint, !lifted);
    }
}
