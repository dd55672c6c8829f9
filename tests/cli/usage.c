/* What every command shares: help, mistakes, and exit statuses. */
#include "ctl/cli/command.h"
#include "tests/cli/mock.h"

Test(usage, every_command_is_listed_and_describes_its_options)
{
    struct job *box = sandbox_create();
    const char *overview = cli(0, "--help").output;
    for (const struct command_row *row = command_table; row->command; row++) {
        const struct command *command = row->command;
        assert_contains(overview, command->summary);
        cr_assert_eq(command_find(command->name), command, "%s is hidden", command->name);
        const char *help = cli(0, command->name, "--help").output;
        assert_contains(help, "--json");
        for (const struct command_option *option = command->options; option && option->name;
             option++) {
            assert_contains(help, option->help);
            cr_assert(option->letter != 'p' && option->letter != 'h', "--%s", option->name);
        }
        assert_at(cli(2, command->name, "--no-such-option", "--json").json, "error.kind", "usage");
    }
}

Test(usage, mistakes_are_named)
{
    static const char *const cases[][4] = {
        {"did you mean 'dump'", "dupm"},
        {"no command given", "--json=1"},
        {"a pid goes after -p", "dump", "4711"},
        {"put -- before a value", "set", "x", "-3"},
        {"'soon' is not a duration", "dump", "--timeout", "soon"},
        {"from 1 to 8", "dump", "--samples", "9"},
        {"--output needs a value", "dump", "-o"},
        {"--full takes no value", "dump", "--full=yes"},
        {"unknown option '-z'; there are --output --full", "dump", "-z"},
        {"-p takes a pid", "status", "-p", "python"},
        {"show needs FILE", "show"},
        {"--block: '1,x'", "warps", "--block", "1,x"},
        {"either numbers or --all", "delete", "1", "-a"},
        {"'x' is not a breakpoint", "delete", "1", "x"},
        {"no event is a 'lunch'", "events", "--kind", "stop,lunch"},
    };
    struct job *box = sandbox_create();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cli_result result = cli(2, cases[i][1], cases[i][2], cases[i][3]);
        assert_contains(result.errors, cases[i][0]);
        cr_assert_str_eq(result.output, "");
    }
}

Test(usage, no_agent_is_status_3_in_text_and_json)
{
    struct job *box = sandbox_create();
    assert_contains(cli(3, "dump").errors, "warpspy run");
    assert_at(cli(3, "--json", "--timeout", "1.5m", "STATUS").json, "error.kind", "no-agent");
    assert_at(cli(3, "wait", "--json", "--timeout", "10ms").json, "error.code", "3");
    assert_contains(cli(3, "wait", "-p", "2147483647").errors, "no process");
}

Test(usage, version)
{
    struct job *box = sandbox_create();
    cr_assert_str_eq(cli(0, "--version").output, "warpspy " WARPSPY_VERSION "\n");
}

Test(usage, output_that_cannot_be_written_is_a_failure)
{
    struct job *box = sandbox_create();
    const char *program = CLI_PATH;
    struct cli_result result = job_run(box, WORDS("sh", "-c", "\"$0\" --help >/dev/full", program));
    assert_contains(assert_exit(result, 1).errors, "No space left");
}
