#include "ctl/render/report/report.h"
#include "ctl/render/findings/node.h"

#include <string.h>

#include "ctl/analysis/job/rank.h"
#include "ctl/render/findings/findings.h"
#include "ctl/render/members.h"
#include "ctl/render/report/frames.h"
#include "ctl/render/report/threads.h"
#include "snapshot/json.h"

enum {
    REPORT_FORMAT = 1,
    /* Far above any GPU, so that a damaged file cannot ask for a huge map. */
    MAP_DEVICE_LIMIT = 64,
    MAP_SM_LIMIT = 1024,
    MAP_SLOT_LIMIT = 256,
};

struct builder {
    const struct snapshot *snapshot;
    struct symbolizer *symbolizer;
    const struct grouping *grouping;
    json_object *report;
};

static void add_process(const struct snapshot *snapshot, json_object *report)
{
    json_set_integer(report, "format", REPORT_FORMAT);
    json_set_integer(report, "pid", snapshot->pid);
    json_set_text(report, "host", snapshot->host);
    json_set_text(report, "command", snapshot->command);
    if (snapshot->ranked) {
        json_set_integer(report, "rank", snapshot->rank);
        json_set_integer(report, "world_size", snapshot->world_size);
    }
    json_set_text(report, "trigger", snapshot->trigger);
    json_set_seconds(report, "time", snapshot->time);
    json_set_seconds(report, "paused", snapshot->paused);
    json_set_integer(report, "samples", (int64_t)snapshot->samples.count);
    json_set_text(report, "agent_version", snapshot->agent_version);
    json_set_text(report, "api_version", snapshot->api_version);
    json_set_text(report, "look", snapshot_look_names[snapshot->look]);
    json_set_text(report, "unavailable", snapshot->unavailable);
    json_set_text(report, "sticky_error", snapshot->sticky_error);
    if (snapshot->ended)
        json_set(report, "ended", snapshot_end_json(snapshot));
    if (snapshot->still_since)
        json_set_seconds(report, "still_since", snapshot->still_since);
    if (snapshot->stacks_time)
        json_set_seconds(report, "stacks_time", snapshot->stacks_time);
    if (snapshot->releasing_thread)
        json_set_integer(report, "releasing_thread", snapshot->releasing_thread);
}

static void add_health(const struct snapshot_health *health, json_object *device)
{
    if (!health->available)
        return;
    json_object *entry = json_set(device, "health", json_object_new_object());
    if (health->corrected_errors >= 0)
        json_set_integer(entry, "corrected_errors", health->corrected_errors);
    if (health->uncorrected_errors >= 0)
        json_set_integer(entry, "uncorrected_errors", health->uncorrected_errors);
    json_set_boolean(entry, "retirement_pending", health->retirement_pending);
    json_set_boolean(entry, "remapping_failed", health->remapping_failed);
    json_set_boolean(entry, "lost", health->lost);
    json_set_boolean(entry, "log_read", health->log_read);
    json_object *xids = add_list(entry, "xids");
    vector_each (xid, &health->xids)
        json_push(xids, json_object_new_int64(*xid));
}

static void add_devices(const struct builder *builder)
{
    json_object *list = add_list(builder->report, "devices");
    vector_each (device, &builder->snapshot->devices) {
        json_object *entry = add_item(list);
        json_set_integer(entry, "index", device->index);
        json_set_text(entry, "name", device->name);
        json_set_format(entry, "architecture", "sm_%u", device->architecture);
        json_set_integer(entry, "sms", device->sm_count);
        json_set_integer(entry, "warps_per_sm", device->warps_per_sm);
        json_set_text(entry, "pci", node_pci_address(device).text);
        if (device->health.uuid)
            json_set_text(entry, "uuid", device->health.uuid);
        add_health(&device->health, entry);
    }
}

static void add_kernels(const struct builder *builder)
{
    json_object *list = add_list(builder->report, "kernels");
    for (uint32_t i = 0; i < builder->snapshot->kernels.count; i++) {
        const struct snapshot_kernel *kernel = &builder->snapshot->kernels.items[i];
        const char *symbol = symbolizer_kernel_symbol(builder->symbolizer, i);
        json_object *entry = add_item(list);
        set_demangled(entry, "name", symbol ? symbol : "?");
        json_set_text(entry, "symbol", symbol);
        json_set_integer(entry, "device", kernel->device);
        json_set_integer(entry, "grid_id", (int64_t)kernel->grid_id);
        json_set_dim3(entry, "grid", kernel->grid);
        json_set_dim3(entry, "block", kernel->block);
        if (kernel->cluster.x)
            json_set_dim3(entry, "cluster", kernel->cluster);
        json_set_integer(entry, "registers", kernel->registers);
        json_set_integer(entry, "shared_bytes", kernel->shared_bytes);
        json_set_integer(entry, "resident_blocks", builder->grouping->kernels[i].blocks);
        json_set_integer(entry, "total_blocks", (int64_t)dim3_volume(kernel->grid));
        json_set_integer(entry, "warps", builder->grouping->kernels[i].warps);
    }
}

