/* What needs no process: cells, conditions, source paths, the shell's words and DAP framing. */
#include "ctl/cli/shell/words.h"
#include "ctl/debugger/cells.h"
#include "ctl/debugger/condition.h"
#include "ctl/debugger/dap/framing.h"
#include "ctl/debugger/source.h"
#include "tests/debug/subject.h"

/* The text as it reads back, or the reason why it cannot be written. */
static const char *round_trip(const char *type_name, const char *text)
{
    struct error error = {0};
    struct cell_type type;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    json_object *values = job_keep(json_object_new_array());
    if (cell_type_parse(type_name, &type, &error) && cell_parse(type, text, &bytes, &error))
        cells_format(type, &bytes, values);
    else
        json_push(values, json_new_text(error.message));
    return text_at(values, "0");
}

Test(cells, read_back_in_their_style)
{
    static const char *const cases[][3] = {
        {"x16", "255", "0x00ff"},      {"u8", "-1", "255"},
        {"I8", "0x80", "-128"},        {"i64", "-9223372036854775808", "-9223372036854775808"},
        {"o32", "8", "010"},           {"t8", "5", "00000101"},
        {"f32", "0.1f", "0.1"},        {"float", "100", "100"},
        {"f64", " 1e-300 ", "1e-300"}, {"f16", "65504", "65504"},
        {"bf16", "-1.5", "-1.5"},      {"f32", "-inf", "-inf"},
        {"char", "\n", "'\\n'"},       {"string", "a\"\033", "\"a\\\"\\x1b\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(round_trip(cases[i][0], cases[i][1]), cases[i][2]);
}

Test(cells, refuse_what_does_not_fit)
{
    assert_contains(round_trip("u8", "256"), "256");
    assert_contains(round_trip("i8", "-129"), "129");
    assert_contains(round_trip("f16", "70000"), "does not fit");
    assert_contains(round_trip("f32", "1.5x"), "not a number");
    assert_contains(round_trip("x24", "1"), "not a type");
}

static const char *condition(const char *text)
{
    json_object *params = job_keep(json_object_new_object());
    return condition_parse(text, params, NULL) ? text_at(params, "") : "refused";
}

Test(condition, takes_each_spelling)
{
    const char *both = "{\"block\":[3,0,0],\"thread\":[1,2,0]}";
    cr_expect_str_eq(condition("block 3 thread (1,2)"), both);
    cr_expect_str_eq(condition("Block=3, thread 1, 2\r\n"), both);
    cr_expect_str_eq(condition("(blockIdx.x == 3) && threadIdx.y == 2 && threadIdx.x==0x1"), both);
    cr_expect_str_eq(condition(" "), "{}");
}

Test(condition, refuses_what_it_would_get_wrong)
{
    static const char *const texts[] = {"i == 3",   "threadIdx.x > 3",    "threadIdx.x != 3",
                                        "block -1", "block 1 || block 2", "block 4294967296",
                                        "block",    "block 1,2,3,4",      "block 1 && block 2"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        cr_expect_str_eq(condition(texts[i]), "refused", "%s", texts[i]);
}

Test(source, maps_by_the_longest_whole_folder)
{
    SCOPED(source_map_deinit) source_map map = {0};
    cr_assert(source_map_add(&map, "/build/", "/home/me", NULL));
    cr_assert(source_map_add(&map, "/build/lib", "C:\\lib", NULL));
    char path[PATH_MAX];
    cr_assert(source_map_apply(&map, SOURCE_LOCAL, "/build/library/a.cu", path));
    cr_assert_str_eq(path, "/home/me/library/a.cu");
    cr_assert(source_map_apply(&map, SOURCE_COMPILED, "c:\\lib\\x\\a.cu", path));
    cr_assert_str_eq(path, "/build/lib/x/a.cu");
    cr_assert_not(source_map_apply(&map, SOURCE_LOCAL, "/builder/a.cu", path));
    cr_assert_str_eq(path, "/builder/a.cu");
    cr_assert_not(source_map_apply(&map, SOURCE_LOCAL, "/../build/./out/../../a.cu", path));
    cr_assert_str_eq(path, "/a.cu");
}

Test(source, reads_regular_files_only)
{
    struct error error = {0};
    cr_assert_null(source_lines("/dev/zero", 1, 1, &error));
    assert_contains(error.message, "not a regular file");
}

static const char *translated(const char *line)
{
    struct error error = {0};
    SCOPED(words_deinit) word_list words = {0};
    SCOPED(buffer_deinit) struct buffer joined = {0};
    bool understood = words_from_line(line, &words, &error);
    vector_each (word, &words)
        buffer_printf(&joined, "%s%s", joined.size ? "|" : "", *word);
    return text_at(job_keep(json_new_text(understood ? buffer_text(&joined) : error.message)), "");
}

Test(words, follow_gdb)
{
    static const char *const cases[][2] = {
        {"  # nothing\n", ""},
        {"c&", "c|&"},
        {"si 3\r\n", "si|3"},
        {"tb a.cu:3 if block 1 thread 2,3",
         "break|--temporary|a.cu:3|--block=1,0,0|--thread=2,3,0"},
        {"b *0x10", "break|*0x10"},
        {"p/x -a --thread 3 + 'b'", "print|--format=x|--thread|3|--|-a|+|'b'"},
        {"p 'a[i] * 2'", "print|--|a[i] * 2"},
        {"set var n = -1", "set|--|var|n|=|-1"},
        {"x/8dg &a[1]", "mem|--type=i64|--count=8|--|&a[1]"},
        {"x /s name", "mem|--type=string|--|name"},
        {"x/4i 0x10", "disasm|--count=4|0x10"},
        {"l /src/a.cu:3", "l|/src/a.cu:3"},
        {"i r R4", "registers|R4"},
        {"info regs", "regs"},
        {"i l", "locals"},
        {"info cuda kernels", "kernels"},
        {"cuda thread 40", "focus|--thread=40,0,0"},
        {"p \"a", "a \" is not closed"},
        {"bt/x", "only x and print take a /FORMAT"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(translated(cases[i][0]), cases[i][1], "%s gives %s", cases[i][0],
                         translated(cases[i][0]));
}

Test(framing, takes_messages_however_they_are_cut)
{
    SCOPED(buffer_deinit) struct buffer sent = {0};
    json_object *original = job_keep(json_tokener_parse("{\"text\":\"\\u00e9\\r\\n\\r\\n\"}"));
    framing_put(&sent, original);
    framing_put(&sent, original);
    for (size_t piece = 1; piece <= sent.size; piece++) {
        SCOPED(buffer_deinit) struct buffer input = {0};
        int taken = 0;
        for (size_t offset = 0; offset < sent.size; offset += piece) {
            buffer_append(&input, sent.data + offset, MINIMUM(piece, sent.size - offset));
            json_object *message;
            for (; framing_take(&input, &message, NULL) == MESSAGE_READY; taken++)
                cr_assert(json_object_equal(job_keep(message), original));
        }
        cr_assert_eq(taken, 2);
    }
}

static enum message_status first_status(const char *format, int width)
{
    SCOPED(buffer_deinit) struct buffer input = {0};
    buffer_printf(&input, "%*s%s", width, "", format);
    SCOPED_JSON json_object *message = NULL;
    return framing_take(&input, &message, NULL);
}

Test(framing, is_bounded)
{
    cr_expect_eq(first_status("Other: 1\r\ncontent-length:2\r\n\r\n{}", 0), MESSAGE_READY);
    cr_expect_eq(first_status("Content-Length: 2\r\n\r\n{]", 0), MESSAGE_MALFORMED);
    cr_expect_eq(first_status("Content-Length: 4194304\r\n\r\n", 0), MESSAGE_INCOMPLETE);
    cr_expect_eq(first_status("Content-Length: 4194305\r\n\r\n", 0), MESSAGE_TOO_LONG);
    cr_expect_eq(first_status("Content-Length: -1\r\n\r\n", 0), MESSAGE_TOO_LONG);
    cr_expect_eq(first_status("Other: 1\r\n\r\n{}", 0), MESSAGE_TOO_LONG);
    cr_expect_eq(first_status("", FRAMING_HEADER_LIMIT), MESSAGE_TOO_LONG);
}
