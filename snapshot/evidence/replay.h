/* Runs a probed thread forward in software. Gathering does so to learn which memory to capture, and
 * diagnosis does so again on what was captured. One thread at a time. */
#pragma once

#include "cubin/sass/simulation.h"
#include "snapshot/snapshot.h"

enum {
    REPLAY_SYSTEM_SHARED = 0x400 /* bytes of a block's shared memory that the system may keep */
};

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

/* What a machine reads its memory through. */
struct replay_thread {
    const struct replay *replay;
    const struct snapshot_probe *probe;
    const struct snapshot_kernel *kernel;
    const struct cubin *cubin;
    /* What it last read of a word that was not captured. */
    uint64_t seen_address;
    uint32_t seen_words[2];
    uint8_t seen_size;
};

/* Puts the probe's state into the machine, and gives the code around it. */
struct sass_code replay_start(struct replay_thread *thread, struct sass_machine *machine,
                              const struct replay *replay, const struct snapshot_probe *probe);

/* A probe without registers runs with every register unknown. */
void replay_simulate(const struct replay *replay, const struct snapshot_probe *probe,
                     struct sass_simulation *simulation);

/* The whole shared memory of a warp's block, or NULL. */
const struct snapshot_memory *replay_shared_memory(const struct snapshot *snapshot,
                                                   const struct snapshot_sample *sample,
                                                   const struct snapshot_warp *warp);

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
