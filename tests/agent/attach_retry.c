/* A driver that is not ready for an attach at the first try. */
#include "tests/agent/fixture.h"

static void assert_dump_takes(const char *failures, uint64_t requests, uint64_t initializations)
{
    begin_hung();
    uint64_t before = run("count initialize");
    run("fail %s", failures);
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    cr_assert_eq(run("count cudbgApiAttach"), requests);
    cr_assert_eq(run("count initialize") - before, initializations);
    end();
}

Test(attach_retry, a_ready_driver_is_asked_once)
{
    assert_dump_takes("", 1, 1);
}

Test(attach_retry, a_refusal_that_passes)
{
    assert_dump_takes("attachRefused*2", 3, 1);
}

Test(attach_retry, a_slow_start)
{
    assert_dump_takes("initialize*2", 1, 3);
}

Test(attach_retry, a_refusal_that_lasts_is_reported_and_leaves_no_trace)
{
    begin_hung();
    run("fail attachRefused");
    const struct snapshot *snapshot = peer_dump(peer, "{}");
    cr_assert_not_null(snapshot->unavailable);
    assert_contains(snapshot->unavailable, "ATTACH_NOT_POSSIBLE");
    cr_assert_gt(run("count cudbgApiAttach"), 1);
    run("fail");
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    end();
}
