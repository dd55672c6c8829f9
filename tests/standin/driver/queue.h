/* Streams as bounded queues, and the engine that works through them. */
#pragma once

#include "tests/standin/gpu/grid.h"

enum operation_kind {
    OPERATION_NOTHING,
    OPERATION_EVENT,
    OPERATION_KERNEL,
    OPERATION_COPY,
    OPERATION_WRITE,
    OPERATION_WAIT_VALUE,
    OPERATION_WAIT_STREAM,
    OPERATION_HOST,
};

/* The moment at which a stream has finished `count` operations. */
struct mark {
    struct stream *stream;
    uint64_t count;
};

struct operation {
    enum operation_kind kind;
    bool weightless; /* takes no entry in a hardware queue */
    enum engine engine;
    size_t inline_bytes; /* of pageable memory, which travel in the queue */
    struct launch launch;
    void *address;
    const void *source;
    size_t size;
    uint64_t value;
    enum wait_test test;
    struct mark mark;
    void (*host_function)(void *data);
    void (*callback)(void *stream, int status, void *data);

    struct operation *next;
    uint64_t number;
    uint64_t attaches; /* before it was queued */
    struct channel *channel;
    uint64_t turn; /* in that */
    bool ends_host_run;
    bool started;
    bool returned;
    struct grid *grid;
};

struct graph {
    struct object object;
    VECTOR(struct operation) operations;
    /* While it is being captured: */
    struct stream *origin;
    pthread_t thread;
    enum capture_mode mode;
    bool spoiled;
};

struct stream {
    struct object object;
    struct context *context;
    struct green *green; /* or NULL */
    bool captures_to_cig;
    bool blocking; /* ordered with the legacy default stream */
    struct graph *capture;
    struct operation *first;
    struct operation *last;
    uint64_t submitted;
    uint64_t finished;
    enum engine last_engine;
    uint32_t blocked_threads;
    uint32_t host_runs;              /* unfinished runs of consecutive host functions */
    struct operation *open_host_run; /* the last host function, if no GPU work follows it */
};

struct event {
    struct object object;
    struct context *context;
    bool timed;
    struct mark mark;
    struct graph *capture; /* in which it was last recorded */
};

void queue_start(void);

/* Takes over the operation's arguments. Waits while the stream's hardware queue is full. */
void queue_push(struct stream *stream, struct operation operation);

/* Does all the work that can be done now. */
void queue_advance(void);

bool queue_reached(struct mark mark);
bool queue_context_idle(const struct context *context);

/* Whether the context's blocking streams have finished all operations up to this number. */
bool queue_blocking_streams_reached(const struct context *context, uint64_t number);

/* Waits, as one of the threads that the gauge "waiting" counts, until the condition holds. */
#define queue_await(condition)                    \
    for (; !(condition); model.waiting_threads--) \
    model.waiting_threads++, model_wait()
