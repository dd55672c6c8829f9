#include "ctl/analysis/process/diagnosis.h"

#include <string.h>

#include "ctl/analysis/process/rules.h"

enum {
    VERIFIED_ARCHITECTURE = 90
};

static bool is_held_by_debugger(const struct gpu_state *gpu)
{
    vector_each (view, &gpu->warps)
        if (view->warp->at_breakpoint)
            return true;
    return false;
}

static void examine_kernel(struct kernel_view *kernel)
{
    const unsigned busy = STATE(WORKING) | STATE(TIMED) | STATE(UNSEEN);
    const struct gpu_state *gpu = kernel->gpu;
    bool one_sample = gpu->snapshot->samples.count == 1;
    if (one_sample && is_held_by_debugger(gpu)) {
        report_unexplained(kernel);
        return;
    }
    if (find_progress(kernel)) {
        /* Waits come and go in a kernel that runs. Only a late block holds its cluster for long. */
        kernel->unsettled = true;
        if (warps_find(kernel->warps, STATE(TIMED)))
            find_cluster_wait(kernel);
        return;
    }
    kernel->unsettled = one_sample && warps_find(kernel->warps, busy);
    bool explained = find_polling(kernel) && !kernel->unsettled;
    explained |= find_cluster_wait(kernel);
    explained |= find_barrier_waits(kernel);
    if (!explained || warps_find(kernel->warps, STATE(ENDLESS)))
        report_unexplained(kernel);
}

static void examine(const struct gpu_state *gpu, struct findings *findings)
{
    if (find_faults(gpu, findings))
        return;
    if (gpu->snapshot->look != SNAPSHOT_LOOK_GPU && gpu->warps.count == 0) {
        report_host_look(gpu, findings);
        return;
    }
    struct warp_range rest = {gpu->warps.items, gpu->warps.count};
    for (struct warp_range kernel; warps_next_kernel(&rest, &kernel);)
        examine_kernel(&(struct kernel_view){
            .gpu = gpu,
            .findings = findings,
            .warps = kernel,
            .index = kernel.warps->warp->kernel,
            .facts = warps_kernel(gpu, kernel),
        });
    bool explained = find_later_kernels(gpu, findings);
    explained |= find_stream_waits(gpu, findings);
    if (gpu->warps.count == 0 && !explained)
        report_empty_gpu(gpu, findings);
}

static void add_caveats(json_object *finding, const struct gpu_state *gpu,
                        const struct findings *findings, enum priority priority)
{
    const struct snapshot *snapshot = gpu->snapshot;
    if (!json_get(finding, "kernel_index") || priority == PRIORITY_FAULT)
        return;
    const struct snapshot_device *device =
        snapshot_device(snapshot, (uint32_t)json_integer(finding, "device", 0));
    if (device && device->architecture != VERIFIED_ARCHITECTURE) {
        json_set_boolean(finding, "unverified", true);
        finding_note(finding,
                     "Reading sm_%u this way has not been verified on hardware; sm_%d has.",
                     device->architecture, VERIFIED_ARCHITECTURE);
    }
    if (strcmp(json_text(finding, "role", ""), "cause") != 0)
        return;
    if (snapshot->samples.count == 1)
        finding_note(finding,
                     "There is one sample, so it cannot be told how long this has lasted.");
    vector_each (other, &findings->list) {
        if (other->priority != PRIORITY_PROGRESS ||
            json_integer(other->object, "kernel_index", -1) ==
                json_integer(finding, "kernel_index", -1))
            continue;
        finding_note(finding, "Another kernel is making progress, and may yet end this wait.");
        break;
    }
}

static json_object *sort_findings(const struct gpu_state *gpu, const struct findings *findings)
{
    json_object *ranked = json_object_new_array();
    for (enum priority priority = 0; priority <= PRIORITY_VICTIM; priority++) {
        vector_each (finding, &findings->list) {
            if (finding->priority != priority)
                continue;
            if (priority != PRIORITY_VICTIM) {
                add_launch(finding->object, gpu);
                add_caveats(finding->object, gpu, findings, priority);
            }
            if (json_length(ranked) == 0) {
                add_blocked_calls(finding->object, gpu->snapshot);
                add_health(finding->object, gpu->snapshot);
            }
            json_push(ranked, json_object_get(finding->object));
        }
    }
    return ranked;
}

json_object *diagnosis_findings(const struct snapshot *snapshot, struct cubin *const *cubins)
{
    SCOPED(gpu_state_deinit) struct gpu_state gpu = {0};
    if (!gpu_state_init(&gpu, snapshot, cubins))
        return NULL;
    struct findings findings = {0};
    examine(&gpu, &findings);
    json_object *ranked = findings.failed ? NULL : sort_findings(&gpu, &findings);
    vector_each (finding, &findings.list)
        json_object_put(finding->object);
    vector_deinit(&findings.list);
    return ranked;
}

uint64_t diagnosis_representative_pc(const struct cubin *cubin, uint32_t architecture, uint64_t pc)
{
    struct sass_code code = {.cubin = cubin, .architecture = architecture};
    uint64_t poll;
    return cubin && sass_supports(architecture) && sass_find_poll(&code, pc, &poll) ? poll : pc;
}

uint64_t diagnosis_barrier_pc(const struct cubin *cubin, uint32_t architecture, uint64_t pc)
{
    struct sass_code code = {.cubin = cubin, .architecture = architecture};
    struct sass_instruction barrier;
    return sass_supports(architecture) && sass_find_barrier(&code, pc, &barrier) ? barrier.pc : pc;
}
