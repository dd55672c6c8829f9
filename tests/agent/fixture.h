/* The scenes that most tests of the agent start from. */
#pragma once

#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>

#include "ipc/message.h"
#include "tests/standin/cuda_types.h"
#include "tests/support/peer.h"

/* Two blocks of two warps that spin at spin+0x20 until "release". */
#define SPIN "launch spin grid=2 block=64 hold at=0x20"

/* The same with a thread that waits for them, so that the attach rule allows a dump. */
#define HANG "hang " SPIN

/* Sanitizers bring libraries, threads and memory of their own. */
#define IS_SANITIZED (SANITIZED || getenv("TESTED_BUILD"))
#define skip_if_sanitized() (IS_SANITIZED ? cr_skip_test("a sanitizer is in use") : (void)0)

enum {
    HUNG_WARPS = 4,
    HUNG_OFFSET = 0x20,
    STEP = 16, /* bytes in an instruction */
};

/* The test's job, and its first connection. Each test has a process of its own. */
extern struct job *job;
extern struct peer *peer;

/* A job with a context and the usual module, under these variables. */
#define begin(...) begin_with(WORDS(__VA_ARGS__))
void begin_with(const char *const *variables);

/* Likewise, with HANG on the GPU. */
#define begin_hung(...) (begin(__VA_ARGS__), job_do(job, HANG))

#define run(...) job_do(job, __VA_ARGS__)
#define call(...) peer_call(peer, __VA_ARGS__)
#define refusal_code(...) number_at(peer_refusal(peer, __VA_ARGS__), "code")
#define await_state(state) peer_await(peer, "state", state)

/* A dump that read the GPU. */
const struct snapshot *dump(void);
size_t dumped_warps(void);

/* Sets a breakpoint, launches, and gives the stop. */
json_object *stop_at(const char *location, const char *launch);

/* The address of a stop's focus. */
#define pc_of(stop) ((uint64_t)number_at(stop, "focus.pc"))

/* The agent has let go of the GPU, and left nothing on it. */
void await_detached(void);

/* The command must wait for `request`, a stalled attach or detach, which is then let finish. */
void assert_held_back(const char *command, int64_t request);

/* Releases what hangs; the job must then finish its work and exit with status 0. */
void end(void);

/* Sends USR2. ThreadSanitizer holds a signal back until the job next calls the C library. */
#define ask_for_report() (kill(job->pid, SIGUSR2), run("count queued"))

/* Waits for a report in the job's directory and loads it. */
const struct snapshot *await_report(void);
#define REPORTS "warpspy-*.warpspy"

/* A file under /proc/PID, or the number of entries in a folder there. */
const char *process_file(const char *name);
size_t process_entries(const char *folder);

void limit_job(unsigned resource, uint64_t value);
