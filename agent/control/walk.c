#include "agent/control/walk.h"

#include "agent/control/examine.h"
#include "agent/control/focus.h"
#include "agent/gpu/faults.h"
#include "agent/gpu/session.h"
#include "agent/gpu/traps.h"
#include "base/clock.h"
#include "cubin/sass/decode.h"
#include "cubin/sass/step.h"

#define OTHERS_PATIENCE (3 * SECOND)
#define NOWHERE UINT64_MAX

/* The real function around an address, with the ones nested in it. */
struct code {
    const struct cubin_function *function;
    uint32_t architecture;
};

static bool find_code(const struct walk *walk, uint64_t pc, struct code *code)
{
    struct cubin *cubin = walk->module ? module_cubin(walk->module, NULL) : NULL;
    code->function = cubin ? cubin_function_at(cubin, pc) : NULL;
    code->architecture = cubin ? cubin_architecture(cubin) : 0;
    return code->function && code->function->code && sass_supports(code->architecture);
}

static const uint8_t *instruction_at(const struct code *code, uint64_t pc)
{
    uint64_t offset = pc - code->function->address;
    return offset < code->function->size ? code->function->code + offset : NULL;
}

static enum sass_step kind_at(const struct code *code, uint64_t pc)
{
    const uint8_t *instruction = instruction_at(code, pc);
    return instruction ? sass_step_kind(code->architecture, instruction) : SASS_STEP_BRANCH;
}

/* A warp inside a block barrier shows an address up to six instructions past it: its shadow. This
 * gives the barrier's address, or 0 for a `pc` in no shadow. */
static uint64_t barrier_behind(const struct code *code, uint64_t pc)
{
    const struct cubin_function *function = code->function;
    uint64_t distance = sass_barrier_distance(function->code, function->size, code->architecture,
                                              pc - function->address);
    return distance ? pc - distance : 0;
}

/* The first address from `pc` on that a warp reaches only once its barrier has completed. */
static uint64_t past_shadow(const struct code *code, uint64_t pc)
{
    while (barrier_behind(code, pc) && kind_at(code, pc) == SASS_STEP_PLAIN)
        pc += GPU_INSTRUCTION_SIZE;
    return pc;
}

static bool runs_alone(const struct code *code, uint64_t from, uint64_t to, bool calls_are_safe)
{
    const struct cubin_function *function = code->function;
    return sass_runs_alone(function->code, function->size, code->architecture,
                           from - function->address, to == NOWHERE ? to : to - function->address,
                           calls_are_safe);
}

/* Whatever is called then is a function of this image that waits for nothing, or the driver's. */
static bool are_calls_safe(const struct walk *walk, uint32_t architecture)
{
    size_t count = 0;
    const struct cubin_function *functions = cubin_functions(walk->module->cubin, &count);
    for (const struct cubin_function *function = functions; function < functions + count;
         function++) {
        if (!function->is_kernel && function->code &&
            !sass_runs_alone(function->code, function->size, architecture, 0, NOWHERE, true))
            return false;
    }
    return true;
}

static void end(struct walk *walk, const char *note)
{
    walk->over = true;
    walk->note = note;
}

/* Reads the warp again. One that has exited may have left its slot to another. */
static bool refresh(struct walk *walk)
{
    struct gpu_warp warp;
    session_warps_moved();
    if (!gpu_read_warp(walk->thread, &warp, &walk->error)) {
        end(walk, NULL);
        return false;
    }
    if (!(warp.valid_lanes >> walk->thread.lane & 1) || warp.grid_id != walk->warp.grid_id ||
        !dim3_equal(warp.block, walk->warp.block)) {
        end(walk, "the thread has exited");
        return false;
    }
    warp.first_thread = walk->warp.first_thread;
    walk->warp = warp;
    walk->module = focus_module(&warp, walk_pc(walk));
    return true;
}

