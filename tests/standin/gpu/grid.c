#include "tests/standin/gpu/grid.h"

#include "base/clock.h"
#include "tests/standin/debugger/session.h"
#include "tests/standin/gpu/fault.h"
#include "tests/standin/gpu/image.h"
#include "tests/standin/gpu/replay.h"

static struct warp *residents[DEVICE_LIMIT][SM_COUNT][WARPS_PER_SM];

struct warp *grid_warp_at(const struct device *device, uint32_t sm, uint32_t slot)
{
    if (sm >= SM_COUNT || slot >= WARPS_PER_SM)
        return NULL;
    struct warp *warp = residents[device - model.devices][sm][slot];
    return warp && warp->valid_lanes ? warp : NULL;
}

uint64_t *grid_breakpoint_at(const struct device *device, uint64_t address)
{
    vector_each (breakpoint, &device->breakpoints)
        if (*breakpoint == address)
            return breakpoint;
    return NULL;
}

/* Deals the blocks out to the SMs in turn. */
static void place_blocks(struct grid *grid)
{
    uint32_t threads = (uint32_t)dim3_volume(grid->launch->block);
    uint32_t warps = (threads + WARP_LANES - 1) / WARP_LANES;
    uint32_t taken[SM_COUNT] = {0};
    vector_each (other, &grid->device->grids)
        vector_each (warp, &(*other)->warps)
            taken[warp->sm] = MAXIMUM(taken[warp->sm], warp->slot + 1);
    uint64_t block = 0;
    for (uint32_t turn = 0; turn < SM_COUNT * BLOCKS_PER_SM; turn++) {
        uint32_t sm = turn % SM_COUNT;
        if (block == dim3_volume(grid->launch->grid) || taken[sm] + warps > WARPS_PER_SM)
            continue;
        for (uint32_t first = 0; first < threads; first += WARP_LANES) {
            uint32_t lanes = UINT32_MAX >> (WARP_LANES - MINIMUM(threads - first, WARP_LANES));
            struct warp warp = {.sm = sm,
                                .slot = taken[sm]++,
                                .block = block,
                                .first_thread = first,
                                .valid_lanes = lanes,
                                .active_lanes = lanes,
                                .pc = grid->launch->function->routine->address};
            must(vector_append(&grid->warps, warp));
        }
        block++;
    }
}

static bool is_released(const struct grid *grid)
{
    const uint32_t *gate = grid->launch->behavior.gate;
    return (!gate || __atomic_load_n(gate, __ATOMIC_ACQUIRE)) &&
           (!grid->launch->behavior.duration || clock_now() >= grid->deadline);
}

struct grid *grid_start(struct context *context, const struct launch *launch)
{
    struct device *device = &model.devices[context->device];
    struct grid draft = {.id = ++device->grids_started,
                         .context = context,
                         .device = device,
                         .launch = launch,
                         .deadline = clock_now() + launch->behavior.duration};
    if (is_released(&draft) && !launch->behavior.fault && device->breakpoints.count == 0)
        return NULL;
    struct grid *grid = must(malloc(sizeof *grid));
    *grid = draft;
    if (launch->behavior.recording)
        replay_place(grid);
    else
        place_blocks(grid);
    vector_each (warp, &grid->warps) {
        warp->grid = grid;
        residents[context->device][warp->sm][warp->slot] = warp;
    }
    must(vector_append(&device->grids, grid));
    return grid;
}

void grid_destroy(struct grid *grid)
{
    vector_each (warp, &grid->warps)
        residents[grid->context->device][warp->sm][warp->slot] = NULL;
    for (size_t index = grid->device->grids.count; index-- > 0;)
        if (grid->device->grids.items[index] == grid)
            vector_remove(&grid->device->grids, &grid->device->grids.items[index]);
    vector_deinit(&grid->warps);
    vector_deinit(&grid->patches);
    free(grid);
}

/* A block's warps are next to each other. */
#define each_sibling(sibling, warp)                                                        \
    for (struct warp *sibling = (struct warp *)(warp) - (warp)->first_thread / WARP_LANES; \
         (sibling) < (warp)->grid->warps.items + (warp)->grid->warps.count &&              \
         (sibling)->block == (warp)->block;                                                \
         (sibling)++)

bool grid_waits_at_barrier(const struct warp *warp)
{
    if (warp->barriers > 0)
        each_sibling(sibling, warp) if (sibling->valid_lanes &&
                                        sibling->barriers < warp->barriers) return true;
    return false;
}

