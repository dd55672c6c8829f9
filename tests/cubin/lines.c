#include "tests/cubin/kernels.h"

#ifdef HAS_LISTINGS

/* Appends `file", line N` from a comment such as `//## File "a.cu", line 8 inlined at ...`. */
static void append_listed(struct buffer *chain, const char *comment)
{
    const char *file = strchr(comment, '"') + 1;
    const char *number = strstr(file, ", line ") + strlen(", line ");
    buffer_printf(chain, "%.*s;", (int)(number + strspn(number, "0123456789") - file), file);
}

static void compare_instruction(struct cubin *cubin, uint64_t address, const char *listed,
                                size_t capacity)
{
    struct cubin_frame frames[CUBIN_FRAME_LIMIT];
    size_t count = cubin_frames_at(cubin, address, frames, COUNT_OF(frames));
    SCOPED(buffer_deinit) struct buffer chain = {0};
    for (size_t i = 0; i < MINIMUM(count, capacity); i++)
        buffer_printf(&chain, "%s\", line %u;", frames[i].file, frames[i].line);
    size_t length = capacity == 1 ? chain.size : SIZE_MAX;
    if (!count || strncmp(buffer_text(&chain), listed, length) != 0)
        cr_assert_fail("at %#lx:\n%s instead of\n%s", address, buffer_text(&chain), listed);
}

static size_t compare_with_listing(const char *name)
{
    SCOPED_FIXTURE struct fixture fixture = fixture_open(name);
    SCOPED(buffer_deinit) struct buffer listing = fixture_read(CUBIN_FOLDER, name, ".sass");
    SCOPED(buffer_deinit) struct buffer chain = {0};
    /* With -G, nvdisasm shows the innermost frame alone. It never notes a change in the outer
     * frames only, so just the first instruction after its comment has a chain to compare. */
    size_t capacity = cubin_is_debug_build(fixture.cubin) ? 1 : CUBIN_FRAME_LIMIT;
    size_t compared = 0;
    uint64_t base = 0;
    bool is_used = false;
    for (char *rest = listing.data, *line; (line = strsep(&rest, "\n"));) {
        const char *text = line + strspn(line, " \t");
        if (strncmp(line, ".text.", strlen(".text.")) == 0) {
            *strchr(line, ':') = '\0';
            base = cubin_section_named(fixture.cubin, line)->address;
        } else if (strncmp(text, "//## File", strlen("//## File")) == 0) {
            buffer_consume(&chain, is_used ? chain.size : 0);
            append_listed(&chain, text);
            is_used = false;
        } else if (strncmp(text, "/*", 2) == 0) {
            compare_instruction(fixture.cubin, base + strtoul(text + 2, NULL, 16),
                                buffer_text(&chain), is_used ? 1 : capacity);
            is_used = true;
            compared++;
        }
    }
    return compared;
}

Test(lines, agree_with_nvdisasm_on_every_instruction)
{
    for (size_t i = 0; i < COUNT_OF(WITH_LINES); i++)
        cr_expect_gt(compare_with_listing(WITH_LINES[i]), 200, "%s", WITH_LINES[i]);
}

#else

Test(lines, agree_with_nvdisasm_on_every_instruction)
{
    cr_skip_test("needs nvdisasm");
}

#endif

Test(lines, name_every_frame_of_an_inline_chain)
{
    for (size_t i = 0; i < COUNT_OF(WITH_LINES); i++) {
        SCOPED_FIXTURE struct fixture fixture = fixture_open(WITH_LINES[i]);
        SCOPED(location_sites_deinit)
        struct location_sites sites = fixture_sites(fixture.cubin, "peek");
        uint32_t calls = 0;
        vector_each (site, &sites.loaded) {
            if (strcmp(site->function->name, "simple") != 0)
                continue;
            struct cubin_frame frames[4];
            cr_assert_eq(cubin_frames_at(fixture.cubin, site->address, frames, 4), 3, "%s",
                         WITH_LINES[i]);
            cr_expect_str_eq(frames[0].function, "_Z4peekPVi");
            cr_expect_str_eq(frames[1].function, "_Z7productPVi");
            cr_expect_str_eq(frames[2].function, "simple");
            cr_expect_eq(frames[0].line, helpers_line("peek"));
            cr_expect_eq(frames[1].line, helpers_line("first peek") + calls++);
            cr_expect_eq(frames[2].line, kernels_line("simple's product"));
            cr_expect_str_eq(frames[1].file, SOURCE_ROOT "/tests/cubin/helpers.cuh");
            cr_expect(frames[0].inlined && frames[1].inlined && !frames[2].inlined);

            cr_assert_eq(cubin_frames_at(fixture.cubin, site->address, frames, 2), 2);
            cr_expect_str_eq(frames[1].function, "simple");

            struct cubin_line line;
            cr_assert(cubin_line_at(fixture.cubin, site->address, &line));
            cr_expect(line.depth == 2 && line.start == site->address && line.end > line.start);
        }
        cr_expect_eq(calls, 2, "%s", WITH_LINES[i]);
    }
}

Test(lines, fall_back_on_the_function)
{
    SCOPED_FIXTURE struct fixture fixture = fixture_open("plain90");
    uint64_t address = cubin_function_named(fixture.cubin, "simple")->address;
    struct cubin_frame frames[2];
    cr_expect_not(cubin_line_at(fixture.cubin, address, &(struct cubin_line){0}));
    cr_expect_eq(cubin_frames_at(fixture.cubin, 16, frames, 2), 0);
    cr_assert_eq(cubin_frames_at(fixture.cubin, address, frames, 2), 1);
    cr_expect_str_eq(frames[0].function, "simple");
    cr_expect_null(frames[0].file);
}

Test(lines, keep_their_names_through_the_device_linker)
{
    SCOPED_FIXTURE struct fixture fixture = fixture_open("linked90");
    SCOPED(location_sites_deinit)
    struct location_sites sites = fixture_sites(fixture.cubin, "triple");
    cr_assert_eq(sites.loaded.count, 1);
    cr_expect_eq(sites.loaded.items[0].line, fixture_line("cubin/second.cu", "triple"));
}
