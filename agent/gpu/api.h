/* The rest of NVIDIA's debugger API: attaching, events, and whole devices. docs/driver.md has the
 * sequences. Failures are ERROR_DRIVER unless said otherwise. The debugger thread only, after
 * api_load and api_check, which come before it has any work. */
#pragma once

#include "agent/gpu/batch.h"
#include "agent/gpu/gpu.h"

enum api_event_kind {
    API_EVENT_OTHER,
    API_EVENT_CONTEXT_CREATED,
    API_EVENT_CONTEXT_DESTROYED,
    API_EVENT_IMAGE_LOADED,
    API_EVENT_IMAGE_UNLOADED,
    API_EVENT_FUNCTIONS_LOADED,
    API_EVENT_SUSPENDED,
    API_EVENT_ATTACHED,
    API_EVENT_DETACHED,
    API_EVENT_INTERNAL_ERROR,
    API_EVENT_TIMEOUT,
};

struct api_event {
    enum api_event_kind kind;
    uint32_t device;
    uint64_t context;
    uint64_t module;
    uint64_t handle;
    uint64_t size;
    bool system;
    const char *error;
};

struct api_exception {
    uint32_t sm;
    uint32_t code;
    uint64_t pc; /* 0 when unknown */
};

typedef VECTOR(struct api_exception) api_exceptions;

enum api_core_skip {
    API_SKIP_GLOBAL = 1 << 0,
    API_SKIP_SHARED = 1 << 1,
    API_SKIP_LOCAL = 1 << 2,
    API_SKIP_CONSTANT = 1 << 3,
};

/* Finds the driver's exports and calls none. ERROR_UNAVAILABLE. */
bool api_load(struct error *error);

/* Whether the library and the version are usable, and no other debugger is there.
 * ERROR_UNAVAILABLE. */
bool api_probe(struct error *error);

/* Before the first context: initializes the API and finalizes it again. */
bool api_check(struct error *error);

/* Any thread. NULL before api_probe has asked. */
const char *api_version(void);
bool api_has_context(void);

/* Events signal `wakeup`. `*replays` says that API_EVENT_ATTACHED will come. A failure leaves the
 * API finalized. A driver that is not ready is asked again for 2 s, but not past `deadline`. */
bool api_attach(int wakeup, int64_t deadline, bool *replays, struct error *error);

/* Detaching: suspend, begin, resume, wait for API_EVENT_DETACHED, end. */
bool api_begin_detach(struct error *error);
void api_end_detach(void);

/* `*found` is false when the queue is empty. */
bool api_next_event(bool synchronous, struct api_event *event, bool *found, struct error *error);
bool api_acknowledge(struct error *error);

bool api_device_count(uint32_t *count, struct error *error);
bool api_describe_device(uint32_t index, struct snapshot_device *device, struct error *error);

/* These succeed when the device is in that state already. A resume steps the warps that are at a
 * breakpoint past it. */
bool api_suspend(uint32_t device, bool has_context, struct error *error);
bool api_resume(uint32_t device, bool has_context, struct error *error);

/* Appends every resident warp, read in one call. */
bool api_read_warps(uint32_t device, gpu_warps *warps, struct error *error);
bool api_read_image(uint32_t device, uint64_t handle, void *bytes, uint64_t size,
                    struct error *error);

/* Also works on a running device, but then lags. */
bool api_read_exceptions(uint32_t device, api_exceptions *exceptions, struct error *error);

bool api_set_breakpoint(uint32_t device, uint64_t address, struct error *error);
bool api_unset_breakpoint(uint32_t device, uint64_t address, struct error *error);
bool api_write_core(const char *path, unsigned skipped, struct error *error);
