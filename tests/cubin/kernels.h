/* What kernels.cu holds. */
#pragma once

#include "cubin/lines.h"
#include "tests/support/cubin_fixture.h"

#define SCALE_FLOAT "_ZN3ops5scaleIfEEvPT_sd"
#define SUM "_ZN3ops3sumEPii"

static const char *const WITH_LINES[] = {"lines80",    "lines90",  "lines100", "lines120",
                                         "separate90", "linked90", "debug80",  "debug90",
                                         "debug100",   "debug120"};

static inline uint32_t kernels_line(const char *marker)
{
    return fixture_line("cubin/kernels.cu", marker);
}

static inline uint32_t helpers_line(const char *marker)
{
    return fixture_line("cubin/helpers.cuh", marker);
}

static inline bool only_simple(const char *symbol, void *context)
{
    (void)context;
    return strcmp(symbol, "simple") == 0;
}
