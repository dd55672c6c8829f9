/* Native stacks, from the copy to the named frames. Built with -O2 -g. */
#include <alloca.h>
#include <errno.h>

#include "ctl/sources/stacks/resolve.h"
#include "snapshot/file.h"
#include "tests/stacks/fixture.h"

#define APART __attribute__((noinline, used))
#define NO_TAIL_CALL() __asm__ volatile("")

static atomic_int line;
static atomic_bool never;

static inline __attribute__((always_inline)) void inlined(void)
{
    line = __LINE__ + 1;
    pause_for_ever(NULL);
}

APART static void inner(void)
{
    inlined();
    NO_TAIL_CALL();
}

APART static void outer(void *unused)
{
    (void)unused;
    inner();
    NO_TAIL_CALL();
}

/* The user's functions, innermost first. A sanitizer may add frames of its own. */
static void check_functions(const struct snapshot_thread *thread, const char *expected)
{
    SCOPED(buffer_deinit) struct buffer names = {0};
    vector_each (frame, &thread->frames) {
        if (frame->origin == SNAPSHOT_ORIGIN_USER && frame->file && strstr(frame->file, "tests/"))
            buffer_printf(&names, "%s%s", names.size ? " " : "", frame->function);
    }
    cr_assert_str_eq(buffer_text(&names), expected);
}

static const struct snapshot_thread *resolve(struct snapshot *snapshot, uint32_t id)
{
    stacks_resolve(snapshot, snapshot->pid);
    return snapshot_thread(snapshot, id);
}

Test(native, a_saved_copy_becomes_functions_and_lines)
{
    uint32_t id = subject_start(outer, NULL).id;
    SCOPED(buffer_deinit) struct buffer file = {0};
    SCOPED(snapshot_deinit) struct snapshot saved = {0};
    cr_assert(snapshot_encode(look_until(id, SNAPSHOT_ACTIVITY_SLEEP), &file, NULL));
    cr_assert(snapshot_decode(file.data, file.size, &saved, NULL));
    for (int i = 0; i < 2; i++) {
        stacks_resolve(&saved, 0);
        const struct snapshot_thread *thread = snapshot_thread(&saved, id);
        check_functions(thread, "pause_for_ever inlined inner outer begin");
        cr_assert_geq(thread->unwinding, SNAPSHOT_UNWINDING_INFERRED);
        cr_assert_str_eq(thread->frames.items->function, "pause");
        cr_assert_eq(thread->frames.items->origin, SNAPSHOT_ORIGIN_LIBRARY);
        const struct snapshot_frame *frame = thread->frames.items;
        while (!frame->function || strcmp(frame->function, "inlined") != 0)
            frame++;
        cr_assert_eq(frame->line, (uint32_t)line);
        cr_assert_str_eq(basename(frame->file), "native.c");
        cr_assert_eq(saved.stack_copies.count + saved.objects.count + saved.notes.count, 0);
    }
}

Test(native, a_file_that_has_changed_is_not_used)
{
    uint32_t id = subject_start(outer, NULL).id;
    struct snapshot *snapshot = look_until(id, SNAPSHOT_ACTIVITY_SLEEP);
    vector_each (object, &snapshot->objects)
        object->identity[0] ^= 1;
    cr_assert_eq(resolve(snapshot, id)->frames.count, 0);
    cr_assert(snapshot->stack_copies.count > 0 && has_note(snapshot, "have changed"));

    vector_each (object, &snapshot->objects)
        object->identity[0] ^= strstr(object->path, "/libc.so") != NULL;
    const struct snapshot_thread *thread = resolve(snapshot, id);
    cr_assert_eq(thread->unwinding, SNAPSHOT_UNWINDING_PARTIAL);
    cr_assert_eq(thread->frames.count, 2);
    cr_assert(thread->frames.items[1].object && !thread->frames.items[1].function);
}

APART static void leave_dead_frames(int depth)
{
    volatile char *room = alloca(16 + never);
    room[0] = 0;
    if (depth)
        leave_dead_frames(depth - 1);
    NO_TAIL_CALL();
}

