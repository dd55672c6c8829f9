/* register-wait and warp-wait. */
#include "ctl/render/findings/words.h"

enum {
    ROW_LIMIT = 3
};

void word_register_wait(json_object *out, const struct finding *finding)
{
    const struct register_pool *pool = &finding->registers;
    json_object *groups = add_list(out, "warpgroups");
    struct phrase terms = {""};
    uint32_t request = 0;
    for (size_t i = 0; i < pool->groups; i++) {
        json_object *group = add_item(groups);
        uint32_t wanted = MAXIMUM(pool->held[i], pool->requested[i]);
        json_set_integer(group, "registers", wanted);
        json_set_boolean(group, "waits", pool->requested[i] != 0);
        request = MAXIMUM(request, pool->requested[i]);
        if (wanted)
            terms = text_format("%s%s%u", terms.text, *terms.text ? " + " : "", wanted);
    }
    struct phrase sums = {"the rest of the block does not give enough back"};
    if (pool->available && pool->wanted > pool->available)
        sums = text_format("the block's warpgroups would hold %s = %u, of %u", terms.text,
                           pool->wanted, pool->available);
    summarize(out, "%s ask%s setmaxnreg for %u registers a thread, but %s",
              phrase_warps(finding).text, verb_ending(finding->warps), request, sums.text);
    set_example(out, finding, finding->example->lanes);
    json_set_integer(out, "wanted_registers", pool->wanted);
    json_set_integer(out, "available_registers", pool->available);
    add_warps_row(out, finding, (struct tally){finding->example, finding->warps});
    add_tally_rows(out, finding, ROW_LIMIT);
    add_exited_warps(out, finding);
    advise(out,
           "The counts given to setmaxnreg must add up to at most %u over the block's %s, which is "
           "what it was launched with.",
           pool->available, text_count(pool->groups, "warpgroup").text);
}

void word_warp_wait(json_object *out, const struct finding *finding)
{
    const struct lanes *lanes = &finding->lanes;
    const struct snapshot_warp *warp = finding->example->warp;
    /* The name, and the words. */
    static const char *const operations[][2] = {
        [SASS_SHUFFLE] = {"shuffle", "a shuffle"},
        [SASS_VOTE] = {"vote", "a vote"},
        [SASS_COLLECTIVE] = {"collective", "a match or reduction"},
        [SASS_WARP_BARRIER] = {"syncwarp", "__syncwarp"},
    };
    const char *const *operation = operations[lanes->operation];
    summarize(out, "%s of warp %u in block %s wait%s at %s%s, but %s went elsewhere",
              phrase_lanes(lanes->waiting).text, warp->first_thread / WARP_LANES,
              phrase_block(finding, warp).text,
              verb_ending((uint64_t)__builtin_popcount(lanes->waiting)), operation[1],
              lanes->mask ? text_format(" with the mask 0x%x", lanes->mask).text : "",
              phrase_lanes(lanes->missing).text);
    set_example(out, finding, lanes->waiting);
    json_set_text(out, "operation", operation[0]);
    if (lanes->mask)
        json_set_hex(out, "mask", lanes->mask);
    json_set_hex(out, "missing_lanes", lanes->missing);
    place_row(add_row(out, "%s lanes at %s", finding->warps == 1 ? "has" : "have", operation[1]),
              finding, (struct tally){finding->example, finding->warps}, finding->pc);
    place_row(add_row(out, "the missing lanes are here"), finding,
              (struct tally){finding->example, 0}, lanes->missing_pc);
    add_tally_rows(out, finding, ROW_LIMIT);
    advise(out, "Every lane that the mask names must get there, or exit. Move the call out of the "
                "branch, or take its mask from a __ballot_sync before the branch.");
}
