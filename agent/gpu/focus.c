#include "agent/gpu/focus.h"

#include "agent/gpu/api_grids.h"
#include "agent/gpu/session.h"
#include "cubin/lines.h"

struct selector {
    uint32_t device;
    uint64_t grid_id;
    bool has_device;
    bool has_grid;
    struct dim3 block;
    struct dim3 thread;
};

const struct gpu_warp *focus_warp(struct session *session, struct gpu_thread thread)
{
    const gpu_warps *warps = session_warps(session, NULL);
    for (size_t i = 0; warps && i < warps->count; i++) {
        if (gpu_same_warp(warps->items[i].place, thread))
            return &warps->items[i];
    }
    return NULL;
}

static int compare_indices(struct dim3 a, struct dim3 b)
{
    if (a.z != b.z)
        return COMPARE(a.z, b.z);
    return a.y != b.y ? COMPARE(a.y, b.y) : COMPARE(a.x, b.x);
}

bool focus_precedes(const struct gpu_warp *a, const struct gpu_warp *b)
{
    if (a->place.device != b->place.device)
        return a->place.device < b->place.device;
    if (a->grid_id != b->grid_id)
        return a->grid_id < b->grid_id;
    int order = compare_indices(a->block, b->block);
    return (order ? order : compare_indices(a->first_thread, b->first_thread)) < 0;
}

bool focus_default(struct session *session, struct gpu_thread *thread)
{
    const gpu_warps *warps = session_warps(session, NULL);
    if (!warps || !warps->count)
        return false;
    const struct gpu_warp *first = warps->items;
    vector_each (warp, warps) {
        if (focus_precedes(warp, first))
            first = warp;
    }
    *thread = first->place;
    return true;
}

static struct api_grid grid_of(const struct gpu_warp *warp)
{
    struct api_grid grid = {0};
    api_read_grid(warp->place.device, warp->grid_id, &grid, NULL);
    return grid;
}

static struct dim3 thread_index(const struct gpu_warp *warp, uint32_t lane, struct dim3 block_size)
{
    return dim3_unflatten(dim3_flatten(warp->first_thread, block_size) + lane, block_size);
}

bool focus_lane_of(const struct gpu_warp *warp, struct dim3 index, uint32_t *lane)
{
    struct dim3 size = grid_of(warp).block;
    uint64_t offset = dim3_flatten(index, size) - dim3_flatten(warp->first_thread, size);
    if (index.x >= size.x || index.y >= size.y || offset >= WARP_LANES ||
        !(warp->valid_lanes >> offset & 1))
        return false;
    *lane = (uint32_t)offset;
    return true;
}

static bool select_by_place(struct session *session, json_object *at, struct gpu_thread current,
                            struct gpu_thread *thread, struct error *error)
{
    struct gpu_thread wanted = current;
    if (!json_read_u32(at, "device", GPU_DEVICE_LIMIT - 1, &wanted.device, error) ||
        !json_read_u32(at, "sm", UINT16_MAX, &wanted.sm, error) ||
        !json_read_u32(at, "slot", UINT8_MAX, &wanted.slot, error))
        return false;
    const struct gpu_warp *warp = focus_warp(session, wanted);
    if (!warp)
        return fail(error, ERROR_NOT_FOUND, "no warp is in slot %u of SM %u on GPU %u", wanted.slot,
                    wanted.sm, wanted.device);
    wanted.lane = warp->place.lane;
    if (!json_read_u32(at, "lane", WARP_LANES - 1, &wanted.lane, error))
        return false;
    if (!(warp->valid_lanes >> wanted.lane & 1))
        return fail(error, ERROR_NOT_FOUND, "lane %u of that warp has exited", wanted.lane);
    *thread = wanted;
    return true;
}

static bool find_thread(struct session *session, const struct selector *selector, bool in_that_grid,
                        struct gpu_thread *thread)
{
    vector_each (warp, session_warps(session, NULL)) {
        if (((in_that_grid || selector->has_device) && warp->place.device != selector->device) ||
            ((in_that_grid || selector->has_grid) && warp->grid_id != selector->grid_id) ||
            !dim3_equal(warp->block, selector->block))
            continue;
        *thread = warp->place;
        if (focus_lane_of(warp, selector->thread, &thread->lane))
            return true;
    }
    return false;
}

