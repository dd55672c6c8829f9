/* A core file as a stopped GPU, for the same choice of evidence as in a live dump. */
#include <string.h>

#include "base/clock.h"
#include "ctl/sources/core/reader.h"
#include "snapshot/evidence/collect.h"

enum {
    WINDOW_SIZE = 1 << 24, /* of shared and of local memory, among generic addresses */
    BANK_LIMIT = 64,
    REGISTER_LIMIT = 255,
    PREDICATE_LIMIT = 8,
    CALL_DEPTH_LIMIT = 64,
};

static struct section global_section(const struct core_reader *reader, uint64_t address)
{
    vector_each (section, &reader->global_memory) {
        if (address - section->address < section->size)
            return *section;
    }
    return (struct section){0};
}

struct section core_bank(const struct core_reader *reader, const struct core_kernel *kernel,
                         uint32_t bank)
{
    for (size_t i = 0; i < MINIMUM(section_count(kernel->banks), BANK_LIMIT); i++) {
        CudbgConstBankTableEntry entry;
        section_entry(kernel->banks, i, &entry, sizeof entry);
        if (entry.bankId != bank)
            continue;
        struct section memory = global_section(reader, entry.addr);
        if (!memory.size)
            break;
        size_t offset = entry.addr - memory.address;
        return (struct section){.bytes = memory.bytes + offset,
                                .size = MINIMUM(entry.size, memory.size - offset)};
    }
    return (struct section){0};
}

static const struct core_warp *place_of(const struct core_reader *reader,
                                        const struct snapshot_warp *warp)
{
    return &reader->warps.items[warp - reader->sample->warps.items];
}

static struct section warp_section(const struct core_reader *reader,
                                   const struct snapshot_warp *warp, uint32_t type)
{
    const struct core_warp *place = place_of(reader, warp);
    return sections_child(&reader->sections, place->table, place->entry, type);
}

static struct section lane_section(const struct core_reader *reader,
                                   const struct snapshot_warp *warp, uint32_t lane, uint32_t type)
{
    struct section lanes = warp_section(reader, warp, CUDBG_SHT_LN_TABLE);
    for (size_t i = 0; i < section_count(lanes); i++) {
        CudbgThreadTableEntry entry;
        section_entry(lanes, i, &entry, sizeof entry);
        if (entry.ln == lane)
            return sections_child(&reader->sections, lanes.index, i, type);
    }
    return (struct section){0};
}

static bool read_stack(void *context, const struct snapshot_warp *warp,
                       struct snapshot_probe *probe)
{
    struct section frames = lane_section(context, warp, probe->lane, CUDBG_SHT_BT);
    size_t depth = MINIMUM(section_count(frames), CALL_DEPTH_LIMIT);
    uint64_t *callers = depth ? vector_extend(&probe->callers, depth) : NULL;
    for (size_t i = 0; callers && i < depth; i++) {
        CudbgBacktraceTableEntry frame;
        section_entry(frames, i, &frame, sizeof frame);
        callers[i] = frame.virtualReturnAddress;
    }
    return callers || depth == 0;
}

static size_t register_count(struct section registers)
{
    return MINIMUM(registers.size / sizeof(uint32_t), REGISTER_LIMIT);
}

static void copy_registers(uint32_t *values, struct section registers)
{
    if (values && register_count(registers))
        memcpy(values, registers.bytes, register_count(registers) * sizeof *values);
}

/* The file has a word for each predicate. */
static uint32_t predicate_mask(struct section predicates)
{
    uint32_t mask = 0;
    for (uint32_t i = 0; i < PREDICATE_LIMIT; i++) {
        uint32_t value;
        if (section_read(predicates, i * sizeof value, &value, sizeof value) && value)
            mask |= 1U << i;
    }
    return mask;
}

static bool read_registers(void *context, const struct snapshot_warp *warp,
                           struct snapshot_probe *probe)
{
    struct section own = lane_section(context, warp, probe->lane, CUDBG_SHT_DEV_REGS);
    struct section uniform = warp_section(context, warp, CUDBG_SHT_DEV_UREGS);
    copy_registers(vector_extend(&probe->registers, register_count(own)), own);
    copy_registers(vector_extend(&probe->uniform_registers, register_count(uniform)), uniform);
    probe->predicates =
        predicate_mask(lane_section(context, warp, probe->lane, CUDBG_SHT_DEV_PRED));
    probe->uniform_predicates = predicate_mask(warp_section(context, warp, CUDBG_SHT_DEV_UPRED));
    return probe->registers.count > 0;
}

static bool read_memory(void *context, const struct snapshot_warp *warp, uint32_t lane,
                        enum snapshot_space space, uint64_t address, void *bytes, uint32_t size)
{
    const struct core_reader *reader = context;
    if (space == SNAPSHOT_SPACE_GLOBAL)
        return section_read(global_section(reader, address), address, bytes, size);
    if (space == SNAPSHOT_SPACE_SHARED)
        return section_read(place_of(reader, warp)->shared, address, bytes, size);
    if (space == SNAPSHOT_SPACE_LOCAL)
        return section_read(lane_section(reader, warp, lane, CUDBG_SHT_LOCAL_MEM), address, bytes,
                            size);
    const struct core_kernel *kernel = &reader->kernels.items[warp->kernel];
    if (space == SNAPSHOT_SPACE_CONSTANT)
        return section_read(core_bank(reader, kernel, (uint32_t)(address >> 32)), (uint32_t)address,
                            bytes, size);

    uint64_t shared = address - kernel->context.sharedWindowBase;
    uint64_t local = address - kernel->context.localWindowBase;
    if (shared < WINDOW_SIZE)
        return read_memory(context, warp, lane, SNAPSHOT_SPACE_SHARED, shared, bytes, size);
    if (local < WINDOW_SIZE)
        return read_memory(context, warp, lane, SNAPSHOT_SPACE_LOCAL, local, bytes, size);
    return read_memory(context, warp, lane, SNAPSHOT_SPACE_GLOBAL, address, bytes, size);
}

void core_gather_evidence(struct core_reader *reader)
{
    evidence_gather(&(struct evidence_job){
        .snapshot = reader->snapshot,
        .cubins = reader->cubins.items,
        .source = {.context = reader,
                   .read_stack = read_stack,
                   .read_registers = read_registers,
                   .read_memory = read_memory},
        .patience = NEVER,
    });
}
