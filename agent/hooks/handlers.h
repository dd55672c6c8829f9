/* The kinds of hook, and their handlers. The program's threads. */
#pragma once

#include "agent/hooks/call.h"

/* What the agent does around a call: X(kind, the function that does it). */
#define HOOK_KINDS(X)                              \
    X(INIT, handle_init)                           \
    X(CORE_DUMPS, handle_core_dumps)               \
    X(LAUNCH, handle_launch)                       \
    X(LAUNCH_CONFIGURED, handle_launch_configured) \
    X(LAUNCH_LIST, handle_launch_list)             \
    X(LAUNCH_OLD, handle_launch_old)               \
    X(LAUNCH_GRAPH, handle_launch_graph)           \
    X(ENQUEUE, handle_enqueue)                     \
    X(WRITE_VALUE, handle_write_value)             \
    X(MEMSET, handle_memset)                       \
    X(DOWNLOAD, handle_download)                   \
    X(DEVICE_COPY, handle_device_copy)             \
    X(ANY_COPY, handle_any_copy)                   \
    X(COPY, handle_copy)                           \
    X(UPLOAD, handle_upload)                       \
    X(CREATE_EVENT, handle_create_event)           \
    X(DESTROY_EVENT, handle_destroy_event)         \
    X(RECORD_EVENT, handle_record_event)           \
    X(WAIT_EVENT, handle_wait_event)               \
    X(RECORD_CONTEXT, handle_record_context)       \
    X(RECORD_GREEN, handle_record_context)         \
    X(ORDER_CONTEXT, handle_order_context)         \
    X(WAIT_32, handle_wait_32)                     \
    X(WAIT_64, handle_wait_64)                     \
    X(WAIT_BATCH, handle_wait_batch)               \
    X(WAIT_SEMAPHORE, handle_wait_semaphore)       \
    X(HOST_FUNCTION, handle_host_function)         \
    X(CALLBACK, handle_host_function)              \
    X(AWAIT_STREAM, handle_stream_done)            \
    X(QUERY_STREAM, handle_stream_done)            \
    X(AWAIT_CONTEXT, handle_context_done)          \
    X(AWAIT_EVENT, handle_event_done)              \
    X(QUERY_EVENT, handle_event_done)              \
    X(ALLOCATE, handle_allocate)                   \
    X(ALLOCATE_PITCHED, handle_allocate_pitched)   \
    X(MAP, handle_map)                             \
    X(FREE, handle_free)                           \
    X(DESTROY_STREAM, handle_destroy_stream)       \
    X(BEGIN_CAPTURE, handle_begin_capture)         \
    X(END_CAPTURE, handle_end_capture)             \
    X(BEGIN_CIG_CAPTURE, handle_begin_cig_capture) \
    X(END_CIG_CAPTURE, handle_end_cig_capture)     \
    X(INSTANTIATE, handle_instantiate)             \
    X(DESTROY_GRAPH, handle_destroy_graph)         \
    X(LOAD_LIBRARY, handle_load)                   \
    X(LOAD, handle_load)                           \
    X(UNLOAD, handle_unload)                       \
    X(SWITCH_CONTEXT, handle_switch_context)       \
    X(CREATE_CONTEXT, handle_create_context)       \
    X(DESTROY_CONTEXT, handle_destroy_context)     \
    X(CREATE_GREEN, handle_create_green)           \
    X(DESTROY_GREEN, handle_destroy_green)         \
    X(RETAIN_PRIMARY, handle_retain_primary)       \
    X(RELEASE_PRIMARY, handle_release_primary)     \
    X(RESET_PRIMARY, handle_reset_primary)

enum hook_kind {
    HOOK_RESOLVE, /* which entry.c handles */
#define HOOK_KIND_VALUE(kind, handler) HOOK_##kind,
    HOOK_KINDS(HOOK_KIND_VALUE)
};

/* The kinds up to this one are handled before cuInit too, and with no record of the thread. */
#define HOOK_LAST_BEFORE_INIT HOOK_CORE_DUMPS

#define HOOK_KIND_HANDLER(kind, handler) int handler(struct call *call);
HOOK_KINDS(HOOK_KIND_HANDLER)
