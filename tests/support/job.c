#include "tests/support/job.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/vector.h"

enum {
    CHUNK_SIZE = 65536,
    SIGNALLED = 128,
    CANNOT_RUN = 127,
    OPEN_FOLDER_LIMIT = 8,
};

#define POLL_INTERVAL (2 * MILLISECOND)

static VECTOR(struct job *) jobs;

json_object *job_keep(json_object *value)
{
    static json_object *kept;
    if (!kept)
        kept = json_object_new_array();
    return json_push(kept, value);
}

static const char *keep_text(const char *text)
{
    return json_object_get_string(job_keep(json_object_new_string(text)));
}

const char *job_path(struct job *job, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", job->directory, name);
    return keep_text(path);
}

size_t job_files(struct job *job, const char *pattern, const char **first)
{
    glob_t found;
    if (glob(job_path(job, pattern), 0, NULL, &found) != 0)
        return 0;
    size_t count = found.gl_pathc;
    if (first)
        *first = keep_text(found.gl_pathv[0]);
    globfree(&found);
    return count;
}

static bool read_more(int descriptor, struct buffer *buffer)
{
    char chunk[CHUNK_SIZE];
    ssize_t size = read(descriptor, chunk, sizeof chunk);
    if (size > 0)
        buffer_append(buffer, chunk, (size_t)size);
    return size > 0;
}

static const char *read_file(const char *path, struct buffer *buffer)
{
    buffer_consume(buffer, buffer->size);
    SCOPED_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    while (read_more(file, buffer))
        continue;
    return buffer_text(buffer);
}

