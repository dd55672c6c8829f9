#include "agent/gpu/faults.h"

#include <string.h>

#include "agent/gate/gate.h"
#include "agent/gpu/api_grids.h"
#include "agent/gpu/focus.h"
#include "agent/gpu/refault.h"
#include "agent/gpu/session.h"
#include "agent/gpu/traps.h"
#include "agent/runtime/driver.h"
#include "cubin/sass/step.h"
#include "snapshot/exception.h"

enum {
    PLANTED_LIMIT = 256
};

static bool has_failed(struct session *session, uint32_t device)
{
    vector_each (old, &session->faults.failed) {
        vector_each (context, &session->contexts) {
            if (context->id == old->id && context->device == device)
                return true;
        }
    }
    return false;
}

static const char *name_of(const struct fault *fault)
{
    return fault->code == EXCEPTION_NONE ? "trap" : exception_name(fault->code);
}

static int result_of(const struct fault *fault)
{
    switch (fault->code) {
    case EXCEPTION_LANE_ILLEGAL_ADDRESS:
    case EXCEPTION_OUT_OF_RANGE_ADDRESS:
    case EXCEPTION_DEVICE_ILLEGAL_ADDRESS:
    case EXCEPTION_ILLEGAL_ADDRESS:
    case EXCEPTION_MMU_FAULT:
        return DRIVER_ILLEGAL_ADDRESS;
    case EXCEPTION_MISALIGNED_ADDRESS:
    case EXCEPTION_LANE_MISALIGNED_ADDRESS:
        return DRIVER_MISALIGNED_ADDRESS;
    case EXCEPTION_DEVICE_STACK_OVERFLOW:
    case EXCEPTION_WARP_STACK_OVERFLOW:
        return DRIVER_HARDWARE_STACK_ERROR;
    case EXCEPTION_ILLEGAL_INSTRUCTION:
        return DRIVER_ILLEGAL_INSTRUCTION;
    case EXCEPTION_INVALID_ADDRESS_SPACE:
        return DRIVER_INVALID_ADDRESS_SPACE;
    case EXCEPTION_INVALID_PC:
        return DRIVER_INVALID_PC;
    case EXCEPTION_ASSERT:
        return DRIVER_ASSERT;
    default:
        return DRIVER_LAUNCH_FAILED;
    }
}

static void read_exceptions(struct session *session, uint32_t device, api_exceptions *exceptions)
{
    if (!(session_devices(session) >> device & 1) || !api_read_exceptions(device, exceptions, NULL))
        return;
    bool is_failed = has_failed(session, device);
    if (is_failed || !exceptions->count)
        session->faults.leftovers[device].count = 0;
    for (size_t i = 0; is_failed && i < exceptions->count; i++)
        (void)vector_append(&session->faults.leftovers[device], exceptions->items[i]);
}

static bool is_old(struct session *session, uint32_t device, const struct api_exception *exception)
{
    vector_each (old, &session->faults.leftovers[device]) {
        if (old->sm == exception->sm && old->code == exception->code && old->pc == exception->pc)
            return true;
    }
    return false;
}

static bool is_in_healthy_context(struct session *session, const struct gpu_warp *warp)
{
    struct api_grid grid;
    if (!api_read_grid(warp->place.device, warp->grid_id, &grid, NULL))
        return false;
    vector_each (context, &session->faults.failed) {
        if (context->id == grid.context)
            return false;
    }
    return true;
}

bool faults_suspected(struct session *session)
{
    bool any = false;
    for (uint32_t device = 0; device < GPU_DEVICE_LIMIT; device++) {
        api_exceptions exceptions = {0};
        read_exceptions(session, device, &exceptions);
        vector_each (exception, &exceptions)
            any |= !is_old(session, device, exception);
        vector_deinit(&exceptions);
    }
    return any;
}

/* Keeps the lowest thread first, so that the same fault reads the same every time. */
static void add(struct session *session, struct fault fault)
{
    if (!vector_append(&session->faults.pending, fault) || !fault.has_warp)
        return;
    struct fault *first = session->faults.pending.items;
    if (!first->has_warp ||
        focus_precedes(focus_warp(session, fault.place), focus_warp(session, first->place))) {
        session->faults.pending.items[session->faults.pending.count - 1] = *first;
        *first = fault;
    }
}

static void add_exception(struct session *session, uint32_t device,
                          const struct api_exception *exception, const gpu_warps *warps)
{
    const struct gpu_warp *culprit = NULL;
    vector_each (warp, warps) {
        if (warp->faulted && warp->place.device == device && warp->place.sm == exception->sm &&
            (!culprit || focus_precedes(warp, culprit)))
            culprit = warp;
    }
    struct fault fault = {{device, exception->sm, 0, 0}, culprit, exception->code, exception->pc};
    if (culprit) {
        fault.place = culprit->place;
        /* A failed assertion has no faulting instruction: the warp has just made the call. */
        fault.pc = fault.pc ? fault.pc : gpu_warp_pc(culprit) - GPU_INSTRUCTION_SIZE;
    }
    if (!is_old(session, device, exception) || (culprit && is_in_healthy_context(session, culprit)))
        add(session, fault);
}

static bool is_trap_instruction(struct session *session, const struct gpu_warp *warp, uint64_t pc)
{
    uint8_t code[GPU_INSTRUCTION_SIZE];
    const struct module *module = focus_module(session, warp, pc);
    return module && !trap_is_set(&session->traps, warp->place.device, pc) &&
           gpu_read_memory(warp->place, GPU_SPACE_CODE, pc, code, sizeof code, NULL) &&
           sass_step_kind(cubin_architecture(module->cubin), code) == SASS_STEP_TRAP;
}

