/* What the host side adds to a finding: the launch, the blocked calls, the node's health. */
#include <inttypes.h>
#include <string.h>

#include "ctl/analysis/process/rules.h"

static bool launches_kernel(const struct snapshot_launch *launch,
                            const struct snapshot_kernel *kernel, const char *symbol)
{
    return symbol && launch->kernel && strcmp(launch->kernel, symbol) == 0 &&
           dim3_equal(launch->grid, kernel->grid) && dim3_equal(launch->block, kernel->block);
}

/* The oldest unfinished launch of the kernel or, without one, of a graph, which may hold it. */
static const struct snapshot_launch *find_launch(const struct gpu_state *gpu,
                                                 const struct snapshot_kernel *kernel)
{
    const char *symbol = kernel_symbol(gpu, kernel);
    const struct snapshot_launch *graph = NULL;
    vector_each (launch, &gpu->snapshot->launches) {
        if (launch->finished)
            continue;
        if (launches_kernel(launch, kernel, symbol))
            return launch;
        if (!graph && launch->call && strstr(launch->call, "GraphLaunch"))
            graph = launch;
    }
    return graph;
}

void add_launch(json_object *finding, const struct gpu_state *gpu)
{
    const struct snapshot *snapshot = gpu->snapshot;
    int64_t index = json_integer(finding, "kernel_index", -1);
    const struct snapshot_launch *launch =
        index < 0 ? NULL : find_launch(gpu, &snapshot->kernels.items[index]);
    if (!launch)
        return;
    json_set_integer(finding, "launch", launch - snapshot->launches.items);
    if (launch->stack.count > 0) {
        json_object *stack = json_set(finding, "launch_stack", json_object_new_array());
        vector_each (frame, &launch->stack)
            json_push(stack, json_new_text(*frame));
    }
    if (launch->kernel)
        return;
    json_set_boolean(finding, "graph", true);
    struct phrase age = text_duration(elapsed(launch->time, snapshot->time));
    json_object *row =
        finding_row(finding, text_format("in a graph launched %s ago", age.text).text);
    json_set_integer(row, "launch", launch - snapshot->launches.items);
}

void add_blocked_calls(json_object *finding, const struct snapshot *snapshot)
{
    uint64_t stream = json_hex(finding, "stream");
    const struct snapshot_call *best = NULL;
    vector_each (call, &snapshot->calls) {
        bool related = stream && call->stream == stream;
        bool best_related = best && stream && best->stream == stream;
        if (!best || related > best_related ||
            (related == best_related && call->since < best->since))
            best = call;
    }
    if (!best || !best->call || json_get(finding, "thread"))
        return;
    json_set_integer(finding, "thread", best->thread);
    json_set_text(finding, "call", best->call);
}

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
}

/* These Xids report a program's own fault or its end, not the hardware's. */
static bool is_program_xid(uint32_t xid)
{
    static const uint32_t xids[] = {13, 31, 43, 45};
    for (size_t i = 0; i < COUNT_OF(xids); i++)
        if (xids[i] == xid)
            return true;
    return false;
}

void add_health(json_object *finding, const struct snapshot *snapshot)
{
    const size_t separator = strlen(", ");
    bool known = false;
    bool suspect = false;
    vector_each (device, &snapshot->devices) {
        if (!device->health.available)
            continue;
        SCOPED(buffer_deinit) struct buffer text = {0};
        describe_troubles(&text, &device->health);
        vector_each (xid, &device->health.xids)
            if (!is_program_xid(*xid))
                buffer_printf(&text, ", Xid %u", *xid);
        known = true;
        suspect |= text.size > separator;
        if (text.size > separator)
            finding_note(finding, "Suspect this node: for GPU %u, NVML reports %s.", device->index,
                         buffer_text(&text) + separator);
    }
    if (known)
        json_set_text(finding, "node", suspect ? "suspect" : "healthy");
}
