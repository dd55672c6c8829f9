/* The one-shot commands. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "ctl/debugger/show.h"
#include "ctl/render/text.h"
#include "tests/debug/subject.h"

Test(commands, list_what_is_loaded_and_resident)
{
    struct job *job = subject_stop_at("-G", "load");
    cr_assert_eq(json_length(member_at(cli_json(job, "contexts"), "contexts")), 1);
    json_object *functions = cli_json(job, "functions", "POLY");
    cr_assert_eq(json_length(member_at(functions, "functions")), 1);
    assert_at(functions, "functions.0.symbol", "_Z10polynomiali");
    assert_at(functions, "functions.0.kernel", "false");
    assert_contains(cli_text(job, "functions", "t*form"), "transform");
    assert_at(cli_json(job, "kernels"), "kernels.0.warps", "4");
    assert_contains(cli_text(job, "kernels"), "transform<<<2,64>>>");

    const char *module = text_at(cli_json(job, "modules"), "modules.0.module");
    cli_text(job, "modules", module, "-o", job_path(job, "saved.cubin"));
    SCOPED(buffer_deinit) struct buffer saved = {0};
    cr_assert(file_read(job_path(job, "saved.cubin"), SIZE_MAX, &saved, NULL));
    cr_assert(strncmp(buffer_text(&saved), "\177ELF", 4) == 0);
    assert_refused(job_cli(job, "modules", module), 2, "-o FILE");
}

Test(commands, choose_a_thread_for_once_or_for_the_stop)
{
    struct job *job = subject_stop_at("-G", "load");
    assert_at(cli_json(job, "regs", "r4", "--block=0", "--thread=5"), "registers",
              "{\"R4\":\"0x40005\"}");
    assert_at(cli_json(job, "focus"), "thread.thread", "[33,0,0]");
    cli_text(job, "focus", "--thread", "7");
    assert_at(cli_json(job, "print", "threadIdx.x + 100 * blockIdx.x + 1000 * blockDim.x"), "value",
              "64107");
    assert_at(cli_json(job, "regs"), "registers.UR4", "0x4");
    assert_refused(job_cli(job, "regs", "R999"), 1, "no register");
    cr_assert_eq(job_cli(job, "bt", "--block", "9").status, 1);
    assert_refused(job_cli(job, "bt", "--lane", "32"), 2, "--lane");
    assert_refused(job_cli(job, "bt", "--lane", "3", "--block", "0"), 2, "not by both");
}

Test(commands, show_lanes)
{
    struct job *job = subject_stop_at("-G", "load");
    json_object *lanes = cli_json(job, "lanes");
    assert_at(lanes, "divergent", "false");
    assert_at(lanes, "lanes.31.thread", "[63,0,0]");
    assert_at(lanes, "lanes.31.line", subject_line("load"));
    assert_contains(cli_text(job, "lanes"), "0-31");
}

Test(commands, show_callers_and_their_variables)
{
    struct job *job = subject_stop_at("-G", "in polynomial");
    json_object *backtrace = cli_json(job, "bt");
    assert_at(backtrace, "frames.0.function", "polynomial");
    assert_at(backtrace, "frames.1.line", subject_line("call"));
    assert_at(cli_json(job, "locals"), "locals.0.name", "base");
    assert_at(cli_json(job, "locals", "--frame", "1"), "locals.0.name", "data");
    assert_refused(job_cli(job, "locals", "--frame", "2"), 1, "no frame 2");
}

Test(commands, show_inlined_frames_and_arguments_of_optimized_code)
{
    struct job *job = subject_stop_at("-lineinfo", "in twice");
    json_object *backtrace = cli_json(job, "bt");
    assert_at(backtrace, "frames.0.function", "twice");
    assert_at(backtrace, "frames.0.inlined", "true");
    assert_at(backtrace, "frames.1.line", subject_line("store"));
    cr_assert_eq(strtol(text_at(cli_json(job, "args"), "arguments.1.value"), NULL, 0), 3);
    assert_refused(job_cli(job, "locals"), 1, "-G");
}

Test(commands, step_into_out_of_and_over)
{
    struct job *job = subject_stop_at("-G", "load");
    int64_t pc = number_at(cli_json(job, "focus"), "thread.pc");
    cr_assert_eq(number_at(cli_json(job, "step", "-i", "2"), "focus.pc"), pc + 32);
    cr_assert_eq(number_at(cli_json(job, "si"), "focus.pc"), pc + 48);
    assert_contains(cli_text(job, "next"), "value = polynomial(value);");
    assert_at(cli_json(job, "step"), "focus.function", "_Z10polynomiali");
    assert_at(cli_json(job, "finish"), "focus.line", subject_line("call"));
    json_object *arrival = cli_json(job, "until", subject_location("store"), "--warp", "1:40");
    assert_at(arrival, "arrived", "1");
    assert_at(arrival, "focus.line", subject_line("store"));
    assert_refused(job_cli(job, "step", "0"), 2, "at least 1");
    assert_refused(job_cli(job, "until", "transform", "--warp", "3"), 2, "BLOCK:THREAD");
}

Test(commands, print_and_change_variables)
{
    struct job *job = subject_stop_at("-G", "result");
    assert_at(cli_json(job, "args"), "arguments.2.members.1.members.2.value", "2.5");
    assert_at(cli_json(job, "print", "primes[1]", "+", "primes[3]"), "value", "10");
    assert_at(cli_json(job, "print", "-f", "x", "primes[3]"), "value", "0x7");
    assert_at(cli_json(job, "set", "var", "value", "=", "6 * 7"), "value", "42");
    assert_contains(cli_text(job, "locals"), "value = 42");
    cli_text(job, "set", "--", "$R4", "-1");
    assert_at(cli_json(job, "regs", "$R4"), "registers.R4", "0xffffffff");
    assert_refused(job_cli(job, "set", "R4", "1"), 1, "starts with $");
    assert_refused(job_cli(job, "print", "missing"), 1, "missing");
    assert_refused(job_cli(job, "set", "value"), 2, "to what");
}

Test(commands, read_and_write_memory)
{
    struct job *job = subject_stop_at("-G", "result");
    assert_at(cli_json(job, "mem", "primes", "4", "--type=i32"), "values",
              "[\"2\",\"3\",\"5\",\"7\"]");
    assert_at(cli_json(job, "mem", "greeting", "--type=string"), "values.0", "\"tab\\x09here\"");
    assert_at(cli_json(job, "mem", "218", "--space=param", "-n1"), "values.0", "0x00000003");

    cli_text(job, "set", "--address=&tile[1]", "--type=f16", "1.5", "2");
    json_object *shared = cli_json(job, "mem", "tile", "-n1", "--page=1");
    assert_at(shared, "space", "shared");
    assert_at(shared, "values.0", "0x40003e00");
    assert_at(cli_json(job, "mem", "tile", "-n2", "--block=0"), "values.1", "0x00000000");

    assert_refused(job_cli(job, "mem", "0x10"), 1, "global memory at 0x10");
    struct cli_result partial = job_cli(job, "mem", "--json", "data", "--type=u8", "-n1000000");
    cr_assert_eq(partial.status, 1);
    cr_assert_eq(number_at(partial.json, "size") + number_at(partial.json, "unreadable"), 1000000);
    assert_refused(job_cli(job, "mem", "0", "--space=texture"), 2, "not a space");
    assert_refused(job_cli(job, "mem", "0", "--count=99999999"), 2, "--count");
}

Test(commands, a_write_reaches_the_program_and_needs_permission)
{
    struct job *job = subject_load("-G", "write");
    struct phrase data = text_format("%" PRIx64, job_do(job, "data"));
    cli_text(job, "set", "--address", data.text, "77");
    cr_assert_eq(job_do(job, "data read"), 77);

    job = subject_load("-G", "control");
    data = text_format("%" PRIx64, job_do(job, "data"));
    assert_refused(job_cli(job, "set", "--address", data.text, "77"), 1, "WARPSPY_ALLOW");
    cr_assert_eq(job_do(job, "data read"), 0);
}

Test(commands, list_source)
{
    struct job *job = subject_stop_at("-lineinfo", "result");
    json_object *listing = cli_json(job, "list", "-n3");
    assert_at(listing, "lines.1.line", subject_line("result"));
    assert_at(listing, "lines.1.current", "true");
    assert_contains(cli_text(job, "list", "polynomial"), "int product");
    assert_refused(job_cli(job, "list", "--source-map", SOURCE_ROOT "=/moved"), 1,
                   "/moved/tests/debug/subject.cu");
}

Test(commands, disassemble)
{
    struct job *job = subject_stop_at("-lineinfo", "result");
    assert_refused(
        job_run(job, WORDS("/usr/bin/env", "WARPSPY_NVDISASM=/missing", CLI_PATH, "disasm")), 1,
        "WARPSPY_NVDISASM");
    assert_refused(
        job_run(job, WORDS("/usr/bin/env", "WARPSPY_NVDISASM=false", CLI_PATH, "disasm")), 1,
        "nvdisasm failed");
    json_object *listing = cli_json(job, "disasm", "-n4");
    assert_at(listing, "instructions.2.current", "true");
    assert_at(listing, "instructions.2.address", text_at(cli_json(job, "focus"), "thread.pc"));
    assert_at(cli_json(job, "disasm", "$pc"), "instructions.0.current", "true");
    assert_contains(cli_text(job, "disasm", "transform", "--all"), "BAR.SYNC");
}

Test(commands, leave_a_running_gpu_running)
{
    static const char *const permissions[] = {"control", "inspect"};
    for (size_t i = 0; i < COUNT_OF(permissions); i++) {
        struct job *job = subject_load("-lineinfo", permissions[i]);
        job_do(job, "hang launch transform grid=2 block=64 hold at=0x20");
        assert_at(cli_json(job, "bt"), "frames.0.function", "transform");
        cr_assert_eq(job_cli(job, "bt", "--block=7").status, 1);
        job_do(job, "release");
        job_do(job, "sync");
        peer_await(peer_connect(job), "state", "standby");
    }
}

Test(commands, looking_does_not_release_a_program_that_waits)
{
    struct job *job = job_start("WARPSPY_WAIT=1");
    job_do(job, "start");
    assert_contains(cli_text(job, "functions"), "quick");
    job_send(job, "launch quick");
    assert_at(cli_json(job, "wait"), "reason", "start");
}

Test(commands, attach_catches_a_fault)
{
    struct job *job = subject_load("-lineinfo", "control");
    cli_text(job, "attach");
    job_do(job, "launch transform grid=1 block=32 fault=load at=0x20");
    assert_at(cli_json(job, "wait"), "reason", "fault");
    assert_at(cli_json(job, "bt"), "frames.0.function", "transform");
}

Test(commands, a_fault_quotes_its_own_line_and_not_where_the_warp_stopped)
{
    struct job *job = job_start();
    const char *path = job_path(job, "kernel.cu");
    FILE *source = fopen(path, "w");
    cr_assert(source && fputs("faults();\nstops();\n", source) >= 0 && fclose(source) == 0);
    json_object *stop = job_keep(
        json_tokener_parse("{\"reason\": \"fault\", \"line\": 1, \"focus\": {\"line\": 2}}"));
    json_set_text(stop, "file", path);
    json_set_text(json_get(stop, "focus"), "file", path);

    cr_redirect_stdout();
    show_stop(stop);
    cr_assert_eq(fclose(stdout), 0);
    char shown[1024] = "";
    cr_assert_gt(fread(shown, 1, sizeof shown - 1, cr_get_redirected_stdout()), 0);
    assert_contains(shown, "1  faults();");
}

Test(commands, hold_stops_at_a_module_load)
{
    struct job *job = subject_load("-lineinfo", "control");
    assert_at(cli_json(job, "hold"), "modules", "true");
    job_send(job, "load");
    assert_at(cli_json(job, "wait"), "reason", "module");
    cli_text(job, "detach");
    cli_text(job, "continue");
    cr_assert_eq(job_receive(job), 0);
    peer_await(peer_connect(job), "state", "standby");
}
