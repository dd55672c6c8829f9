#include "agent/stacks/python/threads.h"

#include "agent/stacks/python/frames.h"
#include "agent/stacks/python/traceback.h"
#include "base/scope.h"

enum {
    INTERPRETER_LIMIT = 64,
    STATE_LIMIT = 4096,
    LISTING_LIMIT = 32,
    FRAME_LIMIT = 1 << 18, /* read in one process, which bounds the time */
    /* After its flag, the GIL has a count, two conditions and two mutexes. */
    GIL_TAIL = 16 + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)),
/* Where glibc keeps the kernel's id in a pthread_t. */
#ifdef __aarch64__
    PTHREAD_ID_OFFSET = 208,
#else
    PTHREAD_ID_OFFSET = 720,
#endif
};

typedef VECTOR(struct python_state) states;

/* A thread and a threading.Thread: the one that it runs, or the one that it joins. */
struct pairing {
    struct snapshot_thread *thread;
    uint64_t object;
    bool joins;
};

struct survey {
    const struct python *python;
    uint32_t pid;
    struct snapshot *snapshot;
    struct python_reader *reader;
    VECTOR(struct pairing) pairings;
    struct buffer text;
};

static bool is_listed(const states *list, uint64_t address)
{
    vector_each (state, list) {
        if (state->address == address)
            return true;
    }
    return false;
}

static bool list_once(const struct python *python, uint64_t interpreter, states *list)
{
    list->count = 0;
    uint64_t next = memory_u64(python->memory, interpreter + python->layout.at.interpreter_threads);
    while (next) {
        struct python_state state;
        if (list->count == STATE_LIMIT || is_listed(list, next) ||
            !python_state_read(python, next, &state) || state.interpreter != interpreter ||
            !vector_append(list, state))
            return false;
        next = state.next;
    }
    return true;
}

/* A state that was freed under us can end the list early, so it must end at the same one twice. */
static bool list_states(const struct python *python, uint64_t interpreter, states *list)
{
    uint64_t end_before = UINT64_MAX;
    for (size_t i = 0; i < LISTING_LIMIT && list->count < STATE_LIMIT; i++) {
        if (!list_once(python, interpreter, list))
            continue;
        uint64_t end = list->count ? list->items[list->count - 1].address : 0;
        if (end == end_before)
            return true;
        end_before = end;
    }
    return false;
}

static struct snapshot_thread *find_thread(const struct survey *survey,
                                           const struct python_state *state)
{
    uint32_t id = survey->python->layout.at.thread_id
                      ? state->id
                      : memory_u32(survey->python->memory, state->handle + PTHREAD_ID_OFFSET);
    struct snapshot_thread *thread = snapshot_thread(survey->snapshot, id);
    return thread && thread->process == survey->pid ? thread : NULL;
}

static bool is_in_threading(const struct snapshot_frame *frame, const char *function)
{
    return strcmp(frame->function, function) == 0 && frame->origin == SNAPSHOT_ORIGIN_LIBRARY &&
           strcmp(basename(frame->file), "threading.py") == 0;
}

/* The object is `self`, the frame's first variable. */
static void pair(struct survey *survey, struct snapshot_thread *thread, uint64_t frame, bool joins)
{
    const struct python *python = survey->python;
    uint64_t self =
        python_untag(memory_u64(python->memory, frame + python->layout.at.frame_locals));
    if (self)
        (void)vector_append(&survey->pairings, (struct pairing){thread, self, joins});
}

static void recognize_threading(struct survey *survey, struct snapshot_thread *thread,
                                const struct python_stack *stack)
{
    const struct snapshot_frame *innermost = stack->frames.items;
    if (is_in_threading(innermost + stack->frames.count - 1, "_bootstrap"))
        pair(survey, thread, stack->outermost, false);
    if (thread->activity != SNAPSHOT_ACTIVITY_FUTEX || stack->moving)
        return;
    bool joins =
        is_in_threading(innermost, "join") || is_in_threading(innermost, "_wait_for_tstate_lock");
    if (joins)
        pair(survey, thread, stack->innermost, true);
    if (joins || is_in_threading(innermost, "_shutdown"))
        thread->activity = SNAPSHOT_ACTIVITY_JOIN;
}

