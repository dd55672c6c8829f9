/* The one place where a snapshot is made: the host's part, and then the GPU's if there is to be
 * one. Dumps, the watchdog, the signal, breakpoints and faults differ only in their options. */
#pragma once

#include "agent/control/request.h"

enum {
    DUMP_DEFAULT_SAMPLES = 2
};

#define DUMP_DEFAULT_INTERVAL (50 * MILLISECOND)

struct dump_options {
    const char *trigger;

    /* On the debugger thread, one of these: the request that it serves; or its session, with the
     * GPU suspended and to be left so. */
    const struct request *request;
    struct session *suspended;
    /* On any thread, with neither: why the GPU cannot be read. Nothing is waited for. */
    const char *unavailable;
    /* Or this, for a stall snapshot, which has the stacks: when the process last moved. */
    int64_t still_since;

    uint32_t samples;
    int64_t interval;
    bool stacks_only;
    bool warps;      /* also of a job that moves */
    bool with_peers; /* the other ranks are asked too, and will show whether its warps matter */
    bool unattended;
    bool known_to_stand; /* the caller has watched the streams itself */
};

void snapshot_assemble(const struct dump_options *options, struct snapshot *snapshot);

/* A snapshot_saver. */
char *snapshot_save_suspended(struct session *session, const char *trigger)
    __attribute__((nonnull));
