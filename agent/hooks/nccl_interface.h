/* What NCCL passes to a profiler plugin, declared here so that building needs no NCCL. An event is
 * declared as far as it is read. NCCL 2.29 and later also take version 5. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An event's type, and its bit in the mask of those that a plugin wants. */
enum {
    NCCL_EVENT_GROUP = 1 << 0,
    NCCL_EVENT_COLLECTIVE = 1 << 1,
    NCCL_EVENT_TRANSFER = 1 << 2,
    NCCL_EVENT_GROUP_CALL = 1 << 8,
    NCCL_EVENT_COLLECTIVE_CALL = 1 << 9,
    NCCL_EVENT_TRANSFER_CALL = 1 << 10,
};

struct nccl_collective {
    uint64_t sequence;
    const char *function;
    const void *buffers[2];
    size_t count;
    int root;
    const char *type;
};

struct nccl_transfer {
    const char *function;
    void *buffer;
    const char *type;
    size_t count;
    int peer;
};

/* Versions 2 (NCCL 2.24) and 3 (2.26). */
struct nccl_event_v2 {
    uint8_t type;
    void *parent;
    int rank;
    const char *communicator_name;
    uint64_t communicator;
    union {
        struct nccl_collective collective;
        struct nccl_transfer transfer;
    };
};

/* NCCL 2.27. */
struct nccl_event_v4 {
    uint8_t type;
    void *parent;
    int rank;
    union {
        struct nccl_collective collective;
        struct nccl_transfer transfer;
    };
};

/* NCCL 2.28. The calls come on the calling thread, before anything is connected or launched. */
struct nccl_event_v5 {
    uint64_t type;
    void *parent;
    int rank;
    union {
        struct nccl_collective_call {
            const char *function;
            size_t count;
            const char *type;
            int root;
            void *stream;
            bool captured;
        } collective_call;
        struct nccl_transfer_call {
            const char *function;
            size_t count;
            const char *type;
            void *stream;
            bool captured;
        } transfer_call;
        struct nccl_transfer transfer;
    };
};

/* Each returns 0 for success. */
struct nccl_plugin {
    const char *name;
    union {
        int (*v2)(void **context, int *mask);
        int (*v4)(void **context, int *mask, const char *name, uint64_t id, int nodes, int size,
                  int rank, void *log);
        int (*v5)(void **context, uint64_t id, int *mask, const char *name, int nodes, int size,
                  int rank, void *log);
    } open;
    int (*start)(void *context, void **handle, void *event);
    int (*stop)(void *handle);
    int (*change)(void *handle, int state, void *arguments);
    int (*close)(void *context);
};
