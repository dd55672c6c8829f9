/* Reading, changing and stepping a suspended GPU through NVIDIA's debugger API, in the project's
 * own types. Failures are ERROR_DRIVER and name the call. The debugger thread only. */
#pragma once

#include "snapshot/snapshot.h"

enum {
    GPU_DEVICE_LIMIT = 64,
    GPU_REGISTER_LIMIT = 255,
    GPU_UNIFORM_REGISTER_LIMIT = 255,
    GPU_CALL_DEPTH_LIMIT = 64,
    GPU_INSTRUCTION_SIZE = 16,
};

/* A lane of a resident warp, by its place in the hardware. */
struct gpu_thread {
    uint32_t device;
    uint32_t sm;
    uint32_t slot;
    uint32_t lane;
};

/* The snapshot's spaces, and two more. */
enum gpu_space {
    GPU_SPACE_GLOBAL = SNAPSHOT_SPACE_GLOBAL,
    GPU_SPACE_SHARED = SNAPSHOT_SPACE_SHARED,
    GPU_SPACE_LOCAL = SNAPSHOT_SPACE_LOCAL,
    GPU_SPACE_CONSTANT = SNAPSHOT_SPACE_CONSTANT,
    GPU_SPACE_GENERIC = SNAPSHOT_SPACE_GENERIC,
    GPU_SPACE_PARAMETER, /* constant bank 0 */
    GPU_SPACE_CODE,
};

struct gpu_warp {
    struct gpu_thread place; /* lane: the first active one */
    uint64_t grid_id;
    struct dim3 block;
    struct dim3 first_thread; /* of lane 0 */
    uint32_t valid_lanes;     /* 0 once the warp has exited */
    uint32_t active_lanes;
    bool at_breakpoint;
    bool faulted;
    uint64_t pcs[WARP_LANES];
};

/* The first active lane, else the first valid one. */
static inline uint32_t gpu_leading_lane(const struct gpu_warp *warp)
{
    uint32_t active = warp->active_lanes & warp->valid_lanes;
    uint32_t lanes = active ? active : warp->valid_lanes;
    return lanes ? (uint32_t)__builtin_ctz(lanes) : 0;
}

static inline uint64_t gpu_warp_pc(const struct gpu_warp *warp)
{
    return warp->pcs[warp->place.lane];
}

static inline bool gpu_same_warp(struct gpu_thread a, struct gpu_thread b)
{
    return a.device == b.device && a.sm == b.sm && a.slot == b.slot;
}

struct gpu_registers {
    uint32_t count;
    uint32_t uniform_count;
    uint32_t values[GPU_REGISTER_LIMIT];
    uint32_t uniform_values[GPU_UNIFORM_REGISTER_LIMIT];
    uint32_t predicates; /* bit n is Pn */
    uint32_t uniform_predicates;
};

enum gpu_register_file {
    GPU_REGISTER,
    GPU_UNIFORM_REGISTER,
    GPU_PREDICATE,
    GPU_UNIFORM_PREDICATE,
};

struct gpu_stack {
    uint32_t depth;
    uint64_t callers[GPU_CALL_DEPTH_LIMIT]; /* return addresses, innermost first */
};

/* One warp as it is now; `at_breakpoint` is left false. */
bool gpu_read_warp(struct gpu_thread thread, struct gpu_warp *warp, struct error *error);

/* Only for a thread that is not known to be in its kernel's own code: see focus_read_stack. */
bool gpu_read_stack(struct gpu_thread thread, struct gpu_stack *stack, struct error *error);

bool gpu_read_resources(struct gpu_thread thread, uint32_t *registers, uint32_t *shared_bytes,
                        struct error *error);

/* Every register that the kernel uses. */
bool gpu_read_registers(struct gpu_thread thread, struct gpu_registers *registers,
                        struct error *error);
bool gpu_write_register(struct gpu_thread thread, enum gpu_register_file file, uint32_t number,
                        uint32_t value, struct error *error);

/* Global memory includes managed and mapped host memory. */
bool gpu_read_memory(struct gpu_thread thread, enum gpu_space space, uint64_t address, void *bytes,
                     uint32_t size, struct error *error);
bool gpu_write_memory(struct gpu_thread thread, enum gpu_space space, uint64_t address,
                      const void *bytes, uint32_t size, struct error *error);

/* Runs the warp's active lanes for `count` instructions. At a barrier it lets the block's other
 * warps run, and blocks for ever if they do not arrive. */
bool gpu_step(struct gpu_thread thread, uint32_t count, struct error *error);

/* Runs the warps of one SM whose slots are set in `slots` until they reach `pc`, exit or trap.
 * Blocks for ever if they do none of these. */
bool gpu_run_until(struct gpu_thread thread, uint64_t slots, uint64_t pc, struct error *error);
