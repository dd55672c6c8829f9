#include <elf.h>

#include "cubin/facts.h"
#include "cubin/trim.h"
#include "tests/cubin/kernels.h"

Test(image, reads_kernel_facts_on_each_architecture)
{
    static const struct {
        const char *name;
        uint32_t architecture;
        uint32_t parameter_base;
        uint32_t reserved_shared;
    } cases[] = {{"lines80", 80, 0x160, 0},
                 {"plain90", 90, 0x210, 1024},
                 {"debug90", 90, 0x210, 1024},
                 {"lines100", 100, 0x380, 1024},
                 {"lines120", 120, 0x380, 1024}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_FIXTURE struct fixture fixture = fixture_open(cases[i].name);
        cr_expect_eq(cubin_architecture(fixture.cubin), cases[i].architecture);
        const struct cubin_function *scale = cubin_function_named(fixture.cubin, SCALE_FLOAT);
        cr_assert(scale && scale->is_kernel);
        const struct cubin_kernel *facts = cubin_kernel_facts(fixture.cubin, scale);
        static const struct cubin_parameter expected[] = {{0, 8}, {8, 2}, {16, 8}};
        cr_assert_eq(facts->parameter_count, COUNT_OF(expected));
        cr_expect_arr_eq(facts->parameters, expected, sizeof expected);
        cr_expect_eq(facts->parameter_base, cases[i].parameter_base, "%s", cases[i].name);
        cr_expect_eq(facts->parameter_size, 24);
        cr_expect_eq(facts->shared_size, 128 + cases[i].reserved_shared, "%s", cases[i].name);
        cr_expect_eq(facts->barriers, 1);
        cr_expect_eq(facts->max_threads, 128);
        cr_expect(facts->registers >= 8 && facts->registers < 255);

        facts = cubin_kernel_facts(fixture.cubin,
                                   cubin_function_named(fixture.cubin, "_Z5largePi5Large"));
        cr_assert_eq(facts->parameter_count, 2);
        cr_expect_eq(facts->parameters[1].size, 6000);
        cr_expect_eq(facts->barriers, 0);
    }
}

Test(image, finds_a_function_nested_in_its_kernel)
{
    SCOPED_FIXTURE struct fixture fixture = fixture_open("plain90");
    const struct cubin_function *kernel = cubin_function_named(fixture.cubin, SCALE_FLOAT);
    const struct cubin_function *sum = cubin_function_named(fixture.cubin, "$" SCALE_FLOAT "$" SUM);
    cr_assert(sum);
    cr_expect_str_eq(sum->name, SUM);
    cr_expect(sum->parent == kernel && !sum->is_kernel);
    cr_expect_eq(cubin_function_at(fixture.cubin, sum->address), sum);
    cr_expect_eq(cubin_function_at(fixture.cubin, sum->address - 16), kernel);
    cr_expect_null(cubin_function_at(fixture.cubin, 0));
    cr_expect_str_eq(cubin_function_named(fixture.cubin, SUM)->name, SUM);
    size_t size;
    cr_expect_eq(cubin_code_at(fixture.cubin, sum->address, &size), sum->code);
    cr_expect_eq(size, kernel->size - sum->offset);
}

Test(image, finds_variables)
{
    SCOPED_FIXTURE struct fixture fixture = fixture_open("plain90");
    const struct cubin_data *counters = cubin_variable_named(fixture.cubin, "counters");
    cr_assert(counters);
    cr_expect(counters->space == CUBIN_SPACE_GLOBAL && counters->size == 32);
    cr_expect_geq(counters->address, FIXTURE_BASE);
    cr_expect_eq(cubin_variable_at(fixture.cubin, counters->address + 31), counters);
    cr_expect_null(cubin_variable_at(fixture.cubin, counters->address + 32));
    const struct cubin_data *weights = cubin_variable_named(fixture.cubin, "weights");
    cr_expect(weights->space == CUBIN_SPACE_CONSTANT && weights->bank == 3);
}

/* As the driver leaves an image in which another function was loaded since. */
Test(image, takes_an_address_from_symbols_when_the_header_lacks_it)
{
    SCOPED_FIXTURE struct fixture fixture = fixture_open("lines90");
    const struct cubin_function *sum = cubin_function_named(fixture.cubin, SUM);
    const Elf64_Ehdr *header = (Elf64_Ehdr *)fixture.image.data;
    ((Elf64_Shdr *)(fixture.image.data + header->e_shoff))[sum->section].sh_addr = 0;
    SCOPED_CUBIN struct cubin *again = cubin_create(fixture.image.data, fixture.image.size, NULL);
    const struct cubin_function *found = cubin_function_at(again, sum->address);
    cr_assert(found);
    cr_expect(found->address == sum->address && found->offset == sum->offset);
}

