#include "agent/record/journal.h"

#include "agent/runtime/worker.h"
#include "base/scope.h"

struct entry {
    const char *kernel;
    word handle;
    int64_t time;
    uint64_t position;
    struct dim3 grid;
    struct dim3 block;
    uint32_t shared_bytes;
    int32_t call; /* the name's distance from `landmark` */
};

_Static_assert(sizeof(struct entry) == CACHE_LINE, "an entry is one cache line");

/* Each has an entry, so a ring of as many runs as entries loses none that is still needed. */
struct run {
    uint64_t first; /* the number of its first entry */
    uint64_t inherited;
    uint64_t thread;
    const struct stream *stream;
    word stream_handle;
    const struct stack *stack;
};

static const char landmark;

void journal_pass_to(struct journal *journal, uint32_t thread)
{
    journal->thread = thread;
    journal->inherited = journal_count(journal);
    journal->stream = NULL;
}

/* The rings' fields are published by their first records. */
RARE bool journal_open(struct journal *journal, uint32_t capacity)
{
    size_t size = capacity * (sizeof(struct entry) + sizeof(struct run));
    struct entry *entries = aligned_alloc(CACHE_LINE, size);
    if (!entries)
        return false;
    /* In a virtual machine, the first touch of a page costs twice as much as the hooks of the
     * launches that fill it. The thread's first launch is slow anyway. */
    explicit_bzero(entries, size);
    journal->entries.records = entries;
    journal->runs.records = entries + capacity;
    journal->entries.capacity = journal->runs.capacity = capacity;
    return true;
}

BUSY_PATH static void begin_run(struct journal *journal, const struct stream *stream, word handle,
                                const struct stack *stack)
{
    struct run *run = ring_begin(&journal->runs, sizeof *run);
    ring_set(run->first, journal_count(journal));
    ring_set(run->inherited, journal->inherited);
    ring_set(run->thread, journal->thread);
    ring_set(run->stream, stream);
    ring_set(run->stream_handle, handle);
    ring_set(run->stack, stack);
    ring_commit(&journal->runs);
    /* A launch with a stack, or with no stream, is a run of its own. */
    journal->stream = stack ? NULL : stream;
    journal->stream_handle = handle;
}

static void set_dim3(struct dim3 *size, const word *words)
{
    ring_set(size->x, (uint32_t)words[0]);
    ring_set(size->y, (uint32_t)words[1]);
    ring_set(size->z, (uint32_t)words[2]);
}

void journal_add(struct journal *journal, struct launch_call call, const struct stream *stream,
                 int64_t time, uint64_t position)
{
    if (!stream || call.stack || SELDOM(journal->stream != stream) ||
        SELDOM(journal->stream_handle != call.stream_handle))
        begin_run(journal, stream, call.stream_handle, call.stack);
    struct entry *entry = ring_begin(&journal->entries, sizeof *entry);
    ring_set(entry->kernel, call.kernel);
    ring_set(entry->handle, call.words[LAUNCH_FUNCTION]);
    ring_set(entry->time, time);
    ring_set(entry->position, position);
    set_dim3(&entry->grid, &call.words[LAUNCH_GRID]);
    set_dim3(&entry->block, &call.words[LAUNCH_BLOCK]);
    ring_set(entry->shared_bytes, (uint32_t)call.words[LAUNCH_SHARED_BYTES]);
    ring_set(entry->call, (int32_t)((intptr_t)call.name - (intptr_t)&landmark));
    ring_commit(&journal->entries);
}

RARE void journal_reject(struct journal *journal)
{
    uint64_t count = journal_count(journal);
    if (!count)
        return;
    struct entry *entry = ring_slot(&journal->entries, count - 1, sizeof *entry);
    ring_set(entry->position, 0);
}

static struct launch join(const struct run *run, const struct entry *entry, uint64_t number)
{
    return (struct launch){
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        .call = (const char *)((intptr_t)&landmark + entry->call),
        .kernel = entry->kernel,
        .handle = entry->handle,
        .stream_handle = run->stream_handle,
        .grid = entry->grid,
        .block = entry->block,
        .shared_bytes = entry->shared_bytes,
        .thread = (uint32_t)run->thread,
        .sequence = number - run->inherited + 1,
        .time = entry->time,
        .stream = run->stream,
        .position = entry->position,
        .stack = run->stack,
    };
}

void journal_read(const struct journal *journal, uint64_t end, uint64_t limit, launch_list *list)
{
    uint64_t runs = journal->runs.written;
    struct run run = {.first = UINT64_MAX};
    for (uint64_t number = end; number-- > end - MINIMUM(limit, end);) {
        while (run.first > number) {
            if (!ring_read(&journal->runs, --runs, &run, sizeof run))
                return;
        }
        struct entry entry;
        if (!ring_read(&journal->entries, number, &entry, sizeof entry))
            return;
        (void)vector_append(list, join(&run, &entry, number));
    }
}

int64_t journal_last_time(const struct journal *journal)
{
    uint64_t count = journal_count(journal);
    struct entry entry;
    return count && ring_read(&journal->entries, count - 1, &entry, sizeof entry) ? entry.time : 0;
}
