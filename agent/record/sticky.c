#include "agent/record/sticky.h"

#include <inttypes.h>

#include "agent/record/history.h"
#include "agent/runtime/log.h"
#include "base/scope.h"
#include "cubin/demangle.h"

enum {
    LAUNCHES_LOGGED = 8
};

static void log_launch(const struct launch *launch, int64_t now)
{
    SCOPED_FREE char *name = launch->kernel ? demangle(launch->kernel, DEMANGLE_SHORT) : NULL;
    double age = (double)(now - launch->time) / MILLISECOND;
    if (!name) {
        log_message("  %.3f ms ago, stream 0x%" PRIxPTR ": %s of 0x%" PRIxPTR, age,
                    launch->stream_handle, launch->call, launch->handle);
        return;
    }
    log_message("  %.3f ms ago, stream 0x%" PRIxPTR ": %.400s<<<(%u,%u,%u),(%u,%u,%u)>>>", age,
                launch->stream_handle, name, launch->grid.x, launch->grid.y, launch->grid.z,
                launch->block.x, launch->block.y, launch->block.z);
}

RARE void sticky_report(const char *call, int result)
{
    static atomic_bool reported;
    if (atomic_exchange(&reported, true))
        return;
    const char *name = NULL;
    driver.error_name(result, &name);
    log_message("%s failed with %s (%d); the last launches, newest last:", call,
                name ? name : "a sticky error", result);
    launch_list launches = {0};
    history_recent(LAUNCHES_LOGGED, &launches);
    int64_t now = clock_now();
    vector_each (launch, &launches)
        log_launch(launch, now);
    vector_deinit(&launches);
}
