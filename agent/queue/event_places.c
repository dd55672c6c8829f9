#include "agent/queue/event_places.h"

#include "base/scope.h"

enum {
    EVENT_LIMIT = 1 << 16
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table places;

void event_place_set(word event, struct event_place place)
{
    LOCKED(&lock);
    struct event_place *kept = table_get(&places, event);
    if (!kept && places.count < EVENT_LIMIT && (kept = malloc(sizeof *kept)) &&
        !table_set(&places, event, kept))
        free(TAKE(kept));
    if (kept)
        *kept = place;
}

void event_place_forget(word event)
{
    LOCKED(&lock);
    free(table_remove(&places, event));
}

struct event_place event_place_of(word event)
{
    LOCKED(&lock);
    const struct event_place *kept = table_get(&places, event);
    return kept ? *kept : (struct event_place){0};
}
