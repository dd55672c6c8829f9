#include "agent/gpu/trimming.h"

#include "base/scope.h"
#include "cubin/trim.h"

enum {
    LARGEST_WHOLE_IMAGE = 2 << 20
};

/* The list is a buffer of addresses, so that running out of memory is checked once. */
static void add(struct buffer *addresses, const uint64_t *first, size_t count)
{
    buffer_append(addresses, first, count * sizeof *first);
}

static void collect(const struct snapshot *snapshot, struct buffer *addresses)
{
    vector_each (kernel, &snapshot->kernels)
        add(addresses, &kernel->entry, 1);
    vector_each (fault, &snapshot->faults)
        add(addresses, &fault->pc, 1);
    vector_each (sample, &snapshot->samples) {
        add(addresses, sample->lane_pcs.items, sample->lane_pcs.count);
        vector_each (warp, &sample->warps)
            add(addresses, &warp->pc, 1);
        vector_each (probe, &sample->probes) {
            add(addresses, &probe->pc, 1);
            add(addresses, probe->callers.items, probe->callers.count);
        }
    }
}

void trimming_apply(struct snapshot *snapshot)
{
    SCOPED(buffer_deinit) struct buffer addresses = {0};
    vector_each (image, &snapshot->images) {
        if (image->elf.size <= LARGEST_WHOLE_IMAGE)
            continue;
        if (!addresses.size)
            collect(snapshot, &addresses);
        SCOPED(buffer_deinit) struct buffer trimmed = {0};
        struct cubin *cubin = cubin_create(image->elf.data, image->elf.size, NULL);
        bool is_trimmed = cubin && !addresses.failed &&
                          cubin_trim(cubin, (const uint64_t *)(void *)addresses.data,
                                     addresses.size / sizeof(uint64_t), &trimmed, NULL);
        cubin_destroy(cubin);
        if (is_trimmed) {
            free(image->elf.data);
            image->elf = (struct snapshot_bytes){(uint8_t *)TAKE(trimmed.data), trimmed.size};
        }
    }
}