/* It needs its frame pointer, which pause() does not save. */
APART static void with_alloca(void)
{
    volatile char *room = alloca(4096 + never);
    room[0] = 0;
    while (!never)
        pause();
}

APART static void over_dead_frames(void *unused)
{
    (void)unused;
    leave_dead_frames(30);
    with_alloca();
    NO_TAIL_CALL();
}

Test(native, a_frame_pointer_is_found_among_dead_frames)
{
    uint32_t id = subject_start(over_dead_frames, NULL).id;
    const struct snapshot_thread *thread = resolve(look_until(id, SNAPSHOT_ACTIVITY_SLEEP), id);
    check_functions(thread, "with_alloca over_dead_frames begin");
    cr_assert_geq(thread->unwinding, SNAPSHOT_UNWINDING_INFERRED);
}

APART static void spinning_hook(void)
{
    stack_bookmark_set(&subject_bookmark);
    while (!never)
        sched_yield();
}

APART static void synchronize(void *unused)
{
    (void)unused;
    volatile char *room = alloca(64 + never);
    room[0] = 0;
    spinning_hook();
    NO_TAIL_CALL();
}

Test(native, a_thread_that_spins_is_unwound_from_its_bookmark)
{
    uint32_t id = subject_start(synchronize, NULL).id;
    while (!subject_bookmark.stack_pointer)
        clock_sleep(MILLISECOND);
    const struct snapshot_thread *thread = resolve(look_until(id, SNAPSHOT_ACTIVITY_RUNNING), id);
    check_functions(thread, "synchronize begin");
    cr_assert_eq(thread->unwinding, SNAPSHOT_UNWINDING_WHOLE);
    stack_bookmark_clear(&subject_bookmark);
    cr_assert_eq(resolve(look_until(id, SNAPSHOT_ACTIVITY_RUNNING), id)->frames.count, 0);
}

APART static void descend(void *depth)
{
    volatile char room[1024];
    room[0] = 0;
    if ((uintptr_t)depth + (uintptr_t)room[0])
        descend((void *)((uintptr_t)depth - 1));
    else
        pause();
    NO_TAIL_CALL();
}

Test(native, copies_are_bounded_and_say_so)
{
    uint32_t id = subject_start(descend, (void *)2000).id;
    struct snapshot *snapshot = look_until(id, SNAPSHOT_ACTIVITY_SLEEP);
    vector_each (copy, &snapshot->stack_copies)
        cr_assert_leq(copy->bytes.size, 128 << 10);
    cr_assert_eq(resolve(snapshot, id)->unwinding, SNAPSHOT_UNWINDING_PARTIAL);
    for (int i = 0; i < 40; i++)
        subject_start(descend, (void *)2000);
    for (int64_t deadline = clock_now() + PATIENCE; !has_note(look(), "4 MiB");)
        cr_assert_lt(clock_now(), deadline);
}

static void hold_secret(void *secret)
{
    char text[64];
    memcpy(text, secret, strlen(secret) + 1);
    pause_for_ever(text);
}

Test(native, a_copy_has_no_variables)
{
    static char secret[] = "hunter2 hunter2 hunter2";
    struct snapshot *snapshot =
        look_until(subject_start(hold_secret, secret).id, SNAPSHOT_ACTIVITY_SLEEP);
    vector_each (copy, &snapshot->stack_copies)
        cr_assert_null(memmem(copy->bytes.data, copy->bytes.size, "hunter", strlen("hunter")));
}

static void look_at_main(void *found)
{
    const struct snapshot *snapshot = look_until((uint32_t)getpid(), SNAPSHOT_ACTIVITY_JOIN);
    const struct snapshot_stack_copy *copy = snapshot->stack_copies.items;
    *(uint64_t *)found = copy->stack_pointer + copy->bytes.size;
}

Test(native, the_main_threads_copy_ends_before_the_environment)
{
    uint64_t end = 0;
    pthread_join(subject_start(look_at_main, &end).handle, NULL);
    cr_assert_gt(end, (uint64_t)__builtin_frame_address(0));
    cr_assert_leq(end, (uint64_t)program_invocation_name);
}
