#include "ctl/debugger/dap/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/file.h"
#include "ctl/render/text.h"
#include "ipc/discovery.h"

enum {
    SIGNAL_STATUS_BASE = 128,
    STAT_SIZE_LIMIT = 4096,
    UTF8_LONGEST = 4,
};

typedef VECTOR(char *) borrowed_words;

static bool add_word(borrowed_words *words, const char *word, struct error *error)
{
    return vector_append(words, (char *)word) || fail_memory(error);
}

static bool build_words(json_object *arguments, bool hold, borrowed_words *words,
                        struct error *error)
{
    const char *program = NULL;
    const char *allow = "write";
    json_object *rest = json_get(arguments, "args");
    json_object *variables = json_get(arguments, "env");
    if (!json_require(arguments, "program", error) ||
        !json_read_text(arguments, "program", &program, error) ||
        !json_read_text(arguments, "allow", &allow, error))
        return false;
    if ((rest && !json_object_is_type(rest, json_type_array)) ||
        (variables && !json_object_is_type(variables, json_type_object)))
        return fail(error, ERROR_USAGE, "\"args\" must be a list, and \"env\" an object");

    bool added = add_word(words, "run", error) && add_word(words, "--allow", error) &&
                 add_word(words, allow, error) && (!hold || add_word(words, "--wait", error)) &&
                 add_word(words, "--", error) && add_word(words, program, error);
    for (size_t i = 0; added && i < json_length(rest); i++) {
        const char *word = json_object_get_string(json_at(rest, i));
        added = add_word(words, word ? word : "", error);
    }
    return added && add_word(words, NULL, error);
}

/* In the child. Returns only if the program could not be run, having said why. */
static void become_program(program_runner *runner, json_object *arguments, borrowed_words *words)
{
    setsid();
    signal(SIGPIPE, SIG_DFL);
    json_object *variables = json_get(arguments, "env");
    if (variables) {
        json_object_object_foreach (variables, name, value) {
            if (value)
                setenv(name, json_object_get_string(value), true);
            else
                unsetenv(name);
        }
    }
    const char *folder = json_text(arguments, "cwd", ".");
    if (chdir(folder) != 0)
        text_warn("cannot enter %s: %s", folder, strerror(errno));
    else
        runner((int)words->count - 1, words->items);
}

struct pipe_ends {
    int reader;
    int writer;
};

static void pipe_close(struct pipe_ends *ends)
{
    scope_close(&ends->reader);
    scope_close(&ends->writer);
}

static struct pipe_ends pipe_open(void)
{
    int ends[2];
    return pipe2(ends, O_CLOEXEC) == 0 ? (struct pipe_ends){ends[0], ends[1]}
                                       : (struct pipe_ends){-1, -1};
}

static int take_reader(struct pipe_ends *ends)
{
    int reader = ends->reader;
    ends->reader = -1;
    fcntl(reader, F_SETFL, O_NONBLOCK);
    return reader;
}

static bool spawn(struct program *program, program_runner *runner, json_object *arguments,
                  borrowed_words *words, struct error *error)
{
    SCOPED(pipe_close) struct pipe_ends out = pipe_open();
    SCOPED(pipe_close) struct pipe_ends err = pipe_open();
    SCOPED(pipe_close) struct pipe_ends failure = pipe_open(); /* closed by a successful exec */
    SCOPED_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    pid_t pid = out.reader < 0 || err.reader < 0 || failure.reader < 0 || nothing < 0 ? -1 : fork();
    if (pid < 0)
        return fail_errno(error, ERROR_FAILED, "cannot start a process");
    if (pid == 0) {
        dup2(nothing, STDIN_FILENO);
        dup2(out.writer, STDOUT_FILENO);
        dup2(err.writer, STDERR_FILENO);
        become_program(runner, arguments, words);
        file_write_descriptor(failure.writer, "", 1);
        _exit(EXIT_FAILURE);
    }

    close(failure.writer);
    failure.writer = -1;
    char said[ERROR_MESSAGE_SIZE] = "";
    program->outputs[0].descriptor = take_reader(&out);
    program->outputs[1].descriptor = take_reader(&err);
    if (TEMP_FAILURE_RETRY(read(failure.reader, said, 1)) == 0) {
        program->pid = pid;
        return true;
    }
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    bool explained = read(program->outputs[1].descriptor, said, sizeof said - 1) > 0;
    program_deinit(program);
    return fail(error, ERROR_FAILED, "%.*s", (int)strcspn(said, "\n"),
                explained ? said : "cannot run the program");
}

