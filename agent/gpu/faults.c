#include "agent/gpu/faults.h"

#include <string.h>

#include "agent/control/focus.h"
#include "agent/gate/gate.h"
#include "agent/gpu/refault.h"
#include "agent/gpu/session.h"
#include "agent/gpu/traps.h"
#include "agent/runtime/driver.h"
#include "cubin/sass/step.h"
#include "snapshot/exception.h"

enum {
    PLANTED_LIMIT = 256
};

struct fault {
    struct gpu_thread place; /* only the device and SM, without a warp */
    bool has_warp;
    uint32_t code;
    uint64_t pc;
};

static VECTOR(struct fault) pending;

/* Contexts that have failed. Their device goes on showing the exception, even to a later attach. */
static VECTOR(struct session_context) failed;

/* What such a device showed last, which it may go on showing once the context has gone. */
static api_exceptions leftovers[GPU_DEVICE_LIMIT];

static bool has_failed(uint32_t device)
{
    vector_each (old, &failed) {
        vector_each (context, &session.contexts) {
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

static void read_exceptions(uint32_t device, api_exceptions *exceptions)
{
    if (!(session_devices() >> device & 1) || !api_read_exceptions(device, exceptions, NULL))
        return;
    bool is_failed = has_failed(device);
    if (is_failed || !exceptions->count)
        leftovers[device].count = 0;
    for (size_t i = 0; is_failed && i < exceptions->count; i++)
        (void)vector_append(&leftovers[device], exceptions->items[i]);
}

static bool is_old(uint32_t device, const struct api_exception *exception)
{
    vector_each (old, &leftovers[device]) {
        if (old->sm == exception->sm && old->code == exception->code && old->pc == exception->pc)
            return true;
    }
    return false;
}

static bool is_in_healthy_context(const struct gpu_warp *warp)
{
    struct api_grid grid;
    if (!api_read_grid(warp->place.device, warp->grid_id, &grid, NULL))
        return false;
    vector_each (context, &failed) {
        if (context->id == grid.context)
            return false;
    }
    return true;
}

bool faults_suspected(void)
{
    bool any = false;
    for (uint32_t device = 0; device < GPU_DEVICE_LIMIT; device++) {
        api_exceptions exceptions = {0};
        read_exceptions(device, &exceptions);
        vector_each (exception, &exceptions)
            any |= !is_old(device, exception);
        vector_deinit(&exceptions);
    }
    return any;
}

/* Keeps the lowest thread first, so that the same fault reads the same every time. */
static void add(struct fault fault)
{
    if (!vector_append(&pending, fault) || !fault.has_warp)
        return;
    struct fault *first = pending.items;
    if (!first->has_warp || focus_precedes(focus_warp(fault.place), focus_warp(first->place))) {
        pending.items[pending.count - 1] = *first;
        *first = fault;
    }
}

static void add_exception(uint32_t device, const struct api_exception *exception,
                          const gpu_warps *warps)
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
    if (!is_old(device, exception) || (culprit && is_in_healthy_context(culprit)))
        add(fault);
}

static bool is_trap_instruction(const struct gpu_warp *warp, uint64_t pc)
{
    uint8_t code[GPU_INSTRUCTION_SIZE];
    const struct module *module = focus_module(warp, pc);
    return module && !trap_is_set(warp->place.device, pc) &&
           gpu_read_memory(warp->place, GPU_SPACE_CODE, pc, code, sizeof code, NULL) &&
           sass_step_kind(cubin_architecture(module->cubin), code) == SASS_STEP_TRAP;
}

static void add_trap(const gpu_warps *warps)
{
    const struct gpu_warp *culprit = NULL;
    vector_each (warp, warps) {
        if (warp->at_breakpoint && !trap_was_set(warp->place.device, gpu_warp_pc(warp)) &&
            (!culprit || focus_precedes(warp, culprit)))
            culprit = warp;
    }
    for (uint64_t back = 0; culprit && back <= GPU_INSTRUCTION_SIZE; back += GPU_INSTRUCTION_SIZE) {
        uint64_t pc = gpu_warp_pc(culprit) - GPU_INSTRUCTION_SIZE + back;
        if (is_trap_instruction(culprit, pc)) {
            add((struct fault){culprit->place, true, EXCEPTION_NONE, pc});
            return;
        }
    }
}

bool faults_find(void)
{
    static const gpu_warps none;
    if (pending.count)
        return false;
    const gpu_warps *warps = session_warps(NULL);
    warps = warps ? warps : &none;
    for (uint32_t device = 0; device < GPU_DEVICE_LIMIT; device++) {
        api_exceptions exceptions = {0};
        read_exceptions(device, &exceptions);
        vector_each (exception, &exceptions)
            add_exception(device, exception, warps);
        vector_deinit(&exceptions);
    }
    if (!pending.count)
        add_trap(warps);
    if (pending.count)
        gate_fault_found();
    return pending.count;
}

bool faults_pending(void)
{
    return pending.count;
}

bool faults_thread(struct gpu_thread *thread)
{
    *thread = pending.items->place;
    return pending.items->has_warp;
}

static struct module *module_of(const struct fault *fault)
{
    const struct gpu_warp *warp = fault->has_warp ? focus_warp(fault->place) : NULL;
    if (warp)
        return focus_module(warp, fault->pc);
    return fault->pc ? module_holding(fault->place.device, fault->pc, 0) : NULL;
}

json_object *faults_json(void)
{
    const struct fault *fault = pending.items;
    json_object *object = json_object_new_object();
    json_set_text(object, "exception", name_of(fault));
    if (fault->pc)
        focus_describe_code(object, module_of(fault), fault->pc);
    return object;
}

static uint32_t warp_index(const struct fault *fault)
{
    const struct gpu_warp *warp = fault->has_warp ? focus_warp(fault->place) : NULL;
    return warp ? (uint32_t)(warp - session_warps(NULL)->items) : SNAPSHOT_NONE;
}

void faults_describe(struct snapshot *snapshot)
{
    vector_each (fault, &pending) {
        struct snapshot_fault *entry = vector_push(&snapshot->faults);
        if (entry)
            *entry = (struct snapshot_fault){
                fault->place.device, fault->place.sm,   fault->code,      strdup(name_of(fault)),
                fault->pc,           warp_index(fault), fault->place.lane};
    }
    /* The kernel of a warp that has exited is in no sample, so its code is not there yet. */
    const struct module *module =
        pending.count && !pending.items->has_warp ? module_of(pending.items) : NULL;
    void *bytes = module ? module_fetch(module, NULL) : NULL;
    if (bytes && !vector_append(&snapshot->images,
                                (struct snapshot_image){module->device, {bytes, module->size}}))
        free(bytes);
}

static uint64_t context_of(const struct fault *fault)
{
    const struct module *module = module_of(fault);
    if (module)
        return module->context;
    vector_each (context, &session.contexts) {
        if (context->device == fault->place.device)
            return context->id;
    }
    return 0;
}

/* Warps that carry on might never end, and would keep the kernel that raises the error from
 * loading. A breakpoint that is left at a detach ends them, and their context, at once. */
static void doom_survivors(const struct fault *fault)
{
    const gpu_warps *warps = session_warps(NULL);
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

/* Returns the context that has failed. */
static uint64_t retire(void)
{
    struct session_context context = {context_of(pending.items), pending.items->place.device};
    (void)vector_append(&failed, context);
    api_exceptions exceptions = {0};
    read_exceptions(context.device, &exceptions);
    vector_deinit(&exceptions);
    vector_deinit(&pending);
    return context.id;
}

void faults_forget_context(uint64_t id)
{
    for (size_t i = failed.count; i-- > 0;) {
        if (failed.items[i].id == id)
            vector_remove(&failed, &failed.items[i]);
    }
    if (!failed.count)
        gate_set_fault_result(DRIVER_SUCCESS, false);
}

void faults_discard(void)
{
    retire();
    gate_fault_delivered();
}

void faults_deliver(void)
{
    int result = result_of(pending.items);
    gate_set_fault_result(result, false);
    doom_survivors(pending.items);
    uint64_t context = retire();
    session_detach();
    gate_set_fault_result(result, !refault(context, result));
    gate_fault_delivered();
}