Test(image, refuses_what_is_not_a_gpu_image)
{
    SCOPED(buffer_deinit) struct buffer host = fixture_read(BUILD_ROOT, "tests/test_cubin", "");
    SCOPED_FIXTURE struct fixture fixture = fixture_open("plain90");
    struct error error;
    cr_expect_null(cubin_create(host.data, host.size, &error));
    cr_expect_str_eq(error.message, "the image holds no GPU code");
    cr_expect_null(cubin_create(NULL, 0, &error));
    cr_expect_null(cubin_create(fixture.file.data, fixture.file.size / 2, &error));
    cr_expect_eq(error.code, ERROR_CORRUPT);
}

/* Whatever is found must lie within the image. The sanitizers watch the rest. */
static size_t explore(const char *bytes, size_t size)
{
    SCOPED_CUBIN struct cubin *cubin = cubin_create(bytes, size, NULL);
    size_t count = 0;
    const struct cubin_function *functions = cubin ? cubin_functions(cubin, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        const char *code = (const char *)functions[i].code;
        if (code && (code < bytes || functions[i].size > size - (size_t)(code - bytes)))
            cr_assert_fail("a function lies outside the image");
        struct cubin_frame frames[CUBIN_FRAME_LIMIT];
        cubin_kernel_facts(cubin, &functions[i]);
        for (uint64_t at = 0; at < MINIMUM(functions[i].size, 1024); at += 64) {
            cubin_frames_at(cubin, functions[i].address + at, frames, COUNT_OF(frames));
            cubin_line_at(cubin, functions[i].address + at, &(struct cubin_line){0});
        }
    }
    SCOPED(buffer_deinit) struct buffer trimmed = {0};
    if (count)
        cubin_trim(cubin, &functions[0].address, 1, &trimmed, NULL);
    static const char *const texts[] = {"peek", "helpers.cuh:6", "sum+16", "*", "scael"};
    for (size_t i = 0; cubin && i < COUNT_OF(texts); i++) {
        SCOPED_LOCATION struct location *location = location_create(texts[i], NULL);
        SCOPED(location_sites_deinit) struct location_sites sites = {0};
        SCOPED(location_suggestions_deinit) struct location_suggestions suggestions = {0};
        location_match(location, cubin, &sites, NULL);
        location_suggest(location, cubin, &suggestions);
    }
    return count;
}

Test(image, survives_damage)
{
    static const char *const names[] = {"lines80", "lines120", "debug90"};
    unsigned seed = 1;
    size_t found = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        SCOPED_FIXTURE struct fixture fixture = fixture_open(names[i]);
        const Elf64_Ehdr *header = (Elf64_Ehdr *)fixture.file.data;
        const Elf64_Shdr *sections = (Elf64_Shdr *)(fixture.file.data + header->e_shoff);
        size_t size = fixture.file.size;
        for (size_t round = 0; round < 1000; round++) {
            SCOPED_FREE char *copy = malloc(size);
            SCOPED(buffer_deinit) struct buffer placed = {0};
            memcpy(copy, round % 2 ? fixture.file.data : fixture.image.data, size);
            const Elf64_Shdr *section = &sections[(size_t)rand_r(&seed) % header->e_shnum];
            if (section->sh_type == SHT_NULL)
                fixture_damage(copy, sizeof *header, &seed);
            else if (section->sh_type == SHT_NOBITS || (section->sh_flags & SHF_ALLOC))
                fixture_damage(copy + header->e_shoff, header->e_shnum * sizeof *section, &seed);
            else
                fixture_damage(copy + section->sh_offset, section->sh_size, &seed);
            found += explore(copy, size);
            if (cubin_lay_out(copy, size, &(struct cubin_layout){.base = FIXTURE_BASE}, &placed,
                              NULL))
                explore(placed.data, placed.size);
        }
    }
    cr_expect_gt(found, 10000, "most damage must leave the functions readable");
}

Test(image, a_function_that_is_not_loaded_has_no_address)
{
    for (size_t i = 0; i < COUNT_OF(WITH_LINES); i++) {
        SCOPED_FIXTURE struct fixture fixture =
            fixture_laid_out(WITH_LINES[i], (struct cubin_layout){FIXTURE_BASE, only_simple, NULL});
        cr_expect_eq(cubin_function_named(fixture.cubin, SCALE_FLOAT)->address, 0);
        cr_expect_not(cubin_contains(fixture.cubin, 0));
    }
}
