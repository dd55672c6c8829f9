/* The protocol's methods that run on the debugger thread (docs/protocol.md). */
#pragma once

#include "agent/control/request.h"

#define METHODS(X)                                \
    X(dump, ALLOW_INSPECT, NEEDS_SNAPSHOT)        \
    X(core, ALLOW_CONTROL, NEEDS_SUSPENSION)      \
    X(attach, ALLOW_CONTROL, NEEDS_ATTACH)        \
    X(detach, ALLOW_CONTROL, NEEDS_NOTHING)       \
    X(hold, ALLOW_CONTROL, NEEDS_ATTACH)          \
    X(pause, ALLOW_CONTROL, NEEDS_SUSPENSION)     \
    X(continue, ALLOW_CONTROL, NEEDS_NOTHING)     \
    X(break, ALLOW_CONTROL, NEEDS_SUSPENSION)     \
    X(breakpoints, ALLOW_INSPECT, NEEDS_NOTHING)  \
    X(delete, ALLOW_CONTROL, NEEDS_NOTHING)       \
    X(enable, ALLOW_CONTROL, NEEDS_NOTHING)       \
    X(disable, ALLOW_CONTROL, NEEDS_NOTHING)      \
    X(step, ALLOW_CONTROL, NEEDS_STOP)            \
    X(until, ALLOW_CONTROL, NEEDS_STOP)           \
    X(focus, ALLOW_INSPECT, NEEDS_SUSPENSION)     \
    X(contexts, ALLOW_INSPECT, NEEDS_ATTACH)      \
    X(modules, ALLOW_INSPECT, NEEDS_ATTACH)       \
    X(image, ALLOW_INSPECT, NEEDS_ATTACH)         \
    X(backtrace, ALLOW_INSPECT, NEEDS_SUSPENSION) \
    X(registers, ALLOW_INSPECT, NEEDS_SUSPENSION) \
    X(memory, ALLOW_INSPECT, NEEDS_SUSPENSION)    \
    X(set_memory, ALLOW_WRITE, NEEDS_SUSPENSION)  \
    X(set_register, ALLOW_WRITE, NEEDS_SUSPENSION)

#define METHOD_DECLARATION(name, allow, needs) \
    bool method_##name(struct request *request, struct error *error);
METHODS(METHOD_DECLARATION)

/* Any thread. NULL when there is none. */
const struct method *method_named(const char *name);
