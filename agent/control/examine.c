#include "agent/control/examine.h"

#include "agent/control/keepers.h"
#include "agent/control/stop.h"
#include "agent/gate/gate.h"
#include "agent/gpu/faults.h"
#include "agent/gpu/focus.h"
#include "agent/gpu/session.h"
#include "agent/runtime/log.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "cubin/demangle.h"

static snapshot_saver *save_snapshot;
static int64_t next_check;

void examine_init(snapshot_saver *save)
{
    save_snapshot = save;
}

static void log_fault(json_object *fault, bool stops)
{
    SCOPED_FREE char *function = demangle(json_text(fault, "function", "a kernel"), DEMANGLE_SHORT);
    SCOPED(buffer_deinit) struct buffer place = {0};
    if (json_get(fault, "file"))
        buffer_printf(&place, " at %s:%d", json_text(fault, "file", ""),
                      (int)json_integer(fault, "line", 0));
    log_message("GPU fault: %s in %.400s%s%s", json_text(fault, "exception", ""),
                function ? function : "", buffer_text(&place),
                stops ? "; stopped until `warpspy continue`" : "");
}

bool examine_faults(struct session *session)
{
    if (!faults_find(session))
        return false;
    owner_id owner = gate_is_exiting() ? OWNER_NONE : owner_for_faults();
    SCOPED_JSON json_object *details = faults_json(session);
    log_fault(details, owner != OWNER_NONE);
    SCOPED_FREE char *path = save_snapshot(session, "fault");
    json_set_text(details, "snapshot", path);
    struct gpu_thread thread;
    if (owner != OWNER_NONE)
        stop_begin(session, "fault", owner, faults_thread(session, &thread) ? &thread : NULL,
                   TAKE(details));
    return true;
}

static bool meets_conditions(const struct breakpoint *breakpoint, const struct gpu_warp *warp,
                             uint32_t *lane)
{
    const struct breakpoint_options *options = &breakpoint->options;
    *lane = warp->place.lane;
    if (!breakpoint->enabled ||
        !breakpoint_is_at(breakpoint, warp->place.device, gpu_warp_pc(warp)) ||
        (options->has_block && !dim3_equal(options->block, warp->block)))
        return false;
    return !options->has_thread ||
           (focus_lane_of(warp, options->thread, lane) && warp->active_lanes >> *lane & 1);
}

/* One snapshot for each launch, however many of its warps come by. */
static void dump_at(struct session *session, struct breakpoint *breakpoint,
                    const struct gpu_warp *warp)
{
    if (breakpoint->dumped_grid == warp->grid_id)
        return;
    breakpoint->dumped_grid = warp->grid_id;
    free(save_snapshot(session, "breakpoint"));
    if (breakpoint->options.temporary)
        breakpoint_destroy(session, breakpoint);
}

struct breakpoint *examine_hit(struct session *session, const struct gpu_warp *warp,
                               struct gpu_thread *thread)
{
    struct breakpoint *stopper = NULL;
    for (size_t i = breakpoints.count; i-- > 0;) {
        struct breakpoint *breakpoint = breakpoints.items[i];
        uint32_t lane = 0;
        if (!meets_conditions(breakpoint, warp, &lane) ||
            ++breakpoint->hits <= breakpoint->options.after)
            continue;
        if (breakpoint->options.dump) {
            dump_at(session, breakpoint, warp);
            continue;
        }
        stopper = breakpoint;
        *thread = warp->place;
        thread->lane = lane;
    }
    return stopper;
}

void examine_stop_at(struct session *session, struct breakpoint *breakpoint,
                     struct gpu_thread thread)
{
    json_object *details = json_object_new_object();
    json_set_integer(details, "breakpoint", breakpoint->number);
    owner_id owner = breakpoint->owner;
    if (breakpoint->options.temporary)
        breakpoint_destroy(session, breakpoint);
    stop_begin(session, "breakpoint", owner, &thread, details);
}

static void examine_breakpoints(struct session *session, const gpu_warps *warps)
{
    struct breakpoint *stopper = NULL;
    const struct gpu_warp *first = NULL;
    struct gpu_thread focus = {0};
    vector_each (warp, warps) {
        struct gpu_thread thread;
        struct breakpoint *breakpoint =
            warp->at_breakpoint ? examine_hit(session, warp, &thread) : NULL;
        if (breakpoint && (!first || focus_precedes(warp, first))) {
            stopper = breakpoint;
            first = warp;
            focus = thread;
        }
    }
    if (stopper)
        examine_stop_at(session, stopper, focus);
}

static void examine_module(struct session *session, uint64_t module)
{
    owner_id owner = keeper_owner(KEEP_AT_MODULES);
    if (!module || owner == OWNER_NONE || session->stopped)
        return;
    json_object *details = json_object_new_object();
    json_set_hex(details, "module", module);
    stop_begin(session, "module", owner, NULL, details);
}

void examine_suspension(struct session *session)
{
    if (session->state != SESSION_SUSPENDED || session->examined)
        return;
    session->examined = true;
    uint64_t module = session->loaded_module;
    session->loaded_module = 0;
    if (examine_faults(session))
        return;
    const gpu_warps *warps = session_warps(session, NULL);
    if (warps)
        examine_breakpoints(session, warps);
    examine_module(session, module);
}

int64_t examine_check_due(struct session *session)
{
    if (!gate_demands().check)
        return NEVER;
    return session->state == SESSION_SUSPENDED ? 0 : next_check;
}

/* An illegal store that ends a kernel raises no event, and shows for certain only once suspended.
 */
void examine_check(struct session *session)
{
    int64_t began = clock_now();
    uint64_t check = gate_begin_check();
    session_suspend(session, NULL);
    examine_suspension(session);
    const gpu_warps *warps = session_warps(session, NULL);
    bool warps_remain = warps && warps->count;
    gate_end_check(check, warps_remain);
    /* Suspending a busy GPU is slow, so it gets twice as long to run before the next look. */
    next_check = warps_remain ? clock_now() + 2 * (clock_now() - began) : 0;
}
