/* One frame of a stopped thread, in the form that ctl/debugger/variables works on. The main thread
 * only. */
#pragma once

#include "ctl/debugger/debuggee.h"

/* Points into itself, so it must not be moved. */
struct inspection {
    struct variables_frame frame;
    json_object *thread;
    struct debuggee *debuggee;
    json_object *at;
    json_object *registers; /* read on first use */
    VECTOR(struct variables_call) calls;
};

/* Fills a zeroed inspection for the frame numbered `level` in the thread's backtrace. Call
 * inspection_deinit() after a failure too. */
bool inspection_init(struct inspection *inspection, struct debuggee *debuggee, json_object *at,
                     size_t level, struct error *error);
void inspection_deinit(struct inspection *inspection);

/* The frame's parameters and then its locals, as an array that the caller owns. */
json_object *inspection_locals(const struct inspection *inspection, struct variables_style style,
                               struct error *error);

/* The memory that a variable stands for: what it points to, else where it lies. `space` is
 * borrowed from it. False when there is none. */
bool inspection_memory(json_object *variable, const char **space, uint64_t *address);
