/* Every stop, breakpoint and attach has an owner, and WARPSPY_ALLOW says who may make one. */
#include "tests/agent/fixture.h"

Test(owners, a_stop_ends_with_its_connection)
{
    begin_hung();
    struct peer *owner = peer_connect(job);
    call("subscribe", "{}");
    assert_at(peer_call(owner, "pause", "{}"), "reason", "pause");
    assert_at(peer_event(peer, "stop"), "id", "1");
    assert_at(peer_status(peer), "stop.reason", "pause");
    peer_close(peer_connect(job));
    assert_at(peer_status(peer), "state", "stopped");
    peer_close(owner);
    peer_event(peer, "resume");
    await_detached();
    end();
}

Test(owners, a_breakpoint_and_its_stop_end_with_their_connection)
{
    begin();
    struct peer *owner = peer_connect(job);
    assert_at(peer_call(owner, "break", "{'location': 'quick'}"), "owner", "connection");
    run("launch quick");
    call("wait", "{}");
    peer_close(owner);
    await_detached();
    assert_at(call("breakpoints", "{}"), "breakpoints", "[]");
    end();
}

Test(owners, an_attach_lasts_until_its_last_owner_lets_go)
{
    begin();
    struct peer *other = peer_connect(job);
    call("attach", "{}");
    peer_call(other, "attach", "{}");
    call("detach", "{}");
    dump();
    assert_at(peer_status(peer), "state", "attached");
    peer_close(other);
    await_detached();
    assert_at(peer_status(peer), "debugger.attaches", "1");
    end();
}

Test(owners, the_lease_outlives_connections_and_then_expires)
{
    begin("WARPSPY_LEASE=1h");
    struct peer *once = peer_connect(job);
    assert_at(peer_call(once, "break", "{'location': 'quick', 'lease': true}"), "owner", "lease");
    peer_close(once);
    run("launch quick");
    call("wait", "{}");
    cr_assert_gt(number_at(peer_status(peer), "lease"), 3000);
    call("delete", "{'all': true}");
    call("continue", "{}");
    await_detached();
    assert_at(peer_status(peer), "lease", "null");
    end();

    begin_hung("WARPSPY_LEASE=200ms");
    call("break", "{'location': 'quick', 'lease': true}");
    call("pause", "{'lease': true}");
    await_detached();
    assert_at(peer_status(peer), "breakpoints", "0");
    end();
}

Test(owners, a_request_can_lengthen_the_lease)
{
    begin_hung("WARPSPY_LEASE=10ms");
    call("pause", "{'lease': 3600}");
    call("focus", "{'lease': true}");
    cr_assert_gt(number_at(peer_status(peer), "lease"), 3000);
    call("continue", "{}");
    end();
}

Test(owners, the_lease_does_not_run_out_under_an_unanswered_request)
{
    begin("WARPSPY_LEASE=50ms");
    int64_t waiting = peer_send(peer, "wait", "{'lease': true}");
    call("break", "{'location': 'quick', 'lease': true}");
    clock_sleep(200 * MILLISECOND);
    run("launch quick");
    assert_at(peer_reply(peer, waiting), "result.reason", "breakpoint");
    await_detached();
    end();
}

Test(owners, any_client_may_continue_and_all_hear_of_it)
{
    begin_hung();
    struct peer *other = peer_connect(job);
    call("subscribe", "{}");
    peer_call(other, "subscribe", "{}");
    call("pause", "{}");
    peer_call(other, "continue", "{}");
    peer_event(peer, "resume");
    peer_event(other, "stop");
    peer_event(other, "resume");
    await_detached();
    end();
}

Test(owners, clients_that_vanish_at_any_moment_leave_nothing_behind)
{
    const char *const methods[] = {"dump", "pause", "attach", "break", "step", "registers"};
    begin_hung();
    for (size_t round = 0; round < 60; round++) {
        struct peer *brief = peer_connect(job);
        peer_send(brief, methods[round % COUNT_OF(methods)], "{'location': 'spin+0x20'}");
        clock_sleep((int64_t)round * 100 * MICROSECOND);
        peer_close(brief);
    }
    dump();
    await_detached();
    end();
}

Test(access, inspect_can_look_and_not_touch)
{
    const char *const denied[] = {"pause",      "continue",     "break", "delete", "enable",
                                  "disable",    "hold",         "step",  "until",  "core",
                                  "set_memory", "set_register", "attach"};
    begin_hung("WARPSPY_ALLOW=inspect");
    for (size_t index = 0; index < COUNT_OF(denied); index++) {
        json_object *refusal = peer_refusal(peer, denied[index], "{'location': 'spin'}");
        cr_assert_eq(number_at(refusal, "code"), ERROR_DENIED, "%s", denied[index]);
        assert_contains(text_at(refusal, "message"), "WARPSPY_ALLOW");
    }
    cr_assert_eq(run("count cudbgApiAttach"), 0);
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    call("registers", "{}");
    call("breakpoints", "{}");
    await_detached();
    end();
}

Test(access, control_cannot_write)
{
    begin_hung();
    call("pause", "{}");
    cr_assert_eq(refusal_code("set_register", "{'name': 'R1', 'value': 1}"), ERROR_DENIED);
    cr_assert_eq(refusal_code("set_memory", "{'address': %lu, 'data': 'AQ=='}", run("data")),
                 ERROR_DENIED);
    cr_assert_eq(run("count writeRegister") + run("count writeGlobalMemory"), 0);
}