bool program_start(struct program *program, program_runner *runner, json_object *arguments,
                   bool hold, struct error *error)
{
    borrowed_words words = {0};
    bool started = build_words(arguments, hold, &words, error) &&
                   spawn(program, runner, arguments, &words, error);
    vector_deinit(&words);
    return started;
}

/* 0 when unknown. */
static pid_t parent_of(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    SCOPED(buffer_deinit) struct buffer text = {0};
    /* The name, in parentheses, may hold anything. The state and the parent follow it. */
    const char *name_end =
        file_read(path, STAT_SIZE_LIMIT, &text, NULL) ? strrchr(buffer_text(&text), ')') : NULL;
    return name_end && strlen(name_end) > strlen(") S ")
               ? (pid_t)strtol(name_end + strlen(") S "), NULL, 10)
               : 0;
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
    while (pid > 1 && pid != ancestor)
        pid = parent_of(pid);
    return pid == ancestor;
}

struct client *program_connect(const struct program *program)
{
    discovery_sockets sockets = {0};
    struct client *found = NULL;
    discovery_list(&sockets, NULL);
    vector_each (socket, &sockets) {
        if (found || !descends_from((pid_t)socket->pid, program->pid))
            continue;
        /* An agent in another container can have the same number. */
        SCOPED_CLIENT struct client *client = client_connect(socket->path, NULL);
        if (client && client_peer_pid(client) == socket->pid)
            found = TAKE(client);
    }
    vector_deinit(&sockets);
    return found;
}

/* How many bytes at the end are an unfinished UTF-8 character. */
static size_t unfinished_size(const struct buffer *text)
{
    for (size_t back = 1; back < UTF8_LONGEST && back <= text->size; back++) {
        /* A first byte has as many leading ones as its character has bytes; later ones have one. */
        uint32_t inverted = ~((uint32_t)(uint8_t)text->data[text->size - back] << 24);
        size_t ones = (size_t)__builtin_clz(inverted);
        if (ones != 1)
            return ones > back ? back : 0;
    }
    return 0;
}

json_object *program_read(struct program_output *output)
{
    char chunk[BUFSIZ];
    ssize_t size = output->descriptor < 0 ? -1 : read(output->descriptor, chunk, sizeof chunk);
    if (size < 0)
        return NULL;
    if (size == 0) {
        close(output->descriptor);
        output->descriptor = -1;
    }
    for (ssize_t i = 0; i < size; i++)
        buffer_append(&output->text, chunk[i] ? &chunk[i] : " ", 1);
    size_t whole = output->text.size - (size > 0 ? unfinished_size(&output->text) : 0);
    SCOPED_FREE char *text = whole > 0 ? strndup(output->text.data, whole) : NULL;
    buffer_consume(&output->text, whole);
    return json_new_text(text);
}

bool program_ended(struct program *program, int *status)
{
    int raw = 0;
    if (!program->pid || waitpid(program->pid, &raw, WNOHANG) == 0)
        return false;
    program->pid = 0;
    *status = WIFSIGNALED(raw) ? SIGNAL_STATUS_BASE + WTERMSIG(raw) : WEXITSTATUS(raw);
    return true;
}

void program_terminate(struct program *program)
{
    if (!program->pid)
        return;
    kill(-program->pid, SIGTERM);
    /* It is left for program_ended() to collect, so its pid cannot pass to another. */
    siginfo_t ended = {0};
    int64_t deadline = clock_now() + TERMINATE_GRACE;
    while (waitid(P_PID, (id_t)program->pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           ended.si_pid == 0 && clock_now() < deadline)
        clock_sleep(10 * MILLISECOND);
    kill(-program->pid, SIGKILL);
}

/* With no reader, the program's next printf would end it with SIGPIPE. */
static _Noreturn void discard_output(struct program *program)
{
    setsid();
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        close(descriptor);
    struct program_output *outputs = program->outputs;
    while (outputs[0].descriptor >= 0 || outputs[1].descriptor >= 0) {
        struct pollfd wanted[] = {{.fd = outputs[0].descriptor, .events = POLLIN},
                                  {.fd = outputs[1].descriptor, .events = POLLIN}};
        poll(wanted, COUNT_OF(wanted), -1);
        for (size_t i = 0; i < COUNT_OF(wanted); i++)
            json_object_put(program_read(&outputs[i]));
    }
    _exit(EXIT_SUCCESS);
}

void program_deinit(struct program *program)
{
    if (program->pid && fork() == 0)
        discard_output(program);
    for (size_t i = 0; i < COUNT_OF(program->outputs); i++) {
        scope_close(&program->outputs[i].descriptor);
        buffer_deinit(&program->outputs[i].text);
    }
    *program = PROGRAM_NONE;
}
