/* Runs a probed thread forward in software. Gathering does so to learn which memory to capture, and
 * diagnosis does so again on what was captured. One thread at a time. */
#pragma once

#include "cubin/sass/simulation.h"
#include "snapshot/snapshot.h"

struct replay {
    const struct snapshot *snapshot;
    struct cubin *const *cubins; /* parallel to the images; an entry may be NULL */
    const struct snapshot_sample *sample;
    /* Asked to add to the sample the memory that it lacks; may be NULL. */
    void (*capture)(void *context, const struct snapshot_probe *probe, enum snapshot_space space,
                    uint64_t address, size_t size);
    void *context;
};

/* The code around `pc` on a kernel's device. It is empty when no image holds it, or when the
 * decoder does not know the architecture. */
struct sass_code replay_code(const struct replay *replay, uint32_t kernel, uint64_t pc);

/* A probe without registers runs with every register unknown. */
void replay_simulate(const struct replay *replay, const struct snapshot_probe *probe,
                     struct sass_simulation *simulation);

/* The operands of the barrier that a thread waits at. */
struct replay_barrier {
    struct sass_value guard;
    struct sass_value id;
    struct sass_value count; /* of threads; 0 for the whole block */
};

/* They may have been overwritten since, by the instructions between the barrier and the probe. */
struct replay_barrier replay_barrier(const struct replay *replay,
                                     const struct snapshot_probe *probe,
                                     const struct sass_instruction *barrier);
