#include "agent/record/kernels.h"

#include "agent/queue/streams.h"
#include "agent/runtime/era.h"
#include "agent/runtime/settings.h"
#include "base/scope.h"
#include "cubin/location.h"

enum {
    NAME_BUCKETS = 1024,
    HANDLE_SLOTS = 4096,
    NAME_BYTES_LIMIT = 4 << 20, /* a job that compiles kernels for ever gets no more names */
    PARAMETER_LIMIT = 8192,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kernel *by_name[NAME_BUCKETS];
static size_t name_bytes;
static _Atomic uint64_t epoch = 1;
static struct handle_slot {
    word handle;
    uint64_t epoch;
    struct kernel *kernel;
} by_handle[HANDLE_SLOTS];

static struct kernel unknown = {.weight = QUEUE_ENTRY};

bool kernel_is_ignored(const char *name)
{
    vector_each (pattern, &settings.ignored) {
        if (name && location_names_kernel(*pattern, name))
            return true;
    }
    return false;
}

static size_t bucket_of(const char *name)
{
    size_t hash = 0;
    for (; name && *name; name++)
        hash = hash * 31 + (unsigned char)*name;
    return hash % NAME_BUCKETS;
}

static bool is_same(const struct kernel *kernel, const char *name, uint32_t weight)
{
    return kernel->weight == weight &&
           (name && kernel->name ? strcmp(name, kernel->name) == 0 : name == kernel->name);
}

static struct kernel *search(const char *name, uint32_t weight)
{
    struct kernel *kernel = by_name[bucket_of(name)];
    while (kernel && !is_same(kernel, name, weight))
        kernel = kernel->next;
    return kernel;
}

static struct kernel *intern(const char *name, uint32_t weight, bool ignored)
{
    struct kernel *kernel = search(name, weight);
    if (!kernel && name_bytes > NAME_BYTES_LIMIT) {
        name = NULL;
        kernel = search(name, weight);
    }
    if (kernel)
        return kernel;
    size_t size = name ? strlen(name) + 1 : 0;
    kernel = calloc(1, sizeof *kernel + size);
    if (!kernel)
        return &unknown;
    name_bytes += sizeof *kernel + size;
    kernel->name = name ? memcpy(kernel + 1, name, size) : NULL;
    kernel->weight = weight;
    kernel->ignored = name && ignored;
    kernel->collective = name && (strstr(name, "ncclDevKernel") || strstr(name, "ncclKernel") ||
                                  strstr(name, "ncclSym"));
    kernel->next = by_name[bucket_of(name)];
    by_name[bucket_of(name)] = kernel;
    return kernel;
}

static size_t argument_bytes(word handle, int (*parameter)(word, size_t, size_t *, size_t *))
{
    size_t end = 0;
    size_t offset = 0;
    size_t size = 0;
    for (size_t i = 0;
         i < PARAMETER_LIMIT && parameter(handle, i, &offset, &size) == DRIVER_SUCCESS; i++)
        end = MAXIMUM(end, offset + size);
    return end;
}

static struct handle_slot *slot_of(word handle)
{
    return &by_handle[handle_hash(handle) % HANDLE_SLOTS];
}

RARE static struct kernel *recall(word handle, uint64_t now)
{
    LOCKED(&lock);
    const struct handle_slot *slot = slot_of(handle);
    return slot->handle == handle && slot->epoch == now ? slot->kernel : NULL;
}

RARE static struct kernel *learn(word handle, uint64_t now)
{
    const char *name = NULL;
    size_t bytes = 0;
    if (!handle)
        return &unknown;
    if (driver.function_name(&name, handle) == DRIVER_SUCCESS)
        bytes = argument_bytes(handle, driver.function_parameter);
    else if (driver.kernel_name(&name, handle) == DRIVER_SUCCESS)
        bytes = argument_bytes(handle, driver.kernel_parameter);
    else
        name = NULL;
    bool ignored = kernel_is_ignored(name);

    LOCKED(&lock);
    struct kernel *kernel =
        intern(name, queue_weight_of_bytes(bytes + QUEUE_LAUNCH_BYTES), ignored);
    *slot_of(handle) = (struct handle_slot){handle, now, kernel};
    return kernel;
}

static uint16_t *pair_of(struct thread *thread, word handle)
{
    return thread->kernels.places[handle_hash(handle) % THREAD_KERNEL_CACHE];
}

const struct cached_kernel *kernel_cached(struct thread *thread, word handle)
{
    const uint16_t *pair = pair_of(thread, handle);
    const struct cached_kernel *cached = &thread->kernels.entries[pair[0]];
    if (!SELDOM(cached->handle != handle))
        return cached;
    cached = &thread->kernels.entries[pair[1]];
    return cached->handle == handle ? cached : NULL;
}

/* A full pair loses its older entry. */
static void remember(struct thread *thread, struct cached_kernel cached)
{
    uint16_t *pair = pair_of(thread, cached.handle);
    uint16_t place = pair[1] ? pair[1] : ++thread->kernels.last_place;
    pair[1] = pair[0];
    pair[0] = place;
    thread->kernels.entries[place] = cached;
}

void kernels_refresh(struct thread *thread)
{
    uint64_t now = epoch;
    if (thread->kernel_epoch != now) {
        memset(&thread->kernels, 0, sizeof thread->kernels);
        thread->kernel_epoch = now;
    }
}

struct kernel *kernel_find(struct thread *thread, word handle)
{
    kernels_refresh(thread);
    const struct cached_kernel *cached = kernel_cached(thread, handle);
    if (cached && cached->kernel)
        return cached->kernel;
    struct kernel *kernel = recall(handle, thread->kernel_epoch);
    kernel = kernel ? kernel : learn(handle, thread->kernel_epoch);
    bool routine = !kernel->ignored && !kernel->collective && !settings.launch_stacks;
    remember(thread, (struct cached_kernel){handle, kernel, kernel->name, kernel->weight, routine});
    return kernel;
}

void kernels_forget_handles(void)
{
    epoch++;
    era_end();
}

void kernels_describe(struct snapshot *snapshot)
{
    LOCKED(&lock);
    for (size_t i = 0; i < NAME_BUCKETS; i++) {
        for (const struct kernel *kernel = by_name[i]; kernel; kernel = kernel->next) {
            uint64_t launches = kernel->collective_launches;
            struct snapshot_collective *entry =
                launches ? vector_push(&snapshot->collectives) : NULL;
            if (entry)
                *entry = (struct snapshot_collective){strdup(kernel->name), launches};
        }
    }
}
