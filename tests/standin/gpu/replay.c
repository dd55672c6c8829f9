#include "tests/standin/gpu/replay.h"

#include "snapshot/snapshot.h"

static const struct snapshot_sample *sample_of(const struct grid *grid)
{
    const struct snapshot *snapshot = grid->launch->behavior.recording;
    return snapshot ? &snapshot->samples.items[grid->sample] : NULL;
}

const struct snapshot_kernel *replay_kernel(const struct grid *grid)
{
    const struct snapshot *snapshot = grid->launch->behavior.recording;
    return snapshot ? &snapshot->kernels.items[grid->launch->behavior.recorded_kernel] : NULL;
}

static void adopt(struct grid *grid, struct warp *warp, const struct snapshot_warp *recorded)
{
    *warp = (struct warp){.grid = grid,
                          .sm = recorded->sm,
                          .slot = recorded->slot,
                          .block = dim3_flatten(recorded->block, grid->launch->grid),
                          .first_thread = recorded->first_thread,
                          .valid_lanes = recorded->valid_lanes,
                          .active_lanes = recorded->active_lanes,
                          .pc = recorded->pc,
                          .recorded = (uint32_t)(recorded - sample_of(grid)->warps.items)};
}

void replay_place(struct grid *grid)
{
    vector_each (recorded, &sample_of(grid)->warps)
        if (recorded->kernel == grid->launch->behavior.recorded_kernel)
            adopt(grid, must(vector_push(&grid->warps)), recorded);
}

void replay_next_sample(struct grid *grid)
{
    const struct snapshot *snapshot = grid->launch->behavior.recording;
    grid->sample = (grid->sample + 1) % snapshot->samples.count;
    vector_each (warp, &grid->warps)
        warp->valid_lanes = 0;
    const struct snapshot_warp *recorded = sample_of(grid)->warps.items;
    const struct snapshot_warp *end = recorded + sample_of(grid)->warps.count;
    vector_each (warp, &grid->warps) {
        while (recorded < end && recorded->sm * WARPS_PER_SM + recorded->slot <
                                     (int)(warp->sm * WARPS_PER_SM + warp->slot))
            recorded++;
        if (recorded < end && recorded->sm == warp->sm && recorded->slot == warp->slot &&
            recorded->kernel == grid->launch->behavior.recorded_kernel)
            adopt(grid, warp, recorded);
    }
}

void replay_step(struct warp *warp)
{
    vector_each (probe, &sample_of(warp->grid)->probes)
        if (probe->warp == warp->recorded && probe->steps == warp->steps)
            warp->pc = probe->pc;
}

uint64_t replay_lane_pc(const struct warp *warp, uint32_t lane)
{
    const struct snapshot_sample *sample = sample_of(warp->grid);
    if (!sample || (warp->active_lanes >> lane & 1))
        return warp->pc;
    return snapshot_lane_pc(sample, &sample->warps.items[warp->recorded], lane);
}

/* The thread's own probe, else the nearest thing to it. */
static const struct snapshot_probe *probe_of(const struct warp *warp, uint32_t lane, bool registers)
{
    const struct snapshot_probe *best = NULL;
    int best_score = -1;
    vector_each (probe, &sample_of(warp->grid)->probes) {
        if (probe->pc != replay_lane_pc(warp, lane) || (registers && probe->registers.count == 0))
            continue;
        int score = probe->warp != warp->recorded
                        ? 0
                        : 1 + (probe->lane == lane) + (probe->steps == warp->steps);
        if (score > best_score) {
            best = probe;
            best_score = score;
        }
    }
    return best;
}

uint32_t replay_callers(const struct warp *warp, uint32_t lane, uint64_t callers[CALL_DEPTH_LIMIT])
{
    const struct snapshot_probe *probe = sample_of(warp->grid) ? probe_of(warp, lane, false) : NULL;
    uint32_t depth =
        probe ? (uint32_t)MINIMUM(probe->callers.count, CALL_DEPTH_LIMIT) : warp->depth;
    for (uint32_t level = 0; level < depth; level++)
        callers[level] = probe ? probe->callers.items[level] : warp->callers[depth - 1 - level];
    return depth;
}

static uint32_t recorded_register(const struct snapshot_probe *probe, enum standin_space space,
                                  uint64_t number)
{
    switch (space) {
    case STANDIN_REGISTER:
        return number < probe->registers.count ? probe->registers.items[number] : 0;
    case STANDIN_UNIFORM_REGISTER:
        return number < probe->uniform_registers.count ? probe->uniform_registers.items[number] : 0;
    case STANDIN_PREDICATE:
        return probe->predicates >> number & 1;
    default:
        return probe->uniform_predicates >> number & 1;
    }
}

bool replay_read_thread(const struct warp *warp, uint32_t lane, enum standin_space space,
                        uint64_t address, uint8_t *byte)
{
    const struct snapshot_sample *sample = sample_of(warp->grid);
    if (!sample)
        return false;
    if (space == STANDIN_LOCAL || space == STANDIN_SHARED)
        return snapshot_read_memory(
            sample, space == STANDIN_LOCAL ? SNAPSHOT_SPACE_LOCAL : SNAPSHOT_SPACE_SHARED,
            warp->recorded, lane, address, byte, 1);
    if (space == STANDIN_PARAMETER) {
        const struct snapshot_bytes *constants = &replay_kernel(warp->grid)->constants;
        *byte = address < constants->size ? constants->data[address] : 0;
        return true;
    }
    const struct snapshot_probe *probe = probe_of(warp, lane, true);
    uint32_t word = probe ? recorded_register(probe, space, address / sizeof word) : 0;
    *byte = ((const uint8_t *)&word)[address % sizeof word];
    return true;
}

bool replay_read_global(const struct grid *grid, uint64_t address, void *bytes, size_t size)
{
    return sample_of(grid) && snapshot_read_memory(sample_of(grid), SNAPSHOT_SPACE_GLOBAL,
                                                   SNAPSHOT_NONE, 0, address, bytes, size);
}

bool replay_read_generic(const struct warp *warp, uint32_t lane, uint64_t address, void *bytes,
                         size_t size)
{
    const struct snapshot_sample *sample = sample_of(warp->grid);
    return sample && snapshot_read_memory(sample, SNAPSHOT_SPACE_GENERIC, warp->recorded, lane,
                                          address, bytes, size);
}
