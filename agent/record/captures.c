#include "agent/record/captures.h"

#include "base/table.h"

enum {
    CAPTURED_LIMIT = 1 << 18
};

struct capture {
    uint64_t id;
    uint32_t first;
    uint32_t last;
};

static VECTOR(struct captured) all;
static struct table by_graph;
static struct table by_executable;

uint32_t captures_add(word graph, uint64_t id, const struct operation *operation)
{
    uint32_t index = (uint32_t)all.count;
    if (index == CAPTURED_LIMIT ||
        !vector_append(&all, (struct captured){.operation = *operation, .next = SNAPSHOT_NONE}))
        return SNAPSHOT_NONE;
    struct capture *capture = table_get(&by_graph, graph);
    if (capture && capture->id == id) {
        all.items[capture->last].next = index;
        return capture->last = index;
    }
    /* The handle may have been another graph's. */
    capture = capture ? capture : malloc(sizeof *capture);
    if (!capture || (!table_get(&by_graph, graph) && !table_set(&by_graph, graph, capture))) {
        free(capture);
        return SNAPSHOT_NONE;
    }
    *capture = (struct capture){id, index, index};
    return index;
}

struct captured *captures_at(uint32_t index)
{
    return index < all.count ? &all.items[index] : NULL;
}

struct captured *captures_first(word executable)
{
    return captures_at((uint32_t)((uintptr_t)table_get(&by_executable, executable) - 1));
}

bool captures_instantiate(word executable, word graph)
{
    const struct capture *capture = table_get(&by_graph, graph);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return capture && table_set(&by_executable, executable, (void *)(capture->first + (word)1));
}

void captures_forget(word executable)
{
    table_remove(&by_executable, executable);
}
