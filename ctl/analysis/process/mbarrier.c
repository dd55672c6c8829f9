/* mbarrier-wait: a phase of a barrier in shared memory that does not complete. */
#include <inttypes.h>

#include "ctl/analysis/process/address.h"
#include "ctl/analysis/process/rules.h"

/* The barrier's 64-bit word, which holds its counts negated. */
enum {
    EXPECTED_SHIFT = 1,
    BYTES_SHIFT = 21,
    PENDING_SHIFT = 43,
    PHASE_SHIFT = 63,
    ARRIVAL_BITS = 20,
    BYTE_BITS = 21,
};

struct mbarrier {
    uint32_t phase;
    uint32_t expected;
    uint32_t pending;
    int32_t bytes; /* negative when more have come than were announced */
};

static uint32_t negated_field(uint64_t word, unsigned shift, unsigned bits)
{
    return (uint32_t)(0 - (word >> shift)) & ((1U << bits) - 1);
}

static struct mbarrier decode_word(uint64_t word)
{
    int32_t bytes = (int32_t)negated_field(word, BYTES_SHIFT, BYTE_BITS);
    return (struct mbarrier){
        .phase = (uint32_t)(word >> PHASE_SHIFT),
        .expected = negated_field(word, EXPECTED_SHIFT, ARRIVAL_BITS),
        .pending = negated_field(word, PENDING_SHIFT, ARRIVAL_BITS),
        .bytes = bytes < 1 << (BYTE_BITS - 1) ? bytes : bytes - (1 << BYTE_BITS),
    };
}

enum suspicion {
    UNTOUCHED,
    SOME_ARRIVED,
    NOT_INITIALIZED,
    WRONG_BYTES,
};

unsigned mbarrier_suspicion(const struct thread *thread)
{
    const struct sass_value *word = &thread_poll(thread)->value;
    struct mbarrier state = decode_word(word->bits);
    if (!word->known)
        return UNTOUCHED;
    if (state.expected == 0 || state.pending > state.expected)
        return NOT_INITIALIZED;
    if (state.pending == 0 && state.bytes != 0)
        return WRONG_BYTES;
    return state.pending < state.expected || state.bytes != 0 ? SOME_ARRIVED : UNTOUCHED;
}

static struct phrase phrase_state(struct mbarrier state, enum suspicion suspicion)
{
    switch (suspicion) {
    case WRONG_BYTES:
        if (state.bytes < 0)
            return text_format("has all its arrivals, but got %d bytes more than were announced",
                               -state.bytes);
        return text_format("has all its arrivals, but still expects %d bytes", state.bytes);
    case NOT_INITIALIZED:
        return text_format(
            "holds no valid counts: it was not initialized, or has been overwritten");
    case SOME_ARRIVED:
        return text_format("still lacks %u of %s%s", state.pending,
                           text_count(state.expected, "arrival").text,
                           state.bytes > 0 ? text_format(" and %d bytes", state.bytes).text : "");
    default:
        return text_format("has had none of its %s in phase %u",
                           text_count(state.expected, "arrival").text, state.phase);
    }
}

static void set_state(json_object *finding, const struct sass_poll *poll, enum suspicion suspicion)
{
    static const char *const advice[] = {
        [UNTOUCHED] = "Check that producer and consumer run the same number of rounds, and the "
                      "parity that each waits for.",
        [SOME_ARRIVED] = "Compare the count given to mbarrier.init with the threads that arrive, "
                         "and look for ones that exit or skip the arrival.",
        [NOT_INITIALIZED] =
            "Check that mbarrier.init runs, with a block barrier after it, and that "
            "no buffer overlaps the barrier.",
        [WRONG_BYTES] = "Compare the count given to expect_tx with the sizes of the copies that "
                        "signal this barrier.",
    };
    struct mbarrier state = decode_word(poll->value.bits);
    json_set_hex(finding, "value", poll->value.bits);
    json_set_integer(finding, "phase", state.phase);
    json_set_integer(finding, "expected_arrivals", state.expected);
    json_set_integer(finding, "pending_arrivals", state.pending);
    json_set_integer(finding, "pending_bytes", state.bytes);
    json_set_text(finding, "advice", advice[suspicion]);
}

json_object *report_mbarrier(const struct kernel_view *kernel, const struct wait *wait)
{
    const struct thread *thread = wait->example->thread;
    const struct sass_poll *poll = thread_poll(thread);
    enum suspicion suspicion = (enum suspicion)mbarrier_suspicion(thread);
    enum priority priority = suspicion == WRONG_BYTES ? PRIORITY_BYTE_COUNT : PRIORITY_MBARRIER;
    json_object *finding = finding_add(kernel->findings, "mbarrier-wait",
                                       kernel->unsettled ? PRIORITY_VICTIM : priority);

    SCOPED(buffer_deinit) struct buffer text = {0};
    describe_state(&text, kernel->gpu, wait->example, wait->warps);
    finding_warps_row(finding, wait->example, wait->warps, buffer_text(&text));
    if (poll->address.known)
        json_set_hex(finding, "address", poll->address.bits);
    if (poll->value.known) {
        finding_summarize(finding, "the mbarrier at shared 0x%" PRIx64 " in block %s %s",
                          poll->address.bits,
                          phrase_index(thread->warp->block, kernel->facts->grid).text,
                          phrase_state(decode_word(poll->value.bits), suspicion).text);
        set_state(finding, poll, suspicion);
    } else {
        finding_summarize(finding, "%s %s", text_count(wait->warps, "warp").text,
                          buffer_text(&text));
        finding_note(finding, "The barrier's word is not in the snapshot, so its phase, arrivals "
                              "and bytes cannot be told.");
    }
    struct warp_range block = warps_block_of(kernel->warps, wait->example);
    json_set(finding, "waiting_warps", new_bit_numbers(block_warp_bits(block, STATE(MBARRIER))));
    finding_set_exited(finding, kernel->gpu, block);
    return finding;
}
