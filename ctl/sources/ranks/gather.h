/* The ways in which the snapshots of a job's processes arrive. The main thread calls these; they
 * use more, from which they call the receiver. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "snapshot/snapshot.h"

/* Everything that is passed to these is borrowed. */
struct receiver {
    void *context;
    /* `file` is where it was read from, or NULL. */
    bool (*snapshot)(void *context, const struct snapshot *snapshot, const char *file,
                     struct error *error);
    /* A process that gave none. Only its pid, host and rank are filled in. */
    void (*failure)(void *context, const struct snapshot *process, const char *problem);
    /* What a node passed to gather_relay(); true when that was about a process. */
    bool (*message)(void *context, const struct buffer *message);
    /* A sentence for the report. `loss` is set when a file could not be read. */
    void (*note)(void *context, const char *text, bool loss);
    /* A line that the launcher printed. */
    void (*remark)(const char *line);
};

/* Snapshots and core files; a directory stands for the files in it that are named so. */
bool gather_files(const struct receiver *receiver, char *const *paths, struct error *error);

struct gather_plan {
    json_object *params; /* of the method `dump`; borrowed */
    int64_t settle;      /* how long after the latest launch a hang can first be told */
    int64_t deadline;
    const char *run;    /* on a node: names the run, of whose processes only one dumps each agent */
    const char *chosen; /* "+4711+4712": only these processes; NULL for all */
};

/* Dumps every agent of this host at once, and adds the records of those of their peers that
 * have died here. ERROR_NO_AGENT when there is none. */
bool gather_agents(const struct receiver *receiver, struct gather_plan plan, struct error *error);

/* Has `launcher`, a shell command, run `words` (which end with NULL) and takes what they relay.
 * The launcher is ended once `deadline` has passed and no more is arriving. */
bool gather_through(const struct receiver *receiver, const char *launcher, const char *const *words,
                    int64_t deadline, struct error *error);

/* On a node: sends a message to the gather_through() that started this process. Any thread. */
void gather_relay(const struct buffer *message);

/* For the sources themselves. Calls `work` for each index below `count`, on up to `threads`
 * threads, and waits for them. */
void gather_each(size_t count, size_t threads, void (*work)(size_t index, void *context),
                 void *context);
void gather_note(const struct receiver *receiver, bool loss, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
