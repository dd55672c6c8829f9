#include "tests/variables/thread.h"

static void start(void)
{
    thread_stop("debug", "sum");
}

TestSuite(expressions, .init = start, .fini = thread_end);

/* The host's compiler says what each one means. */
#define expect_as_c(expression)                                       \
    do {                                                              \
        char text[32];                                                \
        snprintf(text, sizeof text, "%lld", (long long)(expression)); \
        expect_value("(long long)(" #expression ")", text);           \
    } while (0)

Test(expressions, follow_the_rules_of_c)
{
    expect_as_c(1 + 2 * 3 - 8 / 3 % 2);
    expect_as_c(-7 / 2 * 10 + -7 % 2);
    expect_as_c(0U - 1);
    expect_as_c(0xffffffff + 1);
    expect_as_c(4294967295 + 1);
    expect_as_c((unsigned char)300 + (short)70000);
    expect_as_c(-16 >> 2);
    expect_as_c(1L << 40);
    expect_as_c((6 & 3) | (8 ^ 1));
    expect_as_c(~5 + !7 + 010 + 'a' + '\n');
    expect_as_c((2 < 3) + (3 <= 3) + (2 > 3) + (2 >= 3) + (1 != 1) + (1.5 == 1.5));
    expect_as_c(0 ? 1 : 0 ? 2 : 3);
    expect_as_c(7 / 2.0 * 1e2);
    expect_as_c((int)-2.9F);
    expect_as_c(sizeof(unsigned long int) + sizeof 1);
    expect_value("1 + 2 << 3 == 24 && 1 | 2 & 0", "true");
    expect_value("-1 < 1u", "false");
    expect_value("(-9223372036854775807 - 1) / -1", "-9223372036854775808");
}

Test(expressions, skip_what_c_would_not_evaluate)
{
    expect_value("0 && 1 / 0", "false");
    expect_value("1 || *(int *)0", "true");
    expect_value("1 ? 5 : *(int *)0 + 1", "5");
    expect_value("sizeof(*nodes[0].next)", "32");
    cr_expect_eq(thread.reads, 0);
}

Test(expressions, print_numbers)
{
    expect_value("0.1f", "0.1");
    expect_value("0.1 + 0.2", "0.30000000000000004");
    expect_value("1500.0", "1500");
    expect_value("1e30", "1e+30");
    expect_value("-1 / 0.0", "-inf");
    expect_value("(half)0.1", "0.1");
    expect_value("(float)(bfloat16)3.14159", "3.140625");
    expect_value("(int)1e30", "2147483647");
    expect_value("'\\n'", "10 '\\n'");
    cr_expect_str_eq(thread_show("-2", 'x', "value"), "0xfffffffe");
    cr_expect_str_eq(thread_show("1.0f", 'x', "value"), "0x3f800000");
    cr_expect_str_eq(thread_show("(char)-1", 'u', "value"), "255");
    cr_expect_str_eq(thread_show("0xffffffff", 'd', "value"), "-1");
    cr_expect_str_eq(thread_show("0b101 + 8", 't', "value"), "1101");
    cr_expect_str_eq(thread_show("8", 'o', "value"), "010");
}

Test(expressions, know_registers_and_built_in_variables)
{
    expect_value("blockIdx.x * blockDim.x + threadIdx.x", "69");
    expect_value("gridDim", "{x = 4, y = 1, z = 1}");
    expect_stored("$r40", "-1", "0xffffffff");
    expect_stored("$R41", "1.0", "0x3f800000");
    expect_stored("$P2", "7", "true");
    cr_expect(thread.registers[40] == UINT32_MAX && thread.predicates[2] == 1);
    expect_value("(int)$R40 * 2", "-2");
    cr_expect_eq(strtoull(thread_show("$pc", 0, "value"), NULL, 0), thread.calls[0].pc);
}

Test(expressions, keep_the_space_of_an_address)
{
    thread.shared[0x40c] = 9;
    expect_value("*(tile + 3)", "9");
    expect_value("((unsigned char *)tile)[12]", "9");
    expect_value("*(@shared int *)0x40c", "9");
    expect_value("tile[2]@3", "{0, 9, 0}");
    expect_value("&tile[5] - tile", "5");
    expect_field("&tile[3]", "type", "@shared int *");
    expect_field("&tile[3]", "target", "0x40c");
    expect_field("&grid[1]", "type", "int (*)[3]");
    expect_stored("cell", "tile", "error: a generic pointer cannot hold a shared address");
}

Test(expressions, say_what_is_wrong)
{
    expect_value("", "error: expected a value at the end");
    expect_value("(1 + 2", "error: expected ')' at the end");
    expect_value("1 2", "error: expected an operator before '2'");
    expect_value("1 / 0", "error: division by zero");
    expect_value("nothing", "error: there is no variable 'nothing' here");
    expect_value("pair.third", "error: Pair has no member 'third'");
    expect_value("pair + 1", "error: a value of type Pair is not a number");
    expect_value("&wide", "error: a value that is not in memory has no address");
    expect_value("*(int *)8", "<bad address>");
    expect_value("*(int *)8@4", "<bad address>");
    expect_value("wide(1)", "error: functions cannot be called");
    expect_value("tile[0]@-1", "error: the count after @ must be at least 1");
    expect_stored("5", "6", "error: only a variable, a register or memory can be changed");
    char deep[VARIABLES_TEXT_LIMIT] = {0};
    memset(deep, '(', sizeof deep - 1);
    expect_value(deep, "error: an expression is nested at most 100 deep");
}

Test(expressions, split_at_the_assignment)
{
    cr_expect_str_eq(variables_find_assignment("a[i == 2 && j <= '='] = b != 1"), "= b != 1");
    cr_expect_null(variables_find_assignment("a == 1"));
}

Test(expressions, survive_any_order_of_tokens)
{
    static const char *const tokens[] = {"nodes",
                                         "tile",
                                         "pair",
                                         "wide",
                                         "cell",
                                         "spare",
                                         "threadIdx",
                                         "1",
                                         "-1",
                                         "0.5",
                                         "$R4",
                                         ".x",
                                         "->next",
                                         ".low",
                                         "[",
                                         "]",
                                         "[99]",
                                         "(",
                                         ")",
                                         "*",
                                         "&",
                                         "@",
                                         "+",
                                         "-",
                                         "/",
                                         "<<",
                                         "?",
                                         ":",
                                         "&&",
                                         "(Node *)",
                                         "(char)",
                                         "(void *)",
                                         "sizeof ",
                                         "'",
                                         "::",
                                         " ",
                                         "9223372036854775807"};
    unsigned seed = 1;
    size_t valid = 0;
    for (int round = 0; round < 20000; round++) {
        SCOPED(buffer_deinit) struct buffer text = {0};
        for (int left = 1 + rand_r(&seed) % 6; left > 0; left--)
            buffer_printf(&text, "%s", tokens[(size_t)rand_r(&seed) % COUNT_OF(tokens)]);
        valid += strncmp(thread_show(text.data, 0, "value"), "error", strlen("error")) != 0;
    }
    cr_expect_gt(valid, 1000);
}
