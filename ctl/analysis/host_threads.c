#include "ctl/analysis/host_threads.h"

#include <string.h>

#include "base/clock.h"
#include "base/prefix.h"
#include "base/scope.h"
#include "snapshot/calls.h"
#include "snapshot/origin.h"

/* Calls and threads are read a moment apart, which only matters for a call that is about to end. */
#define LASTING SECOND

enum {
    PER_THREAD_STREAM = 2
};

/* `file` is the end of a path. */
static bool is_python(const struct snapshot_frame *frame, const char *file, const char *function)
{
    if (!frame || !frame->python || !frame->file || !frame->function ||
        strcmp(frame->function, function) != 0)
        return false;
    size_t length = strlen(frame->file);
    return length >= strlen(file) && strcmp(frame->file + length - strlen(file), file) == 0;
}

static bool starts_process(const struct snapshot_frame *frame)
{
    return is_python(frame, "/multiprocessing/process.py", "_bootstrap");
}

/* The innermost such frame that is the thread's own. */
static const struct snapshot_frame *find_python(const struct snapshot_thread *thread,
                                                const char *file, const char *function)
{
    vector_each (frame, &thread->frames) {
        if (is_python(frame, file, function))
            return frame;
        if (starts_process(frame))
            break;
    }
    return NULL;
}

const struct snapshot_frame *host_user_frame(const struct snapshot_thread *thread,
                                             const struct snapshot_frame *frame)
{
    size_t first = frame ? (size_t)(frame - thread->frames.items) + 1 : 0;
    for (size_t i = first; i < thread->frames.count; i++) {
        frame = &thread->frames.items[i];
        if (frame->origin == SNAPSHOT_ORIGIN_USER)
            return frame;
        if (starts_process(frame))
            break;
    }
    return NULL;
}

const struct snapshot_frame *host_python_frame(const struct snapshot_thread *thread)
{
    vector_each (frame, &thread->frames)
        if (frame->python)
            return frame;
    return NULL;
}

/* Every wait ends in one of these, so they tell none from another. */
static bool is_plumbing(const struct snapshot_frame *frame)
{
    static const char *const objects[] = {"libc.so",   "libc-",      "libpthread", "ld-linux",
                                          "libstdc++", "libcuda",    "libffi",     "_ctypes",
                                          "libpython", "libwarpspy", "python"};
    if (frame->python)
        return !frame->file || (frame->origin == SNAPSHOT_ORIGIN_LIBRARY && !host_package(frame));
    for (size_t i = 0; frame->object && i < COUNT_OF(objects); i++)
        if (starts_with(basename(frame->object), objects[i]))
            return true;
    return !frame->function || (frame->object && strstr(frame->object, "/lib-dynload/"));
}

static bool is_hook(const struct snapshot_frame *frame)
{
    return frame->object && starts_with(basename(frame->object), "libwarpspy");
}

/* pybind11's dispatcher, a lambda or a std::function, on the way from Python to what it calls. */
static bool is_binding(const struct snapshot_frame *frame)
{
    return !frame->function || strstr(frame->function, "pybind11") ||
           starts_with(frame->function, "_ZZ") || starts_with(frame->function, "_ZNSt");
}

const struct snapshot_frame *host_library_frame(const struct snapshot_thread *thread)
{
    const struct snapshot_frame *user = host_user_frame(thread, NULL);
    const struct snapshot_frame *native = NULL;
    const struct snapshot_frame *called = NULL; /* by the user's line */
    vector_each (frame, &thread->frames) {
        if (frame == user)
            break;
        if (frame->python && !is_plumbing(frame))
            return frame;
        if (!is_plumbing(frame) && (!native || (user && user->python && !is_binding(frame))))
            native = frame;
        if (frame->python || (user && !user->python && frame->function && !is_hook(frame)))
            called = frame;
    }
    if (!user)
        return native ? native : host_python_frame(thread);
    /* That a wait for a thread is made through <mutex> or threading.py is no news. */
    bool direct =
        !native || (native->object && user->object && strcmp(native->object, user->object) == 0);
    if (thread->target && direct && thread->activity != SNAPSHOT_ACTIVITY_CHILD)
        return NULL;
    return called ? called : native;
}

const char *host_package(const struct snapshot_frame *frame)
{
    const char *found = frame->python && frame->file ? strstr(frame->file, "-packages/") : NULL;
    return found ? found + strlen("-packages/") : NULL;
}

bool host_is_loader_worker(const struct snapshot_thread *thread)
{
    return find_python(thread, "/utils/data/_utils/worker.py", "_worker_loop");
}

bool host_awaits_signal(const struct snapshot_thread *thread)
{
    const struct snapshot_frame *frame = host_python_frame(thread);
    vector_each (inner, &thread->frames)
        if (inner < frame && inner->object && starts_with(basename(inner->object), "_queue."))
            return true;
    return is_python(frame, "/threading.py", "wait") ||
           is_python(frame, "/multiprocessing/synchronize.py", "wait") ||
           is_python(frame, "/concurrent/futures/thread.py", "_worker");
}

