#include "ctl/analysis/places.h"

#include "cubin/cubin.h"
#include "cubin/sass/flow.h"

/* A warp that waits at a barrier shows up to six instructions further on. */
static void resolve(struct symbolizer *symbolizer, struct place *place)
{
    struct cubin *cubin = symbolizer_cubin(symbolizer, place->kernel, place->pc);
    if (!cubin || !sass_supports(cubin_architecture(cubin)))
        return;
    struct sass_code code = {.cubin = cubin, .architecture = cubin_architecture(cubin)};
    struct sass_instruction barrier;
    uint64_t poll;
    /* The instruction that polls stands for itself, and for the one after it. */
    place->polling =
        (sass_find_poll(&code, place->pc, &poll) && poll != place->pc) ||
        (sass_find_poll(&code, place->pc + SASS_INSTRUCTION_SIZE, &poll) && poll == place->pc);
    if (place->polling)
        place->counts_as = poll;
    else if (sass_find_barrier(&code, place->pc, &barrier))
        place->counts_as = barrier.pc;
}

struct place place_table_find(struct place_table *places, uint32_t kernel, uint64_t pc)
{
    struct place *place = &places->slots[(pc / SASS_INSTRUCTION_SIZE + kernel) % PLACE_SLOTS];
    if (place->kernel != kernel || place->pc != pc) {
        *place = (struct place){.kernel = kernel, .pc = pc, .counts_as = pc};
        resolve(places->symbolizer, place);
    }
    return *place;
}

struct place place_of_warp(struct place_table *places, const struct snapshot_sample *sample,
                           const struct snapshot_warp *warp)
{
    if (warp->at_breakpoint)
        return (struct place){.kernel = warp->kernel, .pc = warp->pc, .counts_as = warp->pc};
    for (uint32_t lane = 0; warp->lane_pcs != SNAPSHOT_NONE && lane < WARP_LANES; lane++) {
        if (!(warp->valid_lanes >> lane & 1))
            continue;
        struct place place =
            place_table_find(places, warp->kernel, snapshot_lane_pc(sample, warp, lane));
        if (place.polling)
            return place;
    }
    return place_table_find(places, warp->kernel, warp->pc);
}
