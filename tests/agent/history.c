/* What the agent knows without the debugger API: launches, blocked calls, waits and events. */
#include "tests/agent/fixture.h"

Test(history, is_bounded_and_keeps_the_latest)
{
    begin();
    run("repeat 20000 launch quick");
    run("launch caller");
    json_object *history = call("launches", "{'limit': 4096}");
    assert_at(history, "total", "20001");
    cr_assert_leq(json_length(json_get(history, "launches")), 4096);
    history = call("launches", "{'limit': 2}");
    assert_at(history, "launches.0.sequence", "20000");
    assert_at(history, "launches.1.kernel", "caller");
    cr_assert_eq(json_length(json_get(call("launches", "{}"), "launches")), 100);
    cr_assert_eq(refusal_code("launches", "{'limit': 4097}"), MESSAGE_INVALID_PARAMS);
    end();
}

Test(history, has_wall_clock_times)
{
    begin();
    int64_t before = clock_wall();
    run("launch quick");
    int64_t time = json_seconds(member_at(call("launches", "{}"), "launches.0"), "time");
    cr_assert(time > before - SECOND && time < clock_wall() + SECOND);
    cr_assert_lt(llabs(json_seconds(peer_status(peer), "last_launch") - time), SECOND);
}

/* Only the first asks the driver about its kernel. */
Test(history, a_later_launch_is_recorded_like_the_first)
{
    static const char *const forms[] = {"", "extended", "cooperative", "stream=1",
                                        "extended stream=2"};
    static const char *const fields[] = {"call",  "kernel",       "stream", "grid",
                                         "block", "shared_bytes", "thread"};
    begin();
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        run("load");
        int64_t before = clock_wall();
        run("repeat 2000 launch quick grid=2,3,4 block=5,6,7 shared=8 %s", forms[i]);
        int64_t after = clock_wall();
        json_object *launches = member_at(call("launches", "{'limit': 2000}"), "launches");
        json_object *first = json_object_array_get_idx(launches, 0);
        int64_t previous = before - 100 * MILLISECOND;
        json_each (launch, launches) {
            for (size_t field = 0; field < COUNT_OF(fields); field++) {
                json_object *value = json_get(launch, fields[field]);
                cr_assert(value && json_object_equal(value, json_get(first, fields[field])),
                          "%s of %s", fields[field], json_object_to_json_string(launch));
            }
            int64_t time = json_seconds(launch, "time");
            cr_assert(time >= previous && time <= after + 100 * MILLISECOND);
            previous = time;
        }
    }
    end();
}

/* Each load gives new handles, and in all there are over twice as many as a thread remembers. */
Test(history, names_stay_right_among_many_functions)
{
    static const char *const names[] = {"quick", "caller"};
    begin();
    run("repeat 600 load + launch quick + launch caller + launch quick + launch caller");
    json_object *launches = member_at(call("launches", "{'limit': 4096}"), "launches");
    cr_assert_eq(json_length(launches), 2400);
    size_t count = 0;
    json_each (launch, launches)
        assert_at(launch, "kernel", names[count++ % COUNT_OF(names)]);
    end();
}

static int64_t time_at(json_object *launches, size_t index)
{
    return json_seconds(json_object_array_get_idx(launches, index), "time");
}

Test(history, a_launch_after_a_burst_and_a_pause_has_a_new_time)
{
    begin();
    run("repeat 1000 launch quick");
    clock_sleep(300 * MILLISECOND);
    run("launch quick");
    json_object *launches = member_at(call("launches", "{'limit': 2}"), "launches");
    cr_assert_gt(time_at(launches, 1) - time_at(launches, 0), 200 * MILLISECOND);
    end();
}

