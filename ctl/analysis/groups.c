#include "ctl/analysis/groups.h"

#include <string.h>

#include "ctl/analysis/places.h"

enum {
    BRANCH_LIMIT = 256 /* distinct places of one group's divergent lanes */
};

/* A warp, with what decides its group. */
struct member {
    const struct snapshot_warp *warp;
    struct place place;
    const struct snapshot_probe *probe;
    uint32_t order; /* in the grid */
    uint32_t block; /* a number for its block, rising in grid order */
};

static int compare_blocks(const struct snapshot_warp *a, const struct snapshot_warp *b)
{
    if (a->kernel != b->kernel)
        return COMPARE(a->kernel, b->kernel);
    if (a->block.z != b->block.z)
        return COMPARE(a->block.z, b->block.z);
    if (a->block.y != b->block.y)
        return COMPARE(a->block.y, b->block.y);
    return COMPARE(a->block.x, b->block.x);
}

static int by_grid_order(const void *left, const void *right)
{
    const struct snapshot_warp *a = ((const struct member *)left)->warp;
    const struct snapshot_warp *b = ((const struct member *)right)->warp;
    int order = compare_blocks(a, b);
    return order ? order : COMPARE(a->first_thread, b->first_thread);
}

static int compare_places(const struct member *a, const struct member *b)
{
    if (a->place.kernel != b->place.kernel)
        return COMPARE(a->place.kernel, b->place.kernel);
    if (a->place.counts_as != b->place.counts_as)
        return COMPARE(a->place.counts_as, b->place.counts_as);
    return COMPARE(a->warp->at_breakpoint, b->warp->at_breakpoint);
}

static int compare_stacks(const struct snapshot_probe *a, const struct snapshot_probe *b)
{
    if (!a || !b)
        return COMPARE(a != NULL, b != NULL);
    if (a->callers.count != b->callers.count || a->callers.count == 0)
        return COMPARE(a->callers.count, b->callers.count);
    return memcmp(a->callers.items, b->callers.items, a->callers.count * sizeof(uint64_t));
}

static int by_group(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    int order = compare_places(a, b);
    order = order ? order : compare_stacks(a->probe, b->probe);
    return order ? order : COMPARE(a->order, b->order);
}

/* `members` are in the sample's order. */
static void locate(const struct snapshot_sample *sample, struct place_table *places,
                   struct member *members)
{
    vector_each (warp, &sample->warps) {
        members[warp - sample->warps.items] =
            (struct member){.warp = warp, .place = place_of_warp(places, sample, warp)};
    }
    vector_each (probe, &sample->probes) {
        struct member *member = &members[probe->warp];
        struct place place = place_table_find(places, member->place.kernel, probe->pc);
        bool there = probe->pc == member->place.pc || place.counts_as == member->place.counts_as;
        if (probe->steps == 0 && there && !member->probe)
            member->probe = probe;
    }
}

static void number_in_grid(const struct snapshot_sample *sample, struct member *members,
                           struct grouping *grouping)
{
    qsort(members, sample->warps.count, sizeof *members, by_grid_order);
    uint32_t block = 0;
    for (uint32_t i = 0; i < sample->warps.count; i++) {
        const struct snapshot_warp *warp = members[i].warp;
        bool new_block = i == 0 || compare_blocks(members[i - 1].warp, warp) != 0;
        block += new_block;
        members[i].order = i;
        members[i].block = block;
        grouping->grid_order[i] = (uint32_t)(warp - sample->warps.items);
        grouping->kernels[warp->kernel].blocks += new_block;
        grouping->kernels[warp->kernel].warps++;
    }
}

/* Stacks are read for a few warps only. Where those agree, they speak for every warp at the place.
 * Where they differ, nothing is guessed: the rest stay apart, with no callers. */
static void share_stacks(struct member *members, size_t count)
{
    qsort(members, count, sizeof *members, by_group);
    for (size_t start = 0, end; start < count; start = end) {
        const struct snapshot_probe *probe = NULL;
        bool agreed = true;
        for (end = start; end < count && !compare_places(&members[start], &members[end]); end++) {
            agreed &= !probe || compare_stacks(probe, members[end].probe) == 0;
            probe = members[end].probe;
        }
        for (size_t i = start; agreed && i < end; i++)
            members[i].probe = probe;
    }
    qsort(members, count, sizeof *members, by_group);
}

static bool count_elsewhere(struct group *group, uint64_t pc)
{
    vector_each (branch, &group->elsewhere) {
        if (branch->pc == pc) {
            branch->lanes++;
            return true;
        }
    }
    return group->elsewhere.count == BRANCH_LIMIT ||
           vector_append(&group->elsewhere, (struct group_branch){pc, 1});
}

