/* What one client does must not cost the others, or the job, too much. */
#include "agent/server/connection.h"
#include "tests/agent/fixture.h"

Test(sharing, a_brief_pause_is_no_stop_to_the_others)
{
    begin_hung();
    struct peer *other = peer_connect(job);
    int64_t waiting = peer_send(other, "wait", "{}");
    assert_at(call("pause", "{'brief': true}"), "brief", "true");
    assert_at(peer_status(other), "stop.id", "1");
    assert_at(peer_call(other, "pause", "{}"), "id", "2");
    assert_at(peer_reply(other, waiting), "result.id", "2");
    cr_assert_eq(refusal_code("continue", "{'stop': 1}"), ERROR_STATE);
    call("continue", "{'stop': 2}");
    await_detached();
    end();
}

Test(sharing, held_bytes_are_bounded_in_all)
{
    struct connection first = {0};
    struct connection second = {0};
    struct error error = {0};
    cr_assert(connection_hold(&first, &(struct buffer){.size = CONNECTION_HELD_LIMIT}, NULL));
    cr_assert(connection_hold(&first, &(struct buffer){.size = CONNECTION_HELD_LIMIT - 1}, NULL));
    cr_assert_not(connection_hold(&second, &(struct buffer){.size = 2}, &error));
    cr_assert_eq(error.code, ERROR_LIMIT);
    connection_drop_held(&first);
    cr_assert(connection_hold(&second, &(struct buffer){.size = 2}, NULL));
}
