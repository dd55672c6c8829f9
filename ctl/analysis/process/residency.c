/* not-resident: resident blocks wait for blocks that cannot start until they end. */
#include "ctl/analysis/process/address.h"
#include "ctl/analysis/process/rules.h"
#include "cubin/cubin.h"

enum {
    REGISTER_GRANULE = 8, /* for each thread */
    SHARED_GRANULE = 128,
    SM_PARTITIONS = 4,
    ARRIVAL_REACH = 192, /* instructions before a barrier's loop in which its arrival is sought */
    SECTOR_SIZE = 32,
    LINE_SIZE = 128,
};

static uint64_t round_up(uint64_t value, uint64_t granule)
{
    return (value + granule - 1) / granule * granule;
}

static void tighten(struct occupancy *limit, enum resource resource, uint64_t blocks)
{
    if (blocks > 0 && blocks < limit->blocks_per_sm)
        *limit = (struct occupancy){resource, blocks};
}

static struct occupancy find_limit(const struct snapshot_device *device,
                                   const struct snapshot_kernel *kernel)
{
    uint64_t threads = MAXIMUM(MINIMUM(dim3_volume(kernel->block), UINT32_MAX), 1U);
    uint64_t warps = round_up(threads, WARP_LANES) / WARP_LANES;
    struct occupancy limit = {RESOURCE_OTHER, UINT32_MAX};
    tighten(&limit, RESOURCE_THREADS, device->warps_per_sm / warps);
    if (kernel->registers) {
        uint64_t each_warp = round_up(kernel->registers, REGISTER_GRANULE) * WARP_LANES;
        uint64_t fitting = device->registers_per_sm / SM_PARTITIONS / each_warp * SM_PARTITIONS;
        tighten(&limit, RESOURCE_REGISTERS, fitting / warps);
    }
    if (kernel->shared_bytes)
        tighten(&limit, RESOURCE_SHARED_MEMORY,
                device->shared_bytes_per_sm / round_up(kernel->shared_bytes, SHARED_GRANULE));
    tighten(&limit, RESOURCE_BLOCKS, device->blocks_per_sm);
    return limit;
}

/* Whether the word lacks just what the absent blocks would add to it, or take from it: one for each
 * block, warp or thread. Or whether they would flip its top bit, as in cooperative groups. */
static bool counts_blocks(const struct sass_poll *poll, uint64_t threads, uint64_t resident,
                          uint64_t total)
{
    const uint64_t shares[] = {1, round_up(threads, WARP_LANES) / WARP_LANES, threads};
    const struct sass_test *test = &poll->test;
    uint64_t absent = total - resident;
    uint64_t value = poll->value.bits;
    if (!poll->value.known)
        return test->right.known && test->right.bits == total;
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        uint32_t lacking = (uint32_t)(absent * shares[i]);
        if (value == resident * shares[i])
            return true;
        if (test->left.known && test->right.known && test->left.bits != 0 &&
            ((uint32_t)(test->right.bits - test->left.bits) == lacking ||
             (uint32_t)(test->left.bits - test->right.bits) == lacking))
            return true;
    }
    return value != 0 && ((value + absent) & INT32_MAX) == 0;
}

/* Whether the word is the entry of an absent block, in an array with one for each block. */
static bool is_absent_entry(const struct kernel_view *kernel, const struct sass_poll *poll,
                            uint64_t first_absent)
{
    struct address_origin origin =
        address_find_origin(kernel->gpu->symbolizer, kernel->index, poll->address.bits);
    uint64_t offset =
        origin.variable ? poll->address.bits - origin.variable->address : origin.argument_offset;
    if (!poll->address.known || poll->size == 0)
        return false;
    return offset == first_absent * SECTOR_SIZE || offset == first_absent * LINE_SIZE ||
           (offset / poll->size >= first_absent &&
            offset / poll->size < dim3_volume(kernel->facts->grid));
}

static bool asks_whether_first(const struct sass_instruction *comparison)
{
    const struct sass_operand *other = &comparison->sources[1];
    return other->kind == SASS_OPERAND_IMMEDIATE && other->value == 0 &&
           (comparison->modifier == SASS_EQUAL ||
            comparison->modifier == (SASS_LESS | SASS_GREATER));
}

/* A barrier's ticket is compared with the number of blocks. That of a ticket lock, or a tile number
 * handed out in order, is not compared with anything before the loop. */
