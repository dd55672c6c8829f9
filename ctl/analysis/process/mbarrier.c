/* Reads an mbarrier's word. */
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

static uint32_t negated_field(uint64_t word, unsigned shift, unsigned bits)
{
    return (uint32_t)(0 - (word >> shift)) & ((1U << bits) - 1);
}

struct mbarrier mbarrier_of(const struct thread *thread)
{
    struct sass_value word = thread_poll(thread)->value;
    if (!word.known)
        return (struct mbarrier){.condition = MBARRIER_UNTOUCHED};
    int32_t bytes = (int32_t)negated_field(word.bits, BYTES_SHIFT, BYTE_BITS);
    struct mbarrier barrier = {
        .phase = (uint32_t)(word.bits >> PHASE_SHIFT),
        .expected = negated_field(word.bits, EXPECTED_SHIFT, ARRIVAL_BITS),
        .pending = negated_field(word.bits, PENDING_SHIFT, ARRIVAL_BITS),
        .bytes = bytes < 1 << (BYTE_BITS - 1) ? bytes : bytes - (1 << BYTE_BITS),
    };
    if (barrier.expected == 0 || barrier.pending > barrier.expected)
        barrier.condition = MBARRIER_NOT_INITIALIZED;
    else if (barrier.pending == 0 && barrier.bytes != 0)
        barrier.condition = MBARRIER_WRONG_BYTES;
    else if (barrier.pending < barrier.expected || barrier.bytes != 0)
        barrier.condition = MBARRIER_SOME_ARRIVED;
    return barrier;
}
