#include "agent/runtime/events.h"

#include <string.h>

#include "agent/runtime/wakeup.h"
#include "base/clock.h"
#include "base/scope.h"
#include "ipc/message.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct event backlog[EVENTS_BACKLOG];
static uint64_t published;
static int listener = -1;

/* Text rather than an object, because json-c's reference counts belong to one thread. */
static char *format_event(const char *kind, int64_t time, json_object *fields)
{
    SCOPED_JSON json_object *owned = fields;
    json_set_text(owned, "kind", kind);
    if (!json_get(owned, "time"))
        json_set_seconds(owned, "time", clock_to_wall(time));
    SCOPED(buffer_deinit) struct buffer line = {0};
    message_put_notification(&line, "event", owned);
    return owned && !line.failed ? strdup(buffer_text(&line)) : NULL;
}

static void append_line(event_list *list, int64_t time, char *line)
{
    if (line && !vector_append(list, (struct event){time, line}))
        free(line);
}

void events_append(event_list *list, const char *kind, int64_t time, json_object *fields)
{
    append_line(list, time, format_event(kind, time, fields));
}

void events_publish(const char *kind, json_object *fields)
{
    int64_t time = clock_now();
    char *line = format_event(kind, time, fields);
    if (!line)
        return;
    LOCKED(&lock);
    struct event *slot = &backlog[published++ % EVENTS_BACKLOG];
    free(slot->line);
    *slot = (struct event){time, line};
    wakeup_send(listener);
}

static uint64_t oldest(void)
{
    return published > EVENTS_BACKLOG ? published - EVENTS_BACKLOG : 0;
}

static void copy(uint64_t first, uint64_t end, event_list *list)
{
    for (uint64_t number = first; number < end; number++) {
        const struct event *event = &backlog[number % EVENTS_BACKLOG];
        append_line(list, event->time, strdup(event->line));
    }
}

uint64_t events_since(uint64_t *cursor, event_list *list)
{
    LOCKED(&lock);
    uint64_t first = MAXIMUM(*cursor, oldest());
    uint64_t lost = first - *cursor;
    copy(first, published, list);
    *cursor = published;
    return lost;
}

void events_before(uint64_t end, event_list *list)
{
    LOCKED(&lock);
    copy(oldest(), end, list);
}

void event_list_deinit(event_list *list)
{
    vector_each (event, list)
        free(event->line);
    vector_deinit(list);
}

void events_notify(int wakeup)
{
    LOCKED(&lock);
    listener = wakeup;
}
