#include "agent/queue/green.h"

#include "base/scope.h"
#include "base/vector.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VECTOR(struct green) greens;

void green_add(struct green green)
{
    LOCKED(&lock);
    (void)vector_append(&greens, green);
}

static struct green find(struct green wanted)
{
    LOCKED(&lock);
    vector_each (green, &greens) {
        if (green->handle == wanted.handle || green->context == wanted.context)
            return *green;
    }
    return (struct green){0};
}

struct green green_with_handle(word handle)
{
    return find((struct green){.handle = handle});
}

struct green green_with_context(word context)
{
    return find((struct green){.context = context});
}

void green_forget(word context)
{
    LOCKED(&lock);
    size_t kept = 0;
    vector_each (green, &greens) {
        if (green->context != context && green->primary != context)
            greens.items[kept++] = *green;
    }
    greens.count = kept;
}

word green_parent(word context)
{
    struct green green = green_with_context(context);
    return green.handle ? green.primary : context;
}
