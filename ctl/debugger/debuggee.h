/* A live process as the commands, the shell and the adapter see it: the agent's answers, joined
 * with the images that give them names. The main thread only. */
#pragma once

#include "ctl/client/client.h"
#include "ctl/debugger/variables/variables.h"
#include "cubin/cubin.h"

enum {
    DEBUGGEE_TRANSFER_LIMIT = 64 << 20, /* bytes in one read or write */
};

struct debuggee_image {
    uint64_t module;
    struct buffer bytes;
    struct cubin *cubin;
    struct variables_image *variables;
    bool superseded; /* kept, since someone may still point into it */
};

/* Zeroed but for `client`, it is ready. */
struct debuggee {
    struct client *client; /* borrowed */
    int64_t deadline;      /* of the work under way */
    VECTOR(struct debuggee_image) images;
};

/* Some memory, as one thread sees it. */
struct debuggee_place {
    json_object *at; /* the protocol's selector, borrowed; NULL for the focus */
    const char *space;
    uint64_t address;
};

/* Frees every image, and so everything that points into one. The debuggee stays usable. */
void debuggee_forget(struct debuggee *debuggee);

/* Asks for the events from now on. */
bool debuggee_subscribe(struct debuggee *debuggee, struct error *error);

/* Takes note of an event: a module's handle can be used again once it is unloaded. */
void debuggee_notice(struct debuggee *debuggee, json_object *event);

/* Calls a method about the thread `at`. `at` and `params` are borrowed and may be NULL; the caller
 * owns the result. */
json_object *debuggee_call(struct debuggee *debuggee, const char *method, json_object *at,
                           json_object *params, struct error *error);

/* The same for a method whose result does not matter. */
bool debuggee_tell(struct debuggee *debuggee, const char *method, json_object *params,
                   struct error *error);

/* Gives the current stop, or NULL while the GPU runs; the caller owns it. With `renew`, a stop that
 * belongs to the lease lasts for as long as somebody keeps asking. */
bool debuggee_stop(struct debuggee *debuggee, bool renew, json_object **stop, struct error *error);

/* The selector of exactly this thread, which the caller owns. */
json_object *debuggee_selector(json_object *thread);

/* Fills an empty snapshot with one sample of where the warps are. */
bool debuggee_warps(struct debuggee *debuggee, struct snapshot *snapshot, struct error *error);

/* Whether one of that snapshot's warps is the one with this thread. */
bool debuggee_warp_holds(const struct snapshot *snapshot, const struct snapshot_warp *warp,
                         json_object *thread);

/* A module's image as it is now; borrowed until the next fetch, and its members until
 * debuggee_forget(). */
const struct debuggee_image *debuggee_fetch(struct debuggee *debuggee, uint64_t module,
                                            struct error *error);

/* The image with loaded code at `address`, fetched only if need be. It is looked for in `module`,
 * or in every module when that is 0. Borrowed likewise. */
const struct debuggee_image *debuggee_code(struct debuggee *debuggee, uint64_t module,
                                           uint64_t address, struct error *error);

/* Calls `visit` with each of the program's own modules, freshly fetched, until it returns false. */
bool debuggee_each_module(struct debuggee *debuggee,
                          bool (*visit)(void *context, uint64_t module, struct cubin *cubin),
                          void *context, struct error *error);

/* `thread`, and `frames`, innermost first. Each is as in ctl/render/report/frames.h, with `module`,
 * `level` and `depth`, which counts real calls only. The caller owns the result. */
json_object *debuggee_backtrace(struct debuggee *debuggee, json_object *at, struct error *error);

/* One of a backtrace's frames, borrowed. */
json_object *debuggee_frame(json_object *backtrace, size_t level, struct error *error);

/* `thread`, and `registers`: hex strings under "pc", "R0", "UR0", "P0", "UP0" and so on. The caller
 * owns the result. */
json_object *debuggee_registers(struct debuggee *debuggee, json_object *at, struct error *error);

/* Appends to `bytes`. After a failure that holds what was read before it. */
bool debuggee_read(struct debuggee *debuggee, struct debuggee_place place, size_t size,
                   struct buffer *bytes, struct error *error);

/* Appends as many of the `size` bytes as can be read in a row; fails only when that is none. */
bool debuggee_read_some(struct debuggee *debuggee, struct debuggee_place place, size_t size,
                        struct buffer *bytes, struct error *error);

bool debuggee_write(struct debuggee *debuggee, struct debuggee_place place, const void *bytes,
                    size_t size, struct error *error);
