#include "agent/stacks/launch_stacks.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>

#include "agent/record/threads.h"
#include "base/buffer.h"
#include "base/scope.h"

enum {
    DEPTH_LIMIT = 40,
    BUCKETS = 256,
    BYTES_LIMIT = 2 << 20,
};

/* Frames are named at once, since the loader's lock may be held for good by the time of a dump. */
struct stack {
    struct stack *next;
    size_t depth;
    void *addresses[DEPTH_LIMIT];
    char *names[DEPTH_LIMIT]; /* NULL for the agent's own frames */
};

static struct stack *_Atomic buckets[BUCKETS];
static atomic_size_t bytes;

char *stack_name_address(const void *address)
{
    struct buffer text = {0};
    Dl_info place = {0};
    if (!dladdr(address, &place) || !place.dli_fname) {
        buffer_printf(&text, "%p", address);
        return text.data;
    }
    if (place.dli_sname)
        buffer_printf(&text, "%s+0x%tx ", place.dli_sname,
                      (const char *)address - (const char *)place.dli_saddr);
    buffer_printf(&text, "(%s+0x%tx)", place.dli_fname,
                  (const char *)address - (const char *)place.dli_fbase);
    return text.data;
}

static bool is_ours(const void *address)
{
    Dl_info theirs;
    Dl_info ours;
    return dladdr(address, &theirs) && dladdr((const void *)&bytes, &ours) &&
           theirs.dli_fbase == ours.dli_fbase;
}

static struct stack *create(void *const *addresses, size_t depth)
{
    struct stack *stack = bytes < BYTES_LIMIT ? calloc(1, sizeof *stack) : NULL;
    if (!stack)
        return NULL;
    bytes += sizeof *stack;
    stack->depth = depth;
    for (size_t i = 0; i < depth; i++) {
        stack->addresses[i] = addresses[i];
        stack->names[i] = is_ours(addresses[i]) ? NULL : stack_name_address(addresses[i]);
        bytes += stack->names[i] ? strlen(stack->names[i]) : 0;
    }
    return stack;
}

RARE const struct stack *stack_capture(void)
{
    void *addresses[DEPTH_LIMIT];
    size_t depth = (size_t)backtrace(addresses, DEPTH_LIMIT);
    size_t hash = 0;
    for (size_t i = 0; i < depth; i++)
        hash = handle_hash(hash + (word)addresses[i]);
    struct stack *_Atomic *bucket = &buckets[hash % BUCKETS];
    for (const struct stack *known = *bucket; known; known = known->next) {
        if (known->depth == depth &&
            memcmp(known->addresses, addresses, depth * sizeof(void *)) == 0)
            return known;
    }
    struct stack *stack = create(addresses, depth);
    while (stack && !atomic_compare_exchange_weak(bucket, &stack->next, stack))
        continue;
    return stack;
}

void stack_describe(const struct stack *stack, struct snapshot_launch *launch)
{
    for (size_t i = 0; i < stack->depth; i++) {
        char **frame = stack->names[i] ? vector_push(&launch->stack) : NULL;
        if (frame)
            *frame = strdup(stack->names[i]);
    }
}
