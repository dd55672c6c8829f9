#include "agent/control/stop.h"

#include "agent/gate/gate.h"
#include "agent/gpu/focus.h"
#include "agent/gpu/session.h"
#include "agent/runtime/events.h"
#include "base/clock.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static json_object *description;

static owner_id current_owner;
static int64_t last_id;
static bool has_focus;
static struct gpu_thread current_focus;

json_object *stop_json(void)
{
    LOCKED(&lock);
    json_object *copy = NULL;
    if (description)
        json_object_deep_copy(description, &copy, NULL);
    return copy;
}

static void describe(json_object *stop)
{
    LOCKED(&lock);
    json_object_put(description);
    description = stop;
}

void stop_begin(struct session *session, const char *reason, owner_id owner,
                const struct gpu_thread *focus, json_object *details)
{
    /* Somebody has to be able to let go of it. */
    current_owner = owner == OWNER_PROCESS ? OWNER_LEASE : owner;
    if (current_owner == OWNER_LEASE)
        lease_renew(0);
    has_focus = focus && focus_warp(session, *focus);
    if (has_focus)
        current_focus = *focus;
    else
        has_focus = focus_default(session, &current_focus);

    json_object *stop = details ? details : json_object_new_object();
    json_set_integer(stop, "id", ++last_id);
    json_set_text(stop, "reason", reason);
    json_set_seconds(stop, "time", clock_wall());
    if (has_focus)
        json_set(stop, "focus", focus_json(session, current_focus));
    describe(stop);
    session_set_stopped(session, true);
    gate_watch_exit();
    events_publish("stop", stop_json());
}

void stop_end(struct session *session, const char *why)
{
    if (current_owner == OWNER_NONE)
        return;
    current_owner = OWNER_NONE;
    has_focus = false;
    describe(NULL);
    json_object *event = json_object_new_object();
    json_set_text(event, "why", why);
    events_publish("resume", event);
    session_set_stopped(session, false);
}

owner_id stop_owner(void)
{
    return current_owner;
}

const struct gpu_thread *stop_focus(void)
{
    return has_focus ? &current_focus : NULL;
}

void stop_move_focus(struct session *session, struct gpu_thread thread)
{
    current_focus = thread;
    has_focus = true;
    json_object *stop = stop_json();
    json_set(stop, "focus", focus_json(session, thread));
    describe(stop);
}
