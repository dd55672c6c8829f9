#include "ctl/analysis/symbolizer.h"

#include "cubin/cubin.h"

struct symbolizer *symbolizer_create(const struct snapshot *snapshot)
{
    size_t count = snapshot->images.count;
    struct symbolizer *symbolizer = calloc(1, sizeof *symbolizer + count * sizeof(struct cubin *));
    if (!symbolizer)
        return NULL;
    symbolizer->snapshot = snapshot;
    for (size_t i = 0; i < count; i++) {
        const struct snapshot_bytes *elf = &snapshot->images.items[i].elf;
        symbolizer->cubins[i] = cubin_create(elf->data, elf->size, &symbolizer->problem);
    }
    return symbolizer;
}

void symbolizer_release(struct symbolizer **symbolizer)
{
    for (size_t i = 0; *symbolizer && i < (*symbolizer)->snapshot->images.count; i++)
        cubin_destroy((*symbolizer)->cubins[i]);
    free(*symbolizer);
}

struct cubin *symbolizer_cubin(struct symbolizer *symbolizer, uint32_t kernel, uint64_t pc)
{
    const struct snapshot *snapshot = symbolizer->snapshot;
    if (kernel >= snapshot->kernels.count)
        return NULL;
    const struct snapshot_kernel *launch = &snapshot->kernels.items[kernel];
    struct cubin *own = launch->image == SNAPSHOT_NONE ? NULL : symbolizer->cubins[launch->image];
    if (own && cubin_contains(own, pc))
        return own;
    for (size_t i = 0; i < snapshot->images.count; i++) {
        struct cubin *cubin = symbolizer->cubins[i];
        if (cubin && snapshot->images.items[i].device == launch->device &&
            cubin_contains(cubin, pc))
            return cubin;
    }
    return NULL;
}

const char *symbolizer_kernel_symbol(struct symbolizer *symbolizer, uint32_t kernel)
{
    const struct snapshot_kernel *launch = &symbolizer->snapshot->kernels.items[kernel];
    struct cubin *cubin = symbolizer_cubin(symbolizer, kernel, launch->entry);
    const struct cubin_function *function =
        cubin && !launch->name ? cubin_function_at(cubin, launch->entry) : NULL;
    return function ? function->name : launch->name;
}

const struct cubin_kernel *symbolizer_kernel_facts(struct symbolizer *symbolizer, uint32_t kernel)
{
    uint64_t entry = symbolizer->snapshot->kernels.items[kernel].entry;
    struct cubin *cubin = symbolizer_cubin(symbolizer, kernel, entry);
    const struct cubin_function *function = cubin ? cubin_function_at(cubin, entry) : NULL;
    return function ? cubin_kernel_facts(cubin, function) : NULL;
}
