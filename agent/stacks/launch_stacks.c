#include "agent/stacks/launch_stacks.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>

#include "agent/record/store.h"
#include "base/buffer.h"
#include "base/scope.h"
#include "base/table.h"

enum {
    DEPTH_LIMIT = 40,
    BYTES_LIMIT = 2 << 20,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table stacks; /* texts of the record, by the hash of their addresses */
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

/* Frames are named at once, since the loader's lock may be held for good by the time of a dump. */
static record_offset name_frames(void *const *addresses, size_t depth)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    for (size_t i = 0; i < depth; i++) {
        SCOPED_FREE char *name = is_ours(addresses[i]) ? NULL : stack_name_address(addresses[i]);
        if (name)
            buffer_printf(&text, "%s\n", name);
    }
    bytes += text.size + sizeof(struct table_slot);
    return store_text(buffer_text(&text));
}

static record_offset recall(uint64_t key)
{
    LOCKED(&lock);
    return store_offset(table_get(&stacks, key));
}

RARE record_offset launch_stack_capture(void)
{
    void *addresses[DEPTH_LIMIT];
    size_t depth = (size_t)backtrace(addresses, DEPTH_LIMIT);
    uint64_t key = hash_bytes(addresses, depth * sizeof *addresses);
    record_offset stack = recall(key);
    if (stack || bytes >= BYTES_LIMIT)
        return stack;
    stack = name_frames(addresses, depth);
    LOCKED(&lock);
    if (stack)
        (void)table_set(&stacks, key, (char *)store + stack);
    return stack;
}
