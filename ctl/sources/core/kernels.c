#include <string.h>

#include "ctl/sources/core/reader.h"
#include "cubin/cubin.h"

enum {
    BANK_SIZE_LIMIT = 64 << 10,
    CONTEXT_LIMIT = 256,
    /* Bank 0 holds blockDim and then gridDim: at its start, and from sm_100 on further in. */
    MOVED_DIMENSIONS_ARCHITECTURE = 100,
    MOVED_BLOCK_OFFSET = 0x360,
    MOVED_GRID_OFFSET = 0x370,
};

static bool copy_bytes(struct snapshot_bytes *copy, struct section section)
{
    copy->data = malloc(section.size + 1);
    if (!copy->data)
        return false;
    copy->size = section.size;
    memcpy(copy->data, section.bytes, section.size);
    return true;
}

static bool add_image(struct core_reader *reader, uint32_t device, struct section section,
                      uint32_t *index)
{
    for (*index = 0; *index < reader->image_sections.count; ++*index) {
        if (reader->image_sections.items[*index] == section.index)
            return true;
    }
    struct snapshot_image *image = vector_push(&reader->snapshot->images);
    struct cubin **cubin = vector_push(&reader->cubins);
    if (!image || !cubin || !vector_append(&reader->image_sections, section.index) ||
        !copy_bytes(&image->elf, section))
        return false;
    image->device = device;
    *cubin = cubin_create(image->elf.data, image->elf.size, NULL);
    return true;
}

static size_t context_count(const struct core_device *device)
{
    return MINIMUM(section_count(device->contexts), CONTEXT_LIMIT);
}

static struct section modules_of(const struct core_reader *reader, const struct core_device *device,
                                 size_t context)
{
    return sections_child(&reader->sections, device->contexts.index, context, CUDBG_SHT_MOD_TABLE);
}

static struct section image_of(const struct core_reader *reader, struct section modules,
                               size_t module)
{
    return sections_child(&reader->sections, modules.index, module, CUDBG_SHT_RELF_IMG);
}

/* Also fills in the grid's context. */
static struct section find_image(const struct core_reader *reader, const struct core_device *device,
                                 const CudbgGridTableEntry *grid, CudbgContextTableEntry *context)
{
    size_t index = 0;
    do
        section_entry(device->contexts, index, context, sizeof *context);
    while (context->contextId != grid->contextId && ++index <= context_count(device));
    struct section modules = modules_of(reader, device, index);
    for (size_t i = 0; i < section_count(modules); i++) {
        CudbgModuleTableEntry module;
        section_entry(modules, i, &module, sizeof module);
        if (module.moduleHandle == grid->moduleHandle)
            return image_of(reader, modules, i);
    }
    return (struct section){0};
}

/* Without the bank itself, the arguments and the dimensions are the parts that can be restored. */
static bool rebuild_constants(struct snapshot_kernel *kernel, uint32_t architecture,
                              struct section arguments, uint64_t offset)
{
    bool moved = architecture >= MOVED_DIMENSIONS_ARCHITECTURE;
    size_t block_offset = moved ? MOVED_BLOCK_OFFSET : 0;
    size_t grid_offset = moved ? MOVED_GRID_OFFSET : sizeof kernel->block;
    if (!arguments.index || offset < grid_offset + sizeof kernel->grid ||
        offset > BANK_SIZE_LIMIT || arguments.size > BANK_SIZE_LIMIT)
        return true;
    uint8_t *bank = calloc(offset + arguments.size, 1);
    if (!bank)
        return false;
    memcpy(bank + block_offset, &kernel->block, sizeof kernel->block);
    memcpy(bank + grid_offset, &kernel->grid, sizeof kernel->grid);
    memcpy(bank + offset, arguments.bytes, arguments.size);
    kernel->constants = (struct snapshot_bytes){bank, offset + arguments.size};
    return true;
}

