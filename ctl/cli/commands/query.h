/* What the commands that look at a thread share: the options that choose it, and a GPU that stands
 * still until they have all their answers. The main thread only. */
#pragma once

#include "ctl/cli/command.h"
#include "ctl/debugger/debuggee.h"

// clang-format off
#define QUERY_OPTIONS                                                             \
    {"block", 0, "X[,Y,Z]", "this block rather than the focused one"},           \
    {"thread", 0, "X[,Y,Z]", "this thread rather than the focused one"},         \
    {"grid", 0, "ID", "in this launch, where several are resident"},             \
    {"device", 0, "N", "on this GPU"},                                           \
    {"sm", 0, "N", "on this SM, with --slot"},                                   \
    {"slot", 0, "N", "the warp in this hardware slot"},                          \
    {"lane", 0, "N", "this lane of the warp"},                                   \
    COMMAND_FORCE_OPTION

#define QUERY_FRAME_OPTION {"frame", 0, "N", "in this frame of 'bt' (default 0, the innermost)"}
#define QUERY_PAGE_OPTION {"page", 0, "N", "start N times --count further on"}
// clang-format on

extern const struct command_option query_options[];       /* QUERY_OPTIONS alone */
extern const struct command_option query_frame_options[]; /* with QUERY_FRAME_OPTION */

struct query {
    struct invocation *invocation;
    struct debuggee *debuggee;
    json_object *at; /* the protocol's selector; NULL for the focus */
    size_t level;    /* of the frame */
    uint64_t page;
    int64_t pause; /* the id of the stop that this query made and has to end, or 0 */
    void *request; /* the command's own */
};

/* Gives a result that the caller owns. */
typedef json_object *query_collect(struct query *query, struct error *error);

/* Collects a result while the GPU is stopped, and prints it once a GPU that was running runs
 * again: a slow reader of the output must not hold up the job. */
bool query_run(struct invocation *invocation, query_collect *collect, void *request,
               void (*print)(json_object *result), struct error *error);

/* For a collector that needs the GPU no longer. */
void query_resume(struct query *query);

/* The selector that the options describe, or NULL when there are none; the caller owns it. */
bool query_selector(const struct invocation *invocation, json_object **at, struct error *error);

/* The chosen frame of the chosen thread, which the caller owns. */
json_object *query_frame(struct query *query, struct error *error);

/* The arguments joined by spaces, so that an expression needs no quotes. */
const char *query_join(const struct invocation *invocation, struct buffer *text);

/* Saves `bytes`, and notes `path` and `size` in `result` for query_print_saved(). */
bool query_save(const char *path, const struct buffer *bytes, json_object *result,
                struct error *error);
void query_print_saved(json_object *result);
