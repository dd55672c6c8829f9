#include "tests/variables/thread.h"

TestSuite(frames, .fini = thread_end);

Test(frames, list_their_variables)
{
    thread_stop("debug", "sum");
    expect_list(VARIABLES_PARAMETERS, "type",
                "out: int *; scale: const float; pair: Pair; flag: bool");
    expect_list(VARIABLES_LOCALS, "type",
                "history: int[3]; point: float2; wide: long long; narrow: short; odd: bool; "
                "precise: double; shadowed: int; cell: int *; tile: int[32]");
    expect_field("out", "space", "param");
    expect_field("out", "address", "0x210");
    expect_field("history", "space", "local");
    expect_field("spare", "address", "0x480");
}

static const char *const STORES[][2] = {
    {"wide", "-5000000000"}, {"narrow", "-3"},    {"precise", "0.25"},  {"shadowed", "17"},
    {"scale", "1.5"},        {"history[2]", "8"}, {"pair.second", "2"}, {"::shadowed", "18"},
};

static void store_all(void)
{
    for (size_t i = 0; i < COUNT_OF(STORES); i++)
        expect_stored(STORES[i][0], STORES[i][1], STORES[i][1]);
}

static void expect_all(void)
{
    for (size_t i = 0; i < COUNT_OF(STORES); i++)
        expect_value(STORES[i][0], STORES[i][1]);
}

Test(frames, of_callers_are_found_through_saved_registers)
{
    thread_stop("debug", "calls middle");
    store_all();
    expect_all();
    thread_call("calls leaf");
    expect_stored("kept", "21", "21");
    expect_stored("cell", "3", "3");
    expect_field("cell", "space", "local");
    thread_call("leaf");
    expect_value("kept", "error: there is no variable 'kept' here");
    thread.frame.call = 1;
    expect_value("kept + cell", "24");
    expect_value("result", "<optimized out>");
    expect_value("$R4", "<optimized out>");
    thread.frame.call = 2;
    expect_all();
    cr_expect_eq(strtoul(thread_show("$R1", 0, "value"), NULL, 0), THREAD_STACK_TOP);
    expect_stored("wide", "7", "7");
}

Test(frames, that_are_inlined_have_their_own_names)
{
    thread_stop("debug", "inlined");
    expect_list(VARIABLES_PARAMETERS, "type", "number: int");
    expect_stored("doubled", "14", "14");
    expect_value("wide", "error: there is no variable 'wide' here");
    thread.frame.inline_level = 1;
    expect_value("wide", "0");
    expect_value("shadowed", "<optimized out>");
}

Test(frames, prefer_the_innermost_block)
{
    thread_stop("debug", "inner block");
    expect_stored("shadowed", "4", "4");
    const char *values = thread_summary(
        variables_list(&thread.frame, VARIABLES_LOCALS, (struct variables_style){0}, NULL),
        "value");
    cr_expect(strstr(values, "shadowed: 4;") == values && strstr(values, "; shadowed: 0;"), "%s",
              values);
}

Test(frames, see_through_this)
{
    thread_stop("debug", "method");
    thread_assign("this", "&nodes[1]");
    expect_stored("id", "6", "6");
    expect_value("nodes[1].id", "6");
}

Test(frames, follow_references)
{
    thread_stop("debug", "leaf");
    expect_field("counter", "type", "int");
    expect_field("counter", "space", "generic");
    expect_value("counter", "<bad address>"); /* every register holds 0 */
}

Test(frames, find_spilled_registers)
{
    thread_stop("debug", "spilled");
    for (char name[] = "a"; *name <= 'm'; ++*name) {
        char value[32];
        snprintf(value, sizeof value, "%lld", (long long)*name << 32 | *name);
        expect_stored(name, value, value);
    }
    expect_value("(a + b + c + d + e + f + g + h + i + j + k + l + m) / 0x100000001", "1339");
    static const uint8_t untouched[64];
    cr_expect_arr_neq(thread.local + THREAD_STACK_TOP, untouched, sizeof untouched);
}

Test(frames, give_arguments_their_names_with_debug_information)
{
    thread_stop("debug", "calls middle");
    thread_call("calls leaf");
    thread.parameters[0x220] = 3;
    expect_list(VARIABLES_KERNEL_ARGUMENTS, "value",
                "out: 0x0; scale: 0; pair: {first = 3, second = 0}; flag: false");
    expect_value("arg2.first", "3");
}

Test(frames, take_arguments_types_from_the_signature)
{
    thread_stop("optimized", "sum");
    expect_list(VARIABLES_KERNEL_ARGUMENTS, "type",
                "arg0: int *; arg1: float; arg2: Pair; arg3: bool");
    thread_assign("arg0", "(int *)&many");
    thread_assign("many[0]", "0x700000005");
    expect_value("*arg0@2", "{5, 7}");
    expect_value("wide",
                 "error: there is no variable 'wide' here: names need code built with nvcc -G");
    cr_expect_null(
        variables_list(&thread.frame, VARIABLES_LOCALS, (struct variables_style){0}, NULL));
}

Test(frames, show_untyped_arguments_as_words)
{
    thread_stop("optimized", "untyped");
    thread.parameters[0x218] = 0x2a;
    expect_list(VARIABLES_KERNEL_ARGUMENTS, "value", "arg0: 0x0; arg1: 0x2a; arg2: {0x0, 0x0}");
}

Test(frames, survive_damaged_debug_information)
{
    static const char *const sections[] = {".debug_info", ".debug_abbrev", ".debug_frame",
                                           ".nv_debug_info_reg_sass"};
    thread_stop("debug", "calls middle");
    thread_call("calls leaf");
    thread.frame.call = 1;
    const struct buffer *image = &thread.fixture.image;
    unsigned seed = 1;
    size_t listed = 0;
    for (size_t round = 0; round < 600; round++) {
        const struct cubin_section *section =
            cubin_section_named(thread.fixture.cubin, sections[round % COUNT_OF(sections)]);
        SCOPED_FREE char *copy = memcpy(malloc(image->size), image->data, image->size);
        fixture_damage(copy + ((const char *)section->bytes - image->data), section->size, &seed);
        struct variables_image *damaged = variables_image_create(copy, image->size, NULL);
        thread.calls[0].image = thread.calls[1].image = damaged;
        for (enum variables_scope scope = 0; scope <= VARIABLES_KERNEL_ARGUMENTS; scope++) {
            SCOPED_JSON json_object *list =
                variables_list(&thread.frame, scope, (struct variables_style){0}, NULL);
            listed += json_length(list);
        }
        variables_image_destroy(damaged);
    }
    cr_expect_gt(listed, 5000);
}
