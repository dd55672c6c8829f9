#include "tests/core/writer.h"

#include <cudacoredump.h>
#include <elf.h>
#include <stddef.h>
#include <string.h>

#include "base/clock.h"
#include "base/scope.h"

enum {
    MACHINE_CUDA = 190,
    CONTEXT_ID = 0xc0,
    ARGUMENTS_OFFSET = 0x210,
    FUTURE_MEMBERS_SIZE = 24,
    SHARED_SIZE_LIMIT = 1 << 18,
    PREDICATE_COUNT = 8,
};

#define BANK_ADDRESS(kernel) (UINT64_C(0x600000000000) + ((uint64_t)(kernel) << 20))

struct writer {
    const struct snapshot *snapshot;
    const struct snapshot_sample *sample;
    struct core_style style;
    struct buffer *file;
    VECTOR(Elf64_Shdr) headers;
};

struct parent {
    uint32_t table;
    size_t entry;
};

static uint32_t add_bytes(struct writer *writer, uint32_t type, struct parent parent,
                          uint64_t address, const void *bytes, size_t size)
{
    vector_append(&writer->headers, (Elf64_Shdr){.sh_type = type,
                                                 .sh_addr = address,
                                                 .sh_offset = writer->file->size,
                                                 .sh_size = size,
                                                 .sh_link = parent.table,
                                                 .sh_info = (uint32_t)parent.entry});
    buffer_append(writer->file, bytes, size);
    return (uint32_t)writer->headers.count - 1;
}

static uint32_t add_table(struct writer *writer, uint32_t type, struct parent parent)
{
    return add_bytes(writer, type, parent, 0, "", 0);
}

/* Appends to the latest table. */
static void add_entry(struct writer *writer, const void *entry, size_t size, size_t oldest_size)
{
    Elf64_Shdr *table = &writer->headers.items[writer->headers.count - 1];
    table->sh_entsize = writer->style.age == DRIVER_OLDEST ? oldest_size : size;
    buffer_append(writer->file, entry, table->sh_entsize);
    if (writer->style.age == DRIVER_FUTURE) {
        memset(buffer_extend(writer->file, FUTURE_MEMBERS_SIZE), 0xee, FUTURE_MEMBERS_SIZE);
        table->sh_entsize += FUTURE_MEMBERS_SIZE;
    }
    table->sh_size += table->sh_entsize;
}

#define ADD_ENTRY(writer, type, first_new_member, ...) \
    add_entry(writer, &(type){__VA_ARGS__}, sizeof(type), offsetof(type, first_new_member))
#define ADD_FIXED_ENTRY(writer, type, ...) \
    add_entry(writer, &(type){__VA_ARGS__}, sizeof(type), sizeof(type))

static void add_predicates(struct writer *writer, uint32_t type, struct parent parent,
                           uint32_t mask)
{
    uint32_t words[PREDICATE_COUNT];
    for (size_t i = 0; i < PREDICATE_COUNT; i++)
        words[i] = mask >> i & 1;
    add_bytes(writer, type, parent, 0, words, sizeof words);
}

static void add_probe(struct writer *writer, const struct snapshot_probe *probe, struct parent warp,
                      struct parent lane)
{
    add_table(writer, CUDBG_SHT_BT, lane);
    for (uint32_t level = 0; level < probe->callers.count; level++)
        ADD_FIXED_ENTRY(writer, CudbgBacktraceTableEntry, .level = level,
                        .virtualReturnAddress = probe->callers.items[level]);
    if (probe->registers.count == 0)
        return;
    add_bytes(writer, CUDBG_SHT_DEV_REGS, lane, 0, probe->registers.items,
              probe->registers.count * sizeof(uint32_t));
    add_bytes(writer, CUDBG_SHT_DEV_UREGS, warp, 0, probe->uniform_registers.items,
              probe->uniform_registers.count * sizeof(uint32_t));
    add_predicates(writer, CUDBG_SHT_DEV_PRED, lane, probe->predicates);
    add_predicates(writer, CUDBG_SHT_DEV_UPRED, warp, probe->uniform_predicates);
}

static struct snapshot_fault fault_of(const struct writer *writer, uint32_t sm, uint32_t warp)
{
    vector_each (fault, &writer->snapshot->faults) {
        if (fault->sm == sm && fault->warp == warp)
            return *fault;
    }
    return (struct snapshot_fault){0};
}

static void add_lanes(struct writer *writer, uint32_t index, struct parent parent)
{
    const struct snapshot_warp *warp = &writer->sample->warps.items[index];
    struct snapshot_fault fault = fault_of(writer, warp->sm, index);
    uint32_t table = add_table(writer, CUDBG_SHT_LN_TABLE, parent);
    for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
        struct dim3 thread = dim3_unflatten(warp->first_thread + lane,
                                            writer->snapshot->kernels.items[warp->kernel].block);
        if (warp->valid_lanes >> lane & 1)
            ADD_ENTRY(writer, CudbgThreadTableEntry, cbuThreadState, .ln = lane,
                      .virtualPC = snapshot_lane_pc(writer->sample, warp, lane),
                      .threadIdxX = thread.x, .threadIdxY = thread.y, .threadIdxZ = thread.z,
                      .exception = fault.lane == lane ? fault.code : 0);
    }
    vector_each (probe, &writer->sample->probes) {
        int before = __builtin_popcount(warp->valid_lanes & ((1U << probe->lane) - 1));
        if (probe->warp == index && probe->steps == 0)
            add_probe(writer, probe, parent, (struct parent){table, (size_t)before});
    }
}

