/* The text form, from reports written by hand. */
#include "ctl/render/report/report.h"
#include "tests/report/printed.h"
#include "tests/support/sandbox.h"

#define PROCESS "'pid': 7, 'command': 'python -u train.py', 'time': 100, "
#define KERNEL                                                                                    \
    "'devices': [{'index': 0, 'name': 'NVIDIA H100'}], 'kernels': [{'name': 'reduce', 'device': " \
    "0, "                                                                                         \
    "'grid': [9,1,1], 'block': [64,1,1], 'warps': 4, 'resident_blocks': 2, 'total_blocks': 9}], "
#define ROW(warps)                                                                               \
    "{'warps': " #warps ", 'text': 'poll', 'pc': '0x100', 'frames': [{'function': 'atomicAdd', " \
    "'file': '/usr/local/cuda/include/device_atomic_functions.hpp', 'line': 1}, {'function': "   \
    "'barrier', 'file': '/src/sync.cuh', 'line': 18}, {'function': 'reduce', 'offset': '0x40'}]}"
#define CAUSE(rows)                                                                                \
    "'findings': [{'kind': 'spin-wait', 'role': 'cause', 'summary': 'they spin', 'kernel_index': " \
    "0, "                                                                                          \
    "'launch': 0, 'waited': 42, 'details': [" rows "]}], "
#define GROUP                                                                                     \
    "'groups': [{'kernel_index': 0, 'warps': 4, 'blocks': 2, 'frames': [{'pc': '0x110', 'line': " \
    "99, 'file': 'next.cu'}]}], "

static const char *printed(const char *members, bool full)
{
    SCOPED(buffer_deinit) struct buffer source = {0};
    buffer_printf(&source, "{%s}", members);
    SCOPED_JSON json_object *report = json_tokener_parse(source.data);
    cr_assert(report, "%s", source.data);
    return printed_by(report_print, report, full);
}

Test(print, opens_with_the_answer_and_shows_each_place_once)
{
    const char *text = printed(PROCESS KERNEL CAUSE(ROW(4)) GROUP, false);
    cr_assert_str_eq(text, "pid 7 train.py, GPU 0 (H100): stuck for 42 s in reduce<<<9,64>>>\n"
                           "Cause: they spin [spin-wait]\n"
                           "  4 warps poll  barrier  sync.cuh:18 ← reduce+0x40\n"
                           "\n"
                           "reduce<<<9,64>>>: 4 warps in 2 of 9 blocks\n");
}

Test(print, says_stuck_only_when_proven_or_after_ten_seconds)
{
#define SPIN(members) \
    PROCESS KERNEL    \
        "'findings': [{'kind': 'spin-wait', 'role': 'cause', 'kernel_index': 0, " members "}]"
    assert_contains(printed(SPIN("'waited': 9"), false), ": waiting for 9 s in reduce");
    assert_contains(printed(SPIN("'waited': 10"), false), ": stuck for 10 s in reduce");
    assert_contains(printed(SPIN("'waited': 2, 'proven': true"), false),
                    ": stuck for 2 s in reduce");
}

Test(print, leads_with_the_users_frame_and_gives_a_generated_files_path)
{
#define FRAMES(frames) PROCESS KERNEL CAUSE("{'warps': 4, 'text': 'poll', 'frames': [" frames "]}")
    assert_contains(printed(FRAMES("{'file': '/v/site-packages/ops/util.py', 'line': 3}, "
                                   "{'function': 'mine', 'file': '/src/model.py', 'line': 8}"),
                            false),
                    "poll  mine  model.py:8\n");
    assert_contains(
        printed(FRAMES("{'file': '/tmp/torchinductor_me/ab/cab.py', 'line': 3}"), false),
        " /tmp/torchinductor_me/ab/cab.py:3\n");
}

Test(print, groups_that_the_findings_leave_out_are_shown)
{
    const char *report = PROCESS KERNEL CAUSE(ROW(1)) GROUP;
    assert_contains(printed(report, false), "4 warps  ?  next.cu:99  in 2 blocks");
    assert_contains(printed(report, true), "next.cu:99");
}

Test(print, stacks_start_at_the_users_code)
{
    const char *report = PROCESS KERNEL CAUSE(
        "") "'launches': [{'kernel': 'reduce', 'stack': ['(a+0x1)', 'cudaLaunchKernel+0x2 "
            "(a+0x2)', "
            "'_Z4stepi+0x3 (a+0x3)']}], 'python_stacks': 'Thread 0x2 (most recent call first):\\n"
            "  in worker\\n\\nThread 0x1 (most recent call first):\\n  in train\\n'";
    const char *text = printed(report, false);
    assert_contains(text, "launched from:\n  step+0x3 (a+0x3)\n");
    assert_contains(text, "(--full has all 2):\n  in train\n");
    assert_contains(printed(report, true), "cudaLaunchKernel");
    assert_contains(printed(report, true), "in worker");
}

Test(print, a_launch_stack_skips_to_the_users_frames)
{
    const char *report =
        PROCESS KERNEL CAUSE("") "'launches': [{'stack': ["
                                 "'a+0x1 (/lib/x.so+0x1)', 'b+0x1 (/lib/x.so+0x2)',"
                                 "'c+0x1 (/lib/x.so+0x3)', 'd+0x1 (/lib/x.so+0x4)',"
                                 "'(/lib/x.so+0x5)', 'main+0x1 (./train+0x6)',"
                                 "'_start+0x1 (./train+0x7)']}]";
    assert_contains(printed(report, false),
                    "launched from:\n  main+0x1 (./train+0x6)\n  ... and 6 more frames (--full)\n");
}

Test(print, says_why_the_gpu_was_not_read)
{
    const char *text =
        printed(PROCESS "'unavailable': 'MPS is on', 'calls': [{'thread': 8, 'call': "
                        "'cuCtxSynchronize', 'since': 40}]",
                false);
    assert_contains(text, "the GPU could not be read\nNot read: MPS is on\n");
    assert_contains(text, "thread 8 has been in cuCtxSynchronize for 1 min\n");
}

Test(print, does_not_grow_with_the_job)
{
    static const char *const lists[][2] = {
        {"findings", "{'role': 'victim', 'summary': 'waits'}"},
        {"kernels", "{'warps': 1}"},
        {"groups", "{'kernel_index': 0, 'warps': 1}"},
        {"calls", "{}"},
        {"streams", "{}"},
    };
    SCOPED(buffer_deinit) struct buffer report = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        buffer_printf(&report, "'%s': [", lists[i][0]);
        for (int copy = 0; copy < 200; copy++)
            buffer_printf(&report, "%s,", lists[i][1]);
        buffer_printf(&report, "],");
    }
    const char *text = printed(report.data, false);
    size_t lines = 0;
    for (const char *c = text; *c; c++)
        lines += *c == '\n';
    cr_assert_leq(lines, 24, "%s", text);
    assert_contains(text, "197 more kernels");
    assert_contains(text, "198 warps  at 198 other places");
}
