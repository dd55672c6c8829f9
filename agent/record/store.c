#include "agent/record/store.h"

#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/scope.h"
#include "base/table.h"

enum {
    RECORD_LIMIT = 32 << 20,
    TEXT_LIMIT = 6 << 20, /* a job that compiles kernels for ever gets no more names */
    ALIGNMENT = 64,       /* threads do not share cache lines */
};

struct record *store;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table texts;
static size_t text_bytes;

bool store_open(struct error *error)
{
    void *memory = mmap(NULL, RECORD_LIMIT, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return fail_errno(error, ERROR_LIMIT, "no memory for the record of launches");
    store = memory;
    store->size = sizeof *store;
    return true;
}

static void *allocate(size_t size, size_t alignment)
{
    size_t start = (store->size + alignment - 1) / alignment * alignment;
    if (size > RECORD_LIMIT - start)
        return NULL;
    store->size = (uint32_t)(start + size);
    return (char *)store + start;
}

void *store_allocate(size_t size)
{
    LOCKED(&lock);
    return allocate(size, ALIGNMENT);
}

record_offset store_text(const char *text)
{
    if (!text)
        return 0;
    size_t size = strlen(text) + 1;
    uint64_t key = hash_bytes(text, size);
    LOCKED(&lock);
    char *kept = table_get(&texts, key);
    if (kept && strcmp(kept, text) == 0)
        return store_offset(kept);
    kept = text_bytes + size <= TEXT_LIMIT ? allocate(size, sizeof(uint64_t)) : NULL;
    if (!kept)
        return 0;
    text_bytes += size + sizeof(uint64_t);
    (void)table_set(&texts, key, memcpy(kept, text, size));
    return store_offset(kept);
}

const struct record *store_view(void)
{
    store->wall_offset = clock_to_wall(0);
    return store;
}
