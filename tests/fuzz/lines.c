/* GPU images: symbols, relocations, kernel facts and, above all, line tables. */
#include "cubin/lines.h"
#include "cubin/facts.h"
#include "cubin/location.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/subject.h"

enum {
    FUNCTION_LIMIT = 16,
    LOOKUPS = 8, /* in each function */
};

static void look_into(struct cubin *cubin, const struct cubin_function *function)
{
    cubin_kernel_facts(cubin, function);
    for (uint64_t i = 0; i < LOOKUPS; i++) {
        uint64_t address = function->address + function->size / LOOKUPS * i;
        struct cubin_frame frames[CUBIN_FRAME_LIMIT];
        struct cubin_line line;
        size_t count = cubin_frames_at(cubin, address, frames, COUNT_OF(frames));
        for (size_t j = 0; j < count; j++)
            REQUIRE(frames[j].function);
        cubin_line_at(cubin, address, &line);
    }
}

static void match(struct cubin *cubin, const char *text)
{
    SCOPED_LOCATION struct location *location = location_create(text, NULL);
    SCOPED(location_sites_deinit) struct location_sites sites = {0};
    location_match(location, cubin, &sites, NULL);
}

static void explore(const void *data, size_t size)
{
    struct error error = {0};
    SCOPED_CUBIN struct cubin *cubin = cubin_create(data, size, &error);
    if (!cubin) {
        REQUIRE_REASON(error);
        return;
    }
    size_t count = 0;
    cubin_variables(cubin, &count);
    const struct cubin_function *functions = cubin_functions(cubin, &count);
    for (size_t i = 0; i < MINIMUM(count, FUNCTION_LIMIT); i++)
        look_into(cubin, &functions[i]);
    match(cubin, "square");
    match(cubin, "subject.cu:35");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    explore(data, size);
    SCOPED(buffer_deinit) struct buffer placed = {0};
    if (subject_place(data, size, &placed))
        explore(placed.data, placed.size);
    return 0;
}
