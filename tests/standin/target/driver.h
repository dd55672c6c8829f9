/* Calls into the driver by name, reached in the way that the script chose. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "tests/standin/calls.h"

enum route {
    ROUTE_RESOLVER,       /* cuGetProcAddress_v2, found by dlsym and then through itself */
    ROUTE_FIRST_RESOLVER, /* cuGetProcAddress */
    ROUTE_DLSYM,
};

/* Before any call. A linked target ignores the route. */
void driver_choose(enum route chosen, bool per_thread_streams);

/* The newest form of `name`; one that came after CUDA 13.0 goes by its symbol. Exits if the call
 * changes errno. */
int driver_call(const char *name, const uintptr_t arguments[CALL_ARGUMENT_LIMIT]);
#define CU(name, ...) driver_call(#name, (const uintptr_t[CALL_ARGUMENT_LIMIT]){__VA_ARGS__})
#define WORD(pointer) ((uintptr_t)(pointer))

/* The position of the stream among the call's arguments, counting from 1, or 0. */
int driver_stream_position(const char *name);

void *driver_symbol(const char *symbol);
#define LEVER(name) ((__typeof__(name) *)driver_symbol(#name))

/* The function that the linker bound, or NULL. */
any_function *driver_linked(const char *symbol);