static void arrive(struct walk *walk, bool moved)
{
    uint64_t before = walk_pc(walk);
    struct error failure = walk->error;
    walk->error.code = ERROR_NONE;
    walk->may_be_waiting = false;
    bool alive = refresh(walk);
    if (!alive || walk->warp.faulted || faults_suspected())
        walk->faulted = examine_faults();
    if (walk->faulted || !alive) {
        walk->over = true;
    } else if (!moved && walk_pc(walk) == before) {
        walk->error = failure;
        end(walk, NULL);
    } else if (!walk->over && walk_pc(walk) != before) {
        walk->hit = examine_hit(&walk->warp, &walk->hit_thread);
        walk->over = walk->hit;
    }
    if (!walk->over && request_is_late(walk->request))
        end(walk, "time ran out before the warp got there");
}

void walk_begin(struct walk *walk, const struct request *request, struct gpu_thread thread,
                bool settled)
{
    *walk = (struct walk){.request = request, .thread = thread, .warp = *focus_warp(thread)};
    walk->module = focus_module(&walk->warp, walk_pc(walk));
    walk->may_be_waiting = !settled && !walk->warp.at_breakpoint;
}

static void step(struct walk *walk)
{
    struct gpu_thread thread = walk_thread_is_active(walk) ? walk->thread : walk->warp.place;
    arrive(walk, gpu_step(thread, 1, &walk->error));
}

static bool run_until(struct walk *walk, uint64_t pc)
{
    if (!gpu_run_until(walk->thread, UINT64_C(1) << walk->thread.slot, pc, NULL))
        return false;
    arrive(walk, true);
    return true;
}

static bool is_trapped_at(struct gpu_thread thread, uint64_t pc)
{
    const struct gpu_warp *warp = focus_warp(thread);
    return warp && warp->at_breakpoint && gpu_warp_pc(warp) == pc;
}

/* Other warps halt the GPU at the trap too, and are sent on until this one is there. */
static void run_with_others(struct walk *walk, uint64_t pc)
{
    if (!trap_set(walk->thread.device, pc, &walk->error)) {
        end(walk, NULL);
        return;
    }
    breakpoints_lift(true);
    int64_t deadline = clock_now() + OTHERS_PATIENCE;
    bool waits = true;
    while (waits && clock_now() < deadline && !request_is_late(walk->request) && !session.broken) {
        session_resume();
        while (!session.halted && clock_now() < deadline && !request_is_late(walk->request))
            session_await_events(deadline);
        session_suspend(NULL);
        session.examined = true;
        walk->module = NULL; /* the program may have unloaded it meanwhile */
        walk->faulted = examine_faults();
        waits = !walk->faulted && refresh(walk) && !is_trapped_at(walk->thread, pc);
    }
    trap_unset(walk->thread.device, pc);
    breakpoints_lift(false);
    if (waits)
        end(walk, "the warp still waits, although all others were let run");
    else if (walk->faulted)
        end(walk, NULL);
    else if (!walk->over)
        walk->note = "other warps had to run too";
    if (!walk->over)
        arrive(walk, true);
}

/* For a barrier of the whole block, which each of its other warps is at or reaches by itself. */
static bool will_block_arrive(const struct walk *walk, const struct code *code, uint64_t pc)
{
    struct sass_instruction barrier;
    sass_decode(code->architecture, pc, instruction_at(code, pc), &barrier);
    const gpu_warps *warps = session_warps(NULL);
    if (!warps || !code->function->is_kernel || barrier.sources[0].kind != SASS_OPERAND_IMMEDIATE ||
        barrier.sources[1].kind != SASS_OPERAND_IMMEDIATE || barrier.sources[1].value != 0)
        return false;
    bool calls_are_safe = are_calls_safe(walk, code->architecture);
    vector_each (warp, warps) {
        if (warp->place.device != walk->thread.device || warp->grid_id != walk->warp.grid_id ||
            !dim3_equal(warp->block, walk->warp.block))
            continue;
        uint64_t at = gpu_warp_pc(warp);
        if (warp->active_lanes != warp->valid_lanes || !instruction_at(code, at))
            return false;
        uint64_t inside = barrier_behind(code, at);
        if (at != pc && inside != pc && (inside || !runs_alone(code, at, pc, calls_are_safe)))
            return false;
    }
    return true;
}

