/* The methods that move chosen warps of a stopped GPU. */
#include <string.h>

#include "agent/control/examine.h"
#include "agent/control/stepper.h"
#include "agent/control/stop.h"
#include "agent/gpu/faults.h"
#include "agent/gpu/focus.h"
#include "agent/server/methods.h"
#include "base/parse.h"
#include "cubin/lines.h"

enum {
    COUNT_LIMIT = 100000,
    WARP_LIMIT = 1024,
};

enum stride {
    BY_INSTRUCTION,
    BY_LINE,
    BY_NEXT,
    BY_FINISH,
};

/* Where a thread is in the source. */
struct position {
    struct gpu_stack stack;
    bool has_line;
    struct cubin_line line;
    uint64_t file; /* a hash, since the name goes with its image */
};

/* The stop that the last step made: its warp is not inside a barrier. */
static struct {
    int64_t stop;
    struct gpu_thread thread;
} settled;

static int64_t current_stop(void)
{
    SCOPED_JSON json_object *stop = stop_json();
    return json_integer(stop, "id", 0);
}

static void begin(struct stepper *stepper, const struct request *request, struct gpu_thread thread)
{
    stepper_begin(stepper, request, thread,
                  settled.stop == current_stop() && gpu_same_warp(settled.thread, thread));
}

static void locate(const struct stepper *stepper, struct gpu_thread thread,
                   struct position *position)
{
    struct cubin *cubin = stepper->module ? module_cubin(stepper->module, NULL) : NULL;
    *position = (struct position){0};
    focus_read_stack(stepper->session, thread, &position->stack, NULL);
    position->has_line = cubin &&
                         cubin_line_at(cubin, stepper->warp.pcs[thread.lane], &position->line) &&
                         position->line.line;
    for (const char *c = position->has_line ? position->line.file : NULL; c && *c; c++)
        position->file = position->file * 31 + (unsigned char)*c;
}

static void step_instruction(struct stepper *stepper)
{
    do {
        bool counts = stepper_thread_is_active(stepper);
        stepper_advance(stepper, 0, false);
        if (counts)
            return;
    } while (!stepper->over);
}

/* Until the thread is at most `depth` calls deep. */
static void unwind_to(struct stepper *stepper, uint32_t depth)
{
    struct gpu_stack stack;
    while (!stepper->over && focus_read_stack(stepper->session, stepper->thread, &stack, NULL) &&
           stack.depth > depth) {
        if (!stepper_thread_is_active(stepper) || !stepper_leap(stepper, stack.callers[0], true))
            stepper_advance(stepper, UINT64_MAX, true);
    }
}

static void advance_within_line(struct stepper *stepper, const struct position *position,
                                bool over_calls)
{
    bool bounded = position->has_line && stepper_thread_is_active(stepper);
    stepper_advance(stepper, bounded ? position->line.end : 0, over_calls);
}

static bool has_left_line(const struct position *start, const struct position *now, bool over_calls)
{
    if (now->stack.depth < start->stack.depth)
        return true;
    if (!now->has_line || (over_calls && now->line.depth > start->line.depth))
        return false;
    return now->line.is_statement &&
           (now->line.line != start->line.line || now->file != start->file);
}

static void step_line(struct stepper *stepper, bool over_calls)
{
    struct position start;
    locate(stepper, stepper->thread, &start);
    if (!start.has_line) {
        step_instruction(stepper);
        stepper->note =
            stepper->note ? stepper->note : "no line information: stepped one instruction";
        return;
    }
    for (struct position now = start; !stepper->over;) {
        advance_within_line(stepper, &now, over_calls);
        locate(stepper, stepper->thread, &now);
        if (now.stack.depth > start.stack.depth && (over_calls || !now.has_line)) {
            unwind_to(stepper, start.stack.depth);
            locate(stepper, stepper->thread, &now);
        } else if (now.stack.depth > start.stack.depth) {
            /* The parameters have their values only after the heading's code. */
            start = now;
        }
        if (stepper_thread_is_active(stepper) && has_left_line(&start, &now, over_calls))
            return;
    }
}

static bool step_out(struct stepper *stepper, struct error *error)
{
    struct position start;
    locate(stepper, stepper->thread, &start);
    if (!start.has_line || start.line.depth == 0) {
        if (start.stack.depth == 0)
            return fail(error, ERROR_STATE,
                        "the thread is in the kernel itself, which has no caller");
        unwind_to(stepper, start.stack.depth - 1);
        return true;
    }
    for (struct position now = start; !stepper->over && now.stack.depth == start.stack.depth &&
                                      (!now.has_line || now.line.depth >= start.line.depth);) {
        advance_within_line(stepper, &now, true);
        unwind_to(stepper, start.stack.depth);
        locate(stepper, stepper->thread, &now);
    }
    return true;
}

