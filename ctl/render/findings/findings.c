#include "ctl/render/findings/findings.h"

#include <string.h>

#include "ctl/analysis/process/host.h"
#include "ctl/render/findings/node.h"
#include "ctl/render/findings/words.h"

enum {
    CALL_WIDTH = 64
};

#define KINDS(KIND)                                                  \
    KIND(FINDING_UNKNOWN, "unknown", word_unknown)                   \
    KIND(FINDING_IDLE, "idle", word_idle)                            \
    KIND(FINDING_PROGRESSING, "progressing", word_progress)          \
    KIND(FINDING_FAULT, "fault", word_fault)                         \
    KIND(FINDING_SPIN_WAIT, "spin-wait", word_spin)                  \
    KIND(FINDING_NOT_RESIDENT, "not-resident", word_not_resident)    \
    KIND(FINDING_MBARRIER_WAIT, "mbarrier-wait", word_mbarrier_wait) \
    KIND(FINDING_BARRIER_WAIT, "barrier-wait", word_barrier_wait)    \
    KIND(FINDING_CLUSTER_WAIT, "cluster-wait", word_cluster_wait)    \
    KIND(FINDING_STREAM_WAIT, "stream-wait", word_stream_wait)       \
    KIND(FINDING_ENDLESS_LOOP, "endless-loop", word_endless_loop)    \
    KIND(FINDING_LONG_LOOP, "long-loop", word_long_loop)             \
    KIND(FINDING_REGISTER_WAIT, "register-wait", word_register_wait) \
    KIND(FINDING_GRID_WAIT, "grid-wait", word_grid_wait)             \
    KIND(FINDING_WARP_WAIT, "warp-wait", word_warp_wait)             \
    KIND(FINDING_HOST_DEADLOCK, "host-deadlock", word_host_deadlock) \
    KIND(FINDING_COLLECTIVE_WAIT, "collective-wait", word_collective_wait)
#define NAME(kind, name, word) [kind] = (name),
#define WORD(kind, name, word) [kind] = (word),

const char *const finding_kind_names[] = {KINDS(NAME) NULL};
static wording *const wordings[] = {KINDS(WORD)};

static void add_launch(json_object *out, const struct snapshot *snapshot,
                       const struct snapshot_launch *launch)
{
    json_set_integer(out, "launch", launch - snapshot->launches.items);
    set_launch_sites(out, snapshot, launch);
    json_object *stack = launch->stack.count ? add_list(out, "launch_stack") : NULL;
    vector_each (frame, &launch->stack)
        json_push(stack, json_new_text(*frame));
    if (launch->kernel)
        return;
    json_set_boolean(out, "graph", true);
    json_object *row = add_row(out, "in a graph launched %s ago",
                               text_duration(elapsed(launch->time, snapshot->time)).text);
    json_set_integer(row, "launch", launch - snapshot->launches.items);
}

static void add_kernel(json_object *out, const struct finding *finding)
{
    const struct snapshot *snapshot = finding->gpu->snapshot;
    uint32_t index = (uint32_t)(finding->kernel - snapshot->kernels.items);
    set_demangled(out, "kernel", symbolizer_kernel_symbol(finding->gpu->symbolizer, index));
    json_set_integer(out, "kernel_index", index);
    json_set_integer(out, "device", finding->kernel->device);
    json_set_integer(out, "warps", (int64_t)finding->warps);
    if (finding->unverified) {
        json_set_boolean(out, "unverified", true);
        add_note(out, "Reading sm_%u this way has not been verified on hardware; sm_%d has.",
                 snapshot_device(snapshot, finding->kernel->device)->architecture,
                 VERIFIED_ARCHITECTURE);
    }
    if (finding->role != ROLE_CAUSE || finding->kind == FINDING_FAULT)
        return;
    if (snapshot->samples.count == 1)
        add_note(out, "There is one sample, so it cannot be told how long this has lasted.");
    if (finding->other_kernel_moves && !finding->proven)
        add_note(out, "Another kernel is making progress, and may yet end this wait.");
}

static void add_held_call(json_object *out, const struct finding *finding)
{
    const struct snapshot *snapshot = finding->gpu->snapshot;
    const struct snapshot_call *call = finding->held_call;
    struct phrase name = text_fit(call->call, CALL_WIDTH);
    SCOPED_FREE char *summary = strdup(json_text(out, "summary", ""));
    summarize(out, "%s; host thread %u is in %s, which waits for this kernel",
              summary ? summary : "", call->thread, name.text);
    json_set_integer(out, "held_thread", call->thread);
    json_set_text(out, "held_call", call->call);
    add_chain_rows(out, snapshot, snapshot_thread(snapshot, call->thread));
    advise(out, "If thread %u is to end this wait, the two are deadlocked. %s", call->thread,
           strstr(call->call, "Launch")
               ? "A kernel's first launch loads its code, which waits for all running work: launch "
                 "it once earlier, or set CUDA_MODULE_LOADING=EAGER."
               : "Make that call before the kernel is launched, or after it has ended.");
}

/* How sure it is, since when, and who else is caught in it. */
static void add_standing(json_object *out, const struct finding *finding)
{
    if (finding->launch)
        add_launch(out, finding->gpu->snapshot, finding->launch);
    if (finding->role == ROLE_CAUSE || (finding->proven && finding->role == ROLE_STATE))
        json_set_boolean(out, "proven", finding->proven);
    if (finding->waited)
        json_set_seconds(out, "waited", finding->waited);
    if (finding->held_call)
        add_held_call(out, finding);
}

json_object *findings_json(const struct diagnosis *diagnosis)
{
    static const char *const roles[] = {
        [ROLE_STATE] = "state", [ROLE_CAUSE] = "cause", [ROLE_VICTIM] = "victim"};
    SCOPED_JSON json_object *list = json_object_new_array();
    vector_each (finding, &diagnosis->findings) {
        bool ended = finding_yields_to_end(finding);
        json_object *out = add_finding(list, ended ? "ended" : finding_kind_names[finding->kind],
                                       roles[finding->role]);
        (ended ? word_ended : wordings[finding->kind])(out, finding);
        if (finding->gpu->snapshot->sticky_error && (ended || finding->kind == FINDING_IDLE))
            add_sticky_error(out, finding->gpu->snapshot);
        if (finding->kernel)
            add_kernel(out, finding);
        add_standing(out, finding);
    }
    json_object *first = json_at(list, 0);
    /* A fault's `thread` is the GPU's. */
    if (diagnosis->blocked && diagnosis->blocked->call && !json_get(first, "thread")) {
        json_set_integer(first, "thread", diagnosis->blocked->thread);
        json_set_text(first, "call", diagnosis->blocked->call);
    }
    node_add_verdict(first, diagnosis->gpu.snapshot);
    return json_length(list) == diagnosis->findings.count ? TAKE(list) : NULL;
}