static void match_joins(const struct survey *survey)
{
    vector_each (waiter, &survey->pairings) {
        vector_each (other, &survey->pairings) {
            if (waiter->joins && !other->joins && other->object == waiter->object)
                waiter->thread->target = other->thread->id;
        }
    }
}

static void describe_stack(struct survey *survey, const struct python_state *state)
{
    struct snapshot_thread *thread = find_thread(survey, state);
    SCOPED(python_stack_deinit) struct python_stack stack = {0};
    if (!thread)
        return;
    if (survey->reader->frames_read > FRAME_LIMIT) {
        snapshot_note(survey->snapshot, "Process %u has too many Python frames to read them all.",
                      survey->pid);
        return;
    }
    bool blocked = !thread->holds_gil && thread->activity != SNAPSHOT_ACTIVITY_UNKNOWN &&
                   thread->activity != SNAPSHOT_ACTIVITY_RUNNING &&
                   thread->activity != SNAPSHOT_ACTIVITY_GIL;
    if (!python_stack_read(survey->reader, state, blocked, &stack))
        snapshot_note(survey->snapshot, "The Python stack of thread %u changed while it was read.",
                      thread->id);
    if (stack.cut)
        snapshot_note(
            survey->snapshot,
            "The Python stack of thread %u is too deep: its outermost frames are missing.",
            thread->id);
    size_t count = stack.frames.count;
    /* With several interpreters, a thread has a state in each that it has entered. */
    struct snapshot_frame *frames = count ? vector_extend(&thread->frames, count) : NULL;
    if (!frames)
        return;
    recognize_threading(survey, thread, &stack);
    python_traceback_append(&survey->text, state->handle, stack.frames.items, count);
    thread->moving |= stack.moving;
    memcpy(frames, stack.frames.items, count * sizeof *frames);
    stack.frames.count = 0;
}

static void describe_gil(const struct survey *survey, uint64_t interpreter, const states *list)
{
    const struct python *python = survey->python;
    const struct python_offsets *at = &python->layout.at;
    uint64_t gil = at->runtime_gil ? python->runtime + at->runtime_gil
                                   : memory_u64(python->memory, interpreter + at->interpreter_gil);
    bool locked = memory_u32(python->memory, gil + at->gil_locked) == 1;
    uint64_t held_by = locked ? memory_u64(python->memory, gil + at->gil_holder) : 0;
    struct snapshot_thread *holder = NULL;
    vector_each (state, list) {
        if (state->address == held_by && (holder = find_thread(survey, state)))
            holder->holds_gil = true;
    }
    vector_each (thread, &survey->snapshot->threads) {
        if (thread->process != survey->pid || thread->address - gil >= at->gil_locked + GIL_TAIL)
            continue;
        if (thread->activity != SNAPSHOT_ACTIVITY_GIL)
            thread->target = 0;
        thread->activity = SNAPSHOT_ACTIVITY_GIL;
        /* It may have got the lock since it was seen to wait. */
        if (holder == thread)
            thread->activity = SNAPSHOT_ACTIVITY_RUNNING;
        else if (holder)
            thread->target = holder->id;
    }
}

static void describe_interpreter(struct survey *survey, uint64_t interpreter)
{
    states list = {0};
    if (!list_states(survey->python, interpreter, &list))
        snapshot_note(survey->snapshot, "Python's threads in process %u could not all be listed.",
                      survey->pid);
    describe_gil(survey, interpreter, &list);
    vector_each (state, &list)
        describe_stack(survey, state);
    vector_deinit(&list);
}

void python_threads_describe(const struct python *python, uint32_t pid, struct snapshot *snapshot)
{
    const struct python_offsets *at = &python->layout.at;
    SCOPED_FREE struct python_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return;
    reader->python = python;
    struct survey survey = {.python = python, .pid = pid, .snapshot = snapshot, .reader = reader};
    uint64_t interpreter = memory_u64(python->memory, python->runtime + at->runtime_interpreters);
    for (size_t i = 0; interpreter && i < INTERPRETER_LIMIT; i++) {
        describe_interpreter(&survey, interpreter);
        interpreter = memory_u64(python->memory, interpreter + at->interpreter_next);
    }
    match_joins(&survey);
    if (pid == snapshot->pid && !snapshot->python_stacks)
        snapshot->python_stacks = python_traceback_finish(&survey.text);
    buffer_deinit(&survey.text);
    vector_deinit(&survey.pairings);
    python_reader_deinit(reader);
}
