/* A scripted agent in a process of its own, which ends with the test. It can do what the real one
 * never would: stay silent, send nonsense, or claim any pid. */
#pragma once

#include "snapshot/snapshot.h"
#include "tests/support/sandbox.h"

/* What the mock does for a method. JSON may use single quotes. */
struct mock_rule {
    const char *method;
    const char *with; /* only for requests in which this parameter is true */
    const char *raw;  /* sent first, as it is */
    const char *result;
    int code;                        /* with `result` as the message, an error */
    bool hang_up;                    /* afterwards */
    const struct snapshot *snapshot; /* for `dump`: then served by `read`, in small pieces */
};

struct mock {
    pid_t pid;
    const char *pid_text;
    const char *socket;
    const char *log;
};

/* Methods with no rule get no answer. `claimed_pid` names the socket; 0 is the real pid. */
#define mock_start(box, claimed_pid, ...) \
    mock_start_rules(box, claimed_pid, (const struct mock_rule[]){__VA_ARGS__, {0}})
struct mock mock_start_rules(struct job *box, uint32_t claimed_pid, const struct mock_rule *rules);

/* The parameters of each request for `method` so far, as an array. */
json_object *mock_requests(const struct mock *mock, const char *method);

/* Two blocks of 40 warps of a kernel `name`, with no image. In the last warp lane 0 is apart. */
void mock_invent(struct snapshot *snapshot, const char *name);

#define assert_exit(call, expected)                                                               \
    ({                                                                                            \
        struct cli_result result_ = (call);                                                       \
        cr_assert_eq(result_.status, expected, "status %d\n%s%s", result_.status, result_.output, \
                     result_.errors);                                                             \
        result_;                                                                                  \
    })

/* warpspy in the sandbox `box`, which must end with that status. */
#define cli(expected, ...) assert_exit(job_run(box, WORDS((CLI_PATH), __VA_ARGS__)), expected)

/* The same for a line of sh, which runs in that directory and has `warpspy` as a function. */
#define shell(expected, line) assert_exit(mock_shell(box, line), expected)
struct cli_result mock_shell(struct job *box, const char *line);
