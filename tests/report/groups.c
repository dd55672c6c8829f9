/* Grouping, on invented warps with no code. */
#include "ctl/render/report/report.h"
#include "tests/support/chance.h"
#include "tests/support/sandbox.h"

static struct snapshot snapshot;
static struct snapshot_sample *sample;

static void start(void)
{
    snapshot_deinit(&snapshot);
    vector_append(&snapshot.devices, (struct snapshot_device){.sm_count = 8, .warps_per_sm = 64});
    for (int i = 0; i < 2; i++)
        vector_append(&snapshot.kernels,
                      (struct snapshot_kernel){.image = SNAPSHOT_NONE, .grid = {50, 1, 1}});
    sample = vector_push(&snapshot.samples);
}

TestSuite(groups, .init = start);

static struct snapshot_warp *add_warp(uint64_t pc, uint32_t block)
{
    uint32_t index = (uint32_t)sample->warps.count;
    struct snapshot_warp *warp = vector_push(&sample->warps);
    *warp = (struct snapshot_warp){.pc = pc,
                                   .block = {.x = block},
                                   .first_thread = index * WARP_LANES,
                                   .valid_lanes = UINT32_MAX,
                                   .lane_pcs = SNAPSHOT_NONE,
                                   .sm = (uint16_t)(index / 64),
                                   .slot = index % 64};
    return warp;
}

static void move_first_lane(struct snapshot_warp *warp, uint64_t pc)
{
    warp->lane_pcs = (uint32_t)sample->lane_pcs.count;
    for (int lane = 0; lane < WARP_LANES; lane++)
        vector_append(&sample->lane_pcs, lane ? warp->pc : pc);
}

static struct snapshot_probe *add_probe(uint32_t warp, uint64_t caller)
{
    struct snapshot_probe *probe = vector_push(&sample->probes);
    *probe = (struct snapshot_probe){.warp = warp, .pc = sample->warps.items[warp].pc};
    vector_append(&probe->callers, caller);
    return probe;
}

static json_object *report(void)
{
    return job_keep(report_build(&snapshot, REPORT_PLACEMENT, NULL));
}

Test(groups, stacks_that_agree_speak_for_the_place)
{
    for (uint32_t i = 0; i < 10; i++)
        add_warp(0x100, i / 4);
    add_probe(2, 0x900);
    add_probe(7, 0x900);
    add_probe(8, 0x500)->steps = 1;
    add_probe(9, 0x500)->pc = 0x200;
    json_object *groups = json_get(report(), "groups");
    cr_assert_eq(json_length(groups), 1);
    assert_at(groups, "0.blocks", "3");
    assert_at(groups, "0.frames.1.pc", "0x900");
}

Test(groups, stacks_that_differ_are_not_guessed_for_the_rest)
{
    for (uint32_t i = 0; i < 10; i++)
        add_warp(0x100, 0);
    add_probe(0, 0x900);
    add_probe(1, 0x500);
    add_probe(2, 0x900);
    json_object *groups = json_get(report(), "groups");
    assert_at(groups, "0.warps", "7");
    assert_at(groups, "0.frames.1", "null");
    assert_at(groups, "1.warps", "2");
    assert_at(groups, "1.frames.1.pc", "0x900");
    assert_at(groups, "2.frames.1.pc", "0x500");
}

Test(groups, a_divergent_warp_counts_once)
{
    add_warp(0x100, 0);
    move_first_lane(add_warp(0x100, 0), 0x200);
    json_object *groups = json_get(report(), "groups");
    cr_assert_eq(json_length(groups), 1);
    assert_at(groups, "0.lanes", "63");
    assert_at(groups, "0.elsewhere.0.lanes", "1");
    assert_at(groups, "0.elsewhere.0.frames.0.pc", "0x200");
}

Test(groups, an_unreadable_image_is_noted)
{
    vector_append(&snapshot.images, (struct snapshot_image){0, {(uint8_t *)strdup("junk"), 4}});
    snapshot.kernels.items->image = 0;
    add_warp(0x100, 0);
    assert_contains(text_at(report(), "notes"), "unreadable");
}

static void assert_accounts_for(json_object *built, uint64_t lanes)
{
    uint64_t warps = 0;
    uint64_t previous = UINT64_MAX;
    json_each (group, json_get(built, "groups")) {
        cr_assert_leq(json_hex(group, "warps"), previous);
        previous = json_hex(group, "warps");
        warps += previous;
        lanes -= json_hex(group, "lanes");
        json_each (branch, json_get(group, "elsewhere"))
            lanes -= json_hex(branch, "lanes");
    }
    cr_assert(warps == sample->warps.count && lanes == 0);
    vector_each (warp, &sample->warps) {
        json_object *cell =
            json_at(json_at(member_at(built, "placement.0.sms"), warp->sm), warp->slot);
        json_object *group = json_at(json_get(built, "groups"), (size_t)json_object_get_int(cell));
        cr_assert_eq(number_at(group, "frames.0.pc"), (int64_t)warp->pc);
        cr_assert_eq(number_at(group, "kernel_index"), warp->kernel);
    }
}

Test(groups, every_warp_and_lane_is_counted_once_in_any_order)
{
    uint64_t seed = 8;
    for (int round = 0; round < 40; round++) {
        start();
        uint64_t lanes = 0;
        uint64_t blocks[2] = {0};
        for (uint32_t count = 1 + chance_below(&seed, 400); count; count--) {
            uint64_t pc = 16 * chance_below(&seed, 6);
            struct snapshot_warp *warp = add_warp(pc, chance_below(&seed, 50));
            warp->kernel = chance_below(&seed, 2);
            warp->valid_lanes = (uint32_t)chance_next(&seed) | 2;
            if (chance_below(&seed, 4) == 0)
                move_first_lane(warp, 16 * chance_below(&seed, 6));
            lanes += (unsigned)__builtin_popcount(warp->valid_lanes);
            blocks[warp->kernel] |= UINT64_C(1) << warp->block.x;
        }
        json_object *built = report();
        assert_accounts_for(built, lanes);
        cr_assert_eq(number_at(built, "kernels.1.resident_blocks"),
                     __builtin_popcountll(blocks[1]));

        struct snapshot_warp *warps = sample->warps.items;
        struct snapshot_warp first = warps[0];
        warps[0] = warps[sample->warps.count - 1];
        warps[sample->warps.count - 1] = first;
        cr_assert(json_object_equal(json_get(built, "groups"), json_get(report(), "groups")));
    }
}
