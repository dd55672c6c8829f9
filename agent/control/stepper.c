#include "agent/control/stepper.h"

#include "agent/control/examine.h"
#include "agent/gpu/faults.h"
#include "agent/gpu/focus.h"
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

static bool find_code(const struct stepper *stepper, uint64_t pc, struct code *code)
{
    struct cubin *cubin = stepper->module ? module_cubin(stepper->module, NULL) : NULL;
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
static bool are_calls_safe(const struct stepper *stepper, uint32_t architecture)
{
    size_t count = 0;
    const struct cubin_function *functions = cubin_functions(stepper->module->cubin, &count);
    for (const struct cubin_function *function = functions; function < functions + count;
         function++) {
        if (!function->is_kernel && function->code &&
            !sass_runs_alone(function->code, function->size, architecture, 0, NOWHERE, true))
            return false;
    }
    return true;
}

static void end(struct stepper *stepper, const char *note)
{
    stepper->over = true;
    stepper->note = note;
}

/* Reads the warp again. One that has exited may have left its slot to another. */
static bool refresh(struct stepper *stepper)
{
    struct gpu_warp warp;
    session_warps_moved(stepper->session);
    if (!gpu_read_warp(stepper->thread, &warp, &stepper->error)) {
        end(stepper, NULL);
        return false;
    }
    if (!(warp.valid_lanes >> stepper->thread.lane & 1) || warp.grid_id != stepper->warp.grid_id ||
        !dim3_equal(warp.block, stepper->warp.block)) {
        end(stepper, "the thread has exited");
        return false;
    }
    warp.first_thread = stepper->warp.first_thread;
    stepper->warp = warp;
    stepper->module = focus_module(stepper->session, &warp, stepper_pc(stepper));
    return true;
}

static void arrive(struct stepper *stepper, bool moved)
{
    struct session *session = stepper->session;
    uint64_t before = stepper_pc(stepper);
    struct error failure = stepper->error;
    stepper->error.code = ERROR_NONE;
    stepper->may_be_waiting = false;
    bool alive = refresh(stepper);
    if (!alive || stepper->warp.faulted || faults_suspected(session))
        stepper->faulted = examine_faults(session);
    if (stepper->faulted || !alive) {
        stepper->over = true;
    } else if (!moved && stepper_pc(stepper) == before) {
        stepper->error = failure;
        end(stepper, NULL);
    } else if (!stepper->over && stepper_pc(stepper) != before) {
        stepper->hit = examine_hit(session, &stepper->warp, &stepper->hit_thread);
        stepper->over = stepper->hit;
    }
    if (!stepper->over && request_is_late(stepper->request))
        end(stepper, "time ran out before the warp got there");
}

void stepper_begin(struct stepper *stepper, const struct request *request, struct gpu_thread thread,
                   bool settled)
{
    *stepper = (struct stepper){.session = request->session,
                                .request = request,
                                .thread = thread,
                                .warp = *focus_warp(request->session, thread)};
    stepper->module = focus_module(stepper->session, &stepper->warp, stepper_pc(stepper));
    stepper->may_be_waiting = !settled && !stepper->warp.at_breakpoint;
}

static void step(struct stepper *stepper)
{
    struct gpu_thread thread =
        stepper_thread_is_active(stepper) ? stepper->thread : stepper->warp.place;
    arrive(stepper, gpu_step(thread, 1, &stepper->error));
}

static bool run_until(struct stepper *stepper, uint64_t pc)
{
    if (!gpu_run_until(stepper->thread, UINT64_C(1) << stepper->thread.slot, pc, NULL))
        return false;
    arrive(stepper, true);
    return true;
}

static bool is_trapped_at(struct session *session, struct gpu_thread thread, uint64_t pc)
{
    const struct gpu_warp *warp = focus_warp(session, thread);
    return warp && warp->at_breakpoint && gpu_warp_pc(warp) == pc;
}

/* Other warps halt the GPU at the trap too, and are sent on until this one is there. */
static void run_with_others(struct stepper *stepper, uint64_t pc)
{
    struct session *session = stepper->session;
    if (!trap_set(&session->traps, stepper->thread.device, pc, &stepper->error)) {
        end(stepper, NULL);
        return;
    }
    breakpoints_lift(session, true);
    int64_t deadline = clock_now() + OTHERS_PATIENCE;
    bool waits = true;
    while (waits && clock_now() < deadline && !request_is_late(stepper->request) &&
           !session->broken) {
        session_resume(session);
        while (!session->halted && clock_now() < deadline && !request_is_late(stepper->request))
            session_await_events(session, deadline);
        session_suspend(session, NULL);
        session->examined = true;
        stepper->module = NULL; /* the program may have unloaded it meanwhile */
        stepper->faulted = examine_faults(session);
        waits =
            !stepper->faulted && refresh(stepper) && !is_trapped_at(session, stepper->thread, pc);
    }
    trap_unset(&session->traps, stepper->thread.device, pc);
    breakpoints_lift(session, false);
    if (waits)
        end(stepper, "the warp still waits, although all others were let run");
    else if (stepper->faulted)
        end(stepper, NULL);
    else if (!stepper->over)
        stepper->note = "other warps had to run too";
    if (!stepper->over)
        arrive(stepper, true);
}

/* For a barrier of the whole block, which each of its other warps is at or reaches by itself. */
static bool will_block_arrive(const struct stepper *stepper, const struct code *code, uint64_t pc)
{
    struct sass_instruction barrier;
    sass_decode(code->architecture, pc, instruction_at(code, pc), &barrier);
    const gpu_warps *warps = session_warps(stepper->session, NULL);
    if (!warps || !code->function->is_kernel || barrier.sources[0].kind != SASS_OPERAND_IMMEDIATE ||
        barrier.sources[1].kind != SASS_OPERAND_IMMEDIATE || barrier.sources[1].value != 0)
        return false;
    bool calls_are_safe = are_calls_safe(stepper, code->architecture);
    vector_each (warp, warps) {
        if (warp->place.device != stepper->thread.device ||
            warp->grid_id != stepper->warp.grid_id || !dim3_equal(warp->block, stepper->warp.block))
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

static void cross_barrier(struct stepper *stepper, const struct code *code, uint64_t pc)
{
    if (!will_block_arrive(stepper, code, pc)) {
        run_with_others(stepper, past_shadow(code, pc + GPU_INSTRUCTION_SIZE));
        return;
    }
    breakpoints_lift(stepper->session, true);
    bool moved = gpu_step(stepper->warp.place, 1, &stepper->error);
    breakpoints_lift(stepper->session, false);
    stepper->note = "the block's other warps ran to the barrier too";
    arrive(stepper, moved);
}

/* The driver refuses to run a warp that waits inside a block barrier to an address, which tells it
 * from one that has passed. */
static bool leave_barrier(struct stepper *stepper, const struct code *code, uint64_t pc)
{
    if (!stepper->may_be_waiting || !barrier_behind(code, pc))
        return false;
    if (kind_at(code, pc) != SASS_STEP_PLAIN || !run_until(stepper, pc + GPU_INSTRUCTION_SIZE))
        run_with_others(stepper, past_shadow(code, pc));
    return true;
}

static bool run_straight(struct stepper *stepper, const struct code *code, uint64_t limit)
{
    uint64_t pc = stepper_pc(stepper);
    uint64_t last = pc;
    while (last < limit && kind_at(code, last) == SASS_STEP_PLAIN &&
           (last == pc || !trap_is_set(&stepper->session->traps, stepper->thread.device, last)))
        last += GPU_INSTRUCTION_SIZE;
    return last > pc + GPU_INSTRUCTION_SIZE &&
           stepper->warp.active_lanes == stepper->warp.valid_lanes &&
           runs_alone(code, pc, last, false) && run_until(stepper, last);
}

/* The driver's functions, such as printf, are called through a register, and stepping into one
 * loses hold of the warp. */
static bool pass_call(struct stepper *stepper, const struct code *code, bool over_calls)
{
    uint64_t pc = stepper_pc(stepper);
    struct sass_instruction call;
    sass_decode(code->architecture, pc, instruction_at(code, pc), &call);
    return (over_calls || call.sources[0].kind == SASS_OPERAND_SLOT) &&
           are_calls_safe(stepper, code->architecture) &&
           run_until(stepper, pc + GPU_INSTRUCTION_SIZE);
}

void stepper_advance(struct stepper *stepper, uint64_t limit, bool over_calls)
{
    uint64_t pc = stepper_pc(stepper);
    struct code code;
    if (!find_code(stepper, pc, &code)) {
        error_set(&stepper->error, ERROR_UNAVAILABLE,
                  "cannot step here: the code is unknown, and might wait for other warps for ever");
        end(stepper, NULL);
        return;
    }
    if (leave_barrier(stepper, &code, pc))
        return;
    enum sass_step kind = kind_at(&code, pc);
    bool retries = kind == SASS_STEP_MBARRIER && stepper->last_test == pc;
    if (kind == SASS_STEP_MBARRIER)
        stepper->last_test = pc;
    if (kind == SASS_STEP_BLOCK_BARRIER)
        cross_barrier(stepper, &code, pc);
    else if (kind == SASS_STEP_CLUSTER_BARRIER || retries)
        run_with_others(stepper, pc + GPU_INSTRUCTION_SIZE);
    else if (!(kind == SASS_STEP_CALL ? pass_call(stepper, &code, over_calls)
                                      : run_straight(stepper, &code, limit)))
        step(stepper);
}

bool stepper_leap(struct stepper *stepper, uint64_t pc, bool returns)
{
    uint64_t from = stepper_pc(stepper);
    struct code code;
    if (!find_code(stepper, from, &code) || from == pc ||
        stepper->warp.active_lanes != stepper->warp.valid_lanes ||
        (stepper->may_be_waiting && barrier_behind(&code, from)))
        return false;
    /* Short of `pc`, a device function could return into code that has not been looked at. */
    if (!returns && (!code.function->is_kernel || !instruction_at(&code, pc)))
        return false;
    return runs_alone(&code, from, returns ? NOWHERE : pc,
                      are_calls_safe(stepper, code.architecture)) &&
           run_until(stepper, pc);
}
