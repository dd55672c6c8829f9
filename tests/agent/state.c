/* Reading and changing registers and memory. */
#include <elf.h>

#include "tests/agent/fixture.h"

Test(state, a_running_gpu_is_stopped_just_for_the_request)
{
    begin_hung();
    json_object *reply = call("registers", "{'at': {'block': [1, 0, 0], 'thread': [35, 0, 0]}}");
    assert_at(reply, "thread.lane", "3");
    assert_at(reply, "registers.5", "0x50023");
    assert_at(reply, "uniform_registers.7", "0x7");
    cr_assert_eq(json_length(json_get(reply, "registers")), 32);
    await_detached();
    end();
}

Test(state, the_focus_moves_and_fills_in_selectors)
{
    begin_hung();
    call("pause", "{}");
    json_object *thread = call("focus", "{'at': {'block': [1, 0, 0], 'thread': [40, 0, 0]}}");
    assert_at(call("focus", "{}"), "", text_at(thread, ""));
    assert_at(call("focus", "{'at': {'thread': [2, 0, 0]}}"), "block", "[1,0,0]");
    assert_at(call("focus", "{'at': {'sm': 0, 'slot': 1, 'lane': 4}}"), "thread", "[36,0,0]");
    cr_assert_eq(refusal_code("focus", "{'at': {'thread': [64, 0, 0]}}"), ERROR_NOT_FOUND);
    peer_refusal(peer, "focus", "{'at': {'sm': 500, 'slot': 70, 'lane': 40}}");
    assert_at(peer_status(peer), "stop.focus.thread", "[36,0,0]");
}

Test(state, contexts_modules_and_images)
{
    job = job_start();
    run("init");
    uint64_t context = run("context");
    run("load");
    peer = peer_connect(job);
    json_object *contexts = call("contexts", "{}");
    cr_assert_eq((uint64_t)number_at(contexts, "contexts.0.context"), context);
    assert_at(contexts, "contexts.0.modules", "2");
    json_object *modules = call("modules", "{}");
    assert_at(modules, "modules.0.system", "true");
    assert_at(modules, "modules.1.system", "false");
    call("image", "{'module': '%s'}", text_at(modules, "modules.1.module"));
    SCOPED(buffer_deinit) struct buffer image = {0};
    peer_read_held(peer, &image);
    cr_assert_eq(image.size, (size_t)number_at(modules, "modules.1.size"));
    cr_assert_eq(memcmp(image.data, ELFMAG, SELFMAG), 0);
    cr_assert_eq(refusal_code("image", "{'module': '0x1'}"), ERROR_NOT_FOUND);
    end();
}

static const char *read_word(const char *space, uint64_t address)
{
    return text_at(call("memory", "{'space': '%s', 'address': '%#lx', 'size': 4}", space, address),
                   "data");
}

Test(state, every_memory_space_can_be_read)
{
    begin();
    run("preset shared 0x400 01020304");
    run("preset local 0xfffc00 05060708");
    json_object *stop = stop_at("large", "large arguments=090a0b0c");
    cr_assert_str_eq(read_word("shared", 0x400), "AQIDBA==");
    cr_assert_str_eq(read_word("local", 0xfffc00), "BQYHCA==");
    cr_assert_str_eq(read_word("param", 0x218), "CQoLDA==");
    cr_assert_str_eq(read_word("constant", 0x218), "CQoLDA==");
    cr_assert_str_eq(read_word("code", pc_of(stop)), "GHkAAA==");
    cr_assert_str_eq(read_word("global", run("data")), "AAAAAA==");
    cr_assert_str_eq(read_word("generic", run("data")), "AAAAAA==");
    cr_assert_eq(refusal_code("memory", "{'address': '0x1000', 'size': 4}"), ERROR_DRIVER);
    cr_assert_eq(refusal_code("memory", "{'address': 0, 'size': 1048577}"), MESSAGE_INVALID_PARAMS);
    cr_assert_eq(refusal_code("memory", "{'space': 'outer', 'address': 0, 'size': 4}"),
                 MESSAGE_INVALID_PARAMS);
}

Test(state, global_memory_can_be_read_with_no_kernel_running)
{
    begin();
    cr_assert_str_eq(read_word("global", run("data")), "AAAAAA==");
    end();
}

Test(state, a_write_reaches_the_program)
{
    begin("WARPSPY_ALLOW=write");
    stop_at("quick", "quick");
    call("set_memory", "{'address': '%#lx', 'data': 'KgAAAA=='}", run("data"));
    call("set_memory", "{'space': 'shared', 'address': '0x404', 'data': 'AQIDBA=='}");
    cr_assert_str_eq(read_word("shared", 0x404), "AQIDBA==");
    peer_refusal(peer, "set_memory", "{'space': 'code', 'address': '0x0', 'data': 'AQ=='}");
    call("continue", "{}");
    cr_assert_eq(run("data read"), 42);
    end();
}

Test(state, a_register_write_changes_one_thread)
{
    begin("WARPSPY_ALLOW=write");
    stop_at("quick", "quick");
    call("set_register", "{'name': 'R4', 'value': '0xbeef'}");
    call("set_register", "{'name': 'ur4', 'value': 9}");
    call("set_register", "{'name': 'P2', 'value': 1}");
    call("set_register", "{'name': 'P0', 'value': 1}");
    call("set_register", "{'name': 'UP1', 'value': 1}");
    json_object *own = call("registers", "{}");
    assert_at(own, "registers.4", "0xbeef");
    assert_at(own, "uniform_registers.4", "0x9");
    cr_assert_eq(number_at(own, "predicates"), 5);
    cr_assert_eq(number_at(own, "uniform_predicates"), 2);
    assert_at(call("registers", "{'at': {'thread': [1, 0, 0]}}"), "registers.4", "0x40001");
    const char *const bad[] = {"R", "R999", "P8", "X1", "R4x", "R-1"};
    for (size_t index = 0; index < COUNT_OF(bad); index++)
        peer_refusal(peer, "set_register", "{'name': '%s', 'value': 1}", bad[index]);
}
