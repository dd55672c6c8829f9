#include "agent/dump/sighting.h"

#include "agent/record/kernels.h"

struct residency {
    uint64_t hash;
    uint64_t warps;
};

/* The sum does not depend on where the warps sit. */
static struct residency residency_of(const struct snapshot *snapshot,
                                     const struct snapshot_sample *sample, size_t index)
{
    const struct snapshot_kernel *kernel = &snapshot->kernels.items[index];
    struct residency residency = {.hash = hash_word(kernel->entry) ^ kernel->grid_id << 24 ^
                                          kernel->device};
    vector_each (warp, &sample->warps) {
        if (warp->kernel == index) {
            residency.hash += hash_word(dim3_flatten(warp->block, kernel->grid) + 1);
            residency.warps++;
        }
    }
    return residency;
}

static void add_kernel(struct sighting *sighting, const struct snapshot *snapshot, size_t index)
{
    const struct snapshot_kernel *kernel = &snapshot->kernels.items[index];
    if (kernel_is_ignored(kernel->name)) {
        sighting->has_ignored = true;
        return;
    }
    struct residency first = residency_of(snapshot, snapshot->samples.items, index);
    vector_each (sample, &snapshot->samples) {
        if (residency_of(snapshot, sample, index).hash != first.hash) {
            sighting->moving = true;
            return;
        }
    }
    /* Warps that have exited hide how many blocks are there, unless each has an SM to itself. */
    const struct snapshot_device *device = snapshot_device(snapshot, kernel->device);
    sighting->all_resident &=
        dim3_volume(kernel->grid) <= (device ? device->sm_count : 1) ||
        first.warps * WARP_LANES >= dim3_volume(kernel->grid) * dim3_volume(kernel->block);
    (void)vector_append(&sighting->kernels, first.hash);
}

void sighting_init(struct sighting *sighting, const struct snapshot *snapshot)
{
    *sighting = (struct sighting){.readable = !snapshot->unavailable,
                                  .has_waits = snapshot->waits.count,
                                  .all_resident = true};
    for (size_t i = 0; snapshot->samples.count && i < snapshot->kernels.count; i++)
        add_kernel(sighting, snapshot, i);
}

void sighting_deinit(struct sighting *sighting)
{
    vector_deinit(&sighting->kernels);
    *sighting = (struct sighting){0};
}

bool sighting_repeats(const struct sighting *sighting, const struct sighting *earlier)
{
    vector_each (now, &sighting->kernels) {
        vector_each (then, &earlier->kernels) {
            if (*now == *then)
                return true;
        }
    }
    return false;
}
