/* The record of what a program has asked of its GPUs: its threads' calls, launches and stream
 * waits, and each stream's progress. It is one block of memory that holds no pointers, which the
 * agent's hooks write with no lock, and which is mapped from a file where that is safe
 * (snapshot/record_file.h). Any thread may read it meanwhile. */
#pragma once

#include <stdatomic.h>

#include "snapshot/snapshot.h"

/* From the start of the record. 0 is none. A text is a string that never changes. */
typedef uint32_t record_offset;

#define RECORD_MAGIC "warpspy-record\n"

enum {
    RECORD_LIMIT = 32 << 20
};

/* What a reader needs once the process is gone. The first three members stay in every release. */
struct record_header {
    char magic[16];
    char release[28];
    uint32_t layout;         /* a checksum of the format's number and these structures' sizes */
    _Atomic uint32_t stored; /* the file's room; in a reader's copy, 0 if that was too little */
    /* The lists as they were when the file could grow no more. */
    record_offset stored_threads;
    record_offset stored_streams;

    uint32_t pid;
    uint32_t ranked;
    uint32_t rank;
    uint32_t world_size;
    uint32_t local_size;
    record_offset host; /* these three are texts */
    record_offset command;
    record_offset stall_path;
    int64_t started; /* wall time */

    _Atomic int64_t alive;  /* renewed every second */
    _Atomic int64_t moved;  /* when work was last added or seen to finish, at the latest */
    _Atomic uint32_t ended; /* enum snapshot_end, once the process knows */
    _Atomic uint32_t exit_status;
    _Atomic record_offset sticky_error; /* a text */
};

/* Times are by clock_now(). */
struct record {
    struct record_header header;
    _Atomic uint32_t size; /* of what is in use, from the start */
    _Atomic record_offset threads;
    _Atomic record_offset streams;
    _Atomic record_offset nccl;  /* see snapshot/record_nccl.h */
    _Atomic int64_t wall_offset; /* what makes a time one since the Unix epoch */
};

/* The newest items of one writing thread. An item is whole words long. */
struct record_ring {
    _Atomic record_offset items;
    _Atomic uint32_t capacity; /* a power of two */
    _Atomic uint64_t begun;
    _Atomic uint64_t written;
};

/* When its thread ends, a new one carries it on. */
struct record_thread {
    record_offset next;
    _Atomic uint32_t id;        /* 0 while it is free */
    _Atomic record_offset call; /* a text; 0 outside the hooks */
    _Atomic uint32_t held;      /* by pacing */
    _Atomic int64_t since;
    _Atomic uint64_t stream; /* the handles that the call names */
    _Atomic uint64_t event;
    struct record_ring launches;
    struct record_ring waits;
};

/* A position counts the calls that the stream has taken. It only grows, also when the record
 * passes to another stream. */
struct record_stream {
    record_offset next;
    _Atomic uint64_t handle;
    _Atomic uint64_t context;
    _Atomic uint64_t submitted;
    _Atomic uint64_t completed; /* a lower bound */
    _Atomic int64_t progress;   /* when it last moved, at the earliest, or became busy */
    _Atomic int64_t seen_busy;  /* when it was last certain to have work */
    /* The positions that an error ended, and that count as completed without having run. */
    _Atomic uint64_t failed_after;
    _Atomic uint64_t failed_until;
    _Atomic uint64_t suspect_until; /* the last of them that can have caused it */
    _Atomic uint64_t unreached;     /* a position that it had not passed at the following time */
    _Atomic int64_t unreached_time;
};

/* A line of Python. */
struct record_site {
    record_offset function; /* these two are texts */
    record_offset file;
    uint32_t line;
    uint16_t origin; /* enum snapshot_origin */
    uint16_t backward;
};

struct record_launch {
    uint64_t position; /* 0 when the driver refused it */
    uint64_t sequence;
    int64_t time;
    uint64_t handle;
    uint64_t stream_handle;
    struct dim3 grid;
    struct dim3 block;
    uint32_t shared_bytes;
    uint32_t thread;
    record_offset stream;
    record_offset call;   /* these three are texts */
    record_offset kernel; /* none for a graph */
    record_offset stack;  /* a frame a line */
    record_offset site;
    uint32_t unused;
};

struct record_wait {
    uint64_t position;
    int64_t time;
    uint64_t address;
    uint64_t wanted;
    uint64_t source_position; /* with `source`: where an event was recorded */
    record_offset source;
    record_offset stream;
    record_offset call;
    uint32_t thread;
    uint32_t flags;
    uint16_t kind; /* enum snapshot_wait_kind */
    uint16_t width;
};

typedef VECTOR(struct record_launch) launch_list;
typedef VECTOR(struct record_wait) wait_list;

/* NULL for none, and for what is not all within the record. */
const void *record_at(const struct record *record, record_offset offset, size_t size);
const char *record_text(const struct record *record, record_offset offset);
char *record_copy_text(const struct record *record, record_offset offset); /* from malloc */

int64_t record_wall_time(const struct record *record, int64_t time);

/* Declares `item` as each of the record's `threads` or `streams`. A list runs from the newest to
 * the oldest, so its offsets fall. */
#define record_each(type, item, record, list)                                          \
    for (const type *(item) = record_at(record, (record)->list, sizeof(type)); (item); \
         (item) = (item)->next < (const char *)(item) - (const char *)(record)         \
                      ? record_at(record, (item)->next, sizeof(type))                  \
                      : NULL)

/* Appends those of a thread's launches before number `end` that are still there, at most `limit`.
 */
void record_read_launches(const struct record *record, const struct record_thread *thread,
                          uint64_t end, uint64_t limit, launch_list *launches);

/* Puts them in order, oldest first, and drops all but the last `limit`. */
void record_keep_newest(launch_list *launches, size_t limit);

/* The newest `limit` of all threads, oldest first. */
void record_recent_launches(const struct record *record, size_t limit, launch_list *launches);

bool record_has_run(const struct record *record, record_offset stream, uint64_t position);

/* Whether an error ended it, so that it counts as run though it has not. */
bool record_has_failed(const struct record *record, record_offset stream, uint64_t position);

/* Appends the waits that are not known to have ended. */
void record_pending_waits(const struct record *record, wait_list *waits);

/* ---- Into a snapshot ---- */

/* Zeroed for none. */
struct snapshot_frame record_describe_site(const struct record *record, record_offset site);

void record_describe_launch(const struct record *record, const struct record_launch *launch,
                            struct snapshot *snapshot);

/* Adds the threads that are inside a call, without their names. */
void record_describe_calls(const struct record *record, struct snapshot *snapshot);

/* Adds the streams with unfinished work; those seen busy from `since` on count as confirmed. */
void record_describe_streams(const struct record *record, int64_t since, struct snapshot *snapshot);

/* Adds the newest launches, each stream's oldest unfinished ones, and the unfinished waits. */
void record_describe_work(const struct record *record, struct snapshot *snapshot);

/* All of the above: what the record says, of a live process and of a dead one. */
void record_describe(const struct record *record, int64_t busy_since, struct snapshot *snapshot);
