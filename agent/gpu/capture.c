#include "agent/gpu/capture.h"

#include <string.h>

#include "agent/gpu/api_grids.h"
#include "agent/gpu/evidence.h"
#include "agent/gpu/faults.h"
#include "agent/gpu/modules.h"
#include "agent/gpu/readiness.h"
#include "agent/gpu/session.h"
#include "agent/gpu/trimming.h"
#include "base/clock.h"
#include "base/scope.h"

enum {
    CONSTANTS_LIMIT = 64 << 10
};

static bool add_devices(struct session *session, struct snapshot *snapshot, struct error *error)
{
    for (uint32_t index = 0; index < GPU_DEVICE_LIMIT; index++) {
        if (!(session_devices(session) >> index & 1) || snapshot_device(snapshot, index))
            continue;
        struct snapshot_device device;
        if (!api_describe_device(index, &device, error))
            return false;
        readiness_complete_device(&device);
        if (!vector_append(&snapshot->devices, device)) {
            free(device.name);
            return fail_memory(error);
        }
    }
    return true;
}

static uint32_t add_image(struct capture *capture, const struct module *module)
{
    struct snapshot *snapshot = capture->snapshot;
    for (size_t i = 0; i < capture->editions.count; i++) {
        if (capture->editions.items[i] == module->edition)
            return (uint32_t)i;
    }
    struct error error = {.message = "out of memory"};
    size_t index = snapshot->images.count;
    void *bytes = module_fetch(module, &error);
    if (!bytes || !vector_append(&capture->cubins, NULL) ||
        !vector_append(&capture->editions, module->edition) ||
        !vector_append(&snapshot->images,
                       (struct snapshot_image){module->device, {bytes, module->size}})) {
        snapshot_note(snapshot, "A kernel's code is missing: %s.", error.message);
        capture->cubins.count = capture->editions.count = index;
        free(bytes);
        return SNAPSHOT_NONE;
    }
    capture->cubins.items[index] = cubin_create(bytes, module->size, NULL);
    return (uint32_t)index;
}

static void read_constants(struct snapshot *snapshot, const struct gpu_warp *warp,
                           struct snapshot_kernel *kernel)
{
    struct error error = {.message = "out of memory"};
    uint64_t address = 0;
    uint32_t size = 0;
    if (api_constant_bank(kernel->device, kernel->grid_id, 0, &address, &size, &error)) {
        size = MINIMUM(size, CONSTANTS_LIMIT);
        SCOPED_FREE uint8_t *bytes = malloc(size + 1);
        if (bytes && gpu_read_memory(warp->place, GPU_SPACE_PARAMETER, 0, bytes, size, &error)) {
            kernel->constants = (struct snapshot_bytes){TAKE(bytes), size};
            return;
        }
    }
    snapshot_note(snapshot, "A kernel's arguments are missing: %s.", error.message);
}

static void describe_kernel(struct capture *capture, const struct gpu_warp *warp,
                            struct snapshot_kernel *kernel)
{
    *kernel = (struct snapshot_kernel){
        .device = warp->place.device, .grid_id = warp->grid_id, .image = SNAPSHOT_NONE};
    struct error error;
    struct api_grid grid;
    if (!api_read_grid(kernel->device, kernel->grid_id, &grid, &error)) {
        snapshot_note(capture->snapshot, "A kernel's name and size are missing: %s.",
                      error.message);
        return;
    }
    kernel->entry = grid.entry;
    kernel->grid = grid.grid;
    kernel->block = grid.block;
    kernel->cluster = grid.cluster;
    gpu_read_resources(warp->place, &kernel->registers, &kernel->shared_bytes, NULL);
    read_constants(capture->snapshot, warp, kernel);

    const struct module *module = module_find(&capture->session->modules, grid.module);
    kernel->image = module ? add_image(capture, module) : SNAPSHOT_NONE;
    struct cubin *cubin =
        kernel->image == SNAPSHOT_NONE ? NULL : capture->cubins.items[kernel->image];
    const struct cubin_function *function = cubin ? cubin_function_at(cubin, grid.entry) : NULL;
    kernel->name = function ? strdup(function->name) : NULL;
}

