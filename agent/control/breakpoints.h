/* Users' breakpoints, and the addresses that they stand for in the loaded code. The debugger thread
 * only, unless said otherwise. */
#pragma once

#include "agent/control/owners.h"
#include "agent/gpu/session.h"
#include "base/json.h"
#include "cubin/location.h"

enum {
    BREAKPOINT_LIMIT = 1024,
    BREAKPOINT_SITE_LIMIT = 16384, /* for each breakpoint */
};

struct breakpoint_options {
    bool has_block;
    bool has_thread;
    struct dim3 block;
    struct dim3 thread;
    uint32_t after;
    bool temporary;
    bool dump;
};

struct site {
    uint64_t module;
    uint32_t device;
    uint64_t address;
    char *function;
    char *file;
    uint32_t line;
};

struct breakpoint {
    uint32_t number;
    owner_id owner;
    struct location *location;
    struct breakpoint_options options;
    bool enabled;
    bool matched; /* some function, loaded or not, at some time */
    uint64_t hits;
    uint64_t dumped_grid; /* the launch that it last saved a snapshot of */
    struct location_suggestions suggestions;
    VECTOR(struct site) sites;
};

typedef VECTOR(struct breakpoint *) breakpoint_list;
extern breakpoint_list breakpoints;

/* Takes ownership of `location`, and resolves it in the modules that are known. */
struct breakpoint *breakpoint_create(struct session *session, struct location *location,
                                     struct breakpoint_options options, owner_id owner,
                                     struct error *error);
void breakpoint_destroy(struct session *session, struct breakpoint *breakpoint);
void breakpoint_enable(struct session *session, struct breakpoint *breakpoint, bool enabled);
bool breakpoint_is_at(const struct breakpoint *breakpoint, uint32_t device, uint64_t address);

/* As in docs/protocol.md; the caller owns it. */
json_object *breakpoint_json(const struct breakpoint *breakpoint);

/* When a module or more of its functions have loaded, and before it goes. */
void breakpoints_enter_module(struct session *session, struct module *module);
void breakpoints_leave_module(struct session *session, const struct module *module);

/* Takes all of them out of the code for a moment, or puts them back. */
void breakpoints_lift(struct session *session, bool lifted);

/* Any thread. */
size_t breakpoints_count(void);
