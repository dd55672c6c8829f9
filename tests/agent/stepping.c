/* Moving one warp while the rest stay stopped. */
#include "tests/agent/fixture.h"

#define INSTRUCTION "'by': 'instruction'"

static uint64_t pc_of_thread(int block, int thread)
{
    return (uint64_t)number_at(
        call("backtrace", "{'at': {'block': [%d, 0, 0], 'thread': [%d, 0, 0]}}", block, thread),
        "thread.pc");
}

Test(stepping, moves_the_focus_alone)
{
    begin();
    json_object *first = stop_at("spin", "spin grid=2 block=64");
    json_object *stop = call("step", "{" INSTRUCTION "}");
    assert_at(stop, "reason", "step");
    cr_assert_eq(number_at(stop, "id"), number_at(first, "id") + 1);
    cr_assert_eq(pc_of(stop), pc_of(first) + STEP);
    cr_assert_eq(pc_of(call("step", "{" INSTRUCTION ", 'count': 3}")), pc_of(first) + 4 * STEP);
    cr_assert_eq(pc_of_thread(0, 32), pc_of(first));
    stop = call("step", "{" INSTRUCTION ", 'at': {'block': [1, 0, 0]}}");
    assert_at(stop, "focus.block", "[1,0,0]");
    cr_assert_eq(pc_of(stop), pc_of(first) + STEP);
    call("continue", "{}");
    end();
}

Test(stepping, a_dump_afterwards_still_has_every_warp)
{
    begin();
    uint64_t entry = pc_of(stop_at("spin", "spin grid=2 block=64"));
    cr_assert_eq(dumped_warps(), 4);
    call("step", "{" INSTRUCTION "}");
    const struct snapshot_sample *sample = dump()->samples.items;
    cr_assert_eq(sample->warps.count, 4);
    cr_assert(sample->warps.items[0].pc == entry + STEP && sample->warps.items[1].pc == entry);
}

Test(stepping, into_a_call_and_out_again)
{
    begin();
    uint64_t call_site = pc_of(stop_at("caller+0x20", "caller"));
    assert_at(call("step", "{" INSTRUCTION "}"), "focus.function", "_Z6helperv");
    json_object *trace = call("backtrace", "{}");
    cr_assert_eq(json_length(json_get(trace, "frames")), 2);
    cr_assert_eq((uint64_t)number_at(trace, "frames.1.pc"), call_site + STEP);
    cr_assert_eq(pc_of(call("step", "{'by': 'finish'}")), call_site + STEP);
    call("continue", "{}");
    end();
}

Test(stepping, across_a_barrier)
{
    begin();
    uint64_t entry = pc_of(stop_at("meet", "meet block=128"));
    json_object *stop = call("step", "{" INSTRUCTION ", 'count': 4}");
    cr_assert_eq(pc_of(stop), entry + 4 * STEP, "%s", text_at(stop, ""));
    call("continue", "{}");
    end();
}

/* Asked to step there, the real driver would never return. */
Test(stepping, at_a_barrier_that_never_opens_gives_up)
{
    begin();
    run("hang launch meet block=64 hold at=0x10 straggler");
    call("pause", "{}");
    json_object *stop =
        call("step", "{" INSTRUCTION ", 'timeout': 0.5, 'at': {'thread': [0, 0, 0]}}");
    cr_assert_not_null(json_get(stop, "note"), "%s", text_at(stop, ""));
    call("continue", "{}");
    end();
}

Test(stepping, off_the_end_of_the_kernel)
{
    begin();
    stop_at("quick", "quick block=64");
    json_object *stop = call("step", "{" INSTRUCTION ", 'count': 20}");
    assert_contains(text_at(stop, "note"), "exit");
    call("continue", "{}");
    end();
}

Test(stepping, chosen_warps_run_to_a_location)
{
    begin();
    uint64_t entry = pc_of(stop_at("spin", "spin grid=3 block=64"));
    json_object *stop = call("until", "{'location': 'spin+0x50', 'warps': ["
                                      "{'block': [0, 0, 0], 'thread': [32, 0, 0]},"
                                      "{'block': [2, 0, 0], 'thread': [0, 0, 0]}]}");
    assert_at(stop, "arrived", "2");
    cr_assert_eq(pc_of_thread(0, 32), entry + 0x50);
    cr_assert_eq(pc_of_thread(2, 0), entry + 0x50);
    cr_assert_eq(pc_of_thread(0, 0), entry);
    cr_assert_eq(pc_of_thread(1, 0), entry);
    call("continue", "{}");
    end();
}

Test(stepping, needs_a_stop_and_a_warp)
{
    begin_hung();
    cr_assert_eq(refusal_code("step", "{}"), ERROR_STATE);
    call("pause", "{}");
    cr_assert_eq(refusal_code("step", "{'by': 'leap'}"), MESSAGE_INVALID_PARAMS);
    cr_assert_eq(refusal_code("step", "{'at': {'block': [9, 0, 0]}}"), ERROR_NOT_FOUND);
    cr_assert_eq(refusal_code("until", "{'location': 'nowhere'}"), ERROR_NOT_FOUND);
    call("continue", "{}");
    end();
}
