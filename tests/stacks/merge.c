#include "ctl/sources/stacks/merge.h"

#include "tests/stacks/fixture.h"

/* One letter a frame. In `python`, a capital is an entry. In `native`, E is the evaluation
 * function, i another of the interpreter's, and any other a library's. */
static void check(const char *native, const char *python, enum snapshot_unwinding unwinding,
                  const char *expected)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    struct snapshot_thread *thread = vector_push(&snapshot.threads);
    thread->unwinding = unwinding;
    for (const char *letter = python; *letter; letter++)
        *vector_push(&thread->frames) = (struct snapshot_frame){
            .python = true, .function = strndup(letter, 1), .entry = *letter < 'a'};
    struct snapshot_frame frames[16];
    for (size_t i = 0; native[i]; i++)
        frames[i] = (struct snapshot_frame){
            .function = native[i] == 'E' ? "_PyEval_EvalFrameDefault.cold" : (char *)native + i,
            .object = strchr("Ei", native[i]) ? "/python" : "/library"};
    merge_frames(thread, frames, strlen(native), "/python");
    char found[32] = "";
    for (size_t i = 0; i < thread->frames.count; i++)
        found[i] = thread->frames.items[i].function[0];
    cr_expect_str_eq(found, expected);
}

Test(merge, each_evaluation_becomes_its_frames)
{
    check("1iEi2iEi3", "aBcD", SNAPSHOT_UNWINDING_WHOLE, "1iaB2cD3");
    check("1E2", "aBcD", SNAPSHOT_UNWINDING_PARTIAL, "1aB2cD");
    check("1i", "aB", SNAPSHOT_UNWINDING_PARTIAL, "1iaB");
    check("1iE2", "", SNAPSHOT_UNWINDING_WHOLE, "1i_2");
    check("", "aB", SNAPSHOT_UNWINDING_NONE, "aB");
}

Test(merge, frames_that_do_not_pair_up_stay_together)
{
    check("1E2E3E4", "aBcD", SNAPSHOT_UNWINDING_WHOLE, "1aBcD234");
    check("1E2E3", "ABC", SNAPSHOT_UNWINDING_WHOLE, "1ABC23");
}
