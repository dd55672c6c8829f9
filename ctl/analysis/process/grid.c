/* grid-wait: blocks at the barrier of a cooperative launch, which others do not reach. */
#include <string.h>

#include "ctl/analysis/process/rules.h"

enum {
    COUNTER_OFFSET = 4, /* in the workspace that the driver gives such a launch */
};

/* The driver passes the workspace in two registers of the environment, the upper word first. They
 * lie in the constant bank, before the arguments. */
static bool is_workspace(const struct kernel_view *view, uint64_t address)
{
    const uint32_t words[] = {(uint32_t)(address >> 32), (uint32_t)address};
    const struct snapshot_kernel *kernel = view->facts;
    const struct cubin_kernel *facts = symbolizer_kernel_facts(view->gpu->symbolizer, view->index);
    size_t end = facts ? MINIMUM(kernel->constants.size, (size_t)facts->parameter_base) : 0;
    for (size_t offset = 0; offset + sizeof words <= end; offset += sizeof *words)
        if (words[0] && memcmp(kernel->constants.data + offset, words, sizeof words) == 0)
            return true;
    return false;
}

/* Each block adds 1 but the first, which adds what makes the top bit flip once all have come. */
static uint64_t count_arrivals(uint64_t value, uint64_t total)
{
    uint64_t count = value & INT32_MAX;
    return count < total ? count : (count + total) & INT32_MAX;
}

void check_grid_barrier(const struct kernel_view *kernel, struct finding *spin)
{
    const struct thread *thread = spin->example->thread;
    const struct sass_poll *poll = thread_poll(thread);
    if (!poll->address.known || polls_shared_memory(thread) ||
        !is_workspace(kernel, poll->address.bits - COUNTER_OFFSET))
        return;
    uint64_t total = dim3_volume(kernel->facts->grid);
    uint64_t resident = warps_count_blocks(kernel->warps);
    uint64_t arrivals = poll->value.known ? count_arrivals(poll->value.bits, total) : total;
    spin->kind = FINDING_GRID_WAIT;
    spin->polling.resident_blocks = resident;
    spin->polling.arrivals = arrivals < total ? arrivals : spin->blocks;
    /* All its blocks are resident from the start, so those that are not have exited. */
    spin->proven = resident < total && spin->polling.arrivals + (resident - spin->blocks) < total;
    if (spin->proven)
        spin->priority = PRIORITY_GRID;
    else if (!kernel->unsettled)
        spin->priority = PRIORITY_STALLED;
}