static bool add_kernel(struct core_reader *reader, const struct core_device *device, size_t index,
                       const CudbgGridTableEntry *grid)
{
    struct snapshot_kernel *kernel = vector_push(&reader->snapshot->kernels);
    struct core_kernel *extra = vector_push(&reader->kernels);
    if (!kernel || !extra)
        return false;
    *kernel = (struct snapshot_kernel){
        .device = device->index,
        .grid_id = grid->gridId64,
        .image = SNAPSHOT_NONE,
        .entry = grid->functionEntry,
        .grid = {grid->gridDimX, grid->gridDimY, grid->gridDimZ},
        .block = {grid->blockDimX, grid->blockDimY, grid->blockDimZ},
        .cluster = {grid->clusterDimX, grid->clusterDimY, grid->clusterDimZ},
        .registers = grid->numRegs,
    };
    struct section image = find_image(reader, device, grid, &extra->context);
    if (image.size && !add_image(reader, device->index, image, &kernel->image))
        return false;
    if (!image.size || !reader->cubins.items[kernel->image])
        snapshot_note(reader->snapshot,
                      "A kernel's code is missing from the core file, or damaged.");

    const struct sections *sections = &reader->sections;
    extra->banks = sections_child(sections, device->grids.index, index, CUDBG_SHT_CB_TABLE);
    struct section bank = core_bank(reader, extra, 0);
    if (bank.size && bank.size <= BANK_SIZE_LIMIT)
        return copy_bytes(&kernel->constants, bank);
    return rebuild_constants(
        kernel, reader->snapshot->devices.items[device->index].architecture,
        sections_child(sections, device->grids.index, index, CUDBG_SHT_PARAM_MEM),
        grid->paramsOffset);
}

bool core_kernel(struct core_reader *reader, const struct core_device *device, uint64_t grid_id,
                 uint32_t *kernel, struct error *error)
{
    for (*kernel = 0; *kernel < reader->snapshot->kernels.count; ++*kernel) {
        const struct snapshot_kernel *known = &reader->snapshot->kernels.items[*kernel];
        if (known->device == device->index && known->grid_id == grid_id)
            return true;
    }
    for (size_t i = 0; i < section_count(device->grids); i++) {
        CudbgGridTableEntry grid;
        section_entry(device->grids, i, &grid, sizeof grid);
        if (grid.gridId64 == grid_id)
            return add_kernel(reader, device, i, &grid) || fail_memory(error);
    }
    return fail_damaged(error, "a block belongs to no grid");
}

/* The first address of the device's warps that no image so far holds, or 0. */
static uint64_t homeless_pc(const struct core_reader *reader, uint32_t device)
{
    vector_each (warp, &reader->sample->warps) {
        bool held = reader->snapshot->kernels.items[warp->kernel].device != device;
        vector_each (cubin, &reader->cubins)
            held = held || (*cubin && cubin_contains(*cubin, warp->pc));
        if (!held)
            return warp->pc;
    }
    return 0;
}

static struct section image_holding(const struct core_reader *reader,
                                    const struct core_device *device, uint64_t pc)
{
    for (size_t context = 0; context < context_count(device); context++) {
        struct section modules = modules_of(reader, device, context);
        for (size_t i = 0; i < section_count(modules); i++) {
            struct section image = image_of(reader, modules, i);
            SCOPED_CUBIN struct cubin *cubin =
                image.size ? cubin_create(image.bytes, image.size, NULL) : NULL;
            if (cubin && cubin_contains(cubin, pc))
                return image;
        }
    }
    return (struct section){0};
}

bool core_add_other_images(struct core_reader *reader, const struct core_device *device,
                           struct error *error)
{
    uint64_t previous = 0;
    for (uint64_t pc; (pc = homeless_pc(reader, device->index)) && pc != previous; previous = pc) {
        struct section image = image_holding(reader, device, pc);
        uint32_t index;
        if (image.size && !add_image(reader, device->index, image, &index))
            return fail_memory(error);
    }
    return true;
}
