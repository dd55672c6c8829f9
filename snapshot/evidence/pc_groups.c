#include "snapshot/evidence/pc_groups.h"

#include <stdlib.h>

static int compare_members(const void *left, const void *right)
{
    const struct pc_member *a = left;
    const struct pc_member *b = right;
    if (a->kernel != b->kernel)
        return COMPARE(a->kernel, b->kernel);
    if (a->pc != b->pc)
        return COMPARE(a->pc, b->pc);
    if (a->block != b->block)
        return COMPARE(a->block, b->block);
    return COMPARE(a->first_thread, b->first_thread);
}

static int compare_groups(const void *left, const void *right)
{
    const struct pc_group *a = left;
    const struct pc_group *b = right;
    return a->ordinal != b->ordinal ? COMPARE(a->ordinal, b->ordinal)
                                    : COMPARE(a->members, b->members);
}

static bool add_members(struct pc_groups *groups, const struct snapshot *snapshot,
                        const struct snapshot_sample *sample, uint32_t index)
{
    const struct snapshot_warp *warp = &sample->warps.items[index];
    for (uint32_t left = warp->valid_lanes; left;) {
        struct pc_member member = {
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
        if (!vector_append(&groups->members, member))
            return false;
    }
    return true;
}

bool pc_groups_init(struct pc_groups *groups, const struct snapshot *snapshot,
                    const struct snapshot_sample *sample)
{
    for (uint32_t i = 0; i < sample->warps.count; i++)
        if (!add_members(groups, snapshot, sample, i))
            return false;
    if (groups->members.count > 1)
        qsort(groups->members.items, groups->members.count, sizeof(struct pc_member),
              compare_members);
    struct pc_group *group = NULL;
    vector_each (member, &groups->members) {
        if (!group || group->members->kernel != member->kernel ||
            group->members->pc != member->pc) {
            group = vector_push(&groups->list);
            if (!group)
                return false;
            group->members = member;
            group->ordinal =
                group > groups->list.items && group[-1].members->kernel == member->kernel
                    ? group[-1].ordinal + 1
                    : 0;
        }
        group->count++;
    }
    if (groups->list.count > 1)
        qsort(groups->list.items, groups->list.count, sizeof(struct pc_group), compare_groups);
    return true;
}

void pc_groups_deinit(struct pc_groups *groups)
{
    vector_deinit(&groups->members);
    vector_deinit(&groups->list);
}

uint32_t sample_find_warp(const struct snapshot_sample *sample, const struct snapshot_warp *warp)
{
    for (uint32_t i = 0; i < sample->warps.count; i++) {
        const struct snapshot_warp *other = &sample->warps.items[i];
        if (warps_share_block(other, warp) && other->first_thread == warp->first_thread)
            return i;
    }
    return SNAPSHOT_NONE;
}
