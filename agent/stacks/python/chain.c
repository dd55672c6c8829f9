#include "agent/stacks/python/chain.h"

#include "base/scope.h"

enum {
    EXECUTING_IN_10 = 0,
    UNWINDING_IN_10 = 2,
    OWNED_BY_THREAD = 0,
    WINDOW_SIZE = 4096,
};

/* From 3.11 a thread's frames lie side by side, and a page is read as quickly as one of them. */
struct window {
    uint64_t start;
    size_t size;
    uint8_t bytes[WINDOW_SIZE + PYTHON_BLOCK_SIZE];
};

static const uint8_t *read_frame(const struct python *python, uint64_t address,
                                 struct window *window)
{
    size_t size = python->layout.at.frame_state + 1; /* the last member that we need */
    uint64_t offset = address - window->start;
    if (offset < window->size && offset + size <= window->size)
        return window->bytes + offset;
    offset = address % WINDOW_SIZE; /* its callers come before it */
    window->start = address - offset;
    window->size = offset + size;
    return memory_read(python->memory, window->start, window->bytes, window->size)
               ? window->bytes + offset
               : NULL;
}

bool python_state_read(const struct python *python, uint64_t address, struct python_state *state)
{
    const struct python_offsets *at = &python->layout.at;
    uint8_t block[PYTHON_BLOCK_SIZE] = {0};
    if (!memory_read(python->memory, address, block,
                     MAXIMUM(at->thread_handle, at->thread_id) + sizeof(uint64_t)))
        return false;
    *state = (struct python_state){
        .address = address,
        .next = PYTHON_MEMBER(uint64_t, block, at->thread_next),
        .interpreter = PYTHON_MEMBER(uint64_t, block, at->thread_interpreter),
        .handle = PYTHON_MEMBER(uint64_t, block, at->thread_handle),
        .frame = PYTHON_MEMBER(uint64_t, block, at->thread_frame),
        .id = at->thread_id ? PYTHON_MEMBER(uint32_t, block, at->thread_id) : 0,
    };
    return true;
}

/* A frame that has returned or yielded has no caller either, and must not pass for a whole stack.
 */
static bool is_outermost(const struct python_layout *layout, const uint8_t *block)
{
    uint8_t state = block[layout->at.frame_state];
    switch (layout->minor) {
    case 9:
        return state != 0;
    case 10:
        return state == EXECUTING_IN_10 || state == UNWINDING_IN_10;
    case 11:
        return state == OWNED_BY_THREAD && block[layout->at.frame_entry];
    default:
        return !python_frame_code(layout, block);
    }
}

static bool add_link(const struct python_layout *layout, uint64_t address, const uint8_t *block,
                     struct python_chain *chain)
{
    struct python_link link = {
        .address = address,
        .frame = python_frame_decode(layout, block),
        .entry = layout->minor < 11 || (layout->at.frame_entry && block[layout->at.frame_entry]),
    };
    if (link.frame.code)
        return vector_append(&chain->links, link);
    if (chain->links.count)
        chain->links.items[chain->links.count - 1].entry = true;
    return layout->minor >= 12;
}

bool python_chain_read(const struct python *python, const struct python_state *known,
                       struct python_chain *chain)
{
    const struct python_layout *layout = &python->layout;
    struct python_state state;
    if (!python_state_read(python, known->address, &state) || state.handle != known->handle ||
        state.id != known->id || state.interpreter != known->interpreter)
        return false;
    uint64_t address = state.frame;
    if ((layout->minor == 11 || layout->minor == 12) &&
        !memory_read(python->memory, address + layout->at.cframe_frame, &address, sizeof address))
        return false;

    chain->links.count = 0;
    struct window window = {0};
    uint64_t landmark = 0; /* moves on at each power of two, so a loop comes back to it */
    for (size_t depth = 1; address && depth <= PYTHON_CHAIN_LIMIT; depth++) {
        const uint8_t *block = read_frame(python, address, &window);
        if (!block || address == landmark || !add_link(layout, address, block, chain))
            return false;
        if ((depth & (depth - 1)) == 0)
            landmark = address;
        address = PYTHON_MEMBER(uint64_t, block, layout->at.frame_caller);
        if (!address && !is_outermost(layout, block))
            return false;
    }
    chain->cut = address != 0;
    return true;
}

void python_chain_deinit(struct python_chain *chain)
{
    vector_deinit(&chain->links);
}

size_t python_chain_common(const struct python_chain *before, const struct python_chain *after)
{
    size_t common = 0;
    while (common < before->links.count && common < after->links.count) {
        const struct python_link *a = &before->links.items[before->links.count - 1 - common];
        const struct python_link *b = &after->links.items[after->links.count - 1 - common];
        if (a->address != b->address || a->frame.code != b->frame.code)
            break;
        common++;
        if (a->frame.instruction != b->frame.instruction)
            break;
    }
    return common;
}
