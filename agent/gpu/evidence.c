#include "agent/gpu/evidence.h"

#include <string.h>

#include "agent/gpu/gpu.h"
#include "agent/gpu/turn.h"
#include "base/clock.h"
#include "cubin/cubin.h"
#include "snapshot/evidence/collect.h"

#define PATIENCE (2 * SECOND)

/* Fills an empty vector; false when out of memory. */
#define COPY_INTO(vector, values, length)               \
    ((length) == 0 || (vector_extend(vector, length) && \
                       memcpy((vector)->items, values, (length) * sizeof *(values))))

static const struct snapshot_kernel *kernel_of(const struct evidence_request *request,
                                               const struct snapshot_warp *warp)
{
    return &request->snapshot->kernels.items[warp->kernel];
}

static struct gpu_thread locate(const struct evidence_request *request,
                                const struct snapshot_warp *warp, uint32_t lane)
{
    return (struct gpu_thread){kernel_of(request, warp)->device, warp->sm, warp->slot, lane};
}

static bool read_stack(void *context, const struct snapshot_warp *warp,
                       struct snapshot_probe *probe)
{
    const struct evidence_request *request = context;
    uint32_t image = kernel_of(request, warp)->image;
    if (image != SNAPSHOT_NONE && cubin_is_in_kernel(request->cubins[image], probe->pc))
        return true;
    struct gpu_stack stack;
    return gpu_read_stack(locate(context, warp, probe->lane), &stack, NULL) &&
           COPY_INTO(&probe->callers, stack.callers, stack.depth);
}

static bool read_registers(void *context, const struct snapshot_warp *warp,
                           struct snapshot_probe *probe)
{
    struct gpu_registers registers;
    if (!gpu_read_registers(locate(context, warp, probe->lane), &registers, NULL))
        return false;
    probe->predicates = registers.predicates;
    probe->uniform_predicates = registers.uniform_predicates;
    return COPY_INTO(&probe->registers, registers.values, registers.count) &&
           COPY_INTO(&probe->uniform_registers, registers.uniform_values, registers.uniform_count);
}

static bool read_memory(void *context, const struct snapshot_warp *warp, uint32_t lane,
                        enum snapshot_space space, uint64_t address, void *bytes, uint32_t size)
{
    return gpu_read_memory(locate(context, warp, lane), (enum gpu_space)space, address, bytes, size,
                           NULL);
}

static bool step(void *context, const struct snapshot_warp *warp, struct snapshot_probe *probe)
{
    struct gpu_thread thread = locate(context, warp, probe->lane);
    struct gpu_warp now;
    /* After one move has timed out, each further one would hold the job up for as long. */
    if (turn_timed_out() || !gpu_step(thread, 1, NULL) || !gpu_read_warp(thread, &now, NULL))
        return false;
    probe->pc = now.pcs[probe->lane];
    return now.valid_lanes >> probe->lane & 1;
}

void evidence_collect(struct evidence_request *request)
{
    evidence_gather(&(struct evidence_job){
        .snapshot = request->snapshot,
        .cubins = request->cubins,
        .source = {request, read_stack, read_registers, read_memory,
                   request->may_step ? step : NULL},
        .stacks_only = request->stacks_only,
        .patience = PATIENCE,
    });
}