static void cross_barrier(struct walk *walk, const struct code *code, uint64_t pc)
{
    if (!will_block_arrive(walk, code, pc)) {
        run_with_others(walk, past_shadow(code, pc + GPU_INSTRUCTION_SIZE));
        return;
    }
    breakpoints_lift(true);
    bool moved = gpu_step(walk->warp.place, 1, &walk->error);
    breakpoints_lift(false);
    walk->note = "the block's other warps ran to the barrier too";
    arrive(walk, moved);
}

/* The driver refuses to run a warp that waits inside a block barrier to an address, which tells it
 * from one that has passed. */
static bool leave_barrier(struct walk *walk, const struct code *code, uint64_t pc)
{
    if (!walk->may_be_waiting || !barrier_behind(code, pc))
        return false;
    if (kind_at(code, pc) != SASS_STEP_PLAIN || !run_until(walk, pc + GPU_INSTRUCTION_SIZE))
        run_with_others(walk, past_shadow(code, pc));
    return true;
}

static bool run_straight(struct walk *walk, const struct code *code, uint64_t limit)
{
    uint64_t pc = walk_pc(walk);
    uint64_t last = pc;
    while (last < limit && kind_at(code, last) == SASS_STEP_PLAIN &&
           (last == pc || !trap_is_set(walk->thread.device, last)))
        last += GPU_INSTRUCTION_SIZE;
    return last > pc + GPU_INSTRUCTION_SIZE && walk->warp.active_lanes == walk->warp.valid_lanes &&
           runs_alone(code, pc, last, false) && run_until(walk, last);
}

/* The driver's functions, such as printf, are called through a register, and stepping into one
 * loses hold of the warp. */
static bool pass_call(struct walk *walk, const struct code *code, bool over_calls)
{
    uint64_t pc = walk_pc(walk);
    struct sass_instruction call;
    sass_decode(code->architecture, pc, instruction_at(code, pc), &call);
    return (over_calls || call.sources[0].kind == SASS_OPERAND_SLOT) &&
           are_calls_safe(walk, code->architecture) && run_until(walk, pc + GPU_INSTRUCTION_SIZE);
}

void walk_advance(struct walk *walk, uint64_t limit, bool over_calls)
{
    uint64_t pc = walk_pc(walk);
    struct code code;
    if (!find_code(walk, pc, &code)) {
        error_set(&walk->error, ERROR_UNAVAILABLE,
                  "cannot step here: the code is unknown, and might wait for other warps for ever");
        end(walk, NULL);
        return;
    }
    if (leave_barrier(walk, &code, pc))
        return;
    enum sass_step kind = kind_at(&code, pc);
    bool retries = kind == SASS_STEP_MBARRIER && walk->last_test == pc;
    if (kind == SASS_STEP_MBARRIER)
        walk->last_test = pc;
    if (kind == SASS_STEP_BLOCK_BARRIER)
        cross_barrier(walk, &code, pc);
    else if (kind == SASS_STEP_CLUSTER_BARRIER || retries)
        run_with_others(walk, pc + GPU_INSTRUCTION_SIZE);
    else if (!(kind == SASS_STEP_CALL ? pass_call(walk, &code, over_calls)
                                      : run_straight(walk, &code, limit)))
        step(walk);
}

bool walk_leap(struct walk *walk, uint64_t pc, bool returns)
{
    uint64_t from = walk_pc(walk);
    struct code code;
    if (!find_code(walk, from, &code) || from == pc ||
        walk->warp.active_lanes != walk->warp.valid_lanes ||
        (walk->may_be_waiting && barrier_behind(&code, from)))
        return false;
    /* Short of `pc`, a device function could return into code that has not been looked at. */
    if (!returns && (!code.function->is_kernel || !instruction_at(&code, pc)))
        return false;
    return runs_alone(&code, from, returns ? NOWHERE : pc,
                      are_calls_safe(walk, code.architecture)) &&
           run_until(walk, pc);
}
