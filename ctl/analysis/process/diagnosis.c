#include "ctl/analysis/process/diagnosis.h"

#include <string.h>

#include "ctl/analysis/process/causes.h"

enum {
    VERIFIED_ARCHITECTURE = 90
};

static bool is_held_by_debugger(const struct scene *scene)
{
    vector_each (view, &scene->warps)
        if (view->warp->at_breakpoint)
            return true;
    return false;
}

static void examine_kernel(struct inquiry *inquiry)
{
    const unsigned busy = STANCE(WORKING) | STANCE(TIMED) | STANCE(UNSEEN);
    const struct scene *scene = inquiry->scene;
    bool one_sample = scene->snapshot->samples.count == 1;
    if (one_sample && is_held_by_debugger(scene)) {
        report_unexplained(inquiry);
        return;
    }
    if (find_progress(inquiry)) {
        /* Waits come and go in a kernel that runs. Only a late block holds its cluster for long. */
        inquiry->unsettled = true;
        if (crowd_find(inquiry->warps, STANCE(TIMED)))
            find_cluster_wait(inquiry);
        return;
    }
    inquiry->unsettled = one_sample && crowd_find(inquiry->warps, busy);
    bool explained = find_polling(inquiry) && !inquiry->unsettled;
    explained |= find_cluster_wait(inquiry);
    explained |= find_barrier_waits(inquiry);
    if (!explained || crowd_find(inquiry->warps, STANCE(ENDLESS)))
        report_unexplained(inquiry);
}

static void examine(const struct scene *scene, struct findings *findings)
{
    if (find_faults(scene, findings))
        return;
    if (scene->snapshot->look != SNAPSHOT_LOOK_GPU && scene->warps.count == 0) {
        report_host_look(scene, findings);
        return;
    }
    struct crowd rest = {scene->warps.items, scene->warps.count};
    for (struct crowd kernel; crowd_next_kernel(&rest, &kernel);)
        examine_kernel(&(struct inquiry){
            .scene = scene,
            .findings = findings,
            .warps = kernel,
            .kernel_index = kernel.warps->warp->kernel,
            .kernel = crowd_kernel(scene, kernel),
        });
    bool explained = find_later_kernels(scene, findings);
    explained |= find_stream_waits(scene, findings);
    if (scene->warps.count == 0 && !explained)
        report_empty_gpu(scene, findings);
}

static void add_caveats(json_object *finding, const struct scene *scene,
                        const struct findings *findings, enum rank rank)
{
    const struct snapshot *snapshot = scene->snapshot;
    if (!json_get(finding, "kernel_index") || rank == RANK_FAULT)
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
        if (other->rank != RANK_PROGRESS || json_integer(other->object, "kernel_index", -1) ==
                                                json_integer(finding, "kernel_index", -1))
            continue;
        finding_note(finding, "Another kernel is making progress, and may yet end this wait.");
        break;
    }
}

static json_object *rank_findings(const struct scene *scene, const struct findings *findings)
{
    json_object *ranked = json_object_new_array();
    for (enum rank rank = 0; rank <= RANK_VICTIM; rank++) {
        vector_each (finding, &findings->list) {
            if (finding->rank != rank)
                continue;
            if (rank != RANK_VICTIM) {
                add_launch(finding->object, scene);
                add_caveats(finding->object, scene, findings, rank);
            }
            if (json_length(ranked) == 0) {
                add_blocked_calls(finding->object, scene->snapshot);
                add_health(finding->object, scene->snapshot);
            }
            json_push(ranked, json_object_get(finding->object));
        }
    }
    return ranked;
}

json_object *diagnosis_findings(const struct snapshot *snapshot, struct cubin *const *cubins)
{
    SCOPED(scene_deinit) struct scene scene = {0};
    if (!scene_init(&scene, snapshot, cubins))
        return NULL;
    struct findings findings = {0};
    examine(&scene, &findings);
    json_object *ranked = findings.failed ? NULL : rank_findings(&scene, &findings);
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
