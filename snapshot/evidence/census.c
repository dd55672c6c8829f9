#include "snapshot/evidence/census.h"

#include <stdlib.h>

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    if (a->kernel != b->kernel)
        return COMPARE(a->kernel, b->kernel);
    if (a->pc != b->pc)
        return COMPARE(a->pc, b->pc);
    if (a->block != b->block)
        return COMPARE(a->block, b->block);
    return COMPARE(a->first_thread, b->first_thread);
}

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left;
    const struct place *b = right;
    return a->ordinal != b->ordinal ? COMPARE(a->ordinal, b->ordinal)
                                    : COMPARE(a->members, b->members);
}

static bool add_members(struct census *census, const struct snapshot *snapshot,
                        const struct snapshot_sample *sample, uint32_t index)
{
    const struct snapshot_warp *warp = &sample->warps.items[index];
    for (uint32_t left = warp->valid_lanes; left;) {
        struct member member = {
            .kernel = warp->kernel,
            .pc = snapshot_lane_pc(sample, warp, lowest_lane(left)),
            .block = dim3_flatten(warp->block, snapshot->kernels.items[warp->kernel].grid),
            .first_thread = warp->first_thread,
            .warp = index,
        };
        member.lanes = warp->lane_pcs == SNAPSHOT_NONE ? left : 0;
        for (uint32_t lane = 0; lane < WARP_LANES && member.lanes != left; lane++)
            if (snapshot_lane_pc(sample, warp, lane) == member.pc)
                member.lanes |= left & 1U << lane;
        left &= ~member.lanes;
        if (!vector_append(&census->members, member))
            return false;
    }
    return true;
}

bool census_init(struct census *census, const struct snapshot *snapshot,
                 const struct snapshot_sample *sample)
{
    for (uint32_t i = 0; i < sample->warps.count; i++)
        if (!add_members(census, snapshot, sample, i))
            return false;
    if (census->members.count > 1)
        qsort(census->members.items, census->members.count, sizeof(struct member), compare_members);
    struct place *place = NULL;
    vector_each (member, &census->members) {
        if (!place || place->members->kernel != member->kernel ||
            place->members->pc != member->pc) {
            place = vector_push(&census->places);
            if (!place)
                return false;
            place->members = member;
            place->ordinal =
                place > census->places.items && place[-1].members->kernel == member->kernel
                    ? place[-1].ordinal + 1
                    : 0;
        }
        place->count++;
    }
    if (census->places.count > 1)
        qsort(census->places.items, census->places.count, sizeof(struct place), compare_places);
    return true;
}

void census_deinit(struct census *census)
{
    vector_deinit(&census->members);
    vector_deinit(&census->places);
}

uint32_t census_find_warp(const struct snapshot_sample *sample, const struct snapshot_warp *warp)
{
    for (uint32_t i = 0; i < sample->warps.count; i++) {
        const struct snapshot_warp *other = &sample->warps.items[i];
        if (other->kernel == warp->kernel && other->first_thread == warp->first_thread &&
            dim3_equal(other->block, warp->block))
            return i;
    }
    return SNAPSHOT_NONE;
}