static bool count_lanes(const struct snapshot_sample *sample, struct place_table *places,
                        const struct snapshot_warp *warp, struct group *group)
{
    if (warp->lane_pcs == SNAPSHOT_NONE) {
        group->lanes += (unsigned)__builtin_popcount(warp->valid_lanes);
        return true;
    }
    for (uint32_t lanes = warp->valid_lanes; lanes; lanes &= lanes - 1) {
        uint64_t pc = snapshot_lane_pc(sample, warp, (uint32_t)__builtin_ctz(lanes));
        uint64_t place = place_table_find(places, warp->kernel, pc).counts_as;
        if (pc == group->pc || place == group->pc)
            group->lanes++;
        else if (!count_elsewhere(group, place))
            return false;
    }
    return true;
}

static bool gather(const struct snapshot_sample *sample, struct place_table *places,
                   const struct member *members, struct grouping *grouping)
{
    struct group *group = NULL;
    for (const struct member *member = members; member < members + sample->warps.count; member++) {
        uint32_t index = (uint32_t)(member->warp - sample->warps.items);
        if (!group || compare_places(member - 1, member) ||
            compare_stacks(member[-1].probe, member->probe)) {
            group = vector_push(&grouping->groups);
            if (!group)
                return false;
            *group = (struct group){.kernel = member->place.kernel,
                                    .pc = member->place.counts_as,
                                    .probe = member->probe,
                                    .at_breakpoint = member->warp->at_breakpoint,
                                    .example = index};
        }
        group->polling |= member->place.polling;
        group->blocks += group->warps == 0 || member[-1].block != member->block;
        group->warps++;
        grouping->group_of_warp[index] = group->example;
        if (!count_lanes(sample, places, member->warp, group))
            return false;
    }
    return true;
}

static int by_size(const void *left, const void *right)
{
    const struct group *a = left;
    const struct group *b = right;
    if (a->warps != b->warps)
        return COMPARE(b->warps, a->warps);
    if (a->kernel != b->kernel)
        return COMPARE(a->kernel, b->kernel);
    return a->pc != b->pc ? COMPARE(a->pc, b->pc) : COMPARE(a->example, b->example);
}

static int by_lanes(const void *left, const void *right)
{
    const struct group_branch *a = left;
    const struct group_branch *b = right;
    return a->lanes != b->lanes ? COMPARE(b->lanes, a->lanes) : COMPARE(a->pc, b->pc);
}

/* Until now group_of_warp has held each group's example, which sorting does not change. */
static bool rank_groups(size_t warps, struct grouping *grouping)
{
    SCOPED_FREE uint32_t *group_of_example = calloc(warps, sizeof *group_of_example);
    if (!group_of_example)
        return false;
    qsort(grouping->groups.items, grouping->groups.count, sizeof(struct group), by_size);
    vector_each (group, &grouping->groups) {
        group_of_example[group->example] = (uint32_t)(group - grouping->groups.items);
        if (group->elsewhere.count)
            qsort(group->elsewhere.items, group->elsewhere.count, sizeof(struct group_branch),
                  by_lanes);
    }
    for (size_t i = 0; i < warps; i++)
        grouping->group_of_warp[i] = group_of_example[grouping->group_of_warp[i]];
    return true;
}

bool grouping_build(const struct snapshot *snapshot, struct symbolizer *symbolizer,
                    struct grouping *grouping, struct error *error)
{
    const struct snapshot_sample *sample = snapshot->samples.items;
    size_t count = snapshot->samples.count ? sample->warps.count : 0;
    grouping->kernels = calloc(snapshot->kernels.count + 1, sizeof *grouping->kernels);
    grouping->group_of_warp = calloc(count + 1, sizeof *grouping->group_of_warp);
    grouping->grid_order = calloc(count + 1, sizeof *grouping->grid_order);
    SCOPED_FREE struct member *members = calloc(count + 1, sizeof *members);
    SCOPED_FREE struct place_table *places = calloc(1, sizeof *places);
    if (!places || !grouping->kernels || !grouping->group_of_warp || !grouping->grid_order ||
        !members)
        return fail_memory(error);
    if (count == 0)
        return true;
    places->symbolizer = symbolizer;
    locate(sample, places, members);
    number_in_grid(sample, members, grouping);
    share_stacks(members, count);
    return (gather(sample, places, members, grouping) && rank_groups(count, grouping)) ||
           fail_memory(error);
}

void grouping_deinit(struct grouping *grouping)
{
    vector_each (group, &grouping->groups)
        vector_deinit(&group->elsewhere);
    vector_deinit(&grouping->groups);
    free(grouping->group_of_warp);
    free(grouping->grid_order);
    free(grouping->kernels);
    *grouping = (struct grouping){0};
}
