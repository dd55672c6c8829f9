/* The part of the record (snapshot/record.h) that holds NCCL's communicators and operations. One
 * thread at a time writes it, and any may read it meanwhile. */
#pragma once

#include "snapshot/record.h"

enum {
    RECORD_OPERATIONS = 16384 /* the newest are kept */
};

/* How many sends to one peer, and receives from it, have been called. */
struct record_peer {
    _Atomic uint64_t transfers[2]; /* the sends first */
};

struct record_communicator {
    record_offset next;
    record_offset name; /* a text */
    uint64_t id;
    uint32_t rank;
    uint32_t size; /* 0 before NCCL 2.27 */
    _Atomic uint64_t collectives;
    _Atomic record_offset peers; /* by their rank in it */
    _Atomic uint32_t peer_count;
    _Atomic uint32_t closed;
};

struct record_operation {
    _Atomic uint64_t number;   /* from 1; 0 while it is being written */
    _Atomic uint64_t sequence; /* 0 while a transfer's peer is not known */
    _Atomic uint64_t count;
    _Atomic int64_t time;
    _Atomic uint64_t position; /* 0 until it is launched */
    _Atomic record_offset stream;
    _Atomic record_offset communicator;
    _Atomic record_offset site;
    _Atomic uint32_t peer;
    _Atomic uint32_t batch;
    _Atomic uint8_t kind;    /* enum snapshot_operation_kind */
    _Atomic uint8_t element; /* enum snapshot_element */
    _Atomic uint8_t replayed;
};

struct record_nccl {
    _Atomic record_offset communicators;
    _Atomic uint32_t uncounted; /* an operation has gone unrecorded, so that sequences are off */
    _Atomic uint64_t written;
    struct record_operation operations[RECORD_OPERATIONS];
};

/* Adds the communicators, the unfinished operations and the newest finished ones. What was learnt
 * of the streams from `since` on counts as still true. Unless the process has ended, a call that
 * was never launched on a communicator that is closed is over. */
void record_describe_nccl(const struct record *record, int64_t since, bool has_ended,
                          struct snapshot *snapshot);
