#include "agent/gpu/readiness.h"

#include <dirent.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>

#include "agent/gate/gate.h"
#include "agent/gpu/api.h"
#include "agent/gpu/inventory.h"
#include "agent/runtime/descriptor.h"
#include "agent/runtime/driver.h"
#include "agent/runtime/log.h"
#include "agent/runtime/once.h"
#include "agent/runtime/settings.h"
#include "base/parse.h"
#include "base/scope.h"

/* The driver never closes four of the descriptors that each attach opens. */
enum {
    SPARE_DESCRIPTORS = 128,
    NEEDED_DESCRIPTORS = 32,
};

static const char *_Atomic obstacle;
static atomic_bool has_core_dumps;
static atomic_bool has_profiler;

const char *readiness_obstacle(void)
{
    if (has_profiler)
        return "a profiler has used CUPTI in this process, after which the driver admits no "
               "debugger";
    return obstacle;
}

const char *readiness_warning(void)
{
    return has_core_dumps
               ? "attaching turns the driver's own core dumps off for the rest of this process"
               : NULL;
}

void readiness_note_core_dumps(void)
{
    has_core_dumps = true;
}

void readiness_note_profiler(void)
{
    static atomic_bool logged;
    if (!gate_attaches())
        has_profiler = true;
    else if (!atomic_exchange(&logged, true))
        log_message("the profiler will record nothing: the driver admits no user of CUPTI once a "
                    "debugger has attached");
}

void readiness_note_attach(void)
{
    if (has_core_dumps && !gate_attaches())
        log_message("%s", readiness_warning());
}

void readiness_give_up(const char *reason)
{
    if (obstacle)
        return;
    const char *copy = strdup(reason);
    obstacle = copy ? copy : "out of memory";
    log_message("cannot read the GPU: %s. The program runs on, and launches are still recorded",
                reason);
}

void readiness_complete_device(struct snapshot_device *device)
{
    const struct snapshot_device *known =
        inventory_find(device->index, device->pci_bus, device->pci_device);
    device->pci_domain = known ? known->pci_domain : SNAPSHOT_NONE;
    if (!known)
        return;
    device->registers_per_sm = known->registers_per_sm;
    device->shared_bytes_per_sm = known->shared_bytes_per_sm;
    device->blocks_per_sm = known->blocks_per_sm;
}

void readiness_describe_device(uint32_t ordinal, struct snapshot *snapshot)
{
    const struct snapshot_device *known = inventory_at(ordinal);
    struct snapshot_device *device = known ? vector_push(&snapshot->devices) : NULL;
    if (!device)
        return;
    *device = *known;
    device->name = device->name ? strdup(device->name) : NULL;
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && !parse_is_word(value, "") && !parse_is_word(value, "0");
}

static bool establish(struct error *error)
{
    if (inventory_take())
        return fail(error, ERROR_UNAVAILABLE,
                    "the GPU is shared through MPS, where stopping it would stop other jobs too");
    if (!api_load(error))
        return false;
    if (is_set("CUDA_ENABLE_COREDUMP_ON_EXCEPTION") ||
        is_set("CUDA_ENABLE_USER_TRIGGERED_COREDUMP"))
        has_core_dumps = true;
    return true;
}

void readiness_establish(void)
{
    struct error error;
    if (!establish(&error))
        readiness_give_up(error.message);
}

/* Any call into the debugger API, even for its version, would cost the user their core dumps. */
static void check(void)
{
    struct error error;
    if (!readiness_obstacle() && !has_core_dumps &&
        !(api_probe(&error) && (api_has_context() || api_check(&error))))
        readiness_give_up(error.message);
}

void readiness_check(void)
{
    static struct once once;
    once_do(&once, check);
}

static uint64_t free_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return UINT64_MAX;
    SPARING_STANDARD_DESCRIPTORS;
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return access("/proc/self/fd", F_OK) == 0 ? 0 : UINT64_MAX;
    uint64_t used = 0;
    while (readdir(folder))
        used++;
    closedir(folder);
    return limit.rlim_cur > used ? limit.rlim_cur - used : 0;
}

bool readiness_confirm(const struct attach_terms *terms, struct error *error)
{
    const char *reason = readiness_obstacle();
    if (reason || (terms->unattended && !gate_attaches() && (reason = readiness_warning())))
        return fail(error, ERROR_UNAVAILABLE, "%s", reason);
    if (!terms->urgent && gate_attaches() >= settings.attach_limit)
        return fail(error, ERROR_LIMIT,
                    "the agent has attached %u times, which is WARPSPY_ATTACH_LIMIT: the driver "
                    "keeps some memory each time",
                    (unsigned)gate_attaches());
    uint64_t left = free_descriptors();
    if (left < (terms->urgent ? NEEDED_DESCRIPTORS : SPARE_DESCRIPTORS))
        return fail(error, ERROR_LIMIT,
                    "the process has only %u file descriptors left, and the driver keeps some at "
                    "each attach; it takes %d (raise the limit with prlimit --nofile)",
                    (unsigned)left, SPARE_DESCRIPTORS);
    return api_probe(error);
}
