/* Cubins that warpspy_cubin() built, for Criterion suites. Failures fail the test. */
#pragma once

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/scope.h"
#include "cubin/location.h"
#include "tests/support/cubin.h"

#define FIXTURE_BASE UINT64_C(0x7f5500000000)
#define SCOPED_FIXTURE SCOPED(fixture_deinit)

struct fixture {
    struct buffer file;
    struct buffer image; /* relocated */
    struct cubin *cubin; /* over `image` */
};

static inline struct buffer fixture_read(const char *folder, const char *name, const char *ending)
{
    SCOPED(buffer_deinit) struct buffer path = {0};
    struct buffer bytes = {0};
    struct error error;
    buffer_printf(&path, "%s/%s%s", folder, name, ending);
    cr_assert(file_read(path.data, SIZE_MAX / 2, &bytes, &error), "%s", error.message);
    return bytes;
}

static inline struct fixture fixture_laid_out(const char *name, struct cubin_layout layout)
{
    struct fixture fixture = {.file = fixture_read(CUBIN_FOLDER, name, ".cubin")};
    struct error error;
    cr_assert(cubin_lay_out(fixture.file.data, fixture.file.size, &layout, &fixture.image, &error),
              "%s", error.message);
    fixture.cubin = cubin_create(fixture.image.data, fixture.image.size, &error);
    cr_assert(fixture.cubin, "%s", error.message);
    return fixture;
}

static inline struct fixture fixture_open(const char *name)
{
    return fixture_laid_out(name, (struct cubin_layout){.base = FIXTURE_BASE});
}

static inline void fixture_deinit(struct fixture *fixture)
{
    cubin_destroy(fixture->cubin);
    buffer_deinit(&fixture->image);
    buffer_deinit(&fixture->file);
}

/* The number of the line that ends in the comment "// marker". `source` is below tests/. */
static inline uint32_t fixture_line(const char *source, const char *marker)
{
    SCOPED(buffer_deinit) struct buffer text = fixture_read(SOURCE_ROOT "/tests", source, "");
    SCOPED(buffer_deinit) struct buffer comment = {0};
    buffer_printf(&comment, "// %s\n", marker);
    const char *found = strstr(text.data, comment.data);
    cr_assert(found, "%s has no line marked %s", source, marker);
    uint32_t line = 1;
    for (const char *at = text.data; at < found; at++)
        line += *at == '\n';
    return line;
}

static inline struct location_sites fixture_sites(struct cubin *cubin, const char *text)
{
    struct error error;
    struct location_sites sites = {0};
    SCOPED_LOCATION struct location *location = location_create(text, &error);
    cr_assert(location && location_match(location, cubin, &sites, &error), "%s", error.message);
    return sites;
}

/* Overwrites a few bytes of a run, the same ones for the same seed. */
static inline void fixture_damage(void *bytes, size_t size, unsigned *seed)
{
    static const uint8_t edges[] = {0, 1, 0x7f, 0x80, 0xff};
    for (int left = 1 + rand_r(seed) % 8; size && left > 0; left--) {
        int choice = rand_r(seed);
        ((uint8_t *)bytes)[(size_t)rand_r(seed) % size] =
            (uint8_t)(choice % 2 ? edges[(size_t)choice / 2 % sizeof edges] : choice / 2);
    }
}
