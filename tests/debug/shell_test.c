/* The shell, from a script and at a terminal. */
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "ctl/render/text.h"
#include "tests/debug/subject.h"

static struct job *held_subject(void)
{
    struct job *job = job_start("WARPSPY_WAIT=1", "WARPSPY_ALLOW=write");
    job_do(job, "start file=%s/tests/debug/subject-G.cubin", BUILD_ROOT);
    subject_launch(job);
    return job;
}

static struct cli_result pipe_into_shell(struct job *job, const char *option, const char *script)
{
    return job_run(job, WORDS("/bin/sh", "-c", "printf %s \"$2\" | \"$0\" shell $1", CLI_PATH,
                              option, script));
}

Test(shell, runs_a_gdb_session_and_lets_go)
{
    struct job *job = held_subject();
    const char *output =
        subject_expect(pipe_into_shell(job, "",
                                       "# comment\r\n\nb polynomial if block 1 thread 33\nc\nup\n"
                                       "info locals\ndown\nset var primes[0] = -4\nx/2dw primes\n"
                                       "cuda thread 40\np/x threadIdx.x\ninfo regs R4"))
            .output;
    assert_contains(output, "// call");
    assert_contains(output, "settings = ");
    assert_contains(output, "-4   3\n");
    assert_contains(output, "threadIdx.x = 0x28");
    assert_contains(output, "R4   0x00040028");
    cr_assert_eq(job_receive(job), 0);
    job_do(job, "sync");
    struct peer *peer = peer_connect(job);
    peer_await(peer, "state", "standby");
    assert_at(peer_status(peer), "breakpoints", "0");
}

Test(shell, prints_one_object_for_each_command_until_one_fails)
{
    struct job *job = held_subject();
    struct cli_result result = pipe_into_shell(job, "--json", "b transform\nc\nup\nbt\n");
    cr_assert_eq(result.status, 1);
    static const char *const expected[][2] = {
        {"location", "transform"}, {"reason", "breakpoint"}, {"error.kind", "not-found"}};
    const char *line = result.output;
    for (size_t i = 0; i < COUNT_OF(expected); i++, line = strchr(line, '\n') + 1)
        assert_at(job_keep(json_parse(line, strcspn(line, "\n"), 16, SIZE_MAX, NULL)),
                  expected[i][0], expected[i][1]);
    cr_assert_str_empty(line);
}

Test(shell, says_what_is_wrong)
{
    struct job *job = subject_load("-G", "control");
    assert_refused(job_cli(job, "shell", "-e", "bakctrace"), 2, "bakctrace");
    assert_refused(job_cli(job, "shell", "-e", "dap"), 2, "inside the shell");
    assert_refused(job_cli(job, "shell", "-e", "b transform if i > 3"), 2, "block and thread");
    assert_refused(job_cli(job, "shell", "--timeout=1", "-e", "c"), 4, "1");
}

struct terminal {
    struct job *job;
    int descriptor;
    pid_t pid;
    struct buffer unread;
};

static void terminal_open(struct terminal *terminal, struct job *job)
{
    *terminal = (struct terminal){.job = job};
    struct winsize size = {.ws_row = 24, .ws_col = 200};
    terminal->pid = forkpty(&terminal->descriptor, NULL, NULL, &size);
    cr_assert_geq(terminal->pid, 0);
    if (terminal->pid > 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setenv("WARPSPY_DIR", job->directory, true);
    setenv("XDG_STATE_HOME", job->directory, true);
    setenv("TERM", "dumb", true);
    setenv("LSAN_OPTIONS", "suppressions=" SOURCE_ROOT "/tests/debug/leaks.supp", true);
    execl(CLI_PATH, CLI_PATH, "shell", NULL);
    _exit(EXIT_FAILURE);
}

static void terminal_expect(struct terminal *terminal, const char *text)
{
    const char *found;
    while (!(found = strstr(buffer_text(&terminal->unread), text))) {
        struct pollfd wanted = {.fd = terminal->descriptor, .events = POLLIN};
        char chunk[BUFSIZ];
        ssize_t size = poll(&wanted, 1, JOB_PATIENCE / MILLISECOND) > 0
                           ? read(terminal->descriptor, chunk, sizeof chunk)
                           : 0;
        cr_assert_gt(size, 0, "no \"%s\" in: %s", text, buffer_text(&terminal->unread));
        buffer_append(&terminal->unread, chunk, (size_t)size);
    }
    buffer_consume(&terminal->unread, (size_t)(found - terminal->unread.data) + strlen(text));
}

/* Waits for the prompt, types, and waits for the answer. */
static void terminal_type(struct terminal *terminal, const char *keys, const char *answer)
{
    terminal_expect(terminal, "(warpspy) ");
    cr_assert(file_write_descriptor(terminal->descriptor, keys, strlen(keys)));
    terminal_expect(terminal, answer);
}

static void terminal_close(struct terminal *terminal)
{
    int status = -1;
    job_await(terminal->job, waitpid(terminal->pid, &status, WNOHANG) == terminal->pid);
    cr_assert_eq(status, 0);
    close(terminal->descriptor);
    buffer_deinit(&terminal->unread);
}

Test(shell, completes_repeats_and_remembers)
{
    struct job *job = subject_stop_at("-G", "load");
    struct terminal terminal;
    terminal_open(&terminal, job);
    terminal_expect(&terminal, "// load");
    terminal_type(&terminal, "n\n", "// call");
    terminal_type(&terminal, "\n", "// store");
    terminal_type(&terminal, "x/2dw primes\n", "2  3");
    terminal_type(&terminal, "\n", "5  7");
    terminal_type(&terminal, "lis\tpoly\t\n", "int product");
    terminal_type(&terminal, "quit\n", "quit");
    terminal_close(&terminal);

    terminal_open(&terminal, job);
    terminal_type(&terminal, "\020\020\n", "int product"); /* Ctrl-P twice */
    terminal_type(&terminal, "\004", "\n");
    terminal_close(&terminal);
}

Test(shell, shows_stops_as_they_come_and_pauses_on_ctrl_c)
{
    struct job *job = subject_load("-G", "control");
    struct peer *peer = peer_connect(job);
    struct terminal terminal;
    terminal_open(&terminal, job);
    terminal_type(&terminal, "tbreak polynomial\n", "polynomial");
    peer_await(peer, "breakpoints", "1");
    subject_launch(job);
    terminal_expect(&terminal, "// in polynomial");

    terminal_type(&terminal, "c\n", "c");
    cr_assert_eq(job_receive(job), 0);
    job_do(job, "sync");
    cr_assert(file_write_descriptor(terminal.descriptor, "\003", 1));
    terminal_expect(&terminal, "Paused");
    assert_at(peer_status(peer), "stop.reason", "pause");

    terminal_type(&terminal, "c &\n", "Continuing");
    cr_assert_eq(job_finish(job), 0);
    terminal_expect(&terminal, "has ended");
    terminal_close(&terminal);
}
