/* A program that the adapter launched, with the agent preloaded. The main thread only. */
#pragma once

#include <sys/types.h>

#include "ctl/client/client.h"

#define TERMINATE_GRACE (3 * SECOND) /* between SIGTERM and SIGKILL */

/* Carries out a command line of warpspy's, here `run`, which returns only if it failed. */
typedef void program_runner(int count, char **words);

struct program_output {
    int descriptor;       /* -1 once it has ended */
    const char *category; /* the protocol's */
    struct buffer text;   /* the start of a character whose rest has not come */
};

struct program {
    pid_t pid; /* 0 when there is none; it leads a process group */
    struct program_output outputs[2];
};

#define PROGRAM_NONE                                                        \
    ((struct program){.outputs = {{.descriptor = -1, .category = "stdout"}, \
                                  {.descriptor = -1, .category = "stderr"}}})

/* Runs what a launch request's `arguments` describe. With `hold`, its first kernel waits for a
 * `continue`. */
bool program_start(struct program *program, program_runner *runner, json_object *arguments,
                   bool hold, struct error *error);

/* A connection to the program's agent, or to one in a process that it started; NULL so far. */
struct client *program_connect(const struct program *program);

/* The next whole characters of output, as a JSON string that the caller owns; NULL when nothing
 * is waiting. */
json_object *program_read(struct program_output *output);

/* Whether it has ended, and if so with what status, as a shell gives it. */
bool program_ended(struct program *program, int *status);

/* Asks it to end, and after a few seconds makes it. */
void program_terminate(struct program *program);

/* Lets go of it. If it still runs, its output is thrown away from now on. */
void program_deinit(struct program *program);