static bool select_by_index(struct session *session, json_object *at, struct gpu_thread current,
                            struct gpu_thread *thread, struct error *error)
{
    const struct gpu_warp *warp = focus_warp(session, current);
    struct selector selector = {
        .device = current.device,
        .grid_id = warp->grid_id,
        .has_device = json_get(at, "device"),
        .has_grid = json_get(at, "grid_id"),
        .block = warp->block,
        .thread = thread_index(warp, current.lane, grid_of(warp).block),
    };
    if (!json_read_u32(at, "device", GPU_DEVICE_LIMIT - 1, &selector.device, error) ||
        !json_read_u64(at, "grid_id", &selector.grid_id, error) ||
        !json_read_dim3(at, "block", &selector.block, error) ||
        !json_read_dim3(at, "thread", &selector.thread, error))
        return false;
    struct gpu_thread found;
    if (!find_thread(session, &selector, true, &found) &&
        !find_thread(session, &selector, false, &found))
        return fail(error, ERROR_NOT_FOUND,
                    "thread (%u,%u,%u) of block (%u,%u,%u) is not on the GPU: it has not started, "
                    "has exited or does not exist",
                    selector.thread.x, selector.thread.y, selector.thread.z, selector.block.x,
                    selector.block.y, selector.block.z);
    *thread = found;
    return true;
}

bool focus_select(struct session *session, json_object *at, const struct gpu_thread *current,
                  struct gpu_thread *thread, struct error *error)
{
    if (at && !json_object_is_type(at, json_type_object))
        return fail(error, ERROR_USAGE, "a thread is selected by an object");
    if (!session_warps(session, error))
        return false;
    struct gpu_thread base;
    if (current && focus_warp(session, *current))
        base = *current;
    else if (!focus_default(session, &base))
        return fail(error, ERROR_NOT_FOUND, "no warp is on the GPU");
    if (json_get(at, "sm") || json_get(at, "slot") || json_get(at, "lane"))
        return select_by_place(session, at, base, thread, error);
    return select_by_index(session, at, base, thread, error);
}

struct module *focus_module(struct session *session, const struct gpu_warp *warp, uint64_t pc)
{
    return module_holding(&session->modules, warp->place.device, pc, grid_of(warp).module);
}

bool focus_read_stack(struct session *session, struct gpu_thread thread, struct gpu_stack *stack,
                      struct error *error)
{
    struct gpu_warp warp;
    stack->depth = 0;
    if (!gpu_read_warp(thread, &warp, error))
        return false;
    struct module *module = module_find(&session->modules, grid_of(&warp).module);
    return cubin_is_in_kernel(module ? module_cubin(module, NULL) : NULL, warp.pcs[thread.lane]) ||
           gpu_read_stack(thread, stack, error);
}

void focus_describe_code(json_object *object, struct module *module, uint64_t pc)
{
    json_set_hex(object, "pc", pc);
    if (!module)
        return;
    json_set_hex(object, "module", module->id);
    struct cubin *cubin = module_cubin(module, NULL);
    struct cubin_frame frames[CUBIN_FRAME_LIMIT];
    if (!cubin || !cubin_frames_at(cubin, pc, frames, CUBIN_FRAME_LIMIT))
        return;
    json_set_text(object, "function", frames[0].function);
    json_set_text(object, "file", frames[0].file);
    if (frames[0].line)
        json_set_integer(object, "line", frames[0].line);
}

json_object *focus_json(struct session *session, struct gpu_thread thread)
{
    const struct gpu_warp *warp = focus_warp(session, thread);
    if (!warp)
        return NULL;
    struct api_grid grid = grid_of(warp);
    json_object *object = json_object_new_object();
    json_set_integer(object, "device", thread.device);
    json_set_integer(object, "sm", thread.sm);
    json_set_integer(object, "slot", thread.slot);
    json_set_integer(object, "lane", thread.lane);
    json_set_integer(object, "grid_id", (int64_t)warp->grid_id);
    json_set_dim3(object, "block", warp->block);
    json_set_dim3(object, "thread", thread_index(warp, thread.lane, grid.block));
    json_set_dim3(object, "grid_size", grid.grid);
    json_set_dim3(object, "block_size", grid.block);
    json_set_hex(object, "valid", warp->valid_lanes);
    json_set_hex(object, "active", warp->active_lanes);
    json_set_hex(object, "entry", grid.entry);

    struct module *module = module_find(&session->modules, grid.module);
    struct cubin *cubin = module ? module_cubin(module, NULL) : NULL;
    const struct cubin_function *kernel = cubin ? cubin_function_at(cubin, grid.entry) : NULL;
    json_set_text(object, "kernel", kernel ? kernel->name : NULL);
    uint64_t pc = warp->pcs[thread.lane];
    /* Without libelf the client can still read the kernel's own image. */
    focus_describe_code(object, cubin ? focus_module(session, warp, pc) : module, pc);
    return object;
}
