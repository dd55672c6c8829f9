#include "tests/cubin/kernels.h"

#define SCOPED_SITES SCOPED(location_sites_deinit)

static struct location_sites sites_at_line(struct cubin *cubin, const char *file, uint32_t line)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "%s:%u", file, line);
    return fixture_sites(cubin, text.data);
}

Test(location, counts_the_functions_that_a_name_fits)
{
    static const struct {
        const char *text;
        size_t count;
    } cases[] = {
        {"scale", 2},
        {" ops::scale\r\n", 2},
        {"::ops::scale", 2},
        {"::scale", 0},
        {"ps::scale", 0},
        {"scal", 0},
        {"scale<float>", 1},
        {"scale< int >", 1},
        {"scale<double>", 0},
        {"scale<*>", 2},
        {"scale(float *, short, double)", 1},
        {"scale (float*,short,double)", 1},
        {"scale(float*)", 0},
        {"void ops::scale<int>(int*, short, double)", 1},
        {SCALE_FLOAT, 1},
        {"_ZN3ops5scale*", 2},
        {"sum", 2},
        {"$" SCALE_FLOAT "$" SUM, 1},
        {"simple", 1},
        {"simple(int *)", 1},
        {"s*e", 3},
        {"*float*", 1},
        {"ops::*", 4},
        {"[ls]???e", 3},
        {"*", 4},
        {"simple+0x20", 1},
        {"simple + 32", 1},
        {"simple+0x100000", 0},
        {"product", 3},
        {"peek", 6},
        {"pee*", 0},
    };
    SCOPED_FIXTURE struct fixture fixture = fixture_open("lines90");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_SITES struct location_sites sites = fixture_sites(fixture.cubin, cases[i].text);
        cr_expect_eq(sites.loaded.count, cases[i].count, "%s: %zu", cases[i].text,
                     sites.loaded.count);
    }
}

Test(location, names_kernels_without_an_image)
{
    static const struct {
        const char *text;
        const char *name;
        bool fits;
    } cases[] = {
        {"tile<128>", "_Z4tileILm128EEvv", true},
        {"tile<12>", "_Z4tileILm128EEvv", false},
        {"A::operator()", "_ZNK1AIiEclEi", true},
        {"operator+", "_Zpl1AS_", true},
        {"fill", "_ZN12_GLOBAL__N_14fillEPi", true},
        {"f(void)", "_Z1fv", true},
        {"*", "anything", true},
        {"a.cu:3", "a", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_LOCATION struct location *location = location_create(cases[i].text, NULL);
        cr_assert(location, "%s", cases[i].text);
        cr_expect_eq(location_names_kernel(location, cases[i].name), cases[i].fits, "%s",
                     cases[i].text);
    }
}

Test(location, finds_every_copy_of_a_line)
{
    for (size_t i = 0; i < COUNT_OF(WITH_LINES); i++) {
        SCOPED_FIXTURE struct fixture fixture = fixture_open(WITH_LINES[i]);
        SCOPED_SITES struct location_sites inlined =
            sites_at_line(fixture.cubin, "helpers.cuh", helpers_line("peek"));
        cr_expect_eq(inlined.loaded.count, 6, "%s: %zu", WITH_LINES[i], inlined.loaded.count);
        SCOPED_SITES struct location_sites moved =
            sites_at_line(fixture.cubin, "kernels.cu", kernels_line("no code"));
        cr_assert_eq(moved.loaded.count, 2, "%s", WITH_LINES[i]);
        cr_expect_eq(moved.loaded.items[0].line, kernels_line("barrier"));
        SCOPED_SITES struct location_sites none =
            sites_at_line(fixture.cubin, "kernels.cu", kernels_line("between functions"));
        cr_expect_eq(none.loaded.count, 0);
    }
}

Test(location, matches_the_end_of_a_path)
{
    static const struct {
        const char *file;
        size_t count;
    } cases[] = {{"cubin/kernels.cu", 2},       {"./kernels.cu", 2},
                 {"cubin//x/../kernels.cu", 2}, {SOURCE_ROOT "/tests/cubin/kernels.cu", 2},
                 {"/cubin/kernels.cu", 0},      {"ernels.cu", 0},
                 {"other/kernels.cu", 0}};
    SCOPED_FIXTURE struct fixture fixture = fixture_open("lines90");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_SITES struct location_sites sites =
            sites_at_line(fixture.cubin, cases[i].file, kernels_line("barrier"));
        cr_expect_eq(sites.loaded.count, cases[i].count, "%s", cases[i].file);
    }
}

