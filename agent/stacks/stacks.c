#include "agent/stacks/stacks.h"

#include "agent/stacks/activity.h"
#include "agent/stacks/native.h"
#include "agent/stacks/procfs.h"
#include "agent/stacks/python/threads.h"
#include "base/clock.h"
#include "base/prefix.h"
#include "base/scope.h"

#define AGENT_THREAD_PREFIX "warpspy-"
#define AGENT_SERVER_THREAD "warpspy-server"
#define CHILDREN_TIME_LIMIT (250 * MILLISECOND)

enum {
    THREAD_LIMIT = 2048, /* in each process */
    CHILD_LIMIT = 64,
};

struct listed_thread {
    uint32_t id;
    struct procfs_status status;
    uint64_t times_blocked;
};

struct listing {
    uint32_t pid;
    VECTOR(struct listed_thread) threads; /* the main one first */
    uint32_t newest; /* the kernel lists threads in the order of their starts */
    bool has_agent;
    bool cut;
};

static void listing_deinit(struct listing *listing)
{
    vector_deinit(&listing->threads);
}

/* Threads inherit their program's name, whatever that starts with. */
static bool is_agents(const struct listing *listing, const char *name)
{
    return listing->threads.count && starts_with(name, AGENT_THREAD_PREFIX) &&
           strcmp(name, listing->threads.items[0].status.name) != 0;
}

static struct listing list_threads(uint32_t pid)
{
    struct listing listing = {.pid = pid};
    task_ids ids = {0};
    procfs_threads(pid, &ids);
    listing.newest = ids.count ? ids.items[ids.count - 1] : 0;
    listing.cut = ids.count > THREAD_LIMIT;
    for (size_t i = 0; i < MINIMUM(ids.count, THREAD_LIMIT); i++) {
        struct listed_thread thread = {.id = ids.items[i]};
        if (!procfs_status(pid, thread.id, &thread.status))
            continue;
        listing.has_agent |= strcmp(thread.status.name, AGENT_SERVER_THREAD) == 0;
        thread.times_blocked = procfs_sleeps(pid, thread.id).count;
        if (!is_agents(&listing, thread.status.name))
            (void)vector_append(&listing.threads, thread);
    }
    vector_deinit(&ids);
    return listing;
}

/* Gives the interpreter's object, or NULL. */
static const struct loaded_object *describe_python(const struct native_copier *copier)
{
    struct python python;
    enum python_search search = python_find(&python, copier->memory, copier->maps);
    if (search == PYTHON_FOUND)
        python_threads_describe(&python, copier->pid, copier->snapshot);
    else if (search == PYTHON_UNKNOWN)
        snapshot_note(copier->snapshot,
                      "There are no Python stacks for %s: only releases 3.%d to 3.%d can be read.",
                      python.object->path, PYTHON_OLDEST, PYTHON_NEWEST);
    return python.object;
}

static void note_refusal(struct snapshot *snapshot, uint32_t pid, bool has_memory)
{
    if (!has_memory && pid != snapshot->pid)
        snapshot_note(snapshot, "Some child processes have no stacks: the kernel does not let the "
                                "job read their memory.");
    else if (!has_memory)
        snapshot_note(snapshot, "There are no stacks: the process cannot read its own memory map.");
    else
        snapshot_note(snapshot, "The kernel does not say what threads wait for, or where in native "
                                "code, as for a process that is not dumpable.");
}

static bool has_same_newest(const struct listing *listing)
{
    task_ids ids = {0};
    procfs_threads(listing->pid, &ids);
    bool same = ids.count && ids.items[ids.count - 1] == listing->newest;
    vector_deinit(&ids);
    return same;
}

/* A thread that has not woken since before any was read still holds what it was seen to hold. */
static void mark_steady(const struct listing *listing, struct snapshot_thread *threads)
{
    bool all_were_read = has_same_newest(listing);
    for (size_t i = 0; i < listing->threads.count; i++) {
        /* Any thread may release a Python lock, also one that has just started. */
        if (!threads[i].address ||
            (threads[i].activity == SNAPSHOT_ACTIVITY_PYTHON_LOCK && !all_were_read))
            continue;
        struct procfs_sleeps now = procfs_sleeps(listing->pid, threads[i].id);
        threads[i].steady =
            now.asleep && now.count && now.count == listing->threads.items[i].times_blocked;
    }
}

