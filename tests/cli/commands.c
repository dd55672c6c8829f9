/* What each command asks of the agent, and what it prints. */
#include <string.h>
#include <sys/stat.h>

#include "tests/cli/mock.h"

#define EVENT(members) "{\"method\":\"event\",\"params\":{" members "}}\n"
#define STOP                                                                                     \
    "{'reason': 'breakpoint', 'breakpoint': 2, 'focus': {'block': [1,0,0], 'thread': [32,0,0], " \
    "'function': '_Z6reducePf', 'file': '/src/reduce.cu', 'line': 41}}"

Test(commands, break_sends_every_condition_and_the_lease)
{
    struct job *box = sandbox_create();
    struct mock mock =
        mock_start(box, 0,
                   {"break", .result = "{'number': 1, 'location': 'reduse', "
                                       "'sites': [], 'suggestions': ['_Z6reducePf']}"});
    const char *text = cli(0, "b", "f(int,", "int)", "--block", "(3, 1)", "--thread=0x20",
                           "--after", "5", "-t", "--dump", "--lease", "1h")
                           .output;
    assert_contains(text, "pending");
    assert_contains(text, "Did you mean reduce?");
    cli(0, "break", "g");
    json_object *requests = mock_requests(&mock, "break");
    static const char *const expected[][2] = {
        {"0.location", "f(int, int)"}, {"0.block", "[3,1,0]"},
        {"0.thread", "[32,0,0]"},      {"0.after", "5"},
        {"0.temporary", "true"},       {"0.dump", "true"},
        {"0.lease", "3600.0"},         {"1.lease", "true"},
        {"1.block", "null"},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_at(requests, expected[i][0], expected[i][1]);
}

Test(commands, breakpoints_are_listed_and_changed)
{
    struct job *box = sandbox_create();
    struct mock mock = mock_start(
        box, 0,
        {"breakpoints",
         .result = "{'breakpoints': [{'number': 4, 'location': 'k', 'enabled': false, "
                   "'hits': 2, 'sites': [{'function': 'k', 'file': 'a.cu', 'line': 3}]}]}"},
        {"delete", .result = "{'deleted': [4]}"}, {"disable", .result = "{'disabled': [1, 4]}"},
        {"enable", .code = ERROR_NOT_FOUND, .result = "no breakpoint 9"});
    cr_assert_str_eq(cli(0, "breakpoints").output,
                     "Breakpoint 4 on k, disabled, hit 2 times: k at a.cu:3\n");
    assert_at(cli(0, "delete", "4", "5", "--json").json, "deleted", "[4,4]");
    assert_at(mock_requests(&mock, "delete"), "1.number", "5");
    cr_assert_str_eq(cli(0, "disable", "ALL").output, "Breakpoints 1, 4 disabled\n");
    assert_at(mock_requests(&mock, "disable"), "0.all", "true");
    cli(0, "delete");
    assert_at(mock_requests(&mock, "delete"), "2.all", "true");
    assert_contains(cli(1, "enable", "9").errors, "no breakpoint 9");
}

Test(commands, a_stop_says_where)
{
    struct job *box = sandbox_create();
    mock_start(box, 0, {"wait", .result = STOP}, {"continue", .result = "{}"});
    const char *line =
        "Stopped at breakpoint 2: block (1,0,0) thread (32,0,0) in reduce at reduce.cu:41\n";
    cr_assert_str_eq(cli(0, "wait").output, line);
    cr_assert_str_eq(cli(0, "continue", "--wait").output, line);
    assert_at(cli(0, "wait", "--json").json, "focus.line", "41");
}

Test(commands, wait_outlasts_the_start_and_reports_the_end)
{
    struct job *box = job_start_program(WORDS((CLI_PATH), "wait", "--json", "--timeout", "60s"),
                                        WORDS("LD_PRELOAD="));
    mock_start(box, 0, {"wait", .hang_up = true});
    cr_assert(job_read_line(box, box->output, &box->unread));
    cr_assert_str_eq(buffer_text(&box->unread), "{\"reason\":\"exit\"}\n");
    cr_assert_eq(job_finish(box), 0);
}

Test(commands, events_stream_until_the_program_ends)
{
    struct job *box = sandbox_create();
    mock_start(
        box, 0,
        {"subscribe", .result = "{}", .hang_up = true,
         .raw = EVENT("\"kind\":\"context\",\"action\":\"created\",\"context\":\"0x10\"")
             EVENT("\"kind\":\"launch\",\"kernel\":\"_Z1kv\",\"grid\":[2,3,1],\"block\":[64,1,1]")
                 EVENT("\"kind\":\"invented later\"") EVENT("\"kind\":\"exit\"")});
    const char *text = cli(0, "events").output;
    assert_contains(text, "0x10 created");
    assert_contains(text, "k<<<(2,3),64>>> on the default stream");
    assert_contains(text, "invented later");
    cr_assert_str_eq(cli(0, "events", "--json", "--kind", "Exit, stop").output,
                     "{\"kind\":\"exit\"}\n");
    cr_assert_null(strstr(cli(0, "events", "-n", "1").output, "launch"));
}

Test(commands, looking_does_not_renew_the_lease)
{
    struct job *box = sandbox_create();
    struct mock mock = mock_start(
        box, 0,
        {"status", .result = "{'debugger': {'available': false, 'reason': 'MPS is on'}, "
                             "'calls': [{'thread': 9, 'call': 'cuCtxSynchronize'}]}"},
        {"launches", .result = "{'total': 9, 'launches': [{'kernel': 'k', 'grid': [1,1,1]}, "
                               "{'kernel': 'k', 'grid': [1,1,1]}, {'handle': '0x5'}]}"});
    const char *status = cli(0, "status").output;
    assert_contains(status, "unavailable: MPS is on");
    assert_contains(status, "thread 9 has been in cuCtxSynchronize");
    const char *launches = cli(0, "launches", "-n", "3").output;
    assert_contains(launches, "The last 3 of 9 launches");
    assert_contains(launches, "2 times");
    assert_contains(launches, "graph 0x5");
    assert_at(mock_requests(&mock, "status"), "0", "{}");
    assert_at(mock_requests(&mock, "launches"), "0", "{\"limit\":3}");
}

Test(commands, show_repeats_what_dump_said)
{
    struct job *box = sandbox_create();
    SCOPED(snapshot_deinit) struct snapshot snapshot;
    mock_invent(&snapshot, "_Z6reducePf");
    struct mock mock = mock_start(box, 0, {"dump", .snapshot = &snapshot});
    const char *path = job_path(box, "a.warpspy");
    struct cli_result dumped =
        cli(0, "dump", "--json", "-o", path, "--samples", "3", "--interval", "0.2s");
    assert_at(dumped.json, "kernels.0.name", "reduce");
    assert_at(dumped.json, "groups.0.warps", "80");
    cr_assert_str_eq(cli(0, "show", path, "--json").output, dumped.output);
    struct stat about;
    cr_assert(stat(path, &about) == 0 && (about.st_mode & ALLPERMS) == 0600);

    const char *program = CLI_PATH;
    struct cli_result piped =
        job_run(box, WORDS("sh", "-c", "\"$0\" dump -q -o - | \"$0\" show - --json", program));
    cr_assert_str_eq(piped.output, dumped.output, "%s", piped.errors);
    json_object *requests = mock_requests(&mock, "dump");
    assert_at(requests, "0.samples", "3");
    assert_at(requests, "0.interval", "0.2");
    assert_at(requests, "1.samples", "1");
    assert_at(requests, "1.evidence", "false");
}

Test(commands, an_interval_that_the_timeout_cuts_short_is_noted)
{
    struct job *job = job_start();
    job_do(job, "start");
    job_do(job, "hang launch spin hold");
    const char *text = job_cli(job, "dump", "--interval", "1h", "--timeout", "5s").output;
    /* On a busy machine the first sample can take all the time. */
    if (!strstr(text, "Time ran out") && !strstr(text, "timed out"))
        assert_contains(text, "The timeout cut the interval between samples short.");
}

Test(commands, a_file_that_cannot_be_saved_does_not_cost_the_report)
{
    struct job *box = sandbox_create();
    SCOPED(snapshot_deinit) struct snapshot snapshot;
    mock_invent(&snapshot, "reduce");
    mock_start(box, 0, {"dump", .snapshot = &snapshot});
    struct cli_result result = cli(1, "dump", "-o", "/dev/full");
    assert_contains(result.output, "80 warps");
    assert_contains(result.errors, "No space left");
}

Test(commands, show_names_the_file_and_its_trouble)
{
    struct job *box = sandbox_create();
    assert_at(cli(1, "show", "--json", job_path(box, "absent")).json, "error.kind", "not-found");
    assert_contains(cli(1, "show", job_path(box, "job.log")).errors, "job.log: not a snapshot");
    assert_at(cli(1, "show", "--json", "/dev/zero").json, "error.kind", "corrupt");
}

Test(commands, warps_come_in_grid_order_and_can_be_filtered)
{
    struct job *box = sandbox_create();
    SCOPED(snapshot_deinit) struct snapshot snapshot;
    mock_invent(&snapshot, "_Z6reducePf");
    mock_start(box, 0, {"dump", .snapshot = &snapshot});
    json_object *all = cli(0, "warps", "--json").json;
    cr_assert_eq(json_length(json_get(all, "warps")), 80);
    assert_at(all, "warps.41.block", "[1,0,0]");
    assert_at(all, "warps.41.thread", "[32,0,0]");
    assert_at(cli(0, "warps", "--json", "--divergent").json, "warps.0.elsewhere.0.lanes", "0x1");
    static const char *const filters[][3] = {{"--block", "1", "40"},    {"--warp", "3", "2"},
                                             {"--sm", "0", "40"},       {"--device", "1", "0"},
                                             {"--kernel", "RED", "80"}, {"--kernel", "r*e", "80"},
                                             {"--kernel", "x", "0"},    {"--group", "1", "0"}};
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        assert_at(cli(0, "warps", "--json", filters[i][0], filters[i][1]).json, "matched",
                  filters[i][2]);
    assert_contains(cli(0, "warps").output, "16 more warps");
}

#define HOSTILE "evil\x1b]0;title\a\x1b[2J\r\xc2\x9b\xe2\x80\x8f\nforged"

static void assert_inert(struct cli_result result)
{
    static const char *const active[] = {"\x1b",     "\a",           "\r",
                                         "\xc2\x9b", "\xe2\x80\x8f", "\nforged"};
    const char *text = *result.output ? result.output : result.errors;
    assert_contains(text, "evil");
    for (size_t i = 0; i < COUNT_OF(active); i++)
        cr_assert_null(strstr(text, active[i]), "case %zu in %s", i, text);
}

Test(commands, the_targets_text_stays_text)
{
    struct job *box = sandbox_create();
    SCOPED(snapshot_deinit) struct snapshot snapshot;
    mock_invent(&snapshot, HOSTILE);
    const char *object = "{'host': '" HOSTILE "', 'command': '" HOSTILE "', 'location': '" HOSTILE
                         "', 'focus': {'function': '" HOSTILE "', 'file': '" HOSTILE "'}}";
    mock_start(box, 0, {"dump", .snapshot = &snapshot}, {"status", .result = object},
               {"break", .result = object}, {"wait", .result = object},
               {"pause", .code = ERROR_FAILED, .result = HOSTILE});
    static const char *const commands[][2] = {
        {"dump"}, {"dump", "--full"}, {"warps"},      {"status"},
        {"ps"},   {"wait"},           {"break", "k"}, {"pause"}};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_inert(job_cli(box, commands[i][0], commands[i][1]));
        assert_inert(job_run(box, WORDS((CLI_PATH), "--json", commands[i][0], commands[i][1])));
    }
    assert_at(cli(0, "dump", "--json").json, "command", HOSTILE);
}

