#include "agent/queue/host_functions.h"

#include <string.h>
#include <sys/queue.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/scope.h"

enum {
    PENDING_LIMIT = 4096,
    DESCRIBED_LIMIT = 64,
};

struct host_function {
    TAILQ_ENTRY(host_function) link;
    struct snapshot_wait wait; /* without its strings */
    record_offset call;
    struct stream *stream;
    struct stream_point start; /* the stream has got at least this far when it runs */
    bool begins_run;           /* and is counted in the stream's `host_runs` */
    void *function;
    void *data;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, host_function) pending = TAILQ_HEAD_INITIALIZER(pending);
static size_t count;

struct host_function *host_function_create(const struct thread *thread, struct stream *stream,
                                           void *function, void *data)
{
    LOCKED(&lock);
    struct host_function *created =
        function && stream && count < PENDING_LIMIT ? malloc(sizeof *created) : NULL;
    if (!created)
        return NULL;
    *created = (struct host_function){
        .wait = {.kind = SNAPSHOT_WAIT_CALLBACK,
                 .time = clock_wall(),
                 .thread = thread->record->id,
                 .stream = stream->record->handle,
                 .stream_id = store_offset(stream->record),
                 .address = (word)function},
        .call = thread->record->call,
        .stream = stream,
        .start = stream_end(stream),
        .begins_run = !stream->ends_in_host,
        .function = function,
        .data = data,
    };
    stream->host_runs += created->begins_run;
    TAILQ_INSERT_TAIL(&pending, created, link);
    count++;
    return created;
}

void host_function_destroy(struct host_function *function)
{
    LOCKED(&lock);
    function->stream->host_runs -= function->begins_run;
    TAILQ_REMOVE(&pending, function, link);
    count--;
    free(function);
}

static void begin(struct host_function *function)
{
    stream_reached(function->stream, function->start, clock_now());
    LOCKED(&lock);
    function->stream->host_runs -= function->begins_run;
    function->begins_run = false;
    function->wait.running_thread = (uint32_t)syscall(SYS_gettid);
}

void host_function_run(struct host_function *function)
{
    begin(function);
    ((void (*)(void *))function->function)(function->data);
    host_function_destroy(function);
}

void host_function_run_with_status(word stream, int status, struct host_function *function)
{
    begin(function);
    ((void (*)(word, int, void *))function->function)(stream, status, function->data);
    host_function_destroy(function);
}

/* One that is left over from a context that has failed or ended will never run. */
static bool is_pending(const struct host_function *function)
{
    return function->wait.running_thread ||
           function->start.position >= function->stream->record->completed;
}

void host_functions_drop_leftovers(void)
{
    LOCKED(&lock);
    for (struct host_function *function = TAILQ_FIRST(&pending); function;
         function = TAILQ_NEXT(function, link)) {
        if (function->stream->life != STREAM_FREE)
            continue;
        function->stream->host_runs -= function->begins_run;
        function->begins_run = false;
    }
}

void host_functions_list(host_function_places *places)
{
    LOCKED(&lock);
    for (const struct host_function *function = TAILQ_FIRST(&pending); function;
         function = TAILQ_NEXT(function, link)) {
        if (!is_pending(function))
            continue;
        struct host_function_place *place = NULL;
        vector_each (known, places)
            place = known->stream == function->stream ? known : place;
        place = place ? place : vector_push(places);
        if (place)
            *place = (struct host_function_place){function->stream, function->start.position + 1};
    }
}

void host_functions_describe(struct snapshot *snapshot)
{
    LOCKED(&lock);
    size_t described = 0;
    for (const struct host_function *function = TAILQ_FIRST(&pending); function;
         function = TAILQ_NEXT(function, link)) {
        bool wanted = is_pending(function) &&
                      (described++ < DESCRIBED_LIMIT || function->wait.running_thread);
        struct snapshot_wait *wait = wanted ? vector_push(&snapshot->waits) : NULL;
        if (wait) {
            *wait = function->wait;
            wait->call = strdup(record_text(store, function->call));
        }
    }
}
