#include "ctl/analysis/process/finding.h"

static bool do_the_same(const struct warp_view *a, const struct warp_view *b)
{
    if (a->state != b->state)
        return false;
    if (state_polls(a->state))
        return wait_for_the_same(a->thread, b->thread);
    if (a->state == STATE_ENDLESS)
        return a->thread->endless.pc == b->thread->endless.pc;
    if (a->state == STATE_BARRIER)
        return a->barrier.pc == b->barrier.pc && a->barrier.id == b->barrier.id;
    return a->state != STATE_CLUSTER || a->pc == b->pc;
}

void finding_tally(struct finding *finding, struct warp_range range, unsigned states)
{
    warps_each (view, range) {
        if (!(states >> view->state & 1))
            continue;
        size_t index = 0;
        while (index < finding->tally_count && !do_the_same(finding->tallies[index].example, view))
            index++;
        if (index == TALLY_LIMIT)
            continue;
        if (index == finding->tally_count)
            finding->tallies[finding->tally_count++].example = view;
        finding->tallies[index].warps++;
    }
}

static int compare_tallies(const void *left, const void *right)
{
    const struct tally *a = left;
    const struct tally *b = right;
    return a->warps != b->warps ? COMPARE(b->warps, a->warps) : COMPARE(a->example, b->example);
}

void finding_add(struct diagnosis *diagnosis, const struct finding *finding)
{
    struct finding *added = vector_push(&diagnosis->findings);
    diagnosis->failed |= !added;
    if (!added)
        return;
    for (; added > diagnosis->findings.items && added[-1].priority > finding->priority; added--)
        *added = added[-1];
    *added = *finding;
    added->gpu = &diagnosis->gpu;
    if (added->priority == PRIORITY_VICTIM || added->priority == PRIORITY_COLLECTIVE)
        added->role = ROLE_VICTIM;
    else if (added->priority < PRIORITY_PROGRESS && added->kind != FINDING_UNKNOWN)
        added->role = ROLE_CAUSE;
    qsort(added->tallies, added->tally_count, sizeof *added->tallies, compare_tallies);
    if (!added->pc && added->tally_count)
        added->pc = warp_waiting_pc(added->tallies->example);
}
