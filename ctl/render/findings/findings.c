#include "ctl/render/findings/findings.h"

#include "ctl/analysis/process/host.h"
#include "ctl/render/findings/words.h"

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
    if (finding->launch)
        add_launch(out, snapshot, finding->launch);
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
    if (finding->other_kernel_moves)
        add_note(out, "Another kernel is making progress, and may yet end this wait.");
}

/* Each follows ", ". */
static void describe_troubles(struct buffer *text, const struct snapshot_health *health)
{
    if (health->lost)
        buffer_printf(text, ", a GPU that has fallen off the bus");
    if (health->uncorrected_errors > 0)
        buffer_printf(
            text, ", %s",
            text_count((uint64_t)health->uncorrected_errors, "uncorrected ECC error").text);
    if (health->retirement_pending)
        buffer_printf(text, ", memory that awaits retirement");
    if (health->remapping_failed)
        buffer_printf(text, ", a failed row remapping");
    vector_each (xid, &health->xids)
        if (xid_blames_hardware(*xid))
            buffer_printf(text, ", Xid %u", *xid);
}

static void add_health(json_object *out, const struct snapshot *snapshot)
{
    bool suspect = false;
    vector_each (device, &snapshot->devices) {
        if (!device->health.available)
            continue;
        SCOPED(buffer_deinit) struct buffer text = {0};
        describe_troubles(&text, &device->health);
        suspect |= text.size > 0;
        json_set_text(out, "node", suspect ? "suspect" : "healthy");
        if (text.size > 0)
            add_note(out, "Suspect this node: for GPU %u, NVML reports%s.", device->index,
                     text.data + 1);
    }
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
        if (finding->kernel)
            add_kernel(out, finding);
    }
    json_object *first = json_at(list, 0);
    /* A fault's `thread` is the GPU's. */
    if (diagnosis->blocked && diagnosis->blocked->call && !json_get(first, "thread")) {
        json_set_integer(first, "thread", diagnosis->blocked->thread);
        json_set_text(first, "call", diagnosis->blocked->call);
    }
    add_health(first, diagnosis->gpu.snapshot);
    return json_length(list) == diagnosis->findings.count ? TAKE(list) : NULL;
}
