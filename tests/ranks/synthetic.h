/* Synthetic jobs with tensor, data and pipeline groups, run until a planted fault stops them. */
#pragma once

#include "snapshot/snapshot.h"

enum fault_kind {
    PLANTED_NOTHING, /* it is caught in the middle of a step */
    PLANTED_LOCK,    /* the culprit's host stops before an operation */
    PLANTED_SKIP,
    PLANTED_COUNT,
    PLANTED_TYPE,
    PLANTED_EXTRA,   /* it calls one of its groups from a new line */
    PLANTED_KERNEL,  /* its own work before the operation never ends */
    PLANTED_DEATH,   /* with its step queued */
    PLANTED_NETWORK, /* the operation never ends, though all have called it */
    PLANTED_KINDS,
};

struct plan {
    uint32_t tensor;
    uint32_t data;
    uint32_t stages;
    enum fault_kind fault;
    uint32_t culprit;
    uint32_t place;  /* which of its step's operations, modulo their number */
    uint32_t lag;    /* how many finished operations a rank may not know to have finished */
    uint32_t layers; /* how many more times a step makes its tensor group's all-reduce */
    bool timed_out;  /* every rank has died since, with its communicators aborted */
    bool unnumbered; /* all have inherited one task's variables */
};

struct synthetic;

struct synthetic *synthetic_run(const struct plan *plan);
void synthetic_destroy(struct synthetic *job);

/* Fills an empty snapshot. */
void synthetic_snapshot(const struct synthetic *job, uint32_t rank, struct snapshot *snapshot);