Test(history, every_launch_has_its_own_time_when_asked)
{
    begin("WARPSPY_EXACT_TIMES=on");
    run("repeat 2000 launch quick");
    json_object *launches = member_at(call("launches", "{'limit': 2000}"), "launches");
    /* Not each with the next: a double tells times apart to a quarter of a microsecond. */
    for (size_t i = 10; i < 2000; i++)
        cr_assert_gt(time_at(launches, i), time_at(launches, i - 10), "launch %zu", i);
    end();
}

static void check_turns(const char *kernel)
{
    enum {
        LAUNCHES = 4000,
        TURN = 10,
        RESOLUTION = 256 /* nanoseconds that a double tells apart */
    };
    begin();
    for (int round = 0; round < LAUNCHES / TURN / 2; round++) {
        run("thread repeat %d launch %s", TURN, kernel);
        run("join");
        run("repeat %d launch quick", TURN);
    }
    json_object *launches = member_at(call("launches", "{'limit': %d}", LAUNCHES), "launches");
    for (size_t i = 0; i < LAUNCHES; i++)
        assert_at(json_object_array_get_idx(launches, i), "kernel",
                  i / TURN % 2 ? "quick" : kernel);
    for (size_t i = TURN; i < LAUNCHES; i += TURN)
        cr_assert_gt(time_at(launches, i) - time_at(launches, i - 1), RESOLUTION, "launch %zu", i);
    end();
}

Test(history, threads_that_take_turns_on_a_stream_stay_in_order)
{
    check_turns("caller");
}

Test(history, a_launch_stays_behind_another_threads_collective)
{
    check_turns("ncclDevKernel_AllReduce_Sum_f32_RING_LL");
}

Test(history, a_thread_that_goes_between_streams_has_each_launch_on_its_own)
{
    begin();
    const uint64_t streams[] = {run("stream 1"), run("stream 2"), run("stream 2")};
    run("repeat 2000 launch quick stream=1 + launch quick stream=2 + launch quick stream=2");
    json_object *launches = member_at(call("launches", "{'limit': 4096}"), "launches");
    cr_assert_eq(json_length(launches), 4096);
    int64_t before = 6000 - 4096;
    json_each (launch, launches) {
        cr_assert_eq((uint64_t)number_at(launch, "stream"), streams[before % 3]);
        cr_assert_eq(number_at(launch, "sequence"), ++before);
    }
    end();
}

Test(history, counts_every_thread_and_outlives_them)
{
    begin();
    for (int round = 0; round < 4; round++) {
        for (int thread = 1; thread <= 8; thread++) {
            run("stream %d", thread);
            run("thread repeat 500 launch quick stream=%d", thread);
        }
        call("launches", "{}");
        run("join");
    }
    json_object *history = call("launches", "{}");
    assert_at(history, "total", "16000");
    assert_at(history, "launches.0.kernel", "quick");
    cr_assert_neq(number_at(history, "launches.0.thread"), job->pid);
    end();
}

Test(history, names_survive_unloading)
{
    begin();
    run("launch caller");
    run("unload");
    assert_at(call("launches", "{}"), "launches.0.kernel", "caller");
    run("load");
    run("launch meet");
    run("close reset");
    assert_at(call("launches", "{}"), "launches.1.kernel", "meet");
}

Test(history, knows_which_thread_is_blocked_in_which_call)
{
    const char *const calls[][2] = {{"sync", "cuCtxSynchronize"},
                                    {"sync stream=0", "cuStreamSynchronize"},
                                    {"record + sync event=0", "cuEventSynchronize"},
                                    {"copy blocking", "cuMemcpyHtoD"},
                                    {"unload", "cuModuleUnload"}};
    begin();
    for (size_t index = 0; index < COUNT_OF(calls); index++) {
        run("thread repeat 1 " SPIN " + %s", calls[index][0]);
        job_await(job, strstr(text_at(peer_status(peer), "calls.0.call"), calls[index][1]));
        const struct snapshot *snapshot = dump();
        cr_assert_eq(snapshot->calls.count, 1);
        cr_assert_str_eq(snapshot->calls.items[0].thread_name, "worker");
        cr_assert_not(snapshot->calls.items[0].held);
        run("release");
        run("join");
        assert_at(peer_status(peer), "calls", "[]");
    }
    end();
}