const char *job_log(struct job *job)
{
    return read_file(job_path(job, "job.log"), &job->log);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

__attribute__((destructor)) static void end_jobs(void)
{
    vector_each (job, &jobs) {
        if ((*job)->pid > 0 && kill((*job)->pid, SIGKILL) == 0)
            waitpid((*job)->pid, NULL, 0);
        nftw((*job)->directory, remove_entry, OPEN_FOLDER_LIMIT, FTW_DEPTH | FTW_PHYS);
    }
}

static int create_file(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    cr_assert_geq(file, 0, "cannot create %s", path);
    return file;
}

/* `text`, with the tested build in place of the one that the tests are from. */
static char *retarget(const char *text)
{
    const char *tested = getenv("TESTED_BUILD") ?: BUILD_ROOT;
    struct buffer result = {0};
    for (const char *root; (root = strstr(text, BUILD_ROOT)); text = root + strlen(BUILD_ROOT))
        buffer_printf(&result, "%.*s%s", (int)(root - text), text, tested);
    buffer_printf(&result, "%s", text);
    return result.data;
}

/* Closes the three descriptors, which become the child's standard ones. */
static pid_t spawn(struct job *job, const char *const *arguments, const char *const *variables,
                   const char *preload, const int standard[3])
{
    pid_t pid = fork();
    cr_assert_geq(pid, 0);
    for (int number = 0; number <= STDERR_FILENO; number++) {
        if (pid == 0)
            dup2(standard[number], number);
        else
            close(standard[number]);
    }
    if (pid > 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    unsetenv("BXFI_MAP"); /* or another Criterion program would take itself for a worker */
    setenv("WARPSPY_DIR", job->directory, 1);
    setenv("LD_LIBRARY_PATH", retarget(STANDIN_FOLDER ":" STANDIN_FOLDER "/debugger"), 1);
    setenv("LD_PRELOAD", retarget(preload), 1);
    /* GCC 12's runtime can misjudge a dynamic TLS block, and crash in its leak check. */
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0:intercept_tls_get_addr=0", 1);
    setenv("TSAN_OPTIONS", "halt_on_error=1:atexit_sleep_ms=0:die_after_fork=0", 0);
    for (; *variables; variables++)
        putenv(retarget(*variables));
    VECTOR(char *) words = {0};
    for (; *arguments; arguments++)
        vector_append(&words, retarget(*arguments));
    if (words.count > 0 && vector_push(&words))
        execvp(words.items[0], words.items);
    _exit(CANNOT_RUN);
}

struct job *job_start_program(const char *const *arguments, const char *const *variables)
{
    struct job *job = calloc(1, sizeof *job);
    cr_assert(job && vector_append(&jobs, job));
    snprintf(job->directory, sizeof job->directory, "%s/warpspy-test-XXXXXX",
             getenv("TMPDIR") ?: "/tmp");
    int input[2];
    int output[2];
    cr_assert(mkdtemp(job->directory));
    cr_assert(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
    signal(SIGPIPE, SIG_IGN);
    job->input = input[1];
    job->output = output[0];
    job->pid = spawn(job, arguments, variables, AGENT_PATH,
                     (const int[]){input[0], output[1], create_file(job_path(job, "job.log"))});
    return job;
}

void job_pause(struct job *job, int64_t deadline, const char *condition)
{
    cr_assert(clock_now() < deadline, "never true: %s\n%s", condition, job_log(job));
    clock_sleep(POLL_INTERVAL);
}

bool job_read_line(struct job *job, int descriptor, struct buffer *unread)
{
    int64_t deadline = clock_now() + JOB_PATIENCE;
    while (!memchr(buffer_text(unread), '\n', unread->size)) {
        struct pollfd readable = {.fd = descriptor, .events = POLLIN};
        cr_assert_neq(poll(&readable, 1, clock_poll_timeout(deadline)), 0, "no answer\n%s",
                      job_log(job));
        if (!read_more(descriptor, unread))
            return false;
    }
    return true;
}

int job_receive(struct job *job)
{
    cr_assert(job_read_line(job, job->output, &job->unread), "the job ended\n%s", job_log(job));
    char *line = job->unread.data;
    char *end = NULL;
    int status = 0;
    if (strncmp(line, "ok ", strlen("ok ")) == 0)
        job->answer = strtoull(line + strlen("ok "), &end, 0);
    else if (strncmp(line, "error ", strlen("error ")) == 0)
        status = (int)strtol(line + strlen("error "), &end, 0);
    cr_assert(end && *end == '\n', "the job printed %s", line);
    buffer_consume(&job->unread, (size_t)(end + 1 - line));
    return status;
}

#define SEND(job, format)                            \
    do {                                             \
        va_list arguments;                           \
        va_start(arguments, format);                 \
        vdprintf((job)->input, (format), arguments); \
        va_end(arguments);                           \
        dprintf((job)->input, "\n");                 \
    } while (0)

void job_send(struct job *job, const char *format, ...)
{
    SEND(job, format);
}

int job_try(struct job *job, const char *format, ...)
{
    SEND(job, format);
    return job_receive(job);
}

uint64_t job_do(struct job *job, const char *format, ...)
{
    SEND(job, format);
    int status = job_receive(job);
    cr_assert_eq(status, 0, "\"%s\" failed with %d\n%s", format, status, job_log(job));
    return job->answer;
}

static int reap(struct job *job, pid_t pid)
{
    int status = 0;
    job_await(job, waitpid(pid, &status, WNOHANG) == pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
}

int job_finish(struct job *job)
{
    close(job->input);
    int status = reap(job, job->pid);
    job->pid = 0;
    close(job->output);
    return status;
}

struct cli_result job_run(struct job *job, const char *const *arguments)
{
    const char *output = job_path(job, "cli.out");
    const char *errors = job_path(job, "cli.err");
    const int standard[] = {open("/dev/null", O_RDONLY | O_CLOEXEC), create_file(output),
                            create_file(errors)};
    struct cli_result result = {.status = reap(job, spawn(job, arguments, WORDS(), "", standard))};
    SCOPED(buffer_deinit) struct buffer text = {0};
    result.output = keep_text(read_file(output, &text));
    result.errors = keep_text(read_file(errors, &text));
    result.json = job_keep(json_tokener_parse(result.output));
    return result;
}