static void add_trap(struct session *session, const gpu_warps *warps)
{
    const struct gpu_warp *culprit = NULL;
    vector_each (warp, warps) {
        if (warp->at_breakpoint &&
            !trap_was_set(&session->traps, warp->place.device, gpu_warp_pc(warp)) &&
            (!culprit || focus_precedes(warp, culprit)))
            culprit = warp;
    }
    for (uint64_t back = 0; culprit && back <= GPU_INSTRUCTION_SIZE; back += GPU_INSTRUCTION_SIZE) {
        uint64_t pc = gpu_warp_pc(culprit) - GPU_INSTRUCTION_SIZE + back;
        if (is_trap_instruction(session, culprit, pc)) {
            add(session, (struct fault){culprit->place, true, EXCEPTION_NONE, pc});
            return;
        }
    }
}

bool faults_find(struct session *session)
{
    static const gpu_warps none;
    if (session->faults.pending.count)
        return false;
    const gpu_warps *warps = session_warps(session, NULL);
    warps = warps ? warps : &none;
    for (uint32_t device = 0; device < GPU_DEVICE_LIMIT; device++) {
        api_exceptions exceptions = {0};
        read_exceptions(session, device, &exceptions);
        vector_each (exception, &exceptions)
            add_exception(session, device, exception, warps);
        vector_deinit(&exceptions);
    }
    if (!session->faults.pending.count)
        add_trap(session, warps);
    if (session->faults.pending.count)
        gate_fault_found();
    return session->faults.pending.count;
}

bool faults_pending(struct session *session)
{
    return session->faults.pending.count;
}

bool faults_thread(struct session *session, struct gpu_thread *thread)
{
    *thread = session->faults.pending.items->place;
    return session->faults.pending.items->has_warp;
}

static struct module *module_of(struct session *session, const struct fault *fault)
{
    const struct gpu_warp *warp = fault->has_warp ? focus_warp(session, fault->place) : NULL;
    if (warp)
        return focus_module(session, warp, fault->pc);
    return fault->pc ? module_holding(&session->modules, fault->place.device, fault->pc, 0) : NULL;
}

json_object *faults_json(struct session *session)
{
    const struct fault *fault = session->faults.pending.items;
    json_object *object = json_object_new_object();
    json_set_text(object, "exception", name_of(fault));
    if (fault->pc)
        focus_describe_code(object, module_of(session, fault), fault->pc);
    return object;
}

static uint32_t warp_index(struct session *session, const struct fault *fault)
{
    const struct gpu_warp *warp = fault->has_warp ? focus_warp(session, fault->place) : NULL;
    return warp ? (uint32_t)(warp - session_warps(session, NULL)->items) : SNAPSHOT_NONE;
}

void faults_describe(struct session *session, struct snapshot *snapshot)
{
    vector_each (fault, &session->faults.pending) {
        struct snapshot_fault *entry = vector_push(&snapshot->faults);
        if (entry)
            *entry = (struct snapshot_fault){fault->place.device, fault->place.sm,
                                             fault->code,         strdup(name_of(fault)),
                                             fault->pc,           warp_index(session, fault),
                                             fault->place.lane};
    }
    /* The kernel of a warp that has exited is in no sample, so its code is not there yet. */
    const struct module *module =
        session->faults.pending.count && !session->faults.pending.items->has_warp
            ? module_of(session, session->faults.pending.items)
            : NULL;
    void *bytes = module ? module_fetch(module, NULL) : NULL;
    if (bytes && !vector_append(&snapshot->images,
                                (struct snapshot_image){module->device, {bytes, module->size}}))
        free(bytes);
}

static uint64_t context_of(struct session *session, const struct fault *fault)
{
    const struct module *module = module_of(session, fault);
    if (module)
        return module->context;
    vector_each (context, &session->contexts) {
        if (context->device == fault->place.device)
            return context->id;
    }
    return 0;
}

/* Warps that carry on might never end, and would keep the kernel that raises the error from
 * loading. A breakpoint that is left at a detach ends them, and their context, at once. */
static void doom_survivors(struct session *session, const struct fault *fault)
{
    const gpu_warps *warps = session_warps(session, NULL);
    uint64_t planted[PLANTED_LIMIT];
    size_t count = 0;
    for (size_t i = 0; warps && i < warps->count && count < PLANTED_LIMIT; i++) {
        const struct gpu_warp *warp = &warps->items[i];
        if (warp->place.device != fault->place.device || warp->faulted)
            continue;
        planted[count] = gpu_warp_pc(warp);
        size_t first = 0;
        while (planted[first] != planted[count])
            first++;
        if (first == count)
            api_set_breakpoint(warp->place.device, planted[count++], NULL);
    }
}

/* Returns the context that has session->faults.failed. */
static uint64_t retire(struct session *session)
{
    struct session_context context = {context_of(session, session->faults.pending.items),
                                      session->faults.pending.items->place.device};
    (void)vector_append(&session->faults.failed, context);
    api_exceptions exceptions = {0};
    read_exceptions(session, context.device, &exceptions);
    vector_deinit(&exceptions);
    vector_deinit(&session->faults.pending);
    return context.id;
}

void faults_discard(struct session *session)
{
    retire(session);
    gate_fault_delivered();
}

void faults_deliver(struct session *session)
{
    int result = result_of(session->faults.pending.items);
    gate_set_fault_result(result, false);
    doom_survivors(session, session->faults.pending.items);
    uint64_t context = retire(session);
    session_detach(session);
    gate_set_fault_result(result, !refault(context, result));
    gate_fault_delivered();
}
