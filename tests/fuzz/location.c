/* Breakpoint locations, matched against a real image. */
#include "cubin/location.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/subject.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error = {0};
    SCOPED_FREE char *text = strndup((const char *)data, size);
    SCOPED_LOCATION struct location *location = location_create(text, &error);
    if (!location) {
        REQUIRE_REASON(error);
        return 0;
    }
    SCOPED(location_sites_deinit) struct location_sites sites = {0};
    SCOPED(location_suggestions_deinit) struct location_suggestions suggestions = {0};
    location_match(location, subject_cubin(), &sites, NULL);
    REQUIRE(sites.loaded.count == 0 || location_may_match(location, subject_cubin()));
    location_suggest(location, subject_cubin(), &suggestions);
    location_names_kernel(location, "_Z5scaleP5Pointi4Mode");
    location_names_kernel(location, text); /* a name from the target can be anything too */
    return 0;
}
