/* The driver's core files, through the whole report. */
#include "ctl/sources/core/core.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!core_recognize(data, size))
        return 0;
    struct error error = {0};
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    if (core_decode(data, size, &snapshot, &error))
        fuzz_show(&snapshot);
    else
        REQUIRE_REASON(error);
    return 0;
}
