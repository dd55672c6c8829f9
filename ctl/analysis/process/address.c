#include "ctl/analysis/process/address.h"

#include <inttypes.h>
#include <string.h>

#include "cubin/cubin.h"
#include "cubin/demangle.h"

enum {
    /* How far past a pointer an address is taken to belong to it, when no allocation says. */
    UNPROVEN_REACH = 64 * 1024
};

const struct snapshot_allocation *address_find_allocation(const struct snapshot *snapshot,
                                                          uint64_t address)
{
    vector_each (allocation, &snapshot->allocations)
        if (address - allocation->address < allocation->size)
            return allocation;
    return NULL;
}

/* The nearest pointer at or below the address, also inside a structure that was passed by value. */
static void find_argument(struct address_origin *origin, const struct cubin_kernel *facts,
                          const struct snapshot_bytes *constants, uint64_t address)
{
    uint64_t reach = origin->allocation ? address - origin->allocation->address : UNPROVEN_REACH;
    for (uint32_t i = 0; i < facts->parameter_count; i++) {
        uint64_t start = (uint64_t)facts->parameter_base + facts->parameters[i].offset;
        uint64_t end = MINIMUM(start + facts->parameters[i].size, constants->size);
        for (uint64_t pointer; start + sizeof pointer <= end; start += sizeof pointer) {
            memcpy(&pointer, constants->data + start, sizeof pointer);
            uint64_t offset = address - pointer;
            if (pointer > address || offset > reach ||
                (origin->in_argument && offset >= origin->argument_offset))
                continue;
            origin->in_argument = true;
            origin->argument = i;
            origin->argument_offset = offset;
        }
    }
}

struct address_origin address_find_origin(const struct gpu_state *gpu,
                                          const struct snapshot_kernel *kernel, uint64_t address)
{
    struct address_origin origin = {.allocation = address_find_allocation(gpu->snapshot, address)};
    struct cubin *cubin = kernel ? kernel_cubin(gpu, kernel) : NULL;
    if (!cubin)
        return origin;
    origin.variable = cubin_variable_at(cubin, address);
    const struct cubin_function *function = cubin_function_at(cubin, kernel->entry);
    const struct cubin_kernel *facts = function ? cubin_kernel_facts(cubin, function) : NULL;
    if (facts)
        find_argument(&origin, facts, &kernel->constants, address);
    return origin;
}

void address_set_origin(json_object *finding, const struct address_origin *origin, uint64_t address)
{
    if (origin->in_argument) {
        json_set_integer(finding, "argument", origin->argument);
        json_set_integer(finding, "argument_offset", (int64_t)origin->argument_offset);
    }
    if (origin->variable) {
        SCOPED_FREE char *name = demangle(origin->variable->name, DEMANGLE_SHORT);
        json_set_text(finding, "variable", name);
    }
    if (origin->allocation) {
        json_object *allocation = json_set(finding, "allocation", json_object_new_object());
        json_set_hex(allocation, "address", origin->allocation->address);
        json_set_integer(allocation, "size", (int64_t)origin->allocation->size);
        json_set_integer(allocation, "offset", (int64_t)(address - origin->allocation->address));
        json_set_text(allocation, "call", origin->allocation->call);
    }
}

static void describe_origin(struct buffer *text, const struct address_origin *origin,
                            uint64_t address)
{
    uint64_t offset = 0;
    if (origin->variable) {
        buffer_printf(text, " (");
        demangle_append(text, origin->variable->name, DEMANGLE_SHORT);
        offset = address - origin->variable->address;
    } else if (origin->in_argument) {
        buffer_printf(text, " (argument %u", origin->argument);
        offset = origin->argument_offset;
    } else if (origin->allocation) {
        buffer_printf(text, " (a %" PRIu64 "-byte allocation", origin->allocation->size);
        offset = address - origin->allocation->address;
    } else {
        return;
    }
    if (offset)
        buffer_printf(text, " + %s", text_count(offset, "byte").text);
    buffer_printf(text, ")");
}

void describe_polled_word(struct buffer *text, const struct gpu_state *gpu,
                          const struct thread *thread)
{
    const struct sass_poll *poll = thread_poll(thread);
    bool mbarrier = thread->state == STATE_MBARRIER;
    if (!poll->address.known) {
        buffer_printf(text, "%s whose address was not captured",
                      mbarrier ? "an mbarrier" : "a word");
        return;
    }
    buffer_printf(text, "%s%s0x%" PRIx64, mbarrier ? "the mbarrier at " : "",
                  polls_shared_memory(thread) ? "shared " : "", poll->address.bits);
    if (!polls_shared_memory(thread)) {
        struct address_origin origin = address_find_origin(
            gpu, &gpu->snapshot->kernels.items[thread->warp->kernel], poll->address.bits);
        describe_origin(text, &origin, poll->address.bits);
    }
    if (!mbarrier && poll->value.known)
        buffer_printf(text, ", which holds %s", phrase_word(poll->value.bits).text);
}

bool wait_for_the_same(const struct thread *a, const struct thread *b)
{
    const struct sass_poll *first = thread_poll(a);
    const struct sass_poll *second = thread_poll(b);
    if (a->state != b->state)
        return false;
    if (first->address.known && second->address.known) {
        if (first->address.bits == second->address.bits)
            return polls_shared_memory(a) == polls_shared_memory(b);
        if (a->state == STATE_MBARRIER)
            return false;
    }
    return first->instruction.pc == second->instruction.pc;
}
