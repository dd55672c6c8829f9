/* The handlers behind the debugger API's table, and the state that they share. */
#pragma once

#include <cudadebugger.h>

#include "tests/standin/debugger/session.h"

struct api_version {
    uint32_t major;
    uint32_t minor;
    uint32_t revision;
};

/* session.c */
struct api_version session_version(void);
bool session_initialized(void);
void session_touch(void);
void session_contexts_changed(const struct context *context);
CUDBGResult api_initialize(void);
CUDBGResult api_finalize(void);
CUDBGResult api_initialize_attach_stub(void);
CUDBGResult api_clear_attach_state(void);
CUDBGResult api_request_cleanup(uint32_t resume_flag);
CUDBGResult api_capabilities(CUDBGCapabilityFlags *capabilities);
CUDBGResult api_suspend(uint32_t device);
CUDBGResult api_resume(uint32_t index);

/* events.c */
void events_reset(void);
/* Gives the event's number. */
uint64_t events_post(CUDBGEvent event);
/* For the kinds that carry nothing but perhaps an error code. */
void events_send(CUDBGEventKind kind);
/* Tells a debugger that has just attached about every context and image. */
void events_describe_job(void);
CUDBGResult api_set_callback(void (*callback)(void *data));
CUDBGResult api_next_event(CUDBGEventQueueType queue, CUDBGEvent *event);
CUDBGResult api_acknowledge(void);
CUDBGResult api_set_launch_notification(CUDBGKernelLaunchNotifyMode mode);

/* devices.c */
CUDBGResult api_device_count(uint32_t *count);
CUDBGResult api_device_name(uint32_t device, char *name, uint32_t size);
CUDBGResult api_sm_type(uint32_t device, char *name, uint32_t size);
CUDBGResult api_pci(uint32_t device, uint32_t *bus, uint32_t *slot);
CUDBGResult api_sm_count(uint32_t device, uint32_t *count);
CUDBGResult api_warp_count(uint32_t device, uint32_t *count);
CUDBGResult api_lane_count(uint32_t device, uint32_t *count);
CUDBGResult api_register_count(uint32_t device, uint32_t *count);
CUDBGResult api_uniform_register_count(uint32_t device, uint32_t *count);
CUDBGResult api_predicate_count(uint32_t device, uint32_t *count);
CUDBGResult api_image(uint32_t device, const struct module *module, CUDBGElfImageType type,
                      void *bytes, uint64_t size);
CUDBGResult api_loaded_functions(uint32_t device, const struct module *module,
                                 CUDBGLoadedFunctionInfo *functions, uint32_t first,
                                 uint32_t count);
CUDBGResult api_set_breakpoint(uint32_t index, uint64_t address);
CUDBGResult api_unset_breakpoint(uint32_t device, uint64_t address);
CUDBGResult api_grid(uint32_t device, uint64_t id, CUDBGGridInfo *info);
CUDBGResult api_constant_bank(uint32_t device, uint64_t id, uint32_t bank, uint64_t *address,
                              uint32_t *size);
CUDBGResult api_exception_mask(uint32_t index, uint64_t *mask, uint32_t words);
CUDBGResult api_sm_exception(uint32_t index, uint32_t sm, CUDBGException_t *exception, uint64_t *pc,
                             bool *pc_valid);
CUDBGResult api_core(const char *path);
CUDBGException_t device_exception(const struct device *device);

/* batch.c */
CUDBGResult api_batch_sizes(uint32_t device, CUDBGDeviceInfoSizes *sizes);
CUDBGResult api_batch(uint32_t device, CUDBGDeviceInfoQueryType_t type, void *bytes, uint32_t size,
                      uint32_t *used);
CUDBGResult api_valid_warps(uint32_t device, uint32_t sm, uint64_t *mask);
CUDBGResult api_broken_warps(uint32_t device, uint32_t sm, uint64_t *mask);

/* warps.c. The table has checked the device, SM and slot, and passes the warp in their place. */
CUDBGException_t warp_exception(const struct warp *warp);
CUDBGResult api_warp_state(struct warp *warp, CUDBGWarpState *state);
CUDBGResult api_warp_resources(struct warp *warp, CUDBGWarpResources *resources);
CUDBGResult api_callers(struct warp *warp, uint32_t lane, uint64_t *addresses, uint32_t limit,
                        uint32_t *depth, uint32_t *system_depth);
CUDBGResult api_step(struct warp *warp, uint32_t lane, uint32_t count, uint32_t flags,
                     uint64_t *moved);
CUDBGResult api_run_until(uint32_t device, uint32_t sm, uint64_t slots, uint64_t pc);
CUDBGResult api_read_registers(struct warp *warp, uint32_t lane, uint32_t first, uint32_t count,
                               uint32_t *values);
CUDBGResult api_write_register(struct warp *warp, uint32_t lane, uint32_t number, uint32_t value);
CUDBGResult api_read_uniform_registers(struct warp *warp, uint32_t first, uint32_t count,
                                       uint32_t *values);
CUDBGResult api_write_uniform_register(struct warp *warp, uint32_t number, uint32_t value);
CUDBGResult api_read_predicates(struct warp *warp, uint32_t lane, uint32_t count, uint32_t *values);
CUDBGResult api_write_predicates(struct warp *warp, uint32_t lane, uint32_t count,
                                 const uint32_t *values);
CUDBGResult api_read_uniform_predicates(struct warp *warp, uint32_t count, uint32_t *values);
CUDBGResult api_write_uniform_predicates(struct warp *warp, uint32_t count, const uint32_t *values);

/* memory.c */
CUDBGResult api_read_global(uint64_t address, void *bytes, uint32_t size);
CUDBGResult api_write_global(uint64_t address, const void *bytes, uint32_t size);
CUDBGResult api_read_code(uint32_t device, uint64_t address, void *bytes, uint32_t size);
CUDBGResult api_read_generic(struct warp *warp, uint32_t lane, uint64_t address, void *bytes,
                             uint32_t size);
CUDBGResult api_write_generic(struct warp *warp, uint32_t lane, uint64_t address, const void *bytes,
                              uint32_t size);
CUDBGResult api_read_local(struct warp *warp, uint32_t lane, uint64_t address, void *bytes,
                           uint32_t size);
CUDBGResult api_write_local(struct warp *warp, uint32_t lane, uint64_t address, const void *bytes,
                            uint32_t size);
CUDBGResult api_read_shared(struct warp *warp, uint64_t address, void *bytes, uint32_t size);
CUDBGResult api_write_shared(struct warp *warp, uint64_t address, const void *bytes, uint32_t size);
CUDBGResult api_read_parameters(struct warp *warp, uint64_t address, void *bytes, uint32_t size);
CUDBGResult api_write_parameters(struct warp *warp, uint64_t address, const void *bytes,
                                 uint32_t size);

enum {
    REGISTER_COUNT = 255,
    UNIFORM_REGISTER_COUNT = 63,
    PREDICATE_COUNT = 8,
};

static inline CuDim3 api_dim3(struct dim3 value)
{
    return (CuDim3){value.x, value.y, value.z};
}