Test(history, knows_what_a_stream_waits_for)
{
    begin();
    uint64_t word = run("wait-value stream=1");
    uint64_t event = run("record stream=1");
    run("wait-event stream=2");
    run("wait-value batch stream=3");
    run("host hold stream=4");
    call("attach", "{'force': true}");
    const struct snapshot *snapshot = dump();
    cr_assert_eq(snapshot->samples.items[0].warps.count, 0);
    cr_assert_eq(snapshot->waits.count, 4);
    const struct snapshot_wait *waits = snapshot->waits.items;
    cr_assert(waits[0].kind == SNAPSHOT_WAIT_VALUE && waits[0].address == word);
    cr_assert(waits[0].wanted == 1 && waits[0].width == 4 && waits[0].flags == WAIT_EQUAL);
    cr_assert(waits[0].current_known && waits[0].current == 0);
    cr_assert(waits[1].kind == SNAPSHOT_WAIT_EVENT && waits[1].address == event);
    cr_assert_eq(waits[1].source_stream, run("stream 1"));
    cr_assert(waits[2].kind == SNAPSHOT_WAIT_VALUE && waits[2].address == word);
    cr_assert_eq(waits[3].kind, SNAPSHOT_WAIT_CALLBACK);
    job_await(job, dump()->waits.items[3].running_thread != 0);
    assert_at(job_cli(job, "dump", "--json").json, "findings.0.kind", "stream-wait");
    run("release");
    run("sync");
    cr_assert_eq(dump()->waits.count, 0);
    end();
}

Test(history, counts_collectives_also_through_graphs)
{
    begin();
    run("repeat 3 launch ncclDevKernel_AllReduce_Sum_f32_RING_LL + launch quick");
    run("capture stream=1");
    run("repeat 2 launch ncclDevKernel_AllReduce_Sum_f32_RING_LL stream=1");
    run("instantiate stream=1");
    run("repeat 5 graph");
    const struct snapshot *snapshot = dump();
    cr_assert_eq(snapshot->collectives.count, 1);
    cr_assert_eq(snapshot->collectives.items[0].launches, 3 + 2 * 5);
}

Test(history, records_launch_stacks_only_when_asked)
{
    begin_hung();
    cr_assert_eq(dump()->launches.items[0].stack.count, 0);
    begin_hung("WARPSPY_LAUNCH_STACKS=on");
    const char *stack = text_at(call("launches", "{}"), "launches.0.stack");
    assert_contains(stack, "standin_target");
    cr_assert_null(strstr(stack, "libwarpspy"), "%s", stack);
}

Test(history, streams_events_without_attaching)
{
    begin();
    call("subscribe", "{}");
    assert_at(peer_event(peer, "context"), "action", "created");
    assert_at(peer_event(peer, "module"), "action", "loaded");
    run("launch caller grid=3");
    json_object *launch = peer_event(peer, "launch");
    assert_at(launch, "kernel", "caller");
    assert_at(launch, "grid", "[3,1,1]");
    run("unload");
    assert_at(peer_event(peer, "module"), "action", "unloaded");
    run("close reset");
    assert_at(peer_event(peer, "context"), "action", "destroyed");
    cr_assert_eq(run("count cudbgApiAttach"), 0);
}

Test(history, a_subscriber_can_skip_the_past)
{
    begin();
    call("subscribe", "{'history': false}");
    uint64_t module = run("load");
    cr_assert_eq((uint64_t)number_at(peer_event(peer, "module"), "module"), module);
}

Test(history, a_burst_shows_as_dropped_events)
{
    begin();
    call("subscribe", "{}");
    run("repeat 50000 launch quick");
    cr_assert_gt(number_at(peer_event(peer, "dropped"), "count"), 0);
    end();
}