Test(commands, status_and_ps_do_not_call_a_hung_process_standby)
{
    struct job *box = sandbox_create();
    mock_start(box, 0,
               {"status", .result = "{'state': 'standby', 'pacing': {'enabled': true, 'holds': 2}, "
                                    "'calls': [{'call': 'cuCtxSynchronize', 'since': 1}]}"});
    const char *status = cli(0, "status").output;
    assert_contains(status, "State:     in cuCtxSynchronize for ");
    assert_contains(status, "; debugger not attached\n");
    assert_contains(status, "Pacing:    2 holds, with no bound\n");
    assert_contains(cli(0, "ps").output, "not attached");
    assert_at(cli(0, "status", "--json").json, "state", "standby");
}

Test(commands, status_says_why_pacing_is_off)
{
    struct job *box = sandbox_create();
    mock_start(box, 0, {"status", .result = "{'pacing': {'reason': 'the queue is 4x already'}}"});
    assert_contains(cli(0, "status").output, "Pacing:    off: the queue is 4x already\n");
}

Test(commands, the_adapter_forces_only_when_its_configuration_says_so)
{
    struct job *box = sandbox_create();
    struct mock mock = mock_start(box, 0, {"subscribe", .result = "{}"}, {"status", .result = "{}"},
                                  {"pause", .code = ERROR_UNSAFE, .result = "thread 9 sleeps"});
#define EDITOR(force)                                                  \
    "for m in '\"attach\",\"arguments\":{" force "}' '\"pause\"'; do " \
    "m='{\"type\":\"request\",\"command\":'$m'}'; "                    \
    "printf 'Content-Length: %d\\r\\n\\r\\n%s' ${#m} \"$m\"; done | warpspy dap"
    assert_contains(shell(0, EDITOR("")).output, "thread 9 sleeps. \\\"force\\\": true in the");
    shell(0, EDITOR("\"force\":true"));
    assert_at(mock_requests(&mock, "pause"), "0.force", "null");
    assert_at(mock_requests(&mock, "pause"), "1.force", "true");
}