static const struct snapshot_call *find_call(const struct snapshot *snapshot,
                                             const struct snapshot_thread *thread)
{
    vector_each (call, &snapshot->calls)
        if (call->thread == thread->id && call->call)
            return call;
    return NULL;
}

/* 0 for one that waits to be given work; the greater, the likelier that it is stuck. */
static int worker_suspicion(const struct snapshot_thread *thread)
{
    if (!host_is_loader_worker(thread))
        return 0;
    if (thread->activity == SNAPSHOT_ACTIVITY_STOPPED)
        return 4;
    if (!host_user_frame(thread, NULL) && !find_python(thread, "/_utils/fetch.py", "fetch"))
        return 0;
    if (thread->activity == SNAPSHOT_ACTIVITY_RUNNING || thread->moving)
        return 1;
    return thread->timed ? 2 : 3;
}

static const struct snapshot_thread *find_busy_worker(const struct snapshot *snapshot)
{
    const struct snapshot_thread *best = NULL;
    int highest = 0;
    vector_each (thread, &snapshot->threads) {
        int suspicion = worker_suspicion(thread);
        best = suspicion > highest ? thread : best;
        highest = MAXIMUM(highest, suspicion);
    }
    return best;
}

static const struct snapshot_thread *find_busy_autograd(const struct snapshot *snapshot,
                                                        const struct snapshot_thread *waiter)
{
    vector_each (thread, &snapshot->threads) {
        bool parked = thread->activity == SNAPSHOT_ACTIVITY_FUTEX && !thread->timed &&
                      !host_python_frame(thread) && !find_call(snapshot, thread);
        if (thread != waiter && thread->process == waiter->process &&
            origin_is_autograd_thread(thread->name) && !parked)
            return thread;
    }
    return NULL;
}

static bool awaits_backward(const struct snapshot_thread *thread)
{
    const struct snapshot_frame *frame = host_python_frame(thread);
    return thread->activity == SNAPSHOT_ACTIVITY_FUTEX &&
           (is_python(frame, "/torch/autograd/graph.py", "_engine_run_backward") ||
            is_python(frame, "/torch/autograd/__init__.py", "backward"));
}

/* The one thread of a pool that is running a task, unless a pool of processes or an event loop may
 * have made the future. */
static const struct snapshot_thread *find_only_task(const struct snapshot *snapshot,
                                                    const struct snapshot_thread *waiter)
{
    const struct snapshot_thread *found = NULL;
    vector_each (thread, &snapshot->threads) {
        if (find_python(thread, "/concurrent/futures/process.py", "run") ||
            (thread != waiter && find_python(thread, "/asyncio/base_events.py", "run_forever")))
            return NULL;
        if (thread == waiter || !find_python(thread, "/concurrent/futures/thread.py", "run"))
            continue;
        if (found || thread->process != waiter->process)
            return NULL;
        found = thread;
    }
    return found;
}

static bool awaits_shutdown(const struct snapshot_thread *thread)
{
    return !thread->target && is_python(host_python_frame(thread), "/threading.py", "_shutdown");
}

static bool is_in_python(const struct snapshot_thread *thread)
{
    return host_python_frame(thread);
}

static bool is_in_user_code(const struct snapshot_thread *thread)
{
    return host_user_frame(thread, NULL);
}

/* Which threads are daemons is not known, so of several none can be named. */
static const struct snapshot_thread *find_only_other(const struct snapshot *snapshot,
                                                     const struct snapshot_thread *waiter,
                                                     bool (*fits)(const struct snapshot_thread *))
{
    const struct snapshot_thread *found = NULL;
    vector_each (thread, &snapshot->threads) {
        if (thread == waiter || thread->process != waiter->process || !fits(thread))
            continue;
        if (found)
            return NULL;
        found = thread;
    }
    return found;
}

static bool awaits_batch(const struct snapshot_thread *thread)
{
    const struct snapshot_frame *frame =
        find_python(thread, "/utils/data/dataloader.py", "_try_get_data");
    const struct snapshot_frame *user = host_user_frame(thread, NULL);
    return frame && (!user || frame < user);
}

static bool has_one_context(const struct snapshot *snapshot)
{
    vector_each (stream, &snapshot->streams)
        if (stream->context != snapshot->streams.items->context)
            return false;
    return true;
}

