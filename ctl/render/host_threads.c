#include "ctl/render/host_threads.h"

#include <inttypes.h>
#include <string.h>

#include "ctl/render/members.h"
#include "snapshot/json.h"
#include "snapshot/origin.h"

enum {
    NAME_WIDTH = 40,
    PATH_WIDTH = 100,
    LINE_WIDTH = 90,
};

struct phrase phrase_thread(const struct snapshot *snapshot, const struct snapshot_thread *thread)
{
    const struct snapshot_thread *first = snapshot_thread(snapshot, thread->process);
    bool own = thread->process == snapshot->pid;
    if (thread->id == snapshot->pid)
        return text_format("the main thread");
    if (thread == first && host_is_loader_worker(thread))
        return text_format("DataLoader worker %u", thread->id);
    vector_each (child, &snapshot->children)
        if (child->pid == thread->id && child->command && *child->command)
            return text_format("process %u (%s)", thread->id, text_command(child->command).text);
    /* A thread inherits its name. */
    bool named = thread->name && (thread == first || !first || !first->name ||
                                  strcmp(thread->name, first->name) != 0);
    return text_format(
        "%s %u%s%s", thread == first ? "process" : "thread", thread->id,
        named ? text_format(" (%s)", text_fit(thread->name, NAME_WIDTH).text).text : "",
        own || thread == first ? "" : text_format(" of process %u", thread->process).text);
}

static struct phrase phrase_file(const struct snapshot_file *file)
{
    if (file->kind == SNAPSHOT_FILE_SOCKET && file->address)
        return text_format("a socket (%s)", text_fit(file->address, PATH_WIDTH).text);
    if (file->kind == SNAPSHOT_FILE_SOCKET || file->kind == SNAPSHOT_FILE_PIPE)
        return text_format("a %s", file->kind == SNAPSHOT_FILE_PIPE ? "pipe" : "socket");
    return file->name ? text_fit(file->name, PATH_WIDTH) : text_format("a file");
}

/* Of several, one with an address or a path says the most. */
static struct phrase phrase_files(const struct snapshot_thread *thread, const char *verb)
{
    const struct snapshot_file *best = NULL;
    vector_each (file, &thread->files)
        if (!best || (!best->address && (file->address || file->kind == SNAPSHOT_FILE_PATH)))
            best = file;
    if (!best)
        return text_format("%s a file or socket", verb);
    return text_format("%s %s%s", verb, phrase_file(best).text,
                       thread->files.count > 1 ? " and others" : "");
}

static struct phrase phrase_other(const struct host_wait *wait, const char *noun)
{
    if (wait->other)
        return phrase_thread(wait->snapshot, wait->other);
    return wait->thread->target ? text_format("%s %u", noun, wait->thread->target)
                                : text_format("another %s", noun);
}

static struct phrase phrase_mutex(const struct host_wait *wait)
{
    if (wait->other == wait->thread)
        return text_format("waiting for a mutex that it holds itself");
    if (!wait->thread->target)
        return text_format("waiting for a mutex");
    if (!wait->other && !wait->thread->shared)
        return text_format("waiting for a mutex that was locked by thread %u, which may have ended",
                           wait->thread->target);
    return text_format("waiting for a mutex that %s holds", phrase_other(wait, "thread").text);
}

static struct phrase phrase_activity(const struct host_wait *wait)
{
    static const char *const on_files[] = {
        [SNAPSHOT_ACTIVITY_READ] = "reading",
        [SNAPSHOT_ACTIVITY_WRITE] = "writing to",
        [SNAPSHOT_ACTIVITY_POLL] = "waiting on",
        [SNAPSHOT_ACTIVITY_ACCEPT] = "waiting for a connection to",
        [SNAPSHOT_ACTIVITY_CONNECT] = "connecting",
        [SNAPSHOT_ACTIVITY_OPEN] = "opening",
        [SNAPSHOT_ACTIVITY_FILE_LOCK] = "waiting for a lock on",
    };
    const struct snapshot_thread *thread = wait->thread;
    if (thread->activity < COUNT_OF(on_files) && on_files[thread->activity])
        return phrase_files(thread, on_files[thread->activity]);
    switch (thread->activity) {
    case SNAPSHOT_ACTIVITY_RUNNING:
        return text_format("running");
    case SNAPSHOT_ACTIVITY_STOPPED:
        return text_format("stopped by a signal or a debugger");
    case SNAPSHOT_ACTIVITY_ENDED:
        return text_format("no longer alive");
    case SNAPSHOT_ACTIVITY_SLEEP:
        return text_format("sleeping");
    case SNAPSHOT_ACTIVITY_CHILD:
        return text_format("waiting for %s to end", phrase_other(wait, "process").text);
    case SNAPSHOT_ACTIVITY_MUTEX:
        return phrase_mutex(wait);
    case SNAPSHOT_ACTIVITY_JOIN:
        return text_format("waiting for %s to end", phrase_other(wait, "thread").text);
    case SNAPSHOT_ACTIVITY_GIL:
        return thread->target ? text_format("waiting for the GIL, which %s holds",
                                            phrase_other(wait, "thread").text)
                              : text_format("waiting for the GIL");
    case SNAPSHOT_ACTIVITY_PYTHON_LOCK:
        return text_format("waiting for %s", host_awaits_signal(thread)
                                                 ? "an event, a queue or a condition"
                                                 : "a lock");
    case SNAPSHOT_ACTIVITY_FUTEX:
        return text_format("waiting for a lock or a condition");
    case SNAPSHOT_ACTIVITY_PAGE_FAULT:
        return text_format("waiting for a page of memory or of a mapped file");
    case SNAPSHOT_ACTIVITY_SYSTEM_CALL: {
        /* All that the kernel says once a signal has interrupted one of these. */
        if (thread->system_call && strcmp(thread->system_call, "restart_syscall") == 0)
            return text_format("in a sleep, a poll or a timed wait");
        struct phrase call =
            text_format("in the system call %s", text_fit(thread->system_call, NAME_WIDTH).text);
        return thread->files.count ? phrase_files(thread, text_format("%s on", call.text).text)
                                   : call;
    }
    default:
        return text_format("waiting");
    }
}

