#include "snapshot/record_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/checksum.h"
#include "base/clock.h"
#include "base/scope.h"
#include "snapshot/record_nccl.h"

#define HEARTBEAT_SLACK (2 * SECOND)

enum {
    RECORD_FORMAT = 1, /* to be raised with any change that leaves the sizes below as they are */
    LIST_LIMIT = 1 << 14,
};

void record_file_sibling(const char *path, const char *suffix, char sibling[PATH_MAX])
{
    const char *dot = strrchr(path, '.');
    size_t length = dot && !strchr(dot, '/') ? (size_t)(dot - path) : strlen(path);
    if (snprintf(sibling, PATH_MAX, "%.*s%s", (int)length, path, suffix) >= PATH_MAX)
        sibling[0] = '\0';
}

bool record_file_lock(int descriptor)
{
    return fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0;
}

bool record_file_is_locked(int descriptor)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static uint32_t layout(void)
{
    const uint32_t sizes[] = {RECORD_FORMAT,
                              sizeof(struct record),
                              sizeof(struct record_thread),
                              sizeof(struct record_stream),
                              sizeof(struct record_site),
                              sizeof(struct record_launch),
                              sizeof(struct record_wait),
                              sizeof(struct record_communicator),
                              sizeof(struct record_nccl)};
    return checksum_extend(0, sizes, sizeof sizes);
}

void record_file_stamp(struct record_header *header)
{
    snprintf(header->release, sizeof header->release, "%s", WARPSPY_VERSION);
    header->layout = layout();
    memcpy(header->magic, RECORD_MAGIC, sizeof header->magic);
}

uint64_t record_work(const struct record *record)
{
    uint64_t work = 0;
    record_each (struct record_thread, thread, record, threads)
        work += thread->launches.written;
    record_each (struct record_stream, stream, record, streams)
        work += stream->submitted;
    return work;
}

bool record_file_recognize(const void *bytes, size_t size)
{
    return size >= sizeof RECORD_MAGIC && memcmp(bytes, RECORD_MAGIC, sizeof RECORD_MAGIC) == 0;
}

/* Rings that overlap would make a small file take any amount of time and memory. */
static bool is_plausible(const struct record *record, uint64_t full_size)
{
    uint64_t ring_bytes = 0;
    size_t items = 0;
    record_each (struct record_thread, thread, record, threads) {
        items++;
        if (thread->launches.items)
            ring_bytes += thread->launches.capacity * sizeof(struct record_launch);
        if (thread->waits.items)
            ring_bytes += thread->waits.capacity * sizeof(struct record_wait);
    }
    record_each (struct record_stream, stream, record, streams)
        items++;
    return items <= LIST_LIMIT && ring_bytes <= full_size &&
           record->header.ended <= SNAPSHOT_END_ABORT && record_text(record, record->header.host);
}

static bool check_opening(const struct record *opening, size_t size, struct error *error)
{
    const struct record_header *header = &opening->header;
    if (!record_file_recognize(opening, size))
        return fail(error, ERROR_CORRUPT,
                    "not a record: it does not start with \"warpspy-record\"");
    if (size >= offsetof(struct record_header, stored) &&
        (header->layout != layout() ||
         strncmp(header->release, WARPSPY_VERSION, sizeof header->release) != 0))
        return fail(error, ERROR_UNAVAILABLE,
                    "the record is from another build of warpspy (release %.*s), and only that "
                    "one can read it",
                    (int)strspn(header->release, "0123456789.") % (int)sizeof header->release,
                    header->release);
    if (size < sizeof *opening || size < header->stored)
        return fail(error, ERROR_CORRUPT, "the record is truncated: it has only %zu bytes", size);
    return (header->stored >= sizeof *opening && opening->size >= sizeof *opening &&
            opening->size <= RECORD_LIMIT) ||
           fail(error, ERROR_CORRUPT, "the record is corrupt: its size is impossible");
}

struct record *record_file_decode(const void *bytes, size_t size, struct error *error)
{
    struct record opening = {0};
    if (size)
        memcpy(&opening, bytes, MINIMUM(size, sizeof opening));
    if (!check_opening(&opening, size, error))
        return NULL;
    uint32_t kept = MINIMUM(opening.size, opening.header.stored);
    SCOPED_FREE struct record *record = malloc(kept);
    if (!record) {
        (void)fail_memory(error);
        return NULL;
    }
    memcpy(record, bytes, kept);
    record->size = kept;
    record->header.stored = kept < opening.size ? 0 : kept;
    if (!record_at(record, record->threads, sizeof(struct record_thread)))
        record->threads = record->header.stored_threads;
    if (!record_at(record, record->streams, sizeof(struct record_stream)))
        record->streams = record->header.stored_streams;
    if (is_plausible(record, opening.size))
        return TAKE(record);
    error_set(error, ERROR_CORRUPT, "the record is corrupt: its parts do not fit together");
    return NULL;
}

static void describe_times(const struct record *record, struct snapshot *snapshot)
{
    snapshot->still_since = record_wall_time(record, record->header.moved);
    vector_each (launch, &snapshot->launches)
        snapshot->still_since = MAXIMUM(snapshot->still_since, launch->time);
    snapshot->time = MAXIMUM(snapshot->still_since, record_wall_time(record, record->header.alive));
    vector_each (call, &snapshot->calls)
        snapshot->time = MAXIMUM(snapshot->time, call->since);
}

void record_file_describe(const struct record *record, bool has_ended, struct snapshot *snapshot)
{
    const struct record_header *header = &record->header;
    *snapshot = (struct snapshot){
        .pid = header->pid,
        .ranked = header->ranked != 0,
        .rank = header->rank,
        .world_size = header->world_size,
        .local_size = header->local_size,
        .started = MAXIMUM(header->started, 0),
        .host = record_copy_text(record, header->host),
        .command = record_copy_text(record, header->command),
        .trigger = strdup("record"),
        .agent_version = strdup(WARPSPY_VERSION),
    };
    record_describe(record, MAXIMUM(header->alive, HEARTBEAT_SLACK) - HEARTBEAT_SLACK, snapshot);
    record_describe_nccl(record, MAXIMUM(header->alive, HEARTBEAT_SLACK) - HEARTBEAT_SLACK,
                         has_ended, snapshot);
    describe_times(record, snapshot);
    if (has_ended) {
        snapshot->ended = header->ended ? header->ended : SNAPSHOT_END_KILLED;
        snapshot->exit_status = header->exit_status;
        snapshot->last_alive = snapshot->time;
    }
    if (!header->stored)
        snapshot_note(snapshot, "Part of the record is missing: its file could not grow, as on a "
                                "full disk or under ulimit -f.");
}
