/* The methods that move chosen warps of a stopped GPU. */
#include <string.h>

#include "agent/control/examine.h"
#include "agent/control/focus.h"
#include "agent/control/stop.h"
#include "agent/control/walk.h"
#include "agent/gpu/faults.h"
#include "agent/gpu/session.h"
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

/* The stop that the last walk made: its warp is not inside a barrier. */
static struct {
    int64_t stop;
    struct gpu_thread thread;
} settled;

static int64_t current_stop(void)
{
    SCOPED_JSON json_object *stop = stop_json();
    return json_integer(stop, "id", 0);
}

static void begin(struct walk *walk, const struct request *request, struct gpu_thread thread)
{
    walk_begin(walk, request, thread,
               settled.stop == current_stop() && gpu_same_warp(settled.thread, thread));
}

static void locate(const struct walk *walk, struct gpu_thread thread, struct position *position)
{
    struct cubin *cubin = walk->module ? module_cubin(walk->module, NULL) : NULL;
    *position = (struct position){0};
    focus_read_stack(thread, &position->stack, NULL);
    position->has_line = cubin &&
                         cubin_line_at(cubin, walk->warp.pcs[thread.lane], &position->line) &&
                         position->line.line;
    for (const char *c = position->has_line ? position->line.file : NULL; c && *c; c++)
        position->file = position->file * 31 + (unsigned char)*c;
}

static void step_instruction(struct walk *walk)
{
    do {
        bool counts = walk_thread_is_active(walk);
        walk_advance(walk, 0, false);
        if (counts)
            return;
    } while (!walk->over);
}

/* Until the thread is at most `depth` calls deep. */
static void unwind_to(struct walk *walk, uint32_t depth)
{
    struct gpu_stack stack;
    while (!walk->over && focus_read_stack(walk->thread, &stack, NULL) && stack.depth > depth) {
        if (!walk_thread_is_active(walk) || !walk_leap(walk, stack.callers[0], true))
            walk_advance(walk, UINT64_MAX, true);
    }
}

