/* What the commands do where the agent will not attach. */
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "ctl/cli/command.h"
#include "snapshot/file.h"
#include "tests/cli/mock.h"

#define REASON "thread 4712 (python) sleeps"
#define RISK "deadlocks the job"
#define QUESTION "Attach anyway? [y/N]"
#define REFUSE(method, answer)                         \
    {method, .with = "force", .result = (answer)},     \
    {                                                  \
        method, .code = ERROR_UNSAFE, .result = REASON \
    }

static struct mock start_refusing(struct job *box)
{
    SCOPED(snapshot_deinit) struct snapshot forced;
    mock_invent(&forced, "reduce");
    struct snapshot refused = {.pid = 4711, .look = SNAPSHOT_LOOK_REFUSED, .unavailable = REASON};
    return mock_start(box, 0, {"dump", .with = "force", .snapshot = &forced},
                      {"dump", .snapshot = &refused}, {"status", .result = "{'pid': 4711}"},
                      {"subscribe", .result = "{}"}, {"detach", .result = "{}"},
                      {"launches", .result = "{}"}, REFUSE("attach", "{}"),
                      REFUSE("pause", "{'reason': 'pause'}"), REFUSE("break", "{'number': 7}"),
                      REFUSE("enable", "{}"), REFUSE("hold", "{}"), REFUSE("core", "{}"),
                      REFUSE("contexts", "{}"), REFUSE("modules", "{}"));
}

static bool was_forced(const struct mock *mock)
{
    SCOPED(buffer_deinit) struct buffer log = {0};
    cr_assert(file_read(mock->log, SIZE_MAX, &log, NULL));
    return strstr(buffer_text(&log), "\"force\"") != NULL;
}

/* Runs a line of sh at a terminal on which `typed` has been typed, and gives what the screen shows.
 */
static struct cli_result at_terminal(struct job *box, const char *line, const char *typed)
{
    SCOPED_CLOSE int terminal = -1;
    pid_t pid = forkpty(&terminal, NULL, NULL, NULL);
    cr_assert_geq(pid, 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setenv("WARPSPY_DIR", box->directory, true);
        if (chdir(box->directory) == 0)
            execlp("sh", "sh", "-c", line, CLI_PATH, NULL);
        _exit(EXIT_FAILURE);
    }
    cr_assert(file_write_descriptor(terminal, typed, strlen(typed)));
    SCOPED(buffer_deinit) struct buffer screen = {0};
    for (ssize_t size = 1; size > 0;) {
        char chunk[BUFSIZ];
        struct pollfd wanted = {.fd = terminal, .events = POLLIN};
        cr_assert_gt(poll(&wanted, 1, JOB_PATIENCE / MILLISECOND), 0, "%s", buffer_text(&screen));
        size = read(terminal, chunk, sizeof chunk);
        buffer_append(&screen, chunk, (size_t)MAXIMUM(size, 0));
    }
    int status;
    cr_assert_eq(waitpid(pid, &status, 0), pid);
    return (struct cli_result){
        .status = WEXITSTATUS(status),
        .output = json_object_get_string(job_keep(json_new_text(buffer_text(&screen)))),
        .errors = "",
    };
}

#define terminal(expected, line, typed) \
    ({ assert_exit(at_terminal(box, line, typed), expected).output; })

Test(force, a_refused_dump_succeeds_and_says_what_force_risks)
{
    struct job *box = sandbox_create();
    struct mock mock = start_refusing(box);
    struct cli_result result = cli(0, "dump");
    assert_contains(result.output, REASON);
    assert_contains(result.output, "can deadlock");
    assert_contains(result.errors, REASON);
    cr_assert_null(strstr(result.errors, "deadlock"));
    result = cli(0, "dump", "--warps", "--json");
    assert_at(result.json, "unavailable", REASON);
    assert_contains(result.errors, RISK);
    assert_contains(shell(0, "echo y | warpspy dump --all --warps").errors, RISK);
    assert_contains(cli(0, "dump", "--via", "env", "--warps").errors, RISK);
    cr_assert_not(was_forced(&mock));
    json_object *requests = mock_requests(&mock, "dump");
    assert_at(requests, "0.warps", "null");
    for (size_t i = 1; i <= 3; i++)
        assert_at(json_at(requests, i), "warps", "true");
}

Test(force, it_reaches_every_agent_and_implies_warps)
{
    struct job *box = sandbox_create();
    struct mock mock = start_refusing(box);
    assert_contains(cli(0, "dump", "--force").output, "80 warps");
    cr_assert_str_empty(cli(0, "dump", "--force", "--all").errors);
    cr_assert_str_empty(cli(0, "dump", "--force", "--via", "env").errors);
    json_object *requests = mock_requests(&mock, "dump");
    cr_assert_eq(json_length(requests), 3);
    json_each (request, requests)
        cr_assert(json_boolean(request, "warps") && json_boolean(request, "force"));
}

