#include "agent/server/feed.h"

#include <string.h>

#include "agent/record/history.h"
#include "agent/runtime/events.h"
#include "base/clock.h"
#include "snapshot/json.h"

#define LAUNCH_INTERVAL (50 * MILLISECOND)

static uint64_t cursor;

static void append_launches(const launch_list *launches, event_list *events)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    history_describe_launches(launches, &snapshot);
    SCOPED_JSON json_object *list = snapshot_launches_json(&snapshot);
    for (size_t i = 0; json_length(list) == launches->count && i < launches->count; i++)
        events_append(events, "launch", launches->items[i].time, json_object_get(json_at(list, i)));
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct event *)left)->time, ((const struct event *)right)->time);
}

static void sort(event_list *events)
{
    if (events->count)
        qsort(events->items, events->count, sizeof *events->items, by_time);
}

static bool has_room(const struct connection *connection)
{
    return connection->output.size - connection->sent <= CONNECTION_OUTPUT_LIMIT;
}

static void deliver(struct connection *connection, const event_list *events, size_t first)
{
    SCOPED(event_list_deinit) event_list notice = {0};
    if (connection->dropped && has_room(connection)) {
        json_object *fields = json_object_new_object();
        json_set_integer(fields, "count", (int64_t)connection->dropped);
        events_append(&notice, "dropped", clock_now(), fields);
        connection->dropped = 0;
    }
    vector_each (event, &notice)
        buffer_append(&connection->output, event->line, strlen(event->line));
    for (size_t i = first; i < events->count; i++) {
        if (has_room(connection))
            buffer_append(&connection->output, events->items[i].line,
                          strlen(events->items[i].line));
        else
            connection->dropped++;
    }
}

int64_t feed_flush(const connection_list *connections)
{
    bool anyone = false;
    vector_each (connection, connections)
        anyone |= (*connection)->subscribed;
    SCOPED(event_list_deinit) event_list events = {0};
    launch_list launches = {0};
    uint64_t lost = events_since(&cursor, &events);
    lost += history_unpublished(anyone ? HISTORY_LAUNCHES : 0, &launches);
    append_launches(&launches, &events);
    vector_deinit(&launches);
    sort(&events);
    vector_each (connection, connections) {
        if ((*connection)->subscribed) {
            (*connection)->dropped += lost;
            deliver(*connection, &events, 0);
        }
    }
    return anyone ? clock_now() + LAUNCH_INTERVAL : NEVER;
}

void feed_subscribe(struct connection *connection, bool with_history)
{
    if (!connection->subscribed && with_history) {
        SCOPED(event_list_deinit) event_list events = {0};
        launch_list launches = {0};
        events_before(cursor, &events);
        history_published(EVENTS_BACKLOG, &launches);
        append_launches(&launches, &events);
        vector_deinit(&launches);
        sort(&events);
        deliver(connection, &events,
                events.count > EVENTS_BACKLOG ? events.count - EVENTS_BACKLOG : 0);
    }
    connection->subscribed = true;
}