struct phrase phrase_wait(const struct host_wait *wait)
{
    const struct snapshot_thread *thread = wait->thread;
    struct phrase doing = phrase_activity(wait);
    if (wait->callback)
        doing = text_format("behind a host function that thread %u runs",
                            wait->callback->running_thread);
    bool both = thread->target || wait->callback;
    if (wait->call)
        doing = text_format("%sin %s%s%s", wait->call->held ? "held by pacing " : "",
                            text_fit(wait->call->call, NAME_WIDTH).text, both ? ", " : "",
                            both ? doing.text : "");
    else if (wait->purpose == HOST_WAIT_BATCH)
        doing = text_format("waiting for a batch from its DataLoader");
    else if (wait->purpose == HOST_WAIT_BACKWARD)
        doing = text_format("waiting for the backward pass");
    else if (wait->purpose == HOST_WAIT_SHUTDOWN && !wait->other)
        doing = text_format("waiting at Python's exit for the threads that are not daemons");
    return text_format("%s%s%s", doing.text, thread->uninterruptible ? " (uninterruptibly)" : "",
                       thread->holds_gil ? ", with the GIL held" : "");
}

/* Every package has an __init__.py. */
static struct phrase phrase_source(const char *path)
{
    const char *name = basename(path);
    if (name > path && strcmp(name, "__init__.py") == 0)
        for (name--; name > path && name[-1] != '/';)
            name--;
    return text_fit(name, NAME_WIDTH);
}

struct phrase phrase_frame(const struct snapshot_frame *frame)
{
    struct phrase function =
        frame->python ? text_fit(frame->function, NAME_WIDTH) : text_function(frame->function);
    if (frame->file)
        return text_format("%s%s %s%s", frame->backward ? ORIGIN_BACKWARD_WORDS : "", function.text,
                           phrase_source(frame->file).text,
                           frame->line ? text_format(":%u", frame->line).text : "");
    if (!frame->object)
        return function;
    if (frame->function)
        return text_format("%s (%s)", function.text, phrase_source(frame->object).text);
    return text_format("%s+0x%" PRIx64, phrase_source(frame->object).text, frame->offset);
}

json_object *frame_json(const struct snapshot_frame *frame)
{
    json_object *out = snapshot_frame_json(frame);
    if (!frame->python) {
        set_demangled(out, "function", frame->function);
        json_set_text(out, "symbol", frame->function);
    }
    return out;
}

struct phrase phrase_launch_sites(json_object *finding)
{
    json_object *others = json_get(finding, "other_launch_sites");
    size_t count = json_length(others);
    return text_format(
        "launched from %s%s%s%s", phrase_json_frame(json_get(finding, "launch_site")).text,
        count ? ", or else from " : "", count ? phrase_json_frame(json_at(others, 0)).text : "",
        count > 1 ? text_format(" or %s", text_count(count - 1, "other line").text).text : "");
}

struct phrase phrase_json_frame(json_object *frame)
{
    return phrase_frame(
        &(struct snapshot_frame){.python = json_boolean(frame, "python"),
                                 .function = (char *)json_text(frame, "function", NULL),
                                 .file = (char *)json_text(frame, "file", NULL),
                                 .line = (uint32_t)json_integer(frame, "line", 0),
                                 .object = (char *)json_text(frame, "object", NULL),
                                 .offset = json_hex(frame, "offset"),
                                 .backward = json_boolean(frame, "backward")});
}

struct phrase phrase_user_frames(const struct snapshot_thread *thread)
{
    struct phrase chain = {""};
    struct phrase last = {""};
    for (const struct snapshot_frame *frame = NULL; (frame = host_user_frame(thread, frame));) {
        struct phrase next = phrase_frame(frame);
        if (strcmp(next.text, last.text) == 0)
            continue;
        if (*chain.text && strlen(chain.text) + strlen(next.text) > LINE_WIDTH)
            return text_format("%s ← ...", chain.text);
        chain = text_format("%s%s%s", chain.text, *chain.text ? " ← " : "", next.text);
        last = next;
    }
    return chain;
}

struct phrase phrase_where(const struct snapshot_thread *thread)
{
    struct phrase user = phrase_user_frames(thread);
    const struct snapshot_frame *library = host_library_frame(thread);
    if (!library)
        return user;
    return text_format("%s%sin %s", user.text, *user.text ? ", " : "", phrase_frame(library).text);
}

json_object *add_thread_row(json_object *finding, const struct host_wait *wait)
{
    json_object *row =
        add_row(finding, "%s %s %s", phrase_thread(wait->snapshot, wait->thread).text,
                wait->snapshot->ended ? "was" : "is", phrase_wait(wait).text);
    struct phrase where = phrase_where(wait->thread);
    json_set_integer(row, "thread", wait->thread->id);
    json_set_text(row, "where", *where.text ? where.text : NULL);
    return row;
}
