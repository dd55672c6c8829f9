/* Samples that tell nothing, because the GPU was another process's at the time. */
#include "ctl/analysis/process/host.h"
#include "ctl/analysis/process/motion.h"
#include "ctl/analysis/process/rules.h"

/* While another process has its turn on the GPU, a suspension may show no warps. */
static bool last_sample_missed(const struct kernel_view *kernel)
{
    const struct gpu_state *gpu = kernel->gpu;
    const struct snapshot_launch *launch = host_find_launch(gpu->symbolizer, kernel->facts);
    const struct snapshot_stream *stream =
        launch ? host_find_stream(gpu->snapshot, launch->stream, launch->stream_id) : NULL;
    return replay_last(&gpu->replay).sample->warps.count == 0 && stream && stream->id &&
           stream_stands_still(gpu->snapshot, stream) && !launch->conditional;
}

static bool computes(const struct gpu_state *gpu, const struct warp_view *view)
{
    struct sass_code code = replay_code(&gpu->replay, view->warp->kernel, view->pc);
    struct sass_instruction instruction;
    return view->state == STATE_WORKING && sass_fetch(&code, view->pc, &instruction) &&
           instruction.operation > SASS_NOTHING && instruction.operation <= SASS_ATOMIC;
}

/* Or it may show them just where they were, even those that have nothing to wait for. */
static bool has_not_run(const struct kernel_view *kernel)
{
    const struct snapshot_sample *first = kernel->gpu->replay.sample;
    const struct snapshot_sample *last = replay_last(&kernel->gpu->replay).sample;
    if (first->warps.count != last->warps.count)
        return false;
    for (size_t i = 0; i < first->warps.count; i++)
        if (first->warps.items[i].pc != last->warps.items[i].pc)
            return false;
    vector_each (thread, &kernel->gpu->threads)
        if (thread->stirred)
            return false;
    warps_each (view, kernel->warps)
        if (computes(kernel->gpu, view))
            return true;
    return false;
}

bool samples_are_comparable(const struct kernel_view *kernel)
{
    return kernel->gpu->snapshot->samples.count > 1 && !last_sample_missed(kernel) &&
           !has_not_run(kernel);
}
