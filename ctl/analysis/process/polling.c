/* spin-wait and mbarrier-wait: sorts a kernel's polling warps by what they wait for. */
#include "ctl/analysis/process/rules.h"

enum {
    WAIT_LIMIT = 16
};

/* Polling warps that wait for the same thing. */
struct wait {
    const struct warp_view *example; /* the one that can tell most */
    size_t warps;
    size_t blocks;
    uint64_t last_block;
    bool several_words;
    bool by_itself; /* the example's block waits for nothing outside it */
};

struct waits {
    size_t count;
    struct wait items[WAIT_LIMIT];
    bool starved; /* some block both waits at an mbarrier and spins on global memory */
};

static unsigned suspicion(const struct warp_view *view)
{
    return view->state == STATE_MBARRIER ? mbarrier_of(view->thread).condition : 0;
}

/* Only a warp's own probe can say which block and lanes an address belongs to. */
static unsigned merit(const struct warp_view *view)
{
    return view->thread->warp == view->warp ? thread_quality(view->thread) + suspicion(view) : 0;
}

static struct wait *find_wait(struct waits *waits, const struct warp_view *view, bool by_itself)
{
    for (size_t i = 0; i < waits->count; i++)
        if (wait_for_the_same(waits->items[i].example->thread, view->thread))
            return &waits->items[i];
    if (waits->count == WAIT_LIMIT)
        return NULL;
    waits->items[waits->count] = (struct wait){.example = view, .by_itself = by_itself};
    return &waits->items[waits->count++];
}

/* A pipeline's barriers soon come back to the same phase, so for those no register may differ. */
static bool has_kept_waiting(const struct thread *thread)
{
    return thread->later && !thread->moved && !(thread->stirred && polls_shared_memory(thread)) &&
           (thread_poll(thread)->instruction.coherent || !thread_relays(thread));
}

static void add_block(const struct kernel_view *kernel, struct waits *waits,
                      struct warp_range block)
{
    bool has_mbarrier = warps_lane_states(block) & STATE(MBARRIER);
    bool by_itself = dim3_volume(kernel->facts->cluster) <= 1 && warps_wait_for_each_other(block);
    warps_each (view, block) {
        bool counts =
            state_polls(view->state) && (!kernel->under_way || has_kept_waiting(view->thread));
        struct wait *wait = counts ? find_wait(waits, view, by_itself) : NULL;
        if (!wait)
            continue;
        const struct sass_poll *poll = thread_poll(view->thread);
        const struct sass_poll *example = thread_poll(wait->example->thread);
        wait->several_words |= poll->scans || (poll->address.known && example->address.known &&
                                               poll->address.bits != example->address.bits);
        wait->blocks += wait->warps == 0 || wait->last_block != view->block;
        wait->last_block = view->block;
        wait->warps++;
        waits->starved |= has_mbarrier && !polls_shared_memory(view->thread);
        if (by_itself != wait->by_itself ? by_itself && merit(view) > 0
                                         : merit(view) > merit(wait->example)) {
            wait->example = view;
            wait->by_itself = by_itself;
        }
    }
}

/* The odd ones out are the likelier cause of what the many wait for. */
static int compare_waits(const void *left, const void *right)
{
    const struct wait *a = left;
    const struct wait *b = right;
    if (a->example->state != b->example->state)
        return COMPARE(a->example->state, b->example->state);
    if (suspicion(a->example) != suspicion(b->example))
        return COMPARE(suspicion(b->example), suspicion(a->example));
    return a->blocks != b->blocks ? COMPARE(a->blocks, b->blocks) : COMPARE(a->example, b->example);
}

static bool holds_wait(struct warp_range block, const struct wait *wait)
{
    warps_each (view, block)
        if (state_polls(view->state) && wait_for_the_same(view->thread, wait->example->thread))
            return true;
    return false;
}

/* The relation that does not hold now, and so is the one waited for. */
static unsigned awaited_relation(const struct sass_poll *poll)
{
    const struct sass_test *test = &poll->test;
    if (!compares_word_itself(test) || !test->left.known || !poll->firm)
        return 0;
    enum sass_relation order = sass_order(test->left.bits, test->right.bits, test->wide,
                                          test->is_signed, test->kind == SASS_TEST_REAL);
    return (test->relation & order ? ~test->relation : test->relation) & SASS_ORDERED;
}

static enum priority priority_of(const struct kernel_view *kernel, const struct wait *wait,
                                 bool starved)
{
    const struct thread *thread = wait->example->thread;
    if (kernel->unsettled)
        return kernel->under_way ? PRIORITY_BESIDE : PRIORITY_VICTIM;
    if (suspicion(wait->example) == MBARRIER_WRONG_BYTES)
        return PRIORITY_BYTE_COUNT;
    if (wait->example->state == STATE_MBARRIER)
        return starved && !wait->by_itself ? PRIORITY_STARVED : PRIORITY_MBARRIER;
    if (polls_shared_memory(thread))
        return wait->by_itself ? PRIORITY_STUCK_SPIN : PRIORITY_SHARED_SPIN;
    return thread_poll(thread)->acquires ? PRIORITY_LOCK : PRIORITY_SPIN;
}

static void add_wait(const struct kernel_view *kernel, const struct wait *wait, bool starved)
{
    const struct warp_view *example = wait->example;
    struct finding finding = {
        .kind = example->state == STATE_MBARRIER ? FINDING_MBARRIER_WAIT : FINDING_SPIN_WAIT,
        .priority = priority_of(kernel, wait, starved),
        .kernel = kernel->facts,
        .warps = wait->warps,
        .blocks = wait->blocks,
        .example = example,
        .pc = warp_waiting_pc(example),
        .polling = {wait->several_words, .until = awaited_relation(thread_poll(example->thread))},
    };
    if (finding.kind == FINDING_MBARRIER_WAIT)
        finding.polling.mbarrier = mbarrier_of(example->thread);
    else if (!kernel->unsettled)
        check_residency(kernel, &finding);
    /* Only on a GPU that is full can the absent blocks be ones that have not started. */
    if (finding.kind != FINDING_MBARRIER_WAIT && !finding.polling.occupancy.blocks_per_sm)
        check_grid_barrier(kernel, &finding);
    struct warp_range rest = kernel->warps;
    for (struct warp_range block; warps_next_block(&rest, &block);) {
        if (block.warps->block == example->block)
            finding.block = block;
        if (kernel->under_way || !holds_wait(block, wait))
            continue;
        finding_tally(&finding, block, ~STATES_POLLING);
        finding.polling.warps_behind += warps_count(block, ~STATES_POLLING);
    }
    finding_add(kernel->diagnosis, &finding);
}

bool find_polling(const struct kernel_view *kernel)
{
    struct waits waits = {0};
    struct warp_range rest = kernel->warps;
    for (struct warp_range block; warps_next_block(&rest, &block);)
        add_block(kernel, &waits, block);
    qsort(waits.items, waits.count, sizeof *waits.items, compare_waits);
    for (size_t i = 0; i < waits.count; i++)
        add_wait(kernel, &waits.items[i], waits.starved);
    return waits.count > 0;
}