static bool awaits_stream(const struct snapshot *snapshot, const struct snapshot_call *call,
                          const struct snapshot_wait *wait)
{
    if (call->stream_id && wait->stream_id)
        return call->stream_id == wait->stream_id;
    if (call->stream > PER_THREAD_STREAM)
        return call->stream == wait->stream;
    /* A default stream's handle is the same in every context. */
    if (call->stream)
        return call->stream == wait->stream && has_one_context(snapshot) &&
               (call->stream != PER_THREAD_STREAM || call->thread == wait->thread);
    /* Such a call names no stream, so it must have no other to wait for. */
    enum call_kind kind = call_kind_of(call->call);
    vector_each (stream, &snapshot->streams)
        if (kind == CALL_EVENT_WAIT &&
            !same_stream(stream->handle, stream->id, wait->stream, wait->stream_id))
            return false;
    return (kind == CALL_CONTEXT_WAIT && has_one_context(snapshot)) || kind == CALL_EVENT_WAIT;
}

static const struct snapshot_wait *find_callback(const struct snapshot *snapshot,
                                                 const struct snapshot_call *call)
{
    if (!call || snapshot->time < LASTING || call->since > snapshot->time - LASTING)
        return NULL;
    vector_each (wait, &snapshot->waits)
        if (wait->kind == SNAPSHOT_WAIT_CALLBACK && wait->running_thread &&
            wait->time <= call->since && awaits_stream(snapshot, call, wait))
            return wait;
    return NULL;
}

struct host_wait host_wait_of(const struct snapshot *snapshot, const struct snapshot_thread *thread)
{
    struct host_wait wait = {snapshot, thread, .call = thread ? find_call(snapshot, thread) : NULL};
    if (!thread)
        return wait;
    if (thread->target) {
        wait.other = snapshot_thread(snapshot, thread->target);
    } else if ((wait.callback = find_callback(snapshot, wait.call))) {
        wait.purpose = HOST_WAIT_CALLBACK;
        wait.other = snapshot_thread(snapshot, wait.callback->running_thread);
    } else if (awaits_batch(thread)) {
        wait.purpose = HOST_WAIT_BATCH;
        wait.other = find_busy_worker(snapshot);
    } else if (awaits_backward(thread)) {
        wait.purpose = HOST_WAIT_BACKWARD;
        wait.other = find_busy_autograd(snapshot, thread);
    } else if (host_awaits_signal(thread) &&
               find_python(thread, "/concurrent/futures/_base.py", "result")) {
        wait.purpose = HOST_WAIT_FUTURE;
        wait.other = find_only_task(snapshot, thread);
    } else if (awaits_shutdown(thread)) {
        wait.purpose = HOST_WAIT_SHUTDOWN;
        wait.other = find_only_other(snapshot, thread, is_in_python);
    }
    return wait;
}

static const struct snapshot_thread *in_user_code(const struct snapshot *snapshot, uint32_t id)
{
    const struct snapshot_thread *thread = snapshot_thread(snapshot, id);
    return thread && host_user_frame(thread, NULL) ? thread : NULL;
}

/* As a prefetcher is, that waits to be told of the next batch. */
static bool is_starved_by(const struct snapshot_thread *thread, const struct snapshot_thread *other)
{
    if (!other || !host_user_frame(other, NULL) || !host_awaits_signal(thread))
        return false;
    return other->activity == SNAPSHOT_ACTIVITY_READ ||
           other->activity == SNAPSHOT_ACTIVITY_WRITE ||
           other->activity == SNAPSHOT_ACTIVITY_MUTEX ||
           other->activity == SNAPSHOT_ACTIVITY_CHILD || awaits_batch(other);
}

/* A framework's own threads launch too, as autograd's do, but their lines are not the user's. */
const struct snapshot_thread *host_leading_thread(const struct snapshot *snapshot)
{
    const struct snapshot_call *longest = NULL;
    vector_each (call, &snapshot->calls)
        if ((!longest || call->since < longest->since) && in_user_code(snapshot, call->thread))
            longest = call;
    const struct snapshot_thread *found = longest ? in_user_code(snapshot, longest->thread) : NULL;
    for (size_t i = snapshot->launches.count; !found && i-- > 0;)
        found = in_user_code(snapshot, snapshot->launches.items[i].thread);
    const struct snapshot_thread *first = snapshot_thread(snapshot, snapshot->pid);
    if (found)
        return !longest && is_starved_by(found, first) ? first : found;
    if (first && first->activity == SNAPSHOT_ACTIVITY_ENDED)
        first = NULL;
    if (first)
        return awaits_shutdown(first) ? find_only_other(snapshot, first, is_in_user_code) ?: first
                                      : first;
    vector_each (thread, &snapshot->threads)
        if (thread->process == snapshot->pid && host_user_frame(thread, NULL))
            return thread;
    return NULL;
}

struct host_chain host_chain_from(const struct snapshot *snapshot,
                                  const struct snapshot_thread *thread)
{
    struct host_chain chain = {0};
    while (thread && chain.count < HOST_CHAIN_LIMIT) {
        chain.waits[chain.count] = host_wait_of(snapshot, thread);
        thread = chain.waits[chain.count++].other;
        for (size_t i = 0; i < chain.count; i++)
            thread = chain.waits[i].thread == thread ? NULL : thread;
    }
    return chain;
}