Test(force, commands_that_need_the_debugger_fail_as_unsafe)
{
    static const char *const commands[][2] = {
        {"warps"},      {"profile"},    {"kernels"},    {"pause"},    {"attach"},
        {"core"},       {"hold"},       {"enable"},     {"contexts"}, {"modules"},
        {"break", "k"}, {"print", "x"}, {"mem", "0x0"}, {"bt"},       {"functions"},
    };
    struct job *box = sandbox_create();
    struct mock mock = start_refusing(box);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        json_object *failure = cli(1, "--json", commands[i][0], commands[i][1]).json;
        assert_at(failure, "error.kind", "unsafe");
        assert_contains(text_at(failure, "error.message"), REASON ". --force attaches anyway");
    }
    cr_assert_not(was_forced(&mock));
    for (size_t i = 0; i < 11; i++)
        cli(0, commands[i][0], "--force", commands[i][1]);
    json_each (request, mock_requests(&mock, "dump"))
        cr_assert(json_boolean(request, "warps"));
}

Test(force, only_a_yes_at_a_terminal_forces)
{
    struct job *box = sandbox_create();
    struct mock mock = start_refusing(box);
    static const char *const noes[] = {"\n", "n\n", "yesterday\n", "\x04"};
    for (size_t i = 0; i < COUNT_OF(noes); i++)
        assert_contains(terminal(1, "\"$0\" break k", noes[i]), QUESTION);
    assert_contains(terminal(1, "\"$0\" break k --timeout 1s", ""), QUESTION);
    assert_contains(terminal(0, "\"$0\" dump -o kept.warpspy", "\n"), "Saved kept.warpspy");
    static const char *const unattended[] = {
        "! \"$0\" break k --json",     "! \"$0\" break k 2>log",
        "! echo y | \"$0\" break k",   "! \"$0\" shell -e 'break k'",
        "\"$0\" dump --all",           "\"$0\" dump --via env",
        "! \"$0\" warps kept.warpspy", "set -m; \"$0\" dump & wait $!",
    };
    for (size_t i = 0; i < COUNT_OF(unattended); i++)
        cr_assert_null(strstr(terminal(0, unattended[i], "y\n"), QUESTION), "%s", unattended[i]);
    cr_assert_not(was_forced(&mock));

    const char *screen = terminal(0, "\"$0\" break k", " Yes \n");
    assert_contains(screen, REASON);
    assert_contains(screen, RISK);
    assert_contains(screen, "Breakpoint 7");
}

Test(force, a_yes_gives_one_of_each_output)
{
    struct job *box = sandbox_create();
    start_refusing(box);
    const char *screen = terminal(0, "\"$0\" dump", "y\n");
    cr_assert_lt(strstr(screen, "4711"), strstr(screen, QUESTION));
    assert_contains(strstr(screen, QUESTION), "80 warps");
    terminal(0, "\"$0\" dump -o - >a.warpspy", "y\n");
    assert_contains(shell(0, "warpspy show a.warpspy").output, "80 warps");
    terminal(0, "\"$0\" profile -o stacks --trace - >trace", "y\n");
    cr_assert_str_eq(shell(0, "grep -c traceEvents trace").output, "1\n");
    assert_contains(shell(0, "cat stacks").output, "reduce");
}

Test(force, in_the_shell_it_lasts_for_one_command_unless_the_shell_has_it)
{
    struct job *box = sandbox_create();
    start_refusing(box);
    struct cli_result result = cli(1, "shell", "-e", "attach --force", "-e", "break k");
    assert_contains(result.output, "Attached");
    assert_contains(result.errors, RISK);
    assert_contains(cli(0, "shell", "--force", "-e", "attach", "-e", "b k").output, "Breakpoint 7");
}

Test(force, a_snapshot_without_warps_is_not_an_empty_gpu)
{
    struct job *box = sandbox_create();
    const char *path = job_path(box, "a.warpspy");
    cr_assert(snapshot_save(&(struct snapshot){.look = SNAPSHOT_LOOK_MOVING}, path, NULL));
    assert_contains(cli(1, "warps", path).errors, "dump --warps");
    cr_assert(snapshot_save(&(struct snapshot){.look = SNAPSHOT_LOOK_IDLE}, path, NULL));
    assert_contains(cli(0, "warps", path).output, "No warp");
}

Test(force, doctor_only_asks_a_job_for_its_status)
{
    struct job *box = sandbox_create();
    struct mock mock = start_refusing(box);
    job_cli(box, "doctor", "-p", mock.pid_text);
    job_cli(box, "doctor");
    cr_assert_str_eq(shell(0, "grep -o '\"method\":\"[a-z_]*\"' *.requests | sort -u").output,
                     "\"method\":\"status\"\n");
}
