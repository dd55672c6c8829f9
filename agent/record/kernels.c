#include "agent/record/kernels.h"

#include <string.h>

#include "agent/runtime/settings.h"
#include "base/scope.h"
#include "cubin/location.h"
#include "snapshot/nccl.h"

enum {
    PARAMETER_LIMIT = 8192,
    HANDLE_LIMIT = 16384, /* that one thread remembers */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table kernels; /* by name and size of arguments */
static _Atomic uint64_t epoch;
static struct kernel unknown = {.launched = true};

bool kernel_is_ignored(const char *name)
{
    vector_each (pattern, &settings.ignored) {
        if (name && location_names_kernel(*pattern, name))
            return true;
    }
    return false;
}

static struct kernel *intern(const char *name, uint32_t argument_bytes)
{
    record_offset text = store_text(name);
    uint64_t key = (uint64_t)argument_bytes << 32 | text;
    bool ignored = text && kernel_is_ignored(name);
    LOCKED(&lock);
    struct kernel *kernel = table_get(&kernels, key);
    if (kernel)
        return kernel;
    kernel = malloc(sizeof *kernel);
    if (!kernel || !table_set(&kernels, key, kernel)) {
        free(kernel);
        return &unknown;
    }
    *kernel = (struct kernel){.name = text,
                              .argument_bytes = argument_bytes,
                              .ignored = ignored,
                              .collective = text && nccl_is_kernel(name)};
    return kernel;
}

static uint32_t argument_bytes(word handle, int (*parameter)(word, size_t, size_t *, size_t *))
{
    size_t end = 0;
    size_t offset = 0;
    size_t size = 0;
    for (size_t i = 0;
         i < PARAMETER_LIMIT && parameter(handle, i, &offset, &size) == DRIVER_SUCCESS; i++)
        end = MAXIMUM(end, offset + size);
    return (uint32_t)end;
}

RARE static struct kernel *learn(struct thread *thread, word handle)
{
    uint64_t now = epoch;
    if (thread->kernels_epoch != now || thread->kernels.count == HANDLE_LIMIT)
        table_deinit(&thread->kernels);
    thread->kernels_epoch = now;
    const char *name = NULL;
    struct kernel *kernel = &unknown;
    if (handle && driver.function_name(&name, handle) == DRIVER_SUCCESS)
        kernel = intern(name, argument_bytes(handle, driver.function_parameter));
    else if (handle && driver.kernel_name(&name, handle) == DRIVER_SUCCESS)
        kernel = intern(name, argument_bytes(handle, driver.kernel_parameter));
    (void)table_set(&thread->kernels, handle, kernel);
    return kernel;
}

struct kernel *kernel_recall(const struct thread *thread, word handle)
{
    return thread->kernels_epoch == epoch ? table_get(&thread->kernels, handle) : NULL;
}

struct kernel *kernel_find(struct thread *thread, word handle)
{
    struct kernel *kernel = kernel_recall(thread, handle);
    return kernel ? kernel : learn(thread, handle);
}

void kernels_forget_handles(void)
{
    epoch++;
}

void kernels_describe(struct snapshot *snapshot)
{
    LOCKED(&lock);
    table_each (slot, &kernels) {
        const struct kernel *kernel = slot->value;
        uint64_t launches = kernel->collective_launches;
        if (launches)
            (void)vector_append(
                &snapshot->collectives,
                (struct snapshot_collective){strdup(record_text(store, kernel->name)), launches});
    }
}
