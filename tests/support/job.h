/* For Criterion tests: the stand-in's target (tests/standin/README.md) under the real agent, in a
 * socket directory of its own. Anything unexpected, or slower than JOB_PATIENCE, fails the test and
 * shows the job's log. A job ends with the test's process at the latest. One thread at a time.
 *
 * Criterion cannot start under ThreadSanitizer. $TESTED_BUILD names another build folder, whose
 * programs and libraries then run in place of this one's. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/json.h"

#define JOB_PATIENCE (60 * SECOND)

#define AGENT_PATH BUILD_ROOT "/lib/libwarpspy.so"
#define CLI_PATH BUILD_ROOT "/bin/warpspy"
#define STANDIN_FOLDER BUILD_ROOT "/tests/standin"
#define TARGET_PATH STANDIN_FOLDER "/standin_target"
#define LINKED_TARGET_PATH STANDIN_FOLDER "/standin_target_linked"
#define RECORDINGS SOURCE_ROOT "/tests/recordings"

/* A list that ends with NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__ __VA_OPT__(, ) NULL})

struct job {
    pid_t pid; /* 0 once it has been waited for */
    char directory[PATH_MAX / 2];
    int input;
    int output;
    struct buffer unread;
    struct buffer log;
    uint64_t answer; /* of the last command that succeeded */
};

/* Starts the target with extra "NAME=value" variables. It has not called cuInit: send "start". */
#define job_start(...) job_start_program(WORDS(TARGET_PATH), WORDS(__VA_ARGS__))

/* Likewise for any command line. "LD_PRELOAD=" leaves the agent out, and WARPSPY_DIR can be another
 * job's `directory`. */
struct job *job_start_program(const char *const *arguments, const char *const *variables);

/* Runs a command that must succeed, and gives its answer. */
uint64_t job_do(struct job *job, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Runs a command and gives the driver's status. */
int job_try(struct job *job, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The two halves of job_try, for a command that blocks. */
void job_send(struct job *job, const char *format, ...) __attribute__((format(printf, 2, 3)));
int job_receive(struct job *job);

/* Closes its input, so that it exits by itself. Gives its exit status, or 128 plus the signal. */
int job_finish(struct job *job);

/* What it has written to standard error; valid until the next call. */
const char *job_log(struct job *job);

/* A path in the job's directory, and the files there that match a pattern. Both last as long as the
 * test. `first` may be NULL. */
const char *job_path(struct job *job, const char *name);
size_t job_files(struct job *job, const char *pattern, const char **first);

struct cli_result {
    int status;
    const char *output;
    const char *errors;
    json_object *json; /* the output, when it is JSON */
};

/* Runs warpspy with the job's socket directory. The result lasts as long as the test. */
#define job_cli(job, ...) job_run(job, WORDS(CLI_PATH, __VA_ARGS__))
struct cli_result job_run(struct job *job, const char *const *arguments);

/* Polls until the condition holds. */
#define job_await(job, condition)                                       \
    for (int64_t deadline_ = clock_now() + JOB_PATIENCE; !(condition);) \
    job_pause(job, deadline_, #condition)
#define job_await_log(job, text) job_await(job, strstr(job_log(job), text))
#define job_await_count(job, name, value) job_await(job, job_do(job, "count " name) == (value))
void job_pause(struct job *job, int64_t deadline, const char *condition);

/* Appends what arrives on the descriptor until `unread` holds a whole line; false at its end. */
bool job_read_line(struct job *job, int descriptor, struct buffer *unread);

/* Keeps a value until the test ends, and gives it back. */
json_object *job_keep(json_object *value);
