#include "ctl/analysis/job/likeness.h"

#include <string.h>

#include "base/scope.h"
#include "base/table.h"

enum {
    MODEL_LIMIT = 1024
};

struct model {
    uint64_t likeness;
    struct rank rank;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* Sums, so that the order of the warps does not matter. */
struct digest {
    uint64_t places;
    uint64_t threads;
    uint64_t registers;
    uint64_t memory;
};

static bool take_digest(const struct snapshot *snapshot, const struct snapshot_sample *sample,
                        struct digest *digest)
{
    SCOPED(table_deinit) struct table seen = {0};
    *digest = (struct digest){0};
    vector_each (warp, &sample->warps) {
        const struct snapshot_kernel *kernel = &snapshot->kernels.items[warp->kernel];
        uint64_t place = mix(mix(warp->kernel, warp->pc - kernel->entry),
                             (uint64_t)warp->active_lanes << 1 | warp->at_breakpoint);
        digest->threads +=
            mix(mix(mix(warp->kernel, dim3_flatten(warp->block, kernel->grid)), warp->first_thread),
                warp->valid_lanes);
        if (table_get(&seen, place))
            continue;
        digest->places += place;
        if (!table_set(&seen, place, digest))
            return false;
    }
    vector_each (probe, &sample->probes) {
        uint64_t entry = snapshot->kernels.items[sample->warps.items[probe->warp].kernel].entry;
        uint64_t callers = 0;
        vector_each (caller, &probe->callers)
            callers = mix(callers, *caller - entry);
        digest->places += table_get(&seen, callers) ? 0 : callers;
        if (!table_set(&seen, callers, digest))
            return false;
        digest->registers +=
            hash_bytes(probe->registers.items, probe->registers.count * sizeof(uint32_t));
    }
    vector_each (memory, &sample->memory)
        digest->memory += hash_bytes(memory->bytes.data, memory->bytes.size);
    return true;
}

uint64_t likeness_of(const struct snapshot *snapshot)
{
    if (!snapshot->samples.count || snapshot->faults.count || snapshot->threads.count ||
        snapshot->unavailable || snapshot->nccl.communicators.count || !snapshot->kernels.count)
        return 0;
    uint64_t hash = 0;
    vector_each (kernel, &snapshot->kernels) {
        if (!kernel->name)
            return 0;
        hash = mix(hash, hash_bytes(kernel->name, strlen(kernel->name)));
        hash = mix(mix(hash, dim3_volume(kernel->grid)), dim3_volume(kernel->block));
    }
    unsigned wait_kinds = 0;
    vector_each (wait, &snapshot->waits)
        wait_kinds |= 1U << wait->kind;
    struct digest first = {0};
    vector_each (sample, &snapshot->samples) {
        struct digest digest;
        if (!take_digest(snapshot, sample, &digest))
            return 0;
        first = sample == snapshot->samples.items ? digest : first;
        hash = mix(mix(hash, digest.places), sample->warps.count);
        hash = mix(
            mix(mix(hash, digest.threads == first.threads), digest.registers == first.registers),
            digest.memory == first.memory);
    }
    return mix(hash, wait_kinds) | 1;
}

const struct rank *models_find(const struct models *models, uint64_t likeness)
{
    LOCKED(&lock);
    vector_each (model, &models->all)
        if ((*model)->likeness == likeness)
            return &(*model)->rank;
    return NULL;
}

void models_add(struct models *models, uint64_t likeness, const struct snapshot *snapshot,
                const struct rank *rank)
{
    LOCKED(&lock);
    struct model *model =
        likeness && models->all.count < MODEL_LIMIT ? calloc(1, sizeof *model) : NULL;
    if (!model)
        return;
    model->likeness = likeness;
    if (!rank_init_like(&model->rank, snapshot, rank) || !vector_append(&models->all, model)) {
        rank_deinit(&model->rank);
        free(model);
    }
}

void models_deinit(struct models *models)
{
    vector_each (model, &models->all) {
        rank_deinit(&(*model)->rank);
        free(*model);
    }
    vector_deinit(&models->all);
}
