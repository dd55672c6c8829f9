#include "ctl/sources/stacks/merge.h"

#include <string.h>

#include "base/prefix.h"
#include "base/scope.h"

/* Compilers add suffixes such as ".cold". */
#define EVALUATION "_PyEval_EvalFrameDefault"

static bool is_in(const struct snapshot_frame *frame, const char *object)
{
    return object && frame->object && strcmp(frame->object, object) == 0;
}

static bool is_in_file_named(const struct snapshot_frame *frame, const char *start)
{
    return frame->object && starts_with(basename(frame->object), start);
}

/* Python's locks are semaphores, and it waits on nothing else but the GIL. */
static bool waits_for_python_lock(const struct snapshot_frame *native, size_t count,
                                  const char *interpreter)
{
    for (const struct snapshot_frame *frame = native; frame < native + count; frame++) {
        if (is_in_file_named(frame, "libc.so") || is_in_file_named(frame, "libc-") ||
            is_in_file_named(frame, "libpthread"))
            continue;
        return (is_in(frame, interpreter) && frame->origin == SNAPSHOT_ORIGIN_LIBRARY) ||
               is_in_file_named(frame, "_multiprocessing.");
    }
    return false;
}

/* Whether the calls of the evaluation function and the runs of Python frames pair up, from the
 * innermost on. They do not when frames were left out, or the function has lost its name. */
static bool pair_up(const struct snapshot_thread *thread, size_t evaluations)
{
    size_t entries = 0;
    vector_each (frame, &thread->frames) {
        if (frame->skipped)
            return false;
        entries += frame->entry;
    }
    return !thread->moving &&
           (thread->unwinding == SNAPSHOT_UNWINDING_PARTIAL ? evaluations <= entries
                                                            : evaluations == entries);
}

static struct snapshot_frame copy_of(struct snapshot_frame frame)
{
    frame.function = frame.function ? strdup(frame.function) : NULL;
    frame.file = frame.file ? strdup(frame.file) : NULL;
    frame.object = frame.object ? strdup(frame.object) : NULL;
    return frame;
}

void merge_frames(struct snapshot_thread *thread, const struct snapshot_frame *native, size_t count,
                  const char *interpreter)
{
    if (thread->activity == SNAPSHOT_ACTIVITY_FUTEX &&
        waits_for_python_lock(native, count, interpreter))
        thread->activity = SNAPSHOT_ACTIVITY_PYTHON_LOCK;
    size_t evaluations = 0;
    for (size_t i = 0; i < count; i++)
        evaluations += starts_with(native[i].function, EVALUATION);
    bool paired = pair_up(thread, evaluations);

    /* Python's frames go to the end, and each moves forward when its turn comes. */
    size_t python_count = thread->frames.count;
    if (!count || !vector_extend(&thread->frames, count))
        return;
    struct snapshot_frame *out = thread->frames.items;
    struct snapshot_frame *python = memmove(out + count, out, python_count * sizeof *out);
    const struct snapshot_frame *end = python + python_count;
    bool in_python = false;
    for (const struct snapshot_frame *frame = native; frame < native + count; frame++) {
        if (python < end && starts_with(frame->function, EVALUATION)) {
            in_python = true;
            do
                *out++ = *python++;
            while (python < end && (!paired || !out[-1].entry));
        } else if (!in_python || !is_in(frame, interpreter) ||
                   frame->origin != SNAPSHOT_ORIGIN_LIBRARY) {
            *out++ = copy_of(*frame);
        }
    }
    while (python < end)
        *out++ = *python++;
    thread->frames.count = (size_t)(out - thread->frames.items);
}
