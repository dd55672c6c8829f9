/* subject.cu on the stand-in driver, under the real agent. One thread at a time. */
#pragma once

#include <criterion/criterion.h>
#include <string.h>

#include "tests/support/peer.h"

#define SUBJECT_SOURCE SOURCE_ROOT "/tests/debug/subject.cu"

/* A job that has loaded the subject built with -G or -lineinfo, and allows `allow`. */
struct job *subject_load(const char *build, const char *allow);

/* Launches 2 blocks of 64 threads, with factor 3 and settings {10, {0.5, 1.5, 2.5}}, and does not
 * wait for the launch. */
void subject_launch(struct job *job);

/* Both, with block 1 thread 33 stopped at a marked line. */
struct job *subject_stop_at(const char *build, const char *marker);

/* A marked line's number, and "subject.cu:NUMBER". Both last as long as the test. */
const char *subject_line(const char *marker);
const char *subject_location(const char *marker);

/* The JSON and the text of a command that must succeed. */
#define cli_json(job, command, ...) \
    subject_expect(job_cli(job, command, "--json" __VA_OPT__(, ) __VA_ARGS__)).json
#define cli_text(job, ...) ({ subject_expect(job_cli(job, __VA_ARGS__)).output; })
struct cli_result subject_expect(struct cli_result result);

#define assert_refused(result, expected_status, part)                                      \
    do {                                                                                   \
        struct cli_result refusal_ = (result);                                             \
        cr_assert_eq(refusal_.status, expected_status, "status %d: %s%s", refusal_.status, \
                     refusal_.output, refusal_.errors);                                    \
        assert_contains(refusal_.errors, part);                                            \
    } while (0)