static bool same_block(const struct snapshot_warp *a, const struct snapshot_warp *b)
{
    return a->kernel == b->kernel && dim3_equal(a->block, b->block);
}

static void add_shared(struct writer *writer, const struct snapshot_warp *member,
                       struct parent block)
{
    static uint8_t shared[SHARED_SIZE_LIMIT];
    size_t size = writer->snapshot->kernels.items[member->kernel].shared_bytes;
    memset(shared, 0, size);
    vector_each (memory, &writer->sample->memory) {
        if (memory->space == SNAPSHOT_SPACE_SHARED && memory->address < sizeof shared / 2 &&
            same_block(member, &writer->sample->warps.items[memory->warp]))
            memcpy(shared + memory->address, memory->bytes.data, memory->bytes.size);
    }
    if (!(writer->style.skipped & SKIP_SHARED))
        add_bytes(writer, CUDBG_SHT_SHARED_MEM, block, 0, shared, size);
}

static void add_block(struct writer *writer, uint32_t first, uint32_t end, struct parent block)
{
    const struct snapshot_warp *warps = writer->sample->warps.items;
    add_shared(writer, &warps[first], block);
    struct parent parent = {add_table(writer, CUDBG_SHT_WP_TABLE, block), 0};
    for (uint32_t i = first; i < end; i++) {
        struct snapshot_fault fault = fault_of(writer, warps[i].sm, i);
        if (same_block(&warps[first], &warps[i]))
            ADD_ENTRY(writer, CudbgWarpTableEntry, numRegs, .warpId = warps[i].slot,
                      .validLanesMask = warps[i].valid_lanes,
                      .activeLanesMask = warps[i].active_lanes, .errorPC = fault.pc,
                      .errorPCValid = fault.pc != 0, .isWarpBroken = warps[i].at_breakpoint,
                      .sharedMemSize =
                          writer->snapshot->kernels.items[warps[i].kernel].shared_bytes);
    }
    for (uint32_t i = first; i < end; i++) {
        if (same_block(&warps[first], &warps[i])) {
            add_lanes(writer, i, parent);
            parent.entry++;
        }
    }
}

static void add_blocks(struct writer *writer, uint32_t start, uint32_t end, struct parent sm)
{
    const struct snapshot_warp *warps = writer->sample->warps.items;
    uint32_t firsts[UINT8_MAX];
    size_t count = 0;
    uint32_t table = add_table(writer, CUDBG_SHT_CTA_TABLE, sm);
    for (uint32_t i = start; i < end; i++) {
        bool known = false;
        for (size_t block = 0; block < count; block++)
            known |= same_block(&warps[firsts[block]], &warps[i]);
        if (known)
            continue;
        firsts[count++] = i;
        ADD_ENTRY(writer, CudbgCTATableEntry, clusterIdxX,
                  .gridId64 = writer->snapshot->kernels.items[warps[i].kernel].grid_id,
                  .blockIdxX = warps[i].block.x, .blockIdxY = warps[i].block.y,
                  .blockIdxZ = warps[i].block.z);
    }
    for (size_t block = 0; block < count; block++)
        add_block(writer, firsts[block], end, (struct parent){table, block});
}

static void add_sms(struct writer *writer, struct parent device)
{
    uint32_t count = writer->snapshot->devices.items[0].sm_count;
    uint32_t table = add_table(writer, CUDBG_SHT_SM_TABLE, device);
    for (uint32_t sm = 0; sm < count; sm++) {
        struct snapshot_fault fault = fault_of(writer, sm, SNAPSHOT_NONE);
        ADD_ENTRY(writer, CudbgSmTableEntry, exception, .smId = sm, .exception = fault.code,
                  .errorPC = fault.pc, .errorPCValid = fault.pc != 0);
    }
    uint32_t end = 0;
    for (uint32_t sm = 0; sm < count; sm++) {
        uint32_t start = end;
        while (end < writer->sample->warps.count && writer->sample->warps.items[end].sm == sm)
            end++;
        add_blocks(writer, start, end, (struct parent){table, sm});
    }
}

static void add_global(struct writer *writer, uint64_t address, struct snapshot_bytes bytes)
{
    if (!(writer->style.skipped & SKIP_GLOBAL))
        add_bytes(writer, CUDBG_SHT_GLOBAL_MEM, (struct parent){0}, address, bytes.data,
                  bytes.size);
}

