/* What the commands that look at a thread share: the options that choose it, and a GPU that stands
 * still until they have all their answers. The main thread only. */
#pragma once

#include "ctl/cli/command.h"
#include "ctl/debugger/debuggee.h"

// clang-format off
#define LOOK_OPTIONS                                                             \
    {"block", 0, "X[,Y,Z]", "this block rather than the focused one"},           \
    {"thread", 0, "X[,Y,Z]", "this thread rather than the focused one"},         \
    {"grid", 0, "ID", "in this launch, where several are resident"},             \
    {"device", 0, "N", "on this GPU"},                                           \
    {"sm", 0, "N", "on this SM, with --slot"},                                   \
    {"slot", 0, "N", "the warp in this hardware slot"},                          \
    {"lane", 0, "N", "this lane of the warp"},                                   \
    COMMAND_FORCE_OPTION

#define LOOK_FRAME_OPTION {"frame", 0, "N", "in this frame of 'bt' (default 0, the innermost)"}
#define LOOK_PAGE_OPTION {"page", 0, "N", "start N times --count further on"}
// clang-format on

extern const struct command_option look_options[];       /* LOOK_OPTIONS alone */
extern const struct command_option look_frame_options[]; /* with LOOK_FRAME_OPTION */

struct look {
    struct invocation *invocation;
    struct debuggee *debuggee;
    json_object *at; /* the protocol's selector; NULL for the focus */
    size_t level;    /* of the frame */
    uint64_t page;
    int64_t pause; /* the id of the stop that this look made and has to end, or 0 */
    void *request; /* the command's own */
};

/* Gives a result that the caller owns. */
typedef json_object *look_collect(struct look *look, struct error *error);

/* Collects a result while the GPU is stopped, and prints it once a GPU that was running runs
 * again: a slow reader of the output must not hold up the job. */
bool look_run(struct invocation *invocation, look_collect *collect, void *request,
              void (*print)(json_object *result), struct error *error);

/* For a collector that needs the GPU no longer. */
void look_resume(struct look *look);

/* The selector that the options describe, or NULL when there are none; the caller owns it. */
bool look_selector(const struct invocation *invocation, json_object **at, struct error *error);

/* The chosen frame of the chosen thread, which the caller owns. */
json_object *look_frame(struct look *look, struct error *error);

/* The arguments joined by spaces, so that an expression needs no quotes. */
const char *look_join(const struct invocation *invocation, struct buffer *text);

/* Saves `bytes`, and notes `path` and `size` in `result` for look_print_saved(). */
bool look_save(const char *path, const struct buffer *bytes, json_object *result,
               struct error *error);
void look_print_saved(json_object *result);