static void describe_process(struct snapshot *snapshot, const struct listing *listing,
                             stack_bookmark_finder *find_bookmark)
{
    uint32_t pid = listing->pid;
    size_t count = listing->threads.count;
    const struct listed_thread *listed = listing->threads.items;
    struct snapshot_thread *threads = count ? vector_extend(&snapshot->threads, count) : NULL;
    if (!threads)
        return;
    for (size_t i = 0; i < count; i++)
        threads[i] = (struct snapshot_thread){
            .id = listed[i].id, .process = pid, .name = strdup(listed[i].status.name)};
    if (listing->cut)
        snapshot_note(snapshot, "Only %d threads of process %u were read.", THREAD_LIMIT, pid);

    SCOPED(memory_close) struct memory memory = {0};
    SCOPED(maps_deinit) struct maps maps = {0};
    bool has_memory = memory_open(&memory, pid) && maps_read(&maps, pid);
    struct native_copier copier = {snapshot, pid, &memory, &maps, listed->status.stack_start};
    bool told = false;
    for (size_t i = 0; i < count; i++) {
        uint32_t id = listed[i].id;
        struct task task = has_memory ? procfs_task(pid, id) : (struct task){0};
        told |= task.state != TASK_UNKNOWN;
        activity_describe(snapshot, &threads[i], listed[i].status.state, &task, &memory);
        if (has_memory)
            native_copy(&copier, id, &task, find_bookmark ? find_bookmark(id) : NULL);
    }
    struct procfs_status now;
    if (!told && procfs_status(pid, pid, &now) && now.state != 'Z')
        note_refusal(snapshot, pid, has_memory);
    if (has_memory)
        native_describe_objects(&copier, describe_python(&copier));
    mark_steady(listing, threads);
}

typedef VECTOR(struct snapshot_child) candidates;

/* Not those of the agent's threads, which start the programs that write reports. */
static void find_children(struct snapshot *snapshot, const struct listing *listing,
                          candidates *found)
{
    task_ids ids = {0};
    bool listed = false;
    vector_each (thread, &listing->threads)
        listed |= procfs_children(listing->pid, thread->id, &ids);
    if (!listed && listing->pid == snapshot->pid)
        snapshot_note(snapshot, "Child processes were not read: this kernel does not list them.");
    /* A shell waits for any child, and mostly has one. */
    vector_each (thread, &snapshot->threads)
        if (thread->process == listing->pid && thread->activity == SNAPSHOT_ACTIVITY_CHILD &&
            !thread->target && ids.count == 1)
            thread->target = ids.items[0];
    vector_each (id, &ids)
        (void)vector_append(found, (struct snapshot_child){.pid = *id, .parent = listing->pid});
    vector_deinit(&ids);
}

static void describe_children(struct snapshot *snapshot, const struct listing *own)
{
    candidates found = {0};
    find_children(snapshot, own, &found);
    /* In processor time, so that a busy node does not cost the answer. */
    int64_t deadline = clock_read(CLOCK_THREAD_CPUTIME_ID) + CHILDREN_TIME_LIMIT;
    for (size_t i = 0; i < found.count; i++) {
        if (snapshot->children.count == CHILD_LIMIT ||
            clock_read(CLOCK_THREAD_CPUTIME_ID) > deadline) {
            snapshot_note(snapshot, "Only %zu child processes were read, of at least %zu.",
                          snapshot->children.count, snapshot->children.count + found.count - i);
            break;
        }
        struct snapshot_child child = found.items[i];
        SCOPED(listing_deinit) struct listing listing = list_threads(child.pid);
        if (!listing.threads.count || listing.has_agent ||
            !vector_append(&snapshot->children, child))
            continue;
        snapshot->children.items[snapshot->children.count - 1].command = procfs_command(child.pid);
        describe_process(snapshot, &listing, NULL);
        find_children(snapshot, &listing, &found);
    }
    vector_deinit(&found);
}

void stacks_describe(struct snapshot *snapshot, stack_bookmark_finder *find_bookmark)
{
    SCOPED(listing_deinit) struct listing own = list_threads(snapshot->pid);
    if (!own.threads.count) {
        snapshot_note(snapshot, "There are no stacks: /proc does not list the process's threads.");
        return;
    }
    describe_process(snapshot, &own, find_bookmark);
    describe_children(snapshot, &own);
}
