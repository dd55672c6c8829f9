/* Host functions that streams have still to run or are running. Any thread. */
#pragma once

#include "agent/queue/streams.h"

struct host_function;

/* For the thread that is about to queue it on `stream`. NULL without a function or a stream, or
 * with 4,096 pending: then queue the program's function as it is. */
struct host_function *host_function_create(const struct thread *thread, struct stream *stream,
                                           void *function, void *data);
void host_function_destroy(struct host_function *function);

/* For the driver to call in place of a CUhostFn and of a CUstreamCallback. They destroy it. */
void host_function_run(struct host_function *function);
void host_function_run_with_status(word stream, int status, struct host_function *function);

struct host_function_place {
    struct stream *stream;
    uint64_t position;
};

typedef VECTOR(struct host_function_place) host_function_places;

/* Appends the last one of each stream that has any. */
void host_functions_list(host_function_places *places);

/* Adds a wait for each, without its symbol. */
void host_functions_describe(struct snapshot *snapshot);

/* After a context has ended: those that never ran take no room from their record's next stream. */
void host_functions_drop_leftovers(void);
