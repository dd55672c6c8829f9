#include "agent/record/callbacks.h"

#include <string.h>
#include <sys/queue.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/scope.h"

enum {
    PENDING_LIMIT = 4096,
    DESCRIBED_LIMIT = 64,
};

struct callback {
    TAILQ_ENTRY(callback) link;
    struct snapshot_wait wait; /* without its strings */
    const char *call;
    void *function;
    void *data;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, callback) pending = TAILQ_HEAD_INITIALIZER(pending);
static size_t count;

struct callback *callback_create(const char *call, uint32_t thread, word stream, void *function,
                                 void *data)
{
    LOCKED(&lock);
    struct callback *callback = function && count < PENDING_LIMIT ? malloc(sizeof *callback) : NULL;
    if (!callback)
        return NULL;
    *callback = (struct callback){
        .wait = {.kind = SNAPSHOT_WAIT_CALLBACK,
                 .time = clock_wall(),
                 .thread = thread,
                 .stream = stream,
                 .address = (word)function},
        .call = call,
        .function = function,
        .data = data,
    };
    TAILQ_INSERT_TAIL(&pending, callback, link);
    count++;
    return callback;
}

void callback_destroy(struct callback *callback)
{
    LOCKED(&lock);
    TAILQ_REMOVE(&pending, callback, link);
    count--;
    free(callback);
}

static void begin(struct callback *callback)
{
    LOCKED(&lock);
    callback->wait.running_thread = (uint32_t)syscall(SYS_gettid);
}

void callback_run(struct callback *callback)
{
    begin(callback);
    ((void (*)(void *))callback->function)(callback->data);
    callback_destroy(callback);
}

void callback_run_with_status(word stream, int status, struct callback *callback)
{
    begin(callback);
    ((void (*)(word, int, void *))callback->function)(stream, status, callback->data);
    callback_destroy(callback);
}

void callbacks_describe(struct snapshot *snapshot)
{
    LOCKED(&lock);
    size_t described = 0;
    for (const struct callback *callback = TAILQ_FIRST(&pending); callback;
         callback = TAILQ_NEXT(callback, link)) {
        bool wanted = described++ < DESCRIBED_LIMIT || callback->wait.running_thread;
        struct snapshot_wait *wait = wanted ? vector_push(&snapshot->waits) : NULL;
        if (wait) {
            *wait = callback->wait;
            wait->call = strdup(callback->call);
        }
    }
}
