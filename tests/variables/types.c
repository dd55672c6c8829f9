#include <math.h>

#include "ctl/debugger/variables/floats.h"
#include "tests/variables/thread.h"

static void start(void)
{
    thread_stop("debug", "sum");
}

TestSuite(types, .init = start, .fini = thread_end);

static void *global(const char *name)
{
    return thread.global +
           (cubin_variable_named(thread.fixture.cubin, name)->address - FIXTURE_BASE);
}

/* The host's compiler lays it out as the GPU's does. */
struct node {
    int id;
    uint64_t next;
    unsigned low : 3;
    int high : 5;
    float real;
    char label[8];
};

Test(types, structures_have_bases_unions_and_bit_fields)
{
    struct node *nodes = global("nodes");
    nodes[1] = (struct node){7, 0, 5, -3, 1.0F, "a\"\033"};
    expect_value("nodes[1]", "{id = 7, next = 0x0, low = 5, high = -3, real = 1, "
                             "bits = 1065353216, label = \"a\\\"\\033\"}");
    thread_assign("nodes[0].next", "&nodes[1]");
    expect_stored("nodes->next->high", "-16", "-16");
    expect_stored("nodes[1].low", "9", "1");
    cr_expect(nodes[1].high == -16 && nodes[1].low == 1);
    expect_value("nodes[1].low - 2", "-1");
    thread_assign("nodes[0]", "nodes[1]");
    cr_expect_arr_eq(&nodes[0], &nodes[1], sizeof *nodes);
}

Test(types, scalars_are_stored_in_their_own_form)
{
    expect_stored("mode", "Mode::busy", "Mode::busy");
    expect_stored("mode", "200", "200");
    expect_stored("sign", "-1", "minus");
    expect_stored("half_value", "1.5", "1.5");
    expect_stored("brain_value", "-2", "-2");
    expect_stored("gravity", "9.81", "9.81");
    cr_expect_eq(*(uint16_t *)global("half_value"), 0x3e00);
    cr_expect_eq(*(uint16_t *)global("brain_value"), 0xc000);
    cr_expect_eq(*(double *)global("_ZN7physics7gravityE"), 9.81);
    ((float *)global("weights"))[1] = 0.5F;
    expect_value("weights", "{0, 0.5, 0, 0}");
    expect_value("physics::gravity > 9", "true");
    expect_field("elapsed", "type", "ticks");
    expect_field("greeting", "type", "const char *");
    expect_field("grid", "type", "int[2][3]");
}

Test(types, a_long_array_is_cut_short_and_read_at_once)
{
    const char *text = thread_show("many", 0, "value");
    cr_expect_str_eq(text + strlen(text) - strlen("0, ...}"), "0, ...}");
    cr_expect_eq(thread.reads, 1);
    expect_field("many", "children", "1000");
}

static const char *children(const char *expression, size_t first, const char *key)
{
    return thread_summary(
        variables_children(&thread.frame, expression, first, 2, (struct variables_style){0}, NULL),
        key);
}

Test(types, children_come_in_pages_with_their_expressions)
{
    ((int *)global("many"))[999] = 4;
    cr_expect_str_eq(children("many", 999, "value"), "[999]: 4");
    cr_expect_str_eq(children("grid[1]", 1, "expression"), "[1]: grid[1][1]; [2]: grid[1][2]");
    cr_expect_str_eq(children("nodes + 1", 0, "expression"), "*(nodes + 1): *(nodes + 1)");
    cr_expect_str_eq(children("*nodes", 0, "expression"), "id: (*nodes).id; next: (*nodes).next");
    cr_expect_str_eq(children("wide", 0, "value"), "");
    expect_field("nodes[0].next", "children", "0");
}

Test(floats, keep_every_bit_pattern_and_round_to_even)
{
    size_t wrong = 0;
    for (uint32_t i = 0; i <= UINT16_MAX; i++) {
        uint16_t bits = (uint16_t)i;
        uint32_t wide = i << 16;
        float single;
        memcpy(&single, &wide, sizeof single);
        wrong += !isnan(single) &&
                 (bfloat16_to_double(bits) != single || bfloat16_from_double(single) != bits);
        wrong += !isnan(half_to_double(bits)) && half_from_double(half_to_double(bits)) != bits;
    }
    cr_expect_eq(wrong, 0);
    cr_expect_eq(half_to_double(0x7bff), 65504);
    cr_expect_eq(half_to_double(1), 0x1p-24);
    cr_expect_eq(half_from_double(65520), 0x7c00);
    cr_expect_eq(half_from_double(2049), half_from_double(2048));
    cr_expect_eq(half_from_double(2051), half_from_double(2052));
    cr_expect(isnan(half_to_double(half_from_double(NAN))));
}