static void add_group(const struct builder *builder, const struct group *group, json_object *entry)
{
    json_object *kernel = json_at(json_get(builder->report, "kernels"), group->kernel);
    json_set(entry, "kernel", json_object_get(json_get(kernel, "name")));
    json_set_integer(entry, "kernel_index", group->kernel);
    json_set_integer(entry, "warps", group->warps);
    json_set_integer(entry, "blocks", group->blocks);
    json_set_integer(entry, "lanes", (int64_t)group->lanes);
    json_set_boolean(entry, "polling", group->polling);
    json_set_boolean(entry, "at_breakpoint", group->at_breakpoint);
    frames_append_stack(builder->symbolizer, group->kernel, group->pc, group->probe,
                        add_list(entry, "frames"));
    const struct snapshot_warp *warp =
        &builder->snapshot->samples.items[0].warps.items[group->example];
    json_object *example = json_set(entry, "example", json_object_new_object());
    json_set_dim3(example, "block", warp->block);
    json_set_integer(example, "warp", warp->first_thread / WARP_LANES);
    json_set_integer(example, "sm", warp->sm);
    json_set_integer(example, "slot", warp->slot);
    json_object *elsewhere = add_list(entry, "elsewhere");
    vector_each (branch, &group->elsewhere) {
        json_object *lanes = add_item(elsewhere);
        json_set_integer(lanes, "lanes", (int64_t)branch->lanes);
        frames_append_stack(builder->symbolizer, group->kernel, branch->pc, NULL,
                            add_list(lanes, "frames"));
    }
}

static void add_host_side(const struct builder *builder)
{
    static const char *const parts[] = {"faults", "launches",    "calls", "streams",
                                        "waits",  "collectives", "notes"};
    json_object *report = builder->report;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        json_set(report, parts[i], snapshot_part_json(builder->snapshot, parts[i]));
    threads_add(report, builder->snapshot);
    json_set_text(report, "python_stacks", builder->snapshot->python_stacks);

    if (builder->symbolizer->problem.code)
        add_note(report, "Some code has no names, because an image is unreadable: %s.",
                 builder->symbolizer->problem.message);
}

static void add_map(const struct builder *builder, const struct snapshot_device *device,
                    json_object *entry)
{
    const struct snapshot *snapshot = builder->snapshot;
    json_set_integer(entry, "device", device->index);
    json_object *sms = add_list(entry, "sms");
    SCOPED_JSON json_object *vacant = json_object_new_int(-1);
    for (uint32_t sm = 0; sm < MINIMUM(device->sm_count, MAP_SM_LIMIT); sm++) {
        json_object *slots = json_push(sms, json_object_new_array());
        for (uint32_t slot = 0; slot < MINIMUM(device->warps_per_sm, MAP_SLOT_LIMIT); slot++)
            json_push(slots, json_object_get(vacant));
    }
    for (size_t i = 0; snapshot->samples.count && i < snapshot->samples.items[0].warps.count; i++) {
        const struct snapshot_warp *warp = &snapshot->samples.items[0].warps.items[i];
        json_object *slots = json_at(sms, warp->sm);
        if (snapshot->kernels.items[warp->kernel].device == device->index &&
            warp->slot < json_length(slots))
            json_object_array_put_idx(slots, warp->slot,
                                      json_object_new_int64(builder->grouping->group_of_warp[i]));
    }
}

/* `rank` may be NULL. */
static json_object *build(const struct snapshot *snapshot, enum report_parts parts,
                          struct rank *rank, struct error *error)
{
    SCOPED_JSON json_object *report = json_object_new_object();
    SCOPED_SYMBOLIZER struct symbolizer *symbolizer = symbolizer_create(snapshot);
    SCOPED(grouping_deinit) struct grouping grouping = {0};
    SCOPED(diagnosis_deinit) struct diagnosis diagnosis = {0};
    struct builder builder = {snapshot, symbolizer, &grouping, report};
    add_process(snapshot, report);
    if (!symbolizer || !grouping_build(snapshot, symbolizer, &grouping, NULL) ||
        !diagnosis_init(&diagnosis, symbolizer) ||
        (rank && !rank_init(rank, &diagnosis, &grouping)) ||
        !(parts & REPORT_RANK_ALONE || json_set(report, "findings", findings_json(&diagnosis)))) {
        (void)fail_memory(error);
        return NULL;
    }
    if (parts & REPORT_RANK_ALONE)
        return TAKE(report);
    add_devices(&builder);
    add_kernels(&builder);
    json_object *groups = add_list(report, "groups");
    vector_each (group, &grouping.groups)
        add_group(&builder, group, add_item(groups));
    add_host_side(&builder);
    json_object *maps = parts & REPORT_PLACEMENT ? add_list(report, "placement") : NULL;
    for (size_t i = 0; maps && i < MINIMUM(snapshot->devices.count, MAP_DEVICE_LIMIT); i++)
        add_map(&builder, &snapshot->devices.items[i], add_item(maps));
    return TAKE(report);
}

json_object *report_build(const struct snapshot *snapshot, enum report_parts parts,
                          struct error *error)
{
    return build(snapshot, parts, NULL, error);
}

bool report_build_rank(const struct snapshot *snapshot, enum report_parts parts, struct rank *rank,
                       struct error *error)
{
    SCOPED_JSON json_object *report = build(snapshot, parts, rank, error);
    if (!report)
        return false;
    /* Ranks whose kernels show under one name are not told apart. */
    SCOPED_FREE char *running = TAKE(rank->running);
    rank->running = running ? strdup(text_function(running).text) : NULL;
    if (parts & REPORT_RANK_ALONE)
        return rank->running || !running || fail_memory(error);
    const char *text = json_object_to_json_string_ext(report, JSON_C_TO_STRING_PLAIN);
    rank->report = text ? strdup(text) : NULL;
    return (rank->report && (rank->running || !running)) || fail_memory(error);
}
