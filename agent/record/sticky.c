#include "agent/record/sticky.h"

#include <inttypes.h>

#include "agent/record/store.h"
#include "agent/runtime/driver.h"
#include "agent/runtime/log.h"
#include "base/clock.h"
#include "base/scope.h"
#include "cubin/demangle.h"

enum {
    LAUNCHES_LOGGED = 8
};

static void log_launch(const struct record_launch *launch, int64_t now)
{
    const char *kernel = record_text(store, launch->kernel);
    SCOPED_FREE char *name = kernel ? demangle(kernel, DEMANGLE_SHORT) : NULL;
    double age = (double)(now - launch->time) / MILLISECOND;
    if (!name) {
        log_message("  %.3f ms ago, stream 0x%" PRIx64 ": %s of 0x%" PRIx64, age,
                    launch->stream_handle, record_text(store, launch->call), launch->handle);
        return;
    }
    log_message("  %.3f ms ago, stream 0x%" PRIx64 ": %.400s<<<(%u,%u,%u),(%u,%u,%u)>>>", age,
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
    store->header.sticky_error = store_text(name);
    log_message("%s failed with %s (%d); the last launches, newest last:", call,
                name ? name : "a sticky error", result);
    launch_list launches = {0};
    record_recent_launches(store, LAUNCHES_LOGGED, &launches);
    int64_t now = clock_now();
    vector_each (launch, &launches)
        log_launch(launch, now);
    vector_deinit(&launches);
}
