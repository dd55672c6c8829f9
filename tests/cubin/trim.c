#include "cubin/trim.h"

#include "cubin/facts.h"
#include "tests/cubin/kernels.h"

static void expect_same_code(struct cubin *whole, struct cubin *trimmed, const char *name)
{
    const struct cubin_function *before = cubin_function_named(whole, name);
    const struct cubin_function *after = cubin_function_at(trimmed, before->address);
    cr_assert(after && after->code, "%s", name);
    cr_expect_arr_eq(after->code, before->code, before->size);
    for (uint64_t at = before->address; at < before->address + before->size; at += 16) {
        struct cubin_frame old[8];
        struct cubin_frame new[8];
        size_t count = cubin_frames_at(whole, at, old, COUNT_OF(old));
        bool is_same = cubin_frames_at(trimmed, at, new, COUNT_OF(new)) == count;
        for (size_t i = 0; is_same && i < count; i++)
            is_same = old[i].line == new[i].line &&strcmp(old[i].function, new[i].function) == 0;
        if (!is_same)
            cr_assert_fail("the frames of %s differ at %#lx", name, at);
    }
}

Test(trim, keeps_a_function_and_its_callees_and_names_the_rest)
{
    for (size_t i = 0; i < COUNT_OF(WITH_LINES); i++) {
        SCOPED_FIXTURE struct fixture fixture = fixture_open(WITH_LINES[i]);
        const struct cubin_function *scale = cubin_function_named(fixture.cubin, SCALE_FLOAT);
        const uint64_t addresses[] = {0, scale->address + 32};
        SCOPED(buffer_deinit) struct buffer image = {0};
        cr_assert(cubin_trim(fixture.cubin, addresses, COUNT_OF(addresses), &image, NULL));
        cr_expect_lt(image.size, fixture.image.size * 3 / 4, "%s", WITH_LINES[i]);
        SCOPED_CUBIN struct cubin *trimmed = cubin_create(image.data, image.size, NULL);
        cr_assert(trimmed);
        expect_same_code(fixture.cubin, trimmed, SCALE_FLOAT);
        if (cubin_is_debug_build(trimmed)) /* otherwise the kernel calls a copy of its own */
            expect_same_code(fixture.cubin, trimmed, SUM);

        const struct cubin_kernel *facts =
            cubin_kernel_facts(trimmed, cubin_function_at(trimmed, scale->address));
        cr_expect_eq(facts->parameter_count, 3);
        cr_expect_eq(facts->shared_size, cubin_kernel_facts(fixture.cubin, scale)->shared_size);
        uint64_t counters = cubin_variable_named(fixture.cubin, "counters")->address;
        cr_expect_str_eq(cubin_variable_at(trimmed, counters)->name, "counters");
        const struct cubin_function *simple =
            cubin_function_at(trimmed, cubin_function_named(fixture.cubin, "simple")->address);
        cr_expect_str_eq(simple->name, "simple");
        cr_expect_null(simple->code);
    }
}
