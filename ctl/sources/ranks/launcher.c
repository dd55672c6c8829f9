#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "ctl/sources/ranks/gather.h"
#include "ctl/sources/ranks/relay.h"

#define STREAM_PATIENCE (10 * SECOND) /* of silence, while reports are arriving */
#define EXIT_PATIENCE (2 * SECOND)
#define EXIT_POLL_PERIOD (5 * MILLISECOND)

enum {
    READ_SIZE = 64 << 10,
    OUTPUT_POLL_MILLISECONDS = 500,
    REMARK_SIZE = 1024,
    REMARK_LIMIT = 100,
    WORD_LIMIT = 32,
};

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t interrupted;

static void note_interruption(int number)
{
    (void)number;
    interrupted = true;
}

struct delivery {
    const struct receiver *receiver;
    bool any_process;
    bool any_message;
    bool has_cut_lines; /* or wrapped ones */
};

static void deliver(const struct buffer *message, void *context)
{
    struct delivery *delivery = context;
    delivery->any_message = true;
    delivery->any_process |= delivery->receiver->message(delivery->receiver->context, message);
}

/* In a process group of its own, so that all of it can be ended. */
static bool start(const char *launcher, const char *const *words, int output, pid_t *pid,
                  struct error *error)
{
    SCOPED(buffer_deinit) struct buffer script = {0};
    size_t length = strlen(launcher);
    while (length && strchr(" \t\r\n", launcher[length - 1]))
        length--;
    if (length == 0)
        return fail(error, ERROR_USAGE, "--via needs a command, such as 'srun --overlap'");
    buffer_append(&script, launcher, length);
    buffer_printf(&script, "%s", strstr(launcher, "$@") ? "" : " \"$@\"");
    const char *arguments[WORD_LIMIT] = {"sh", "-c", buffer_text(&script), "sh"};
    for (size_t next = 4; *words && next + 1 < WORD_LIMIT; words++)
        arguments[next++] = *words;

    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t restored;
    sigemptyset(&restored);
    sigaddset(&restored, SIGPIPE);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    errno = posix_spawn(pid, "/bin/sh", &files, &attributes, (char *const *)arguments, environ);
    bool started = errno == 0 || fail_errno(error, ERROR_FAILED, "cannot run /bin/sh");
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return started;
}

/* Leaves it unreaped, so that its number still names its group alone. */
static bool has_exited(pid_t pid)
{
    siginfo_t information = {0};
    return waitid(P_PID, (id_t)pid, &information, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           information.si_pid;
}

/* What the launcher says between the frames: its errors, above all. */
struct remarks {
    void (*show)(const char *line);
    char line[REMARK_SIZE];
    size_t length;
    size_t count;
    size_t cut_frames; /* lines that begin a frame and end too soon */
};

static void pass_on_remarks(struct remarks *remarks, const char *text, size_t size)
{
    for (; size && remarks->count < REMARK_LIMIT; text++, size--) {
        if (*text != '\n' && *text != '\r') {
            if (remarks->length + 1 < REMARK_SIZE)
                remarks->line[remarks->length++] = *text;
            continue;
        }
        remarks->line[remarks->length] = '\0';
        if (relay_is_framed(remarks->line)) {
            remarks->cut_frames += strchr(remarks->line, '{') && !strchr(remarks->line, '}');
        } else if (remarks->length) {
            remarks->show(remarks->line);
            remarks->count++;
        }
        remarks->length = 0;
    }
}

/* False when the output had not ended in time. */
static bool read_output(pid_t pid, int output, struct relay_reader *reader, struct remarks *remarks,
                        int64_t deadline)
{
    char text[READ_SIZE];
    while (!interrupted && clock_now() < deadline) {
        /* A launcher can leave a process behind that keeps the pipe open, as ssh's master does. */
        bool exited = has_exited(pid);
        struct pollfd readable = {.fd = output, .events = POLLIN};
        int ready = poll(&readable, 1, OUTPUT_POLL_MILLISECONDS);
        if (ready < 0 || (ready == 0 && !exited))
            continue;
        ssize_t size = ready ? read(output, text, sizeof text) : 0;
        if (size <= 0)
            return true;
        pass_on_remarks(remarks, text, (size_t)size);
        if (relay_reader_feed(reader, text, (size_t)size))
            deadline = MAXIMUM(deadline, clock_now() + STREAM_PATIENCE);
    }
    return false;
}

static bool await_exit(pid_t pid)
{
    for (int64_t deadline = clock_now() + EXIT_PATIENCE; !has_exited(pid);) {
        if (clock_now() > deadline)
            return false;
        clock_sleep(EXIT_POLL_PERIOD);
    }
    return true;
}

/* Gives its exit status, as a shell would. */
static int finish(pid_t pid, bool ended)
{
    if (!ended || !await_exit(pid)) {
        kill(-pid, SIGTERM);
        await_exit(pid);
        kill(-pid, SIGKILL);
    }
    int status = 0;
    waitpid(pid, &status, 0);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool judge(const struct delivery *delivery, bool ended, int status, size_t incomplete,
                  struct error *error)
{
    if (incomplete)
        gather_note(delivery->receiver, false, "The launcher lost lines of %zu reports.",
                    incomplete);
    if (!ended)
        gather_note(delivery->receiver, false, "The launcher was ended before it had finished.");
    else if (status)
        gather_note(delivery->receiver, false, "The launcher exited with status %d.", status);
    if (delivery->any_process)
        return true;
    if (interrupted)
        return fail(error, ERROR_FAILED, "interrupted");
    if (!ended)
        return fail(error, ERROR_TIMEOUT, "nothing came through the launcher in time");
    if (status)
        return fail(error, ERROR_FAILED,
                    "the launcher exited with status %d and brought no report; if warpspy is "
                    "elsewhere on the nodes, give --remote",
                    status);
    if (incomplete)
        return fail(error, ERROR_CORRUPT, "the launcher lost lines of every report");
    if (delivery->has_cut_lines && !delivery->any_message)
        return fail(
            error, ERROR_CORRUPT,
            "the launcher cut the reports' lines short: it must pass on lines of %d characters",
            RELAY_LINE_SIZE);
    return fail(error, ERROR_NO_AGENT,
                "no agent was found through the launcher; if there are some, check that the nodes "
                "have this version of warpspy");
}

bool gather_through(const struct receiver *receiver, const char *launcher, const char *const *words,
                    int64_t deadline, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot make a pipe");
    SCOPED_CLOSE int output = ends[0];
    struct delivery delivery = {.receiver = receiver};
    struct relay_reader *reader = relay_reader_create(deliver, &delivery);
    pid_t pid = 0;
    bool started = reader ? start(launcher, words, ends[1], &pid, error) : fail_memory(error);
    close(ends[1]);
    if (!started) {
        relay_reader_destroy(reader);
        return false;
    }

    /* The terminal's Ctrl-C does not reach the launcher's group. What has come is still shown. */
    struct sigaction before[COUNT_OF(ending_signals)];
    interrupted = false;
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        sigaction(ending_signals[i], &(struct sigaction){.sa_handler = note_interruption},
                  &before[i]);
    struct remarks remarks = {.show = receiver->remark};
    bool ended = read_output(pid, output, reader, &remarks, deadline);
    pass_on_remarks(&remarks, "\n", 1);
    delivery.has_cut_lines = remarks.cut_frames;
    int status = finish(pid, ended);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        sigaction(ending_signals[i], &before[i], NULL);

    size_t incomplete = relay_reader_incomplete(reader);
    relay_reader_destroy(reader);
    return judge(&delivery, ended, status, incomplete, error);
}
