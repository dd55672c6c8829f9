#include <string.h>

#include "ctl/sources/core/reader.h"
#include "snapshot/exception.h"

/* The file lists an SM's warps by block, and a snapshot by slot. */
struct slot {
    struct core_warp place; /* its table is 0 while the slot is empty */
    uint32_t kernel;
    struct dim3 block;
};

static bool place_block(struct core_reader *reader, const struct core_device *device,
                        struct section blocks, size_t index, struct slot *slots,
                        struct error *error)
{
    const struct sections *sections = &reader->sections;
    struct section warps = sections_child(sections, blocks.index, index, CUDBG_SHT_WP_TABLE);
    CudbgCTATableEntry block;
    section_entry(blocks, index, &block, sizeof block);
    struct slot slot = {
        .place = {.shared = sections_child(sections, blocks.index, index, CUDBG_SHT_SHARED_MEM),
                  .table = warps.index},
        .block = {block.blockIdxX, block.blockIdxY, block.blockIdxZ},
    };
    if (!core_kernel(reader, device, block.gridId64, &slot.kernel, error))
        return false;
    struct snapshot_kernel *kernel = &reader->snapshot->kernels.items[slot.kernel];
    uint32_t slot_count = reader->snapshot->devices.items[device->index].warps_per_sm;

    for (; slot.place.entry < section_count(warps); slot.place.entry++) {
        CudbgWarpTableEntry warp;
        section_entry(warps, slot.place.entry, &warp, sizeof warp);
        if (warp.warpId >= slot_count || slots[warp.warpId].place.table)
            return fail_damaged(error, "a warp has an impossible number");
        slots[warp.warpId] = slot;
        kernel->shared_bytes =
            warp.sharedMemSize ? warp.sharedMemSize : (uint32_t)slot.place.shared.size;
    }
    return true;
}

/* Fills in what only a warp's lanes tell, and the first exception among them. */
static bool read_lanes(struct core_reader *reader, struct section lanes, struct snapshot_warp *warp,
                       struct snapshot_fault *fault, struct error *error)
{
    struct dim3 block_size = reader->snapshot->kernels.items[warp->kernel].block;
    uint64_t pcs[WARP_LANES] = {0};
    uint32_t listed = 0;
    for (size_t i = 0; i < section_count(lanes); i++) {
        CudbgThreadTableEntry lane;
        section_entry(lanes, i, &lane, sizeof lane);
        if (lane.ln >= WARP_LANES || listed >> lane.ln & 1)
            return fail_damaged(error, "a lane has an impossible number");
        listed |= 1U << lane.ln;
        if (!(warp->valid_lanes >> lane.ln & 1))
            continue;
        pcs[lane.ln] = lane.virtualPC;
        struct dim3 thread = {lane.threadIdxX, lane.threadIdxY, lane.threadIdxZ};
        warp->first_thread = (uint32_t)(dim3_flatten(thread, block_size) / WARP_LANES * WARP_LANES);
        if (lane.exception && !fault->code)
            *fault = (struct snapshot_fault){.code = lane.exception, .lane = lane.ln};
    }
    if (warp->valid_lanes & ~listed)
        return fail_damaged(error, "a warp lacks some of its lanes");

    warp->pc = pcs[__builtin_ctz(warp->active_lanes ? warp->active_lanes : warp->valid_lanes)];
    bool diverged = false;
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        diverged |= warp->valid_lanes >> lane & 1 && pcs[lane] != warp->pc;
    if (!diverged)
        return true;
    warp->lane_pcs = (uint32_t)reader->sample->lane_pcs.count;
    uint64_t *kept = vector_extend(&reader->sample->lane_pcs, WARP_LANES);
    if (!kept)
        return fail_memory(error);
    memcpy(kept, pcs, sizeof pcs);
    return true;
}

/* Sets `first_fault` unless an earlier warp of the SM has. */
static bool add_warp(struct core_reader *reader, uint32_t sm, const struct slot *slot,
                     struct snapshot_fault *first_fault, struct error *error)
{
    const struct sections *sections = &reader->sections;
    CudbgWarpTableEntry entry;
    section_entry(sections_at(sections, slot->place.table), slot->place.entry, &entry,
                  sizeof entry);
    if (entry.validLanesMask == 0)
        return true;
    struct snapshot_warp warp = {
        .kernel = slot->kernel,
        .block = slot->block,
        .valid_lanes = entry.validLanesMask,
        .active_lanes = entry.activeLanesMask & entry.validLanesMask,
        .lane_pcs = SNAPSHOT_NONE,
        .sm = (uint16_t)sm,
        .slot = (uint8_t)entry.warpId,
        .at_breakpoint = entry.isWarpBroken,
    };
    struct snapshot_fault fault = {0};
    struct section lanes =
        sections_child(sections, slot->place.table, slot->place.entry, CUDBG_SHT_LN_TABLE);
    if (!read_lanes(reader, lanes, &warp, &fault, error))
        return false;
    if (fault.code && !first_fault->code) {
        *first_fault = fault;
        first_fault->warp = (uint32_t)reader->sample->warps.count;
        first_fault->pc = entry.errorPCValid ? entry.errorPC : 0;
    }
    return (vector_append(&reader->sample->warps, warp) &&
            vector_append(&reader->warps, slot->place)) ||
           fail_memory(error);
}

static bool add_fault(struct snapshot *snapshot, uint32_t device, const CudbgSmTableEntry *sm,
                      struct snapshot_fault fault)
{
    /* The SM remembers an exception whose warp has exited. */
    if (!fault.code)
        fault = (struct snapshot_fault){.code = sm->exception, .warp = SNAPSHOT_NONE};
    if (!fault.code)
        return true;
    if (!fault.pc && sm->errorPCValid)
        fault.pc = sm->errorPC;
    fault.device = device;
    fault.sm = sm->smId;
    if (!vector_append(&snapshot->faults, fault))
        return false;
    snapshot->faults.items[snapshot->faults.count - 1].name = strdup(exception_name(fault.code));
    return true;
}

static bool read_sm(struct core_reader *reader, const struct core_device *device,
                    const CudbgSmTableEntry *sm, struct section blocks, struct error *error)
{
    struct slot slots[CORE_SLOT_LIMIT] = {0};
    if (section_count(blocks) > CORE_SLOT_LIMIT)
        return fail_damaged(error, "an SM has too many blocks");
    for (size_t i = 0; i < section_count(blocks); i++) {
        if (!place_block(reader, device, blocks, i, slots, error))
            return false;
    }
    struct snapshot_fault fault = {0};
    for (const struct slot *slot = slots; slot < slots + CORE_SLOT_LIMIT; slot++) {
        if (slot->place.table && !add_warp(reader, sm->smId, slot, &fault, error))
            return false;
    }
    return add_fault(reader->snapshot, device->index, sm, fault) || fail_memory(error);
}

bool core_read_warps(struct core_reader *reader, const struct core_device *device,
                     struct section sms, struct error *error)
{
    uint32_t sm_count = reader->snapshot->devices.items[device->index].sm_count;
    uint32_t next = 0;
    for (size_t i = 0; i < section_count(sms); i++) {
        CudbgSmTableEntry sm;
        section_entry(sms, i, &sm, sizeof sm);
        if (sm.smId < next || sm.smId >= sm_count)
            return fail_damaged(error, "an SM has an impossible number");
        next = sm.smId + 1;
        struct section blocks =
            sections_child(&reader->sections, sms.index, i, CUDBG_SHT_CTA_TABLE);
        if (!read_sm(reader, device, &sm, blocks, error))
            return false;
    }
    return true;
}
