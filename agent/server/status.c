#include "agent/server/status.h"

#include "agent/control/breakpoints.h"
#include "agent/control/stop.h"
#include "agent/dump/report.h"
#include "agent/gate/gate.h"
#include "agent/gpu/readiness.h"
#include "agent/queue/pacing.h"
#include "agent/queue/scale.h"
#include "agent/record/history.h"
#include "agent/runtime/process.h"
#include "agent/runtime/settings.h"
#include "agent/stacks/task.h"
#include "base/clock.h"
#include "ipc/message.h"
#include "snapshot/json.h"

#define RECENTLY SECOND

static void add_process(json_object *status)
{
    json_set_integer(status, "protocol", PROTOCOL_VERSION);
    json_set_text(status, "version", WARPSPY_VERSION);
    json_set_integer(status, "pid", process.pid);
    json_set_text(status, "host", process.host);
    json_set_text(status, "command", process.command);
    json_set_seconds(status, "started", process.started);
    if (process.ranked)
        json_set_integer(status, "rank", process.ranking.rank);
    if (process.ranking.world_size)
        json_set_integer(status, "world_size", process.ranking.world_size);
}

static void add_debugger(json_object *status)
{
    json_object *debugger = json_set(status, "debugger", json_object_new_object());
    const char *obstacle = readiness_obstacle();
    json_set_boolean(debugger, "available", !obstacle);
    json_set_text(debugger, "reason", obstacle);
    json_set_text(debugger, "warning", readiness_warning());
    json_set_text(debugger, "api_version", api_version());
    json_set_integer(debugger, "attaches", (int64_t)gate_attaches());

    json_set_integer(status, "breakpoints", (int64_t)breakpoints_count());
    json_set(status, "stop", stop_json());
    int64_t deadline = lease_deadline();
    if (lease_is_in_use())
        json_set_seconds(status, "lease",
                         deadline == NEVER || !deadline ? settings.lease
                                                        : MAXIMUM(deadline - clock_now(), 0));
}

static void add_host(json_object *status)
{
    struct pacing_counts counts = pacing_counts();
    json_object *pacing = json_set(status, "pacing", json_object_new_object());
    json_set_boolean(pacing, "enabled", pacing_is_on());
    json_set_text(pacing, "reason", settings.pacing ? scale_obstacle() : NULL);
    if (settings.pacing_bound != NEVER)
        json_set_seconds(pacing, "bound", settings.pacing_bound);
    json_set_integer(pacing, "holds", (int64_t)counts.holds);
    json_set_integer(pacing, "overruns", (int64_t)counts.overruns);

    struct history_totals totals = history_totals();
    json_set_integer(status, "launches", (int64_t)totals.launches);
    if (totals.last)
        json_set_seconds(status, "last_launch", clock_to_wall(totals.last));

    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    record_describe_calls(store_view(), &snapshot);
    vector_each (call, &snapshot.calls)
        call->thread_name = task_name(call->thread);
    record_describe_streams(store_view(), clock_now() - RECENTLY, &snapshot);
    json_set(status, "calls", snapshot_calls_json(&snapshot));
    json_set(status, "streams", snapshot_streams_json(&snapshot));
}

json_object *status_json(void)
{
    json_object *status = json_object_new_object();
    add_process(status);
    json_set_text(status, "state", gate_state_name(gate_state()));
    json_set_text(status, "allow", allow_name(settings.allow));
    add_debugger(status);
    add_host(status);
    if (settings.watchdog) {
        json_object *watchdog = json_set(status, "watchdog", json_object_new_object());
        json_set_seconds(watchdog, "period", settings.watchdog);
        report_describe(watchdog);
    }
    return status;
}

json_object *status_launches_json(size_t limit)
{
    launch_list launches = {0};
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    record_recent_launches(store, limit, &launches);
    history_describe_launches(&launches, &snapshot);
    vector_deinit(&launches);
    json_object *result = json_object_new_object();
    json_set_integer(result, "total", (int64_t)history_totals().launches);
    json_set(result, "launches", snapshot_launches_json(&snapshot));
    return result;
}
