/* The GPU's side of a snapshot, one sample at a time. The debugger thread only. */
#pragma once

#include "agent/gpu/session.h"

/* Set the first three and zero the rest. */
struct capture {
    struct session *session;
    struct snapshot *snapshot;
    bool evidence;                 /* false reads stacks only */
    VECTOR(struct cubin *) cubins; /* these two run parallel to the snapshot's images */
    VECTOR(uint64_t) editions;
};

/* Adds a sample of the suspended GPU. `frozen` forbids moving any warp. */
bool capture_sample(struct capture *capture, bool frozen, struct error *error);

/* Records why there is no sample, or no further one. */
void capture_fail(struct capture *capture, const struct error *error);

/* Completes the snapshot and frees the rest. */
void capture_finish(struct capture *capture);