static bool read_stride(json_object *params, enum stride *stride, struct error *error)
{
    static const char *const names[] = {"instruction", "line", "next", "finish"};
    const char *name = names[BY_LINE];
    if (!json_read_text(params, "by", &name, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        *stride = (enum stride)i;
        if (parse_is_word(name, names[i]))
            return true;
    }
    return fail(error, ERROR_USAGE, "\"%.40s\" is not instruction, line, next or finish", name);
}

/* Takes ownership of `details`. */
static bool conclude(struct request *request, const struct stepper *stepper, json_object *details,
                     struct error *error)
{
    SCOPED_JSON json_object *owned = details ? details : json_object_new_object();
    if (stepper->hit) {
        examine_stop_at(stepper->session, stepper->hit, stepper->hit_thread);
    } else if (!stepper->faulted) {
        json_set_text(owned, "note", stepper->note);
        stop_begin(stepper->session, "step", stop_owner(), &stepper->thread, TAKE(owned));
    }
    if (!stepper->over || stepper->hit) {
        settled.stop = current_stop();
        settled.thread = stepper->thread;
    }
    if (stepper->over && stepper->error.code != ERROR_NONE)
        return fail(error, stepper->error.code, "%s", stepper->error.message);
    return request_answer_with_stop(request);
}

static bool may_step(struct session *session, struct error *error)
{
    return !faults_pending(session) ||
           fail(error, ERROR_STATE,
                "the kernel has faulted: it can be inspected, and then continued");
}

bool method_step(struct request *request, struct error *error)
{
    enum stride stride = BY_LINE;
    uint32_t count = 1;
    struct gpu_thread thread;
    if (!may_step(request->session, error) || !read_stride(request->params, &stride, error) ||
        !json_read_u32(request->params, "count", COUNT_LIMIT, &count, error) ||
        !focus_select(request->session, json_get(request->params, "at"), stop_focus(), &thread,
                      error))
        return false;
    struct stepper stepper;
    begin(&stepper, request, thread);
    for (uint32_t i = 0; i < count && !stepper.over; i++) {
        if (stride == BY_INSTRUCTION)
            step_instruction(&stepper);
        else if (stride != BY_FINISH)
            step_line(&stepper, stride == BY_NEXT);
        else if (!step_out(&stepper, error) && i == 0)
            return false;
    }
    return conclude(request, &stepper, NULL, error);
}

typedef VECTOR(uint64_t) address_list;

static bool find_targets(const struct stepper *stepper, const struct location *location,
                         address_list *targets, struct error *error)
{
    struct cubin *cubin = stepper->module ? module_cubin(stepper->module, NULL) : NULL;
    SCOPED(location_sites_deinit) struct location_sites sites = {0};
    if (cubin && !location_match(location, cubin, &sites, error))
        return false;
    vector_each (site, &sites.loaded) {
        if (!vector_append(targets, site->address))
            return fail_memory(error);
    }
    return targets->count || fail(error, ERROR_NOT_FOUND, "%.200s is nowhere in this warp's code",
                                  location_text(location));
}

/* A warp that is there already stays. */
static bool run_to(struct stepper *stepper, const address_list *targets)
{
    for (;;) {
        uint64_t pc = stepper_pc(stepper);
        uint64_t nearest = UINT64_MAX;
        vector_each (target, targets) {
            if (*target >= pc)
                nearest = MINIMUM(nearest, *target);
        }
        if (nearest == pc && stepper_thread_is_active(stepper))
            return true;
        if (stepper->over)
            return false;
        if (targets->count > 1 || !stepper_leap(stepper, targets->items[0], false))
            stepper_advance(stepper, nearest, false);
    }
}

static bool select_warps(struct session *session, json_object *list, struct gpu_thread *threads,
                         size_t *count, struct error *error)
{
    if (list && (!json_object_is_type(list, json_type_array) || json_length(list) > WARP_LIMIT))
        return fail(error, ERROR_USAGE, "\"warps\" must be a list of at most %d", WARP_LIMIT);
    *count = MAXIMUM(json_length(list), 1);
    for (size_t i = 0; i < *count; i++) {
        if (!focus_select(session, json_at(list, i), stop_focus(), &threads[i], error))
            return false;
    }
    return true;
}

bool method_until(struct request *request, struct error *error)
{
    struct session *session = request->session;
    const char *text = NULL;
    struct gpu_thread threads[WARP_LIMIT];
    size_t count = 0;
    if (!may_step(session, error) || !json_require(request->params, "location", error) ||
        !json_read_text(request->params, "location", &text, error) ||
        !select_warps(session, json_get(request->params, "warps"), threads, &count, error))
        return false;
    SCOPED_LOCATION struct location *location = location_create(text, error);
    if (!location)
        return false;
    struct stepper stepper = {0};
    const char *note = NULL;
    int64_t arrived = 0;
    for (size_t i = 0; i < count && !stepper.hit && !stepper.faulted && !request_is_late(request);
         i++) {
        if (!focus_warp(session, threads[i]))
            continue;
        begin(&stepper, request, threads[i]);
        address_list targets = {0};
        bool found = find_targets(&stepper, location, &targets, error);
        arrived += found && run_to(&stepper, &targets);
        vector_deinit(&targets);
        if (!found && i == 0)
            return false;
        note = stepper.note ? stepper.note : note;
    }
    stepper.note = note;
    stepper.over |= count > 1;
    stepper.thread = stepper.hit ? stepper.thread : threads[0];
    json_object *details = json_object_new_object();
    json_set_integer(details, "arrived", arrived);
    return conclude(request, &stepper, details, error);
}