static bool is_ticket_tested(struct sass_code *code, const struct sass_instruction *ticket,
                             const struct sass_path *path)
{
    bool derived[SASS_SLOT_COUNT] = {false};
    derived[ticket->result.slot] = true;
    for (size_t i = 1; i < path->length; i++) {
        struct sass_instruction instruction;
        if (!sass_fetch(code, path->pcs[i], &instruction))
            return false;
        bool uses = false;
        for (size_t j = 0; j < COUNT_OF(instruction.sources); j++)
            uses |= instruction.sources[j].kind == SASS_OPERAND_SLOT &&
                    derived[instruction.sources[j].slot];
        if (uses && instruction.operation == SASS_COMPARE)
            return !asks_whether_first(&instruction) || ticket->modifier == SASS_ATOMIC_DECREMENT;
        if (instruction.result.kind == SASS_OPERAND_SLOT)
            derived[instruction.result.slot] = uses;
    }
    return false;
}

/* Whether the code before the loop is that of a barrier which the last block to arrive opens: it
 * takes a ticket, and tests it. */
static bool follows_arrival(const struct kernel_view *kernel, const struct sass_poll *poll)
{
    uint64_t loop = poll->instruction.pc;
    struct sass_code code = replay_code(&kernel->gpu->replay, kernel->index, loop);
    struct cubin *cubin = symbolizer_cubin(kernel->gpu->symbolizer, kernel->index, loop);
    const struct cubin_function *function = cubin ? cubin_function_at(cubin, loop) : NULL;
    if (!function)
        return false;
    uint64_t reach =
        MINIMUM(loop - function->address, (uint64_t)ARRIVAL_REACH * SASS_INSTRUCTION_SIZE);
    for (uint64_t pc = loop - reach; pc < loop; pc += SASS_INSTRUCTION_SIZE) {
        struct sass_instruction ticket;
        struct sass_path path;
        if (sass_fetch(&code, pc, &ticket) && ticket.operation == SASS_ATOMIC &&
            ticket.result.kind == SASS_OPERAND_SLOT && ticket.address.space != SASS_SPACE_SHARED &&
            (ticket.modifier == SASS_ATOMIC_ADD || ticket.modifier == SASS_ATOMIC_INCREMENT ||
             ticket.modifier == SASS_ATOMIC_DECREMENT) &&
            ticket.sources[0].kind == SASS_OPERAND_SLOT && sass_find_path(&code, pc, loop, &path) &&
            is_ticket_tested(&code, &ticket, &path))
            return true;
    }
    return false;
}

static bool waits_for_absent_blocks(const struct kernel_view *kernel, const struct finding *spin,
                                    uint64_t resident, uint64_t first_absent)
{
    const struct sass_poll *example = thread_poll(spin->example->thread);
    uint64_t total = dim3_volume(kernel->facts->grid);
    uint64_t threads = dim3_volume(kernel->facts->block);
    if (counts_blocks(example, threads, resident, total) ||
        counts_blocks(example, threads, first_absent, total))
        return true;
    /* An entry's size is a guess. Where blocks have finished, the others may be looking back. */
    vector_each (thread, &kernel->gpu->threads)
        if (resident == first_absent && thread->warp->kernel == kernel->index &&
            wait_for_the_same(thread, spin->example->thread) &&
            is_absent_entry(kernel, thread_poll(thread), first_absent))
            return true;
    return !spin->polling.several_words && spin->blocks + 1 >= resident &&
           follows_arrival(kernel, example);
}

void check_residency(const struct kernel_view *kernel, struct finding *spin)
{
    const struct snapshot_device *device =
        snapshot_device(kernel->gpu->snapshot, kernel->facts->device);
    const struct thread *thread = spin->example->thread;
    uint64_t resident = warps_count_blocks(kernel->warps);
    bool alone = kernel->warps.count == kernel->gpu->warps.count;
    /* Blocks start roughly in order: an absent one below a resident one has probably finished. */
    uint64_t first_absent = kernel->warps.warps[kernel->warps.count - 1].block + 1;
    /* Limits may be unknown, and clusters or other kernels leave gaps, so half full is enough. */
    spin->polling.grid_may_not_fit = first_absent < dim3_volume(kernel->facts->grid) && device &&
                                     (!alone || resident * 2 >= device->sm_count);
    if (!spin->polling.grid_may_not_fit || thread_poll(thread)->acquires ||
        polls_shared_memory(thread) ||
        !waits_for_absent_blocks(kernel, spin, resident, first_absent))
        return;
    spin->kind = FINDING_NOT_RESIDENT;
    spin->priority = PRIORITY_NOT_RESIDENT;
    spin->polling.resident_blocks = resident;
    struct occupancy limit = find_limit(device, kernel->facts);
    /* Clusters leave some SMs out, but not so many that a further block would fit on each. */
    bool explains = dim3_volume(kernel->facts->cluster) > 1
                        ? resident > (limit.blocks_per_sm - 1) * device->sm_count
                        : resident >= limit.blocks_per_sm * device->sm_count;
    if (explains)
        spin->polling.occupancy = limit;
    else if (!alone)
        spin->polling.occupancy.limited_by = RESOURCE_OTHER_KERNELS;
}
