/* A job that runs nothing: a private directory that goes with the test, for files and sockets, in
 * which job_cli() works. */
#pragma once

#include <criterion/criterion.h>
#include <string.h>

#include "tests/support/peer.h"

static inline struct job *sandbox_create(void)
{
    struct job *idle = job_start_program(WORDS("true"), WORDS("LD_PRELOAD="));
    cr_assert_eq(job_finish(idle), 0);
    return idle;
}
