/* Setting, hitting and removing breakpoints. */
#include "tests/agent/fixture.h"

Test(breakpoints, pending_until_the_function_loads)
{
    begin();
    call("subscribe", "{}");
    json_object *breakpoint = call("break", "{'location': 'caller'}");
    assert_at(breakpoint, "number", "1");
    assert_at(breakpoint, "sites", "[]");
    assert_at(peer_event(peer, "breakpoint"), "action", "set");
    run("launch quick");
    run("launch caller grid=2");
    json_object *resolved = peer_event(peer, "breakpoint");
    assert_at(resolved, "action", "resolved");
    json_object *stop = call("wait", "{}");
    assert_at(stop, "breakpoint", "1");
    assert_at(stop, "focus.kernel", "caller");
    assert_at(stop, "focus.pc", text_at(resolved, "breakpoint.sites.0.address"));
    cr_assert_eq(run("count kernels"), 1);
    assert_at(call("delete", "{'number': 1}"), "deleted", "[1]");
    call("continue", "{}");
    await_detached();
    end();
}

Test(breakpoints, in_a_function_that_ran_before_the_attach)
{
    begin();
    run("repeat 1 launch quick + launch caller");
    run("launch meet");
    assert_at(call("break", "{'location': 'quick'}"), "sites.0.function", "quick");
    cr_assert_eq(run("count breakpoints"), 1);
}

Test(breakpoints, from_the_very_first_kernel)
{
    job = job_start_program(WORDS(CLI_PATH, "run", "--break", "quick", "--", TARGET_PATH),
                            WORDS("LD_PRELOAD="));
    run("start");
    run("launch quick block=1");
    assert_at(job_cli(job, "wait", "--json").json, "reason", "breakpoint");
    cr_assert_eq(run("count kernels"), 0);
    cr_assert_eq(job_cli(job, "continue").status, 0);
    end();
}

static void expect_stop_in(const char *function)
{
    assert_at(call("wait", "{}"), "focus.function", function);
    call("continue", "{}");
}

Test(breakpoints, several_from_the_environment_on_every_device)
{
    begin("WARPSPY_BREAK=quick; meet", "STANDIN_DEVICES=2");
    run("launch quick");
    expect_stop_in("quick");
    run("start device=1");
    run("launch meet");
    assert_at(call("wait", "{}"), "focus.device", "1");
    call("continue", "{}");
    end();
}

Test(breakpoints, a_name_covers_every_template_instance)
{
    const char *const locations[] = {"scale", "sca*"};
    for (size_t index = 0; index < COUNT_OF(locations); index++) {
        begin();
        call("break", "{'location': '%s'}", locations[index]);
        run("launch _Z5scaleIfEvPT_");
        expect_stop_in("_Z5scaleIfEvPT_");
        run("launch _Z5scaleIiEvPT_");
        expect_stop_in("_Z5scaleIiEvPT_");
        end();
    }
}

Test(breakpoints, by_offset_by_address_and_on_any_kernel)
{
    begin();
    uint64_t entry = pc_of(stop_at("*", "spin"));
    call("break", "{'location': 'spin+0x20'}");
    call("break", "{'location': '*%#lx'}", entry + 0x40);
    call("continue", "{}");
    cr_assert_eq(pc_of(call("wait", "{}")), entry + 0x20);
    call("continue", "{}");
    cr_assert_eq(pc_of(call("wait", "{}")), entry + 0x40);
    call("continue", "{}");
    end();
}

Test(breakpoints, two_at_one_address_are_independent)
{
    begin();
    call("break", "{'location': 'quick'}");
    call("break", "{'location': 'quick+0'}");
    run("launch quick");
    expect_stop_in("quick");
    run("sync");
    call("delete", "{'number': 1}");
    run("launch quick");
    assert_at(call("wait", "{}"), "breakpoint", "2");
}

Test(breakpoints, conditions_pick_a_block_and_a_thread)
{
    begin();
    call("break", "{'location': 'quick', 'block': [2, 1, 0], 'thread': [37, 0, 0]}");
    run("launch quick grid=2,2 block=64");
    run("launch quick grid=3,2 block=32");
    run("sync");
    run("launch quick grid=3,2 block=64");
    json_object *stop = call("wait", "{}");
    assert_at(stop, "focus.block", "[2,1,0]");
    assert_at(stop, "focus.thread", "[37,0,0]");
    assert_at(stop, "focus.lane", "5");
    call("continue", "{}");
    end();
}

