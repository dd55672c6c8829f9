/* The few constants and layouts of the driver API that the stand-in and its target share, so that
 * neither needs the CUDA toolkit. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/dim3.h"

enum status {
    STATUS_SUCCESS = 0,
    STATUS_INVALID_VALUE = 1,
    STATUS_NOT_INITIALIZED = 3,
    STATUS_DEINITIALIZED = 4,
    STATUS_INVALID_DEVICE = 101,
    STATUS_INVALID_IMAGE = 200,
    STATUS_INVALID_CONTEXT = 201,
    STATUS_FILE_NOT_FOUND = 301,
    STATUS_INVALID_HANDLE = 400,
    STATUS_ILLEGAL_STATE = 401,
    STATUS_NOT_FOUND = 500,
    STATUS_NOT_READY = 600,
    STATUS_ILLEGAL_ADDRESS = 700,
    STATUS_CONTEXT_DESTROYED = 709,
    STATUS_ASSERT = 710,
    STATUS_ALREADY_REGISTERED = 712,
    STATUS_NOT_REGISTERED = 713,
    STATUS_MISALIGNED_ADDRESS = 716,
    STATUS_LAUNCH_FAILED = 719,
    STATUS_CAPTURE_UNSUPPORTED = 900,
    STATUS_CAPTURE_INVALIDATED = 901,
    STATUS_CAPTURE_IMPLICIT = 906,
    STATUS_CAPTURED_EVENT = 907,
    STATUS_UNKNOWN = 999,
};

enum {
    CUDA_VERSION_SERVED = 13000,
    STREAM_LEGACY = 1,
    STREAM_PER_THREAD = 2,
    STREAM_NON_BLOCKING = 1,
    RESOLVE_PER_THREAD = 2,
    LAUNCH_ATTRIBUTE_PROGRAMMATIC = 6,
    BATCH_WAIT_32 = 1,
    HOST_TASK_SPINS = 1,
    COREDUMP_ON_EXCEPTION = 1,
    COREDUMP_FILE = 5,
};

enum memory_type {
    MEMORY_PAGEABLE,
    MEMORY_PINNED,
    MEMORY_DEVICE,
};

enum capture_mode {
    CAPTURE_GLOBAL,
    CAPTURE_THREAD_LOCAL,
    CAPTURE_RELAXED,
};

enum wait_test {
    WAIT_AT_LEAST,
    WAIT_EQUAL,
    WAIT_AND,
    WAIT_NOR,
};

struct launch_attribute {
    uint64_t id;
    uint64_t value[8];
};

struct launch_configuration {
    struct dim3 grid;
    struct dim3 block;
    uint32_t shared_bytes;
    void *stream;
    const struct launch_attribute *attributes;
    uint32_t attribute_count;
};

struct kernel_node {
    void *function;
    struct dim3 grid;
    struct dim3 block;
    uint32_t shared_bytes;
    void **arguments;
    void **extra;
    void *kernel;
    void *context;
};

struct batch_operation {
    uint32_t kind;
    void *address;
    uint64_t value;
    uint32_t flags;
    uint64_t padding[2];
};
