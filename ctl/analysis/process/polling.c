/* Sorts a kernel's polling warps by what they wait for. */
#include "ctl/analysis/process/address.h"
#include "ctl/analysis/process/rules.h"

enum {
    WAIT_LIMIT = 16,
    BEHIND_ROW_LIMIT = 3,
};

struct waits {
    size_t count;
    struct wait items[WAIT_LIMIT];
};

static unsigned merit(const struct warp_view *view)
{
    const struct thread *thread = view->thread;
    /* Only a warp's own probe can say which block and lanes an address belongs to. */
    if (thread->warp != view->warp)
        return 0;
    return thread_quality(thread) +
           (view->state == STATE_MBARRIER ? mbarrier_suspicion(thread) : 0);
}

static struct wait *find_wait(struct waits *waits, const struct warp_view *view)
{
    for (size_t i = 0; i < waits->count; i++)
        if (wait_for_the_same(waits->items[i].example->thread, view->thread))
            return &waits->items[i];
    if (waits->count == WAIT_LIMIT)
        return NULL;
    waits->items[waits->count] = (struct wait){.example = view};
    return &waits->items[waits->count++];
}

static void add_block(struct waits *waits, struct warp_range block)
{
    bool has_mbarrier = warps_find(block, STATE(MBARRIER));
    warps_each (view, block) {
        struct wait *wait = 1U << view->state & STATES_POLLING ? find_wait(waits, view) : NULL;
        if (!wait)
            continue;
        const struct sass_poll *poll = thread_poll(view->thread);
        const struct sass_poll *example = thread_poll(wait->example->thread);
        wait->several_words |= poll->scans || (poll->address.known && example->address.known &&
                                               poll->address.bits != example->address.bits);
        wait->blocks += wait->warps == 0 || wait->last_block != view->block;
        wait->last_block = view->block;
        wait->warps++;
        wait->beside_mbarrier |= has_mbarrier;
        if (merit(view) > merit(wait->example))
            wait->example = view;
    }
}

/* The odd ones out are the likelier cause of what the many wait for. */
static int compare_waits(const void *left, const void *right)
{
    const struct wait *a = left;
    const struct wait *b = right;
    if (a->example->state != b->example->state)
        return COMPARE(a->example->state, b->example->state);
    if (a->example->state == STATE_MBARRIER) {
        unsigned first = mbarrier_suspicion(a->example->thread);
        unsigned second = mbarrier_suspicion(b->example->thread);
        if (first != second)
            return COMPARE(second, first);
    }
    return a->blocks != b->blocks ? COMPARE(a->blocks, b->blocks) : COMPARE(a->example, b->example);
}

static bool holds_wait(struct warp_range block, const struct wait *wait)
{
    warps_each (view, block)
        if ((1U << view->state & STATES_POLLING) &&
            wait_for_the_same(view->thread, wait->example->thread))
            return true;
    return false;
}

/* Rows for the warps that the wait holds up in its own blocks. */
static void add_victims(json_object *finding, const struct kernel_view *kernel,
                        const struct wait *wait)
{
    VECTOR(struct warp_view) behind = {0};
    struct warp_range rest = kernel->warps;
    for (struct warp_range block; warps_next_block(&rest, &block);) {
        if (!holds_wait(block, wait))
            continue;
        warps_each (view, block)
            if (!(1U << view->state & STATES_POLLING))
                kernel->findings->failed |= !vector_append(&behind, *view);
    }
    if (behind.count > 0)
        finding_warps_rows(finding, kernel->gpu, (struct warp_range){behind.items, behind.count},
                           STATES_ALL, BEHIND_ROW_LIMIT);
    json_set_integer(finding, "warps_behind", (int64_t)behind.count);
    vector_deinit(&behind);
}

bool find_polling(const struct kernel_view *kernel)
{
    struct waits waits = {0};
    struct warp_range rest = kernel->warps;
    for (struct warp_range block; warps_next_block(&rest, &block);)
        add_block(&waits, block);
    qsort(waits.items, waits.count, sizeof *waits.items, compare_waits);

    for (const struct wait *wait = waits.items; wait < waits.items + waits.count; wait++) {
        json_object *finding = NULL;
        if (wait->example->state == STATE_MBARRIER)
            finding = report_mbarrier(kernel, wait);
        else if (!kernel->unsettled)
            finding = report_not_resident(kernel, wait);
        if (!finding)
            finding = report_spin(kernel, wait);
        finding_set_kernel(finding, kernel->gpu, kernel->index, wait->warps);
        json_set_integer(finding, "blocks", (int64_t)wait->blocks);
        json_set_dim3(finding, "block", wait->example->warp->block);
        json_set_integer(finding, "warp", wait->example->warp->first_thread / WARP_LANES);
        json_set_hex(finding, "lanes", wait->example->lanes);
        add_victims(finding, kernel, wait);
    }
    return waits.count > 0;
}