static const struct snapshot_kernel *kernel_of(struct capture *capture, const struct gpu_warp *warp)
{
    vector_each (kernel, &capture->snapshot->kernels) {
        if (kernel->device == warp->place.device && kernel->grid_id == warp->grid_id)
            return kernel;
    }
    struct snapshot_kernel *kernel = vector_push(&capture->snapshot->kernels);
    if (kernel)
        describe_kernel(capture, warp, kernel);
    return kernel;
}

static bool is_divergent(const struct gpu_warp *warp)
{
    for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
        if (warp->valid_lanes >> lane & 1 && warp->pcs[lane] != gpu_warp_pc(warp))
            return true;
    }
    return false;
}

static bool add_warp(struct capture *capture, struct snapshot_sample *sample,
                     const struct gpu_warp *warp)
{
    const struct snapshot_kernel *kernel = kernel_of(capture, warp);
    if (!kernel)
        return false;
    struct snapshot_warp entry = {
        .pc = gpu_warp_pc(warp),
        .kernel = (uint32_t)(kernel - capture->snapshot->kernels.items),
        .block = warp->block,
        .first_thread = (uint32_t)dim3_flatten(warp->first_thread, kernel->block),
        .valid_lanes = warp->valid_lanes,
        .active_lanes = warp->active_lanes,
        .lane_pcs = SNAPSHOT_NONE,
        .sm = (uint16_t)warp->place.sm,
        .slot = (uint8_t)warp->place.slot,
        .at_breakpoint = warp->at_breakpoint,
    };
    if (is_divergent(warp)) {
        entry.lane_pcs = (uint32_t)sample->lane_pcs.count;
        uint64_t *pcs = vector_extend(&sample->lane_pcs, WARP_LANES);
        if (!pcs)
            return false;
        memcpy(pcs, warp->pcs, sizeof warp->pcs);
    }
    return vector_append(&sample->warps, entry);
}

static void read_awaited_words(struct snapshot *snapshot)
{
    vector_each (wait, &snapshot->waits) {
        if (wait->kind == SNAPSHOT_WAIT_VALUE)
            wait->current_known = gpu_read_memory((struct gpu_thread){0}, GPU_SPACE_GLOBAL,
                                                  wait->address, &wait->current, wait->width, NULL);
    }
}

bool capture_sample(struct capture *capture, bool frozen, struct error *error)
{
    struct session *session = capture->session;
    struct snapshot *snapshot = capture->snapshot;
    const gpu_warps *warps = session_warps(session, error);
    if (!warps || !add_devices(session, snapshot, error))
        return false;
    struct snapshot_sample *sample = vector_push(&snapshot->samples);
    if (!sample)
        return fail_memory(error);
    sample->time = clock_wall();
    vector_each (warp, warps) {
        if (!add_warp(capture, sample, warp))
            return fail_memory(error);
    }
    read_awaited_words(snapshot);
    evidence_collect(&(struct evidence_request){
        .snapshot = snapshot,
        .cubins = capture->cubins.items,
        .stacks_only = !capture->evidence,
        .may_step = !frozen,
    });
    /* Last, since it may add an image; with a fault there is no further sample. */
    faults_describe(session, snapshot);
    for (size_t i = 0; snapshot->samples.count > 1 && i < snapshot->faults.count; i++)
        snapshot->faults.items[i].warp = SNAPSHOT_NONE;
    return true;
}

void capture_fail(struct capture *capture, const struct error *error)
{
    struct snapshot *snapshot = capture->snapshot;
    if (snapshot->samples.count)
        snapshot_note(snapshot, "Sampling ended early: %s.", error->message);
    else
        snapshot->unavailable = strdup(error->message);
}

void capture_finish(struct capture *capture)
{
    const char *version = api_version();
    capture->snapshot->api_version = version ? strdup(version) : NULL;
    vector_each (cubin, &capture->cubins)
        cubin_destroy(*cubin);
    vector_deinit(&capture->cubins);
    vector_deinit(&capture->editions);
    trimming_apply(capture->snapshot);
}
