/* The last events, for subscribers (docs/protocol.md). Any thread. */
#pragma once

#include "base/json.h"
#include "base/vector.h"

enum {
    EVENTS_BACKLOG = 256
};

struct event {
    int64_t time; /* by clock_now() */
    char *line;   /* the whole notification */
};

typedef VECTOR(struct event) event_list;

/* Takes ownership of `fields`. */
void events_publish(const char *kind, json_object *fields);

/* Appends one event to a list, and takes ownership of `fields`. */
void events_append(event_list *list, const char *kind, int64_t time, json_object *fields);

/* Appends copies of the events from number `*cursor` on, moves the cursor past them, and returns
 * how many had already been overwritten. */
uint64_t events_since(uint64_t *cursor, event_list *list);

/* Appends copies of those that are still there from before number `end`. */
void events_before(uint64_t end, event_list *list);

void event_list_deinit(event_list *list);

/* Each new event signals `wakeup`; -1 for none. */
void events_notify(int wakeup);
