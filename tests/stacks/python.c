/* What no real interpreter can show; tests/python has the rest. */
#include "agent/stacks/python/threads.h"
#include "tests/stacks/fixture.h"

#define VERSION(minor) (0x030000f0 | (minor) << 16)

Test(python, unknown_versions_and_bad_offsets_are_refused)
{
    uint64_t runtime[128] = {0};
    struct python_layout layout;
    const uint32_t unknown[] = {0, VERSION(8), VERSION(13), VERSION(15), 0x030c00b1, 0x040900f0};
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        cr_expect_not(python_layout_read(&layout, unknown[i], &memory_trusted, (uint64_t)runtime));
    memcpy(runtime, "xdebugpy", sizeof *runtime);
    cr_assert(python_layout_read(&layout, VERSION(13), &memory_trusted, (uint64_t)runtime));
    runtime[29] = 4096; /* a frame's caller */
    cr_assert_not(python_layout_read(&layout, VERSION(13), &memory_trusted, (uint64_t)runtime));
}

static void point(uint64_t *structure, uint32_t offset, uint64_t value)
{
    structure[offset / sizeof value] = value;
}

Test(python, loops_and_wild_pointers_give_notes)
{
    static uint64_t runtime[64];
    static uint64_t interpreter[64];
    static uint64_t state[64];
    static uint64_t frame[64];
    SCOPED(memory_close) struct memory memory;
    struct python python = {.memory = &memory, .runtime = (uint64_t)runtime, .code_type = 1};
    cr_assert(memory_open(&memory, (uint32_t)getpid()));
    cr_assert(python_layout_read(&python.layout, VERSION(10), &memory, 0));
    const struct python_offsets *at = &python.layout.at;
    point(runtime, at->runtime_interpreters, (uint64_t)interpreter);
    point(interpreter, at->interpreter_threads, (uint64_t)state);
    point(state, at->thread_interpreter, (uint64_t)interpreter);
    point(state, at->thread_handle, pthread_self());
    point(state, at->thread_frame, (uint64_t)frame);
    point(frame, at->frame_code, (uint64_t)runtime);

    const uint64_t callers[] = {(uint64_t)frame, 8, 0};
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        point(frame, at->frame_caller, callers[i]);
        point(state, at->thread_next, callers[i] ? 0 : (uint64_t)state);
        struct snapshot *snapshot = look();
        python_threads_describe(&python, snapshot->pid, snapshot);
        cr_assert(has_note(snapshot, "changed while it was read"));
        cr_assert_eq(has_note(snapshot, "could not all be listed"), !callers[i]);
        cr_assert_eq(snapshot_thread(snapshot, (uint32_t)gettid())->frames.count, 0);
    }
}
