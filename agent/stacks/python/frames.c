/* Nothing stops the thread, so one reading can mix frames of different moments. The frames are
 * named between two readings, and only those that both have are kept. */
#include "agent/stacks/python/frames.h"

#include "base/scope.h"

enum {
    READING_LIMIT = 256,
    FRAME_LIMIT = 16 * PYTHON_CHAIN_LIMIT, /* in all readings of one stack */
    /* A thread that repeats itself can be caught twice in the same mix of moments. */
    READINGS_WHILE_MOVING = 12,
};

void python_reader_deinit(struct python_reader *reader)
{
    for (size_t i = 0; i < PYTHON_CODES_KEPT; i++)
        python_code_deinit(&reader->codes[i]);
}

void python_stack_deinit(struct python_stack *stack)
{
    vector_each (frame, &stack->frames)
        snapshot_frame_deinit(frame);
    vector_deinit(&stack->frames);
    *stack = (struct python_stack){0};
}

static const struct python_code *find_code(struct python_reader *reader, uint64_t address)
{
    struct python_code *code = &reader->codes[address % PYTHON_CODES_KEPT];
    if (code->address == address)
        return code;
    python_code_deinit(code);
    return python_code_read(reader->python, address, code) ? code : NULL;
}

static bool is_in_middle(size_t index, size_t count)
{
    return index >= PYTHON_INNER_FRAMES && index + PYTHON_OUTER_FRAMES < count;
}

static bool name_frames(struct python_reader *reader, const struct python_link *links, size_t count,
                        struct python_stack *stack)
{
    uint32_t skipped = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_in_middle(i, count)) {
            skipped++;
            continue;
        }
        const struct python_code *code = find_code(reader, links[i].frame.code);
        if (code && code->hidden)
            continue;
        struct snapshot_frame *frame = code ? vector_push(&stack->frames) : NULL;
        if (!frame)
            return false;
        *frame = (struct snapshot_frame){
            .python = true,
            .origin = code->origin,
            .function = strdup(code->function),
            .file = strdup(code->file),
            .line = python_code_line(reader->python, code, &links[i].frame),
            .entry = links[i].entry,
            .skipped = skipped,
        };
        if (!frame->function || !frame->file)
            return false;
        skipped = 0;
        stack->innermost = stack->innermost ? stack->innermost : links[i].address;
        stack->outermost = links[i].address;
    }
    return true;
}

struct readings {
    struct python_reader *reader;
    const struct python_state *state;
    size_t count;
    size_t frames;
};

static bool read_next(struct readings *readings, struct python_chain *chain)
{
    while (readings->count++ < READING_LIMIT && readings->frames < FRAME_LIMIT) {
        bool whole = python_chain_read(readings->reader->python, readings->state, chain);
        readings->frames += chain->links.count;
        readings->reader->frames_read += chain->links.count + 1;
        if (whole)
            return true;
    }
    return false;
}

static bool is_same(const struct python_chain *a, const struct python_chain *b)
{
    size_t count = a->links.count;
    return count == b->links.count && python_chain_common(a, b) == count &&
           (!count || a->links.items[0].frame.instruction == b->links.items[0].frame.instruction);
}

static bool name_outer(struct python_reader *reader, const struct python_chain *chain, size_t count,
                       struct python_stack *stack)
{
    python_stack_deinit(stack);
    stack->cut = chain->cut;
    return !count ||
           name_frames(reader, chain->links.items + chain->links.count - count, count, stack);
}

/* Keeps the outer frames of `first` that last through many readings, and through their naming. */
static bool read_moving(struct readings *readings, const struct python_chain *first,
                        struct python_chain *later, struct python_stack *stack)
{
    size_t common = python_chain_common(first, later);
    for (size_t i = 0; common && i < READINGS_WHILE_MOVING && read_next(readings, later); i++)
        common = MINIMUM(common, python_chain_common(first, later));
    /* What it has let go of may have been freed, and the address be another function's. */
    python_reader_deinit(readings->reader);
    bool named = common && name_outer(readings->reader, first, common, stack) &&
                 read_next(readings, later) && python_chain_common(first, later) >= common;
    stack->moving = true;
    return named;
}

/* A reading that is torn, or differs, shows that the thread runs. */
static bool stands_still(struct readings *readings, const struct python_chain *first,
                         struct python_chain *later, size_t wanted)
{
    for (size_t same = 2; readings->count == same && is_same(first, later); same++) {
        if (same == wanted)
            return true;
        if (!read_next(readings, later))
            break;
    }
    return false;
}

bool python_stack_read(struct python_reader *reader, const struct python_state *state, bool blocked,
                       struct python_stack *stack)
{
    struct readings readings = {.reader = reader, .state = state};
    SCOPED(python_chain_deinit) struct python_chain first = {0};
    SCOPED(python_chain_deinit) struct python_chain later = {0};
    while (read_next(&readings, &first)) {
        bool named = name_outer(reader, &first, first.links.count, stack);
        if (!read_next(&readings, &later))
            break;
        if (named && stands_still(&readings, &first, &later, blocked ? 2 : READINGS_WHILE_MOVING))
            return true;
        if (!first.links.count && !later.links.count)
            return true;
        if (read_moving(&readings, &first, &later, stack))
            return true;
    }
    python_reader_deinit(reader);
    python_stack_deinit(stack);
    return false;
}
