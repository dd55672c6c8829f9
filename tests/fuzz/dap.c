/* The Debug Adapter Protocol's framing. */
#include "ctl/debugger/dap/framing.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_stream(data, size, framing_take);
    return 0;
}
