#include "ctl/analysis/places.h"

#include "cubin/cubin.h"
#include "cubin/sass/flow.h"

enum {
    RECENT_PLACES = 4,
};

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left;
    const struct place *b = right;
    return a->kernel != b->kernel ? COMPARE(a->kernel, b->kernel) : COMPARE(a->pc, b->pc);
}

/* Neighbours are mostly at the same few addresses, so this leaves little to sort. */
static bool add_place(place_table *places, uint32_t kernel, uint64_t pc)
{
    struct place place = {.kernel = kernel, .pc = pc};
    for (size_t back = 1; back <= MINIMUM(places->count, RECENT_PLACES); back++) {
        if (compare_places(&place, &places->items[places->count - back]) == 0)
            return true;
    }
    return vector_append(places, place);
}

static bool collect(const struct snapshot_sample *sample, place_table *places)
{
    bool added = true;
    vector_each (warp, &sample->warps) {
        added &= add_place(places, warp->kernel, warp->pc);
        for (uint32_t lane = 0; warp->lane_pcs != SNAPSHOT_NONE && lane < WARP_LANES; lane++) {
            if (warp->valid_lanes >> lane & 1)
                added &= add_place(places, warp->kernel, snapshot_lane_pc(sample, warp, lane));
        }
    }
    return added;
}

/* A warp that waits at a barrier shows up to six instructions further on. */
static void resolve(struct symbolizer *symbolizer, struct place *place)
{
    struct cubin *cubin = symbolizer_cubin(symbolizer, place->kernel, place->pc);
    place->counts_as = place->pc;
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

bool place_table_build(const struct snapshot *snapshot, struct symbolizer *symbolizer,
                       place_table *places)
{
    if (!collect(&snapshot->samples.items[0], places))
        return false;
    if (places->count)
        qsort(places->items, places->count, sizeof *places->items, compare_places);
    size_t distinct = 0;
    vector_each (place, places) {
        if (distinct == 0 || compare_places(place, &places->items[distinct - 1]) != 0)
            places->items[distinct++] = *place;
    }
    places->count = distinct;
    vector_each (place, places)
        resolve(symbolizer, place);
    return true;
}

void place_table_deinit(place_table *places)
{
    vector_deinit(places);
}

struct place place_table_find(const place_table *places, uint32_t kernel, uint64_t pc)
{
    struct place wanted = {.kernel = kernel, .pc = pc, .counts_as = pc};
    const struct place *found = places->count ? bsearch(&wanted, places->items, places->count,
                                                        sizeof wanted, compare_places)
                                              : NULL;
    return found ? *found : wanted;
}

struct place place_of_warp(const place_table *places, const struct snapshot_sample *sample,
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