static void add_grids(struct writer *writer, struct parent device)
{
    const struct snapshot *snapshot = writer->snapshot;
    struct parent grid = {add_table(writer, CUDBG_SHT_GRID_TABLE, device), 0};
    vector_each (kernel, &snapshot->kernels)
        ADD_ENTRY(writer, CudbgGridTableEntry, clusterDimX, .gridId64 = kernel->grid_id,
                  .contextId = CONTEXT_ID, .functionEntry = kernel->entry,
                  .moduleHandle = kernel->image, .paramsOffset = ARGUMENTS_OFFSET,
                  .numRegs = kernel->registers, .gridDimX = kernel->grid.x,
                  .gridDimY = kernel->grid.y, .gridDimZ = kernel->grid.z,
                  .blockDimX = kernel->block.x, .blockDimY = kernel->block.y,
                  .blockDimZ = kernel->block.z, .clusterDimX = kernel->cluster.x,
                  .clusterDimY = kernel->cluster.y, .clusterDimZ = kernel->cluster.z);
    for (; grid.entry < snapshot->kernels.count; grid.entry++) {
        struct snapshot_bytes bank = snapshot->kernels.items[grid.entry].constants;
        if (bank.size < ARGUMENTS_OFFSET)
            continue;
        add_bytes(writer, CUDBG_SHT_PARAM_MEM, grid, 0, bank.data + ARGUMENTS_OFFSET,
                  bank.size - ARGUMENTS_OFFSET);
        add_global(writer, BANK_ADDRESS(grid.entry), bank);
        add_table(writer, CUDBG_SHT_CB_TABLE, grid);
        ADD_FIXED_ENTRY(writer, CudbgConstBankTableEntry, .addr = BANK_ADDRESS(grid.entry),
                        .size = (uint32_t)bank.size);
    }
}

static void add_modules(struct writer *writer, struct parent device)
{
    const struct snapshot *snapshot = writer->snapshot;
    struct parent context = {add_table(writer, CUDBG_SHT_CTX_TABLE, device), 0};
    ADD_FIXED_ENTRY(writer, CudbgContextTableEntry, .contextId = CONTEXT_ID);
    struct parent module = {add_table(writer, CUDBG_SHT_MOD_TABLE, context), 0};
    for (size_t i = 0; i < snapshot->images.count; i++)
        ADD_FIXED_ENTRY(writer, CudbgModuleTableEntry, .moduleHandle = i);
    vector_each (image, &snapshot->images) {
        add_bytes(writer, CUDBG_SHT_RELF_IMG, module, 0, image->elf.data, image->elf.size);
        module.entry++;
    }
}

static void finish(struct writer *writer)
{
    uint32_t names = add_bytes(writer, SHT_STRTAB, (struct parent){0}, 0, "", 1);
    bool extended = writer->style.counts_in_section_0 || names >= SHN_LORESERVE - 1;
    if (extended)
        writer->headers.items[0] = (Elf64_Shdr){.sh_size = names + 1, .sh_link = names};
    const Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = MACHINE_CUDA,
        .e_shoff = writer->file->size,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = extended ? 0 : (uint16_t)(names + 1),
        .e_shstrndx = extended ? SHN_XINDEX : (uint16_t)names,
    };
    memcpy(writer->file->data, &header, sizeof header);
    buffer_append(writer->file, writer->headers.items, writer->headers.count * sizeof(Elf64_Shdr));
    vector_deinit(&writer->headers);
}

void write_core(const struct snapshot *snapshot, struct core_style style, struct buffer *file)
{
    struct writer writer = {
        .snapshot = snapshot, .sample = snapshot->samples.items, .style = style, .file = file};
    const struct snapshot_device *gpu = snapshot->devices.items;
    const struct parent top = {0};
    buffer_extend(file, sizeof(Elf64_Ehdr));
    add_table(&writer, SHT_NULL, top);
    vector_each (memory, &writer.sample->memory) {
        if (memory->space == SNAPSHOT_SPACE_GLOBAL || memory->space == SNAPSHOT_SPACE_GENERIC)
            add_global(&writer, memory->address, memory->bytes);
    }
    struct parent device = {add_table(&writer, CUDBG_SHT_DEV_TABLE, top), 0};
    ADD_ENTRY(&writer, CudbgDeviceTableEntry, numUniformRegsPrWarp, .numSMs = gpu->sm_count,
              .numWarpsPerSM = gpu->warps_per_sm, .smMajor = gpu->architecture / 10,
              .smMinor = gpu->architecture % 10, .pciBusId = gpu->pci_bus);
    add_modules(&writer, device);
    add_grids(&writer, device);
    add_sms(&writer, device);
    CudbgMetaDataEntry metadata = {.flags = style.skipped,
                                   .timestamp = (uint32_t)(snapshot->time / SECOND)};
    if (style.age != DRIVER_OLDEST)
        add_bytes(&writer, CUDBG_SHT_META_DATA, top, 0, &metadata, sizeof metadata);
    add_bytes(&writer, SHT_STRTAB, top, 0, gpu->name, strlen(gpu->name) + 1);
    finish(&writer);
}
