#include "base/command_line.h"

#include <criterion/criterion.h>
#include <string.h>

#include "base/scope.h"
#include "tests/support/chance.h"

/* '|' separates the words. */
static void describe(const char *line, bool keep_arguments, struct buffer *out)
{
    SCOPED(buffer_deinit) struct buffer words = {0};
    for (const char *c = line; *c; c++)
        buffer_append(&words, *c == '|' ? "" : c, 1);
    command_line_describe(&words, keep_arguments, out);
}

static void check(const char *line, bool keep_arguments, const char *expected)
{
    SCOPED(buffer_deinit) struct buffer out = {0};
    describe(line, keep_arguments, &out);
    cr_expect_str_eq(buffer_text(&out), expected, "%s gave %s", line, buffer_text(&out));
}

Test(command_line, keeps_the_program_and_its_script_or_module)
{
    static const char *const cases[][2] = {
        {"", ""},
        {"./solver|secret|", "./solver"},
        {"python|-u|-X|dev|train.py|--token|x|", "python train.py"},
        {"/opt/bin/python3.13t|-uXdev|-W|ignore|--|-odd.py|x|", "/opt/bin/python3.13t -odd.py"},
        {"python|my dir/train.py|x", "python my dir/train.py"},
        {"python|-m|pkg.mod|x|", "python -m pkg.mod"},
        {"python3|-umpkg.mod|x|", "python3 -m pkg.mod"},
        {"python|-c|login('x')|y.py|", "python -c"},
        {"python|-Bclogin('x')|", "python -c"},
        {"python|-|x|", "python"},
        {"python|--token|x|", "python"},
        {"python|-X||train.py|x|", "python train.py"},
        {"python|-X|", "python"},
        {"python-server|x|", "python-server"},
        {"bash|job.sh|x|", "bash job.sh"},
        {"bash|-c|TOKEN=x train|", "bash"},
        {"julia|--project=.|train.jl|x|", "julia train.jl"},
        {"node|--eval=1|x|", "node"},
        {"ray::Worker --token x||||", "ray::Worker"},
        {"python  -u train.py --token x   |left over|", "python train.py"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check(cases[i][0], false, cases[i][1]);
}

Test(command_line, keeps_everything_when_asked_up_to_its_limit)
{
    check("python|-u|train.py|--token|x|||", true, "python -u train.py --token x");
    char line[2 * COMMAND_LINE_LIMIT] = "";
    memset(line, 'a', sizeof line - 1);
    check(line, true, line + COMMAND_LINE_LIMIT - 1);
}

#define ANY_OF(seed, choices) (choices)[chance_below(seed, COUNT_OF(choices))]

Test(command_line, no_value_of_an_option_and_no_argument_survives)
{
    static const char *const options[] = {
        "-u",         "-OO", "-X|secret",   "-Xsecret",
        "-BW|secret", "-I",  "-Wsecret.py", "--check-hash-based-pycs|secret"};
    static const char *const subjects[][2] = {{"train.py", "python train.py"},
                                              {"--|train", "python train"},
                                              {"-m|a.b", "python -m a.b"},
                                              {"-uma.b", "python -m a.b"},
                                              {"-c|secret", "python -c"},
                                              {"-csecret", "python -c"},
                                              {"-", "python"}};
    static const char *const arguments[] = {"secret", "secret.py", "--key=secret", "-m",
                                            "-c",     "--",        "python",       ""};
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        SCOPED(buffer_deinit) struct buffer line = {0};
        const char *const *subject = ANY_OF(&seed, subjects);
        bool is_python = chance_below(&seed, 4);
        buffer_printf(&line, "%s|", is_python ? "python" : "ray::Worker");
        for (uint32_t left = chance_below(&seed, 4); left; left--)
            buffer_printf(&line, "%s|", ANY_OF(&seed, options));
        buffer_printf(&line, "%s|", subject[0]);
        for (uint32_t left = chance_below(&seed, 6); left; left--)
            buffer_printf(&line, "%s|", ANY_OF(&seed, arguments));
        check(line.data, false, is_python ? subject[1] : "ray::Worker");
        for (char *bar = line.data; (bar = strchr(bar, '|'));)
            *bar = ' ';
        check(line.data, false, is_python ? subject[1] : "ray::Worker");
    }
}