static bool at_marked_place(const struct warp *warp)
{
    const struct launch *launch = warp->grid->launch;
    if (launch->behavior.last_warp_only &&
        warp->first_thread + WARP_LANES < dim3_volume(launch->block))
        return false;
    return warp->pc == launch->function->routine->address + launch->behavior.offset;
}

static bool can_move(const struct warp *warp)
{
    return warp->valid_lanes && !warp->faulted && !grid_waits_at_barrier(warp) &&
           (warp->grid->released || !at_marked_place(warp));
}

static void execute(struct warp *warp)
{
    if (warp->grid->launch->behavior.fault && at_marked_place(warp)) {
        fault_raise(warp);
        return;
    }
    struct image *image = warp->grid->launch->function->module->image;
    const struct routine *routine = image_routine_at(image, warp->pc);
    uint64_t offset = warp->pc - routine->address;
    const struct routine *callee = image_callee(image, routine, offset);
    warp->pc += INSTRUCTION_SIZE;
    warp->barriers += image_opcode(routine, offset) == OPCODE_BARRIER;
    if (callee && warp->depth < CALL_DEPTH_LIMIT) {
        warp->callers[warp->depth++] = warp->pc;
        warp->pc = callee->address;
    } else if (offset >= routine->last && warp->depth > 0) {
        warp->pc = warp->callers[--warp->depth];
    } else if (offset >= routine->last) {
        warp->valid_lanes = 0;
    }
}

/* A spinning warp comes back to its instruction, and so to a breakpoint there. */
static bool run_warp(struct warp *warp, uint64_t until)
{
    bool moved = false;
    for (;;) {
        bool stepping_over = warp->broken && can_move(warp);
        warp->broken = !stepping_over && warp->valid_lanes && !grid_waits_at_barrier(warp) &&
                       !warp->grid->device->deaf &&
                       grid_breakpoint_at(warp->grid->device, warp->pc);
        if (warp->broken || !can_move(warp) || (moved && warp->pc == until))
            return moved;
        execute(warp);
        moved = true;
    }
}

static bool run_warps(struct grid *grid)
{
    bool broken = false;
    for (bool moved = true; moved;) {
        moved = false;
        vector_each (warp, &grid->warps) {
            moved |= !warp->broken && run_warp(warp, 0);
            broken |= warp->broken;
        }
    }
    return broken;
}

bool grid_run(struct grid *grid)
{
    if (!grid->released && is_released(grid)) {
        grid->released = true;
        grid->settled = false;
    }
    if (grid->context->sticky_error || grid->launch->behavior.recording)
        return grid->context->sticky_error || grid->released;
    if (grid->settled)
        return false;
    grid->settled = true;
    if (run_warps(grid))
        fault_breakpoint(grid);
    vector_each (warp, &grid->warps)
        if (warp->valid_lanes)
            return grid->context->sticky_error;
    return true;
}

void grid_resume(struct grid *grid)
{
    grid->settled = false;
    if (grid->launch->behavior.recording)
        replay_next_sample(grid);
    fault_resume(grid);
    vector_each (warp, &grid->warps) {
        if (warp->broken && can_move(warp))
            execute(warp);
        warp->broken = false;
    }
}

/* A debugger's own pace is slower than any timer. */
static void skip_timer(struct grid *grid)
{
    grid->deadline = 0;
    grid->released |= is_released(grid);
}

static void release_barrier(struct warp *warp, uint64_t *moved)
{
    each_sibling(sibling, warp)
    {
        while (sibling->barriers < warp->barriers && can_move(sibling)) {
            sibling->broken = false;
            execute(sibling);
            *moved |= UINT64_C(1) << sibling->slot;
        }
    }
    if (grid_waits_at_barrier(warp))
        misuse("a warp is stepped across a barrier that never opens");
}

void grid_step(struct warp *warp, uint64_t *moved)
{
    *moved |= UINT64_C(1) << warp->slot;
    warp->broken = false;
    warp->steps++;
    skip_timer(warp->grid);
    if (warp->grid->launch->behavior.recording) {
        replay_step(warp);
        return;
    }
    if (can_move(warp))
        execute(warp);
    if (grid_waits_at_barrier(warp))
        release_barrier(warp, moved);
}

bool grid_run_until(struct warp *warp, uint64_t pc)
{
    if (warp->grid->launch->behavior.recording)
        return false;
    skip_timer(warp->grid);
    warp->broken = grid_breakpoint_at(warp->grid->device, warp->pc);
    run_warp(warp, pc);
    return warp->pc == pc || warp->broken || warp->faulted || !warp->valid_lanes ||
           grid_waits_at_barrier(warp);
}
