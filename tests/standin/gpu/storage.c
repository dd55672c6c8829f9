#include "tests/standin/gpu/storage.h"

#include <string.h>

#include "tests/standin/driver/handlers.h"
#include "tests/standin/gpu/image.h"
#include "tests/standin/gpu/replay.h"

#define BANK_BASE UINT64_C(0x6b0000000000)

enum {
    BANK_SPACING = 0x10000,
    BANK_ALIGNMENT = 0x100,
    REGISTER_NUMBER_SHIFT = 16,
};

static patches presets;

static void add_patches(patches *list, struct patch patch, const uint8_t *bytes, size_t size)
{
    for (size_t index = 0; index < size; index++, patch.address++) {
        patch.byte = bytes[index];
        must(vector_append(list, patch));
    }
}

void standin_preset(enum standin_space space, uint64_t address, const void *bytes, size_t size)
{
    LOCKED(&model.lock);
    add_patches(&presets, (struct patch){.space = space, .address = address}, bytes, size);
}

void storage_write(const struct warp *warp, uint32_t lane, enum standin_space space,
                   uint64_t address, const void *bytes, size_t size)
{
    add_patches(&warp->grid->patches, (struct patch){space, warp, lane, address, 0}, bytes, size);
}

static bool reaches(const struct patch *patch, const struct warp *warp, uint32_t lane)
{
    if (!patch->warp || patch->space == STANDIN_PARAMETER)
        return true;
    if (patch->space == STANDIN_SHARED)
        return patch->warp->block == warp->block;
    bool uniform =
        patch->space == STANDIN_UNIFORM_REGISTER || patch->space == STANDIN_UNIFORM_PREDICATE;
    return patch->warp == warp && (uniform || patch->lane == lane);
}

static uint8_t usual_byte(const struct warp *warp, uint32_t lane, enum standin_space space,
                          uint64_t address)
{
    const struct launch *launch = warp->grid->launch;
    if (space == STANDIN_PARAMETER && address - PARAMETER_OFFSET < launch->argument_bytes)
        return ((const uint8_t *)launch->arguments)[address - PARAMETER_OFFSET];
    uint32_t word = 0;
    uint32_t number = (uint32_t)(address / sizeof word);
    if (space == STANDIN_REGISTER)
        word = number << REGISTER_NUMBER_SHIFT | (warp->first_thread + lane);
    else if (space == STANDIN_UNIFORM_REGISTER)
        word = number;
    return ((const uint8_t *)&word)[address % sizeof word];
}

void storage_read(const struct warp *warp, uint32_t lane, enum standin_space space,
                  uint64_t address, void *bytes, size_t size)
{
    uint8_t *out = bytes;
    for (size_t index = 0; index < size; index++)
        if (!replay_read_thread(warp, lane, space, address + index, &out[index]))
            out[index] = usual_byte(warp, lane, space, address + index);
    const patches *layers[] = {&presets, &warp->grid->patches};
    for (size_t layer = 0; layer < COUNT_OF(layers); layer++)
        vector_each (patch, layers[layer])
            if (patch->space == space && patch->address - address < size &&
                reaches(patch, warp, lane))
                out[patch->address - address] = patch->byte;
}

uint64_t storage_bank_address(const struct grid *grid)
{
    return BANK_BASE + (grid->id * DEVICE_LIMIT + grid->context->device) * BANK_SPACING;
}

uint32_t storage_bank_size(const struct grid *grid)
{
    return (uint32_t)(PARAMETER_OFFSET + grid->launch->argument_bytes + BANK_ALIGNMENT - 1) /
           BANK_ALIGNMENT * BANK_ALIGNMENT;
}

static void *backing(uint64_t address, size_t size)
{
    model_each(struct module, module, OBJECT_MODULE)
    {
        void *bytes = image_memory(module->image, address, size);
        if (bytes)
            return bytes;
    }
    return memory_at(address, size);
}

static bool read_through_grid(const struct grid *grid, uint64_t address, void *bytes, size_t size)
{
    uint64_t offset = address - storage_bank_address(grid);
    if (offset >= BANK_SPACING || offset + size > storage_bank_size(grid) || !grid->warps.count)
        return replay_read_global(grid, address, bytes, size);
    storage_read(grid->warps.items, 0, STANDIN_PARAMETER, offset, bytes, size);
    return true;
}

bool storage_read_global(uint64_t address, void *bytes, size_t size)
{
    for (uint32_t device = 0; device < model.device_count; device++)
        vector_each (grid, &model.devices[device].grids)
            if (read_through_grid(*grid, address, bytes, size))
                return true;
    /* The program may be storing to this memory, as it may under a real GPU. */
    const uint8_t *source = backing(address, size);
    for (size_t index = 0; source && index < size; index++)
        ((uint8_t *)bytes)[index] = __atomic_load_n(&source[index], __ATOMIC_RELAXED);
    return source;
}

bool storage_write_global(uint64_t address, const void *bytes, size_t size)
{
    void *target = backing(address, size);
    if (target)
        memcpy(target, bytes, size);
    return target;
}