Test(breakpoints, a_count_lets_hits_pass)
{
    begin();
    call("break", "{'location': 'quick', 'after': 3}");
    run("repeat 6 launch quick");
    call("wait", "{}");
    cr_assert_eq(run("count kernels"), 3);
    assert_at(call("breakpoints", "{}"), "breakpoints.0.hits", "4");
}

Test(breakpoints, a_temporary_one_stops_once)
{
    begin();
    stop_at("quick", "quick");
    assert_at(call("breakpoints", "{}"), "breakpoints", "[]");
    call("continue", "{}");
    run("launch quick");
    await_detached();
    end();
}

Test(breakpoints, can_be_disabled_and_enabled)
{
    begin();
    call("break", "{'location': 'quick'}");
    assert_at(call("disable", "{'number': 1}"), "disabled", "[1]");
    assert_at(call("breakpoints", "{}"), "breakpoints.0.enabled", "false");
    run("launch quick");
    run("sync");
    assert_at(call("enable", "{'all': true}"), "enabled", "[1]");
    run("launch quick");
    expect_stop_in("quick");
    cr_assert_eq(refusal_code("delete", "{'number': 2}"), ERROR_NOT_FOUND);
    cr_assert_eq(refusal_code("delete", "{}"), MESSAGE_INVALID_PARAMS);
    end();
}

Test(breakpoints, survive_unloading_and_a_device_reset)
{
    const char *const reloads[] = {"unload + load", "close reset + start"};
    begin();
    call("break", "{'location': 'quick'}");
    for (size_t index = 0; index < COUNT_OF(reloads); index++) {
        run("launch quick");
        expect_stop_in("quick");
        run("repeat 1 %s", reloads[index]);
        assert_at(call("breakpoints", "{}"), "breakpoints.0.sites", "[]");
    }
    run("launch quick");
    expect_stop_in("quick");
    end();
}

Test(breakpoints, a_misspelt_name_gets_suggestions)
{
    begin();
    assert_contains(text_at(call("break", "{'location': 'calller'}"), "suggestions"), "caller");
    cr_assert_eq(refusal_code("break", "{'location': ''}"), MESSAGE_INVALID_PARAMS);
    cr_assert_eq(refusal_code("break", "{'location': 7}"), MESSAGE_INVALID_PARAMS);
    end();
}

Test(breakpoints, a_dumping_one_saves_a_snapshot_and_carries_on)
{
    begin("WARPSPY_BREAK_DUMP=meet");
    run("launch meet block=64");
    run("sync");
    const struct snapshot *saved = await_report();
    cr_assert_str_eq(saved->trigger, "breakpoint");
    cr_assert(saved->samples.items[0].warps.items[0].at_breakpoint);
    end();
}

Test(breakpoints, waiting_can_time_out)
{
    begin();
    cr_assert_eq(refusal_code("wait", "{'timeout': 0.02}"), ERROR_TIMEOUT);
    cr_assert_eq(job_cli(job, "wait", "--timeout", "50ms").status, ERROR_TIMEOUT);
    end();
}

Test(holds, the_first_kernel_waits_for_a_client)
{
    job = job_start("WARPSPY_WAIT=on");
    job_send(job, "repeat 1 start + launch quick + sync");
    peer = peer_connect(job);
    assert_at(call("wait", "{}"), "reason", "start");
    call("break", "{'location': 'quick'}");
    call("continue", "{}");
    expect_stop_in("quick");
    cr_assert_eq(job_receive(job), 0);
    end();
}

Test(holds, with_no_client_the_first_kernel_waits_for_the_lease)
{
    job = job_start("WARPSPY_WAIT=on", "WARPSPY_LEASE=100ms");
    run("start");
    run("launch quick");
    end();
}

Test(holds, a_client_can_stop_at_each_module_load)
{
    begin();
    call("hold", "{'modules': true}");
    for (int round = 0; round < 2; round++) {
        job_send(job, "load");
        json_object *stop = call("wait", "{}");
        assert_at(stop, "reason", "module");
        assert_contains(text_at(call("modules", "{}"), "modules"), text_at(stop, "module"));
        call("continue", "{}");
        cr_assert_eq(job_receive(job), 0);
    }
    call("hold", "{'modules': false}");
    run("load");
    await_detached();
    end();
}
