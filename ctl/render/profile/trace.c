#include "base/clock.h"
#include "ctl/render/profile/profile.h"
#include "ctl/render/text.h"

/* Gives the event's `args`. */
static json_object *add_event(json_object *events, const char *phase, const char *name, int64_t pid,
                              json_object *launch)
{
    json_object *event = json_push(events, json_object_new_object());
    json_set_text(event, "ph", phase);
    json_set_text(event, "name", name);
    json_set_integer(event, "pid", pid);
    if (launch) {
        json_set_text(event, "cat", "launch");
        json_set_text(event, "s", "t");
        json_set_integer(event, "tid", json_integer(launch, "thread", 0));
        json_set_integer(event, "ts", json_seconds(launch, "time") / MICROSECOND);
    }
    return json_set(event, "args", json_object_new_object());
}

json_object *profile_trace(json_object *status, json_object *history)
{
    static const char *const details[] = {"call",  "kernel",       "stream",   "grid",
                                          "block", "shared_bytes", "finished", "stack"};
    json_object *trace = json_object_new_object();
    json_object *events = json_set(trace, "traceEvents", json_object_new_array());
    int64_t pid = json_integer(status, "pid", 0);
    json_set_text(add_event(events, "M", "process_name", pid, NULL), "name",
                  json_text(status, "command", "?"));

    json_object *launches = json_get(history, "launches");
    for (size_t i = 0; i < json_length(launches); i++) {
        json_object *launch = json_at(launches, i);
        const char *name = json_text(launch, "kernel", json_text(launch, "call", NULL));
        /* An instant, not a span: the agent knows when a launch was made, not when it ran. */
        json_object *arguments = add_event(events, "i", text_function(name).text, pid, launch);
        for (size_t detail = 0; detail < COUNT_OF(details); detail++)
            json_set(arguments, details[detail],
                     json_object_get(json_get(launch, details[detail])));
    }
    return trace;
}
