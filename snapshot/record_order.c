#include "snapshot/record_order.h"

#include "base/scope.h"
#include "snapshot/nccl.h"

enum {
    WAIT_LIMIT = 2048 /* the oldest; each costs a pass over the steps */
};

void order_add_operation(struct order *order, record_offset stream, uint64_t position,
                         uint32_t index)
{
    (void)vector_append(&order->steps, (struct order_step){stream, position, {index + 1, false}});
}

struct order_ahead order_up_to(const struct order *order, record_offset stream, uint64_t position)
{
    struct order_ahead ahead = {0};
    vector_each (step, &order->steps) {
        if (step->stream == stream && step->position <= position) {
            ahead.operation = MAXIMUM(ahead.operation, step->ahead.operation);
            ahead.own_work |= step->ahead.own_work;
        }
    }
    return ahead;
}

/* Only the first in each stream matters. */
static void add_own(struct order *order, size_t first, record_offset stream, uint64_t position)
{
    for (size_t i = first; i < order->steps.count; i++) {
        struct order_step *step = &order->steps.items[i];
        if (step->stream == stream) {
            step->position = MINIMUM(step->position, position);
            return;
        }
    }
    (void)vector_append(&order->steps, (struct order_step){stream, position, {0, true}});
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct record_wait *)left)->time,
                   ((const struct record_wait *)right)->time);
}

void order_add_work(struct order *order, const struct record *record)
{
    size_t first = order->steps.count;
    launch_list launches = {0};
    record_recent_launches(record, SIZE_MAX, &launches);
    vector_each (launch, &launches) {
        if (!record_has_run(record, launch->stream, launch->position) &&
            !nccl_is_kernel(record_text(record, launch->kernel)))
            add_own(order, first, launch->stream, launch->position);
    }
    vector_deinit(&launches);

    wait_list waits = {0};
    record_pending_waits(record, &waits);
    vector_sort(&waits, by_time);
    waits.count = MINIMUM(waits.count, WAIT_LIMIT);
    vector_each (wait, &waits) {
        if (wait->kind != SNAPSHOT_WAIT_EVENT)
            add_own(order, first, wait->stream, wait->position);
    }
    vector_each (wait, &waits) {
        struct order_ahead ahead = order_up_to(order, wait->source, wait->source_position);
        if (wait->source && (ahead.operation || ahead.own_work))
            (void)vector_append(&order->steps,
                                (struct order_step){wait->stream, wait->position, ahead});
    }
    vector_deinit(&waits);
}

void order_deinit(struct order *order)
{
    vector_deinit(&order->steps);
}