static void advance_within_line(struct walk *walk, const struct position *position, bool over_calls)
{
    bool bounded = position->has_line && walk_thread_is_active(walk);
    walk_advance(walk, bounded ? position->line.end : 0, over_calls);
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

static void step_line(struct walk *walk, bool over_calls)
{
    struct position start;
    locate(walk, walk->thread, &start);
    if (!start.has_line) {
        step_instruction(walk);
        walk->note = walk->note ? walk->note : "no line information: stepped one instruction";
        return;
    }
    for (struct position now = start; !walk->over;) {
        advance_within_line(walk, &now, over_calls);
        locate(walk, walk->thread, &now);
        if (now.stack.depth > start.stack.depth && (over_calls || !now.has_line)) {
            unwind_to(walk, start.stack.depth);
            locate(walk, walk->thread, &now);
        } else if (now.stack.depth > start.stack.depth) {
            /* The parameters have their values only after the heading's code. */
            start = now;
        }
        if (walk_thread_is_active(walk) && has_left_line(&start, &now, over_calls))
            return;
    }
}

static bool step_out(struct walk *walk, struct error *error)
{
    struct position start;
    locate(walk, walk->thread, &start);
    if (!start.has_line || start.line.depth == 0) {
        if (start.stack.depth == 0)
            return fail(error, ERROR_STATE,
                        "the thread is in the kernel itself, which has no caller");
        unwind_to(walk, start.stack.depth - 1);
        return true;
    }
    for (struct position now = start; !walk->over && now.stack.depth == start.stack.depth &&
                                      (!now.has_line || now.line.depth >= start.line.depth);) {
        advance_within_line(walk, &now, true);
        unwind_to(walk, start.stack.depth);
        locate(walk, walk->thread, &now);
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
static bool conclude(struct request *request, const struct walk *walk, json_object *details,
                     struct error *error)
{
    SCOPED_JSON json_object *owned = details ? details : json_object_new_object();
    if (walk->hit) {
        examine_stop_at(walk->hit, walk->hit_thread);
    } else if (!walk->faulted) {
        json_set_text(owned, "note", walk->note);
        stop_begin("step", stop_owner(), &walk->thread, TAKE(owned));
    }
    if (!walk->over || walk->hit) {
        settled.stop = current_stop();
        settled.thread = walk->thread;
    }
    if (walk->over && walk->error.code != ERROR_NONE)
        return fail(error, walk->error.code, "%s", walk->error.message);
    return request_answer_with_stop(request);
}

static bool may_move(struct error *error)
{
    return !faults_pending() ||
           fail(error, ERROR_STATE,
                "the kernel has faulted: it can be inspected, and then continued");
}

bool method_step(struct request *request, struct error *error)
{
    enum stride stride = BY_LINE;
    uint32_t count = 1;
    struct gpu_thread thread;
    if (!may_move(error) || !read_stride(request->params, &stride, error) ||
        !json_read_u32(request->params, "count", COUNT_LIMIT, &count, error) ||
        !focus_select(json_get(request->params, "at"), stop_focus(), &thread, error))
        return false;
    struct walk walk;
    begin(&walk, request, thread);
    for (uint32_t i = 0; i < count && !walk.over; i++) {
        if (stride == BY_INSTRUCTION)
            step_instruction(&walk);
        else if (stride != BY_FINISH)
            step_line(&walk, stride == BY_NEXT);
        else if (!step_out(&walk, error) && i == 0)
            return false;
    }
    return conclude(request, &walk, NULL, error);
}

typedef VECTOR(uint64_t) address_list;

static bool find_targets(const struct walk *walk, const struct location *location,
                         address_list *targets, struct error *error)
{
    struct cubin *cubin = walk->module ? module_cubin(walk->module, NULL) : NULL;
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
static bool run_to(struct walk *walk, const address_list *targets)
{
    for (;;) {
        uint64_t pc = walk_pc(walk);
        uint64_t nearest = UINT64_MAX;
        vector_each (target, targets) {
            if (*target >= pc)
                nearest = MINIMUM(nearest, *target);
        }
        if (nearest == pc && walk_thread_is_active(walk))
            return true;
        if (walk->over)
            return false;
        if (targets->count > 1 || !walk_leap(walk, targets->items[0], false))
            walk_advance(walk, nearest, false);
    }
}

static bool select_warps(json_object *list, struct gpu_thread *threads, size_t *count,
                         struct error *error)
{
    if (list && (!json_object_is_type(list, json_type_array) || json_length(list) > WARP_LIMIT))
        return fail(error, ERROR_USAGE, "\"warps\" must be a list of at most %d", WARP_LIMIT);
    *count = MAXIMUM(json_length(list), 1);
    for (size_t i = 0; i < *count; i++) {
        if (!focus_select(json_at(list, i), stop_focus(), &threads[i], error))
            return false;
    }
    return true;
}

bool method_until(struct request *request, struct error *error)
{
    const char *text = NULL;
    struct gpu_thread threads[WARP_LIMIT];
    size_t count = 0;
    if (!may_move(error) || !json_require(request->params, "location", error) ||
        !json_read_text(request->params, "location", &text, error) ||
        !select_warps(json_get(request->params, "warps"), threads, &count, error))
        return false;
    SCOPED_LOCATION struct location *location = location_create(text, error);
    if (!location)
        return false;
    struct walk walk = {0};
    const char *note = NULL;
    int64_t arrived = 0;
    for (size_t i = 0; i < count && !walk.hit && !walk.faulted && !request_is_late(request); i++) {
        if (!focus_warp(threads[i]))
            continue;
        begin(&walk, request, threads[i]);
        address_list targets = {0};
        bool found = find_targets(&walk, location, &targets, error);
        arrived += found && run_to(&walk, &targets);
        vector_deinit(&targets);
        if (!found && i == 0)
            return false;
        note = walk.note ? walk.note : note;
    }
    walk.note = note;
    walk.over |= count > 1;
    walk.thread = walk.hit ? walk.thread : threads[0];
    json_object *details = json_object_new_object();
    json_set_integer(details, "arrived", arrived);
    return conclude(request, &walk, details, error);
}