Test(location, tells_unloaded_functions_apart)
{
    for (size_t i = 0; i < COUNT_OF(WITH_LINES); i++) {
        SCOPED_FIXTURE struct fixture fixture =
            fixture_laid_out(WITH_LINES[i], (struct cubin_layout){FIXTURE_BASE, only_simple, NULL});
        SCOPED_SITES struct location_sites sites =
            sites_at_line(fixture.cubin, "helpers.cuh", helpers_line("peek"));
        cr_expect(sites.loaded.count == 2 && sites.unloaded.count == 4, "%s", WITH_LINES[i]);
    }
}

Test(location, skips_the_heading_in_debug_builds_only)
{
    SCOPED_FIXTURE struct fixture debug = fixture_open("debug90");
    SCOPED_FIXTURE struct fixture optimized = fixture_open("lines90");
    SCOPED_SITES struct location_sites past = fixture_sites(debug.cubin, "large");
    SCOPED_SITES struct location_sites entry = fixture_sites(optimized.cubin, "large");
    cr_expect_gt(past.loaded.items[0].offset, 0);
    cr_expect_eq(entry.loaded.items[0].offset, 0);
}

Test(location, takes_addresses_as_people_write_them)
{
    SCOPED_FIXTURE struct fixture fixture = fixture_open("plain90");
    uint64_t address = cubin_function_named(fixture.cubin, "simple")->address + 32;
    static const char *const prefixes[] = {"0x", "*0X", "* 0x", "", "*"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        char text[32];
        snprintf(text, sizeof text, "%s%lx", prefixes[i], address);
        SCOPED_SITES struct location_sites sites = fixture_sites(fixture.cubin, text);
        cr_assert_eq(sites.loaded.count, 1, "%s", text);
        cr_expect(sites.loaded.items[0].address == address && sites.loaded.items[0].offset == 32);
    }
}

Test(location, says_what_is_wrong)
{
    static const char *const cases[][2] = {
        {" ", "empty"},
        {"a.cu", "needs a line"},
        {"a.cu:", "line number"},
        {"a.cu:0", "line number"},
        {"a.cu:99999999999", "line number"},
        {":4", "needs a file"},
        {"40", "needs its file"},
        {"f+4", "inside an instruction"},
        {"f+x", "offset"},
        {"+16", "no function"},
        {"0x1001", "inside an instruction"},
        {"0xzz", "0xzz"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        cr_assert_null(location_create(cases[i][0], &error), "%s", cases[i][0]);
        cr_expect(error.code == ERROR_USAGE && strstr(error.message, cases[i][1]), "%s",
                  error.message);
    }
}

Test(location, rules_out_images_cheaply)
{
    SCOPED_FIXTURE struct fixture fixture = fixture_open("plain90");
    static const char *const texts[] = {"gemm", "*gemm*", "kernels.cu:3", "0x1000", "peek"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        SCOPED_LOCATION struct location *location = location_create(texts[i], NULL);
        cr_expect_not(location_may_match(location, fixture.cubin), "%s", texts[i]);
    }
}

Test(location, suggests_near_names)
{
    static const char *const cases[][2] = {
        {"scael", "ops::scale"},
        {"SIMPLE", "simple"},
        {"prod", "product"},
        {"other::sum", "ops::sum"},
        {"sum(float)", "ops::sum(int*, int)"},
        {"kernel.cu:7", "kernels.cu:7"},
        {"attention", ""},
    };
    SCOPED_FIXTURE struct fixture fixture = fixture_open("lines90");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_LOCATION struct location *location = location_create(cases[i][0], NULL);
        SCOPED(location_suggestions_deinit) struct location_suggestions suggestions = {0};
        location_suggest(location, fixture.cubin, &suggestions);
        cr_expect_str_eq(suggestions.count ? suggestions.items[0].text : "", cases[i][1]);
    }
}
