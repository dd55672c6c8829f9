/* Who waits for whom, and the merged stacks. */
#include "ctl/render/host_threads.h"
#include "ctl/render/job/job.h"
#include "ctl/render/job/ranks.h"
#include "ctl/render/members.h"
#include "ctl/render/operations.h"
#include "snapshot/operation.h"

enum {
    WAIT_LIMIT = 256,
    NUMBER_LIMIT = 64, /* ranks that a frame lists */
};

static struct phrase phrase_awaited(const struct job_wait *wait)
{
    if (wait->awaited.count)
        return phrase_ranks(&wait->awaited);
    return text_format("%s", wait->has_unseen ? "processes that were not seen" : "");
}

static struct phrase phrase_waiting(const struct job_wait *wait)
{
    const struct job_side *side = &wait->side;
    enum snapshot_operation_kind kind = side->operation->kind;
    struct phrase awaited = phrase_awaited(wait);
    struct phrase line = phrase_at_line(rank_site(side->rank, side->operation));
    if (operation_is_transfer(kind) && *awaited.text)
        return text_format("to %s %s%s",
                           kind == SNAPSHOT_OPERATION_SEND ? "send to" : "receive from",
                           awaited.text, line.text);
    return text_format("%s%s%sin %s%s", *awaited.text ? "for " : "", awaited.text,
                       *awaited.text ? " " : "", phrase_call(side).text,
                       wait->mismatched ? ", where the ranks disagree" : "");
}

void job_add_waits(json_object *list, const struct job *job)
{
    for (size_t i = 0; i < MINIMUM(job->waits.count, WAIT_LIMIT); i++) {
        const struct job_wait *wait = &job->waits.items[i];
        const struct job_side *side = &wait->side;
        const char *verb = side->ranks.count == 1 ? "waits" : "wait";
        json_object *out = add_item(list);
        json_set_format(out, "text", "%s %s %s", phrase_ranks(&side->ranks).text,
                        side->rank->ended ? "waited" : verb, phrase_waiting(wait).text);
        json_set_text(out, "label", phrase_ranks(&side->ranks).text);
        json_set_text(out, "call", phrase_call(side).text);
        json_set(out, "ranks", rank_set_numbers(&side->ranks));
        json_set(out, "awaited", rank_set_numbers(&wait->awaited));
        json_set_integer(out, "steps", wait->steps);
        json_set_integer(out, "groups", (int64_t)wait->exchanges);
        json_set(out, "operation", operation_json(&side->rank->nccl, side->operation));
    }
}

void job_add_stacks(json_object *list, const struct job *job)
{
    vector_each (node, &job->stacks) {
        json_object *out = json_push(list, frame_json(node->frame));
        json_set_integer(out, "depth", node->depth);
        json_set_text(out, "label", phrase_ranks(&node->ranks).text);
        json_set_integer(out, "count", (int64_t)node->ranks.count);
        json_set_boolean(out, "odd", node->has_culprit);
        if (node->ranks.count <= NUMBER_LIMIT)
            json_set(out, "ranks", rank_set_numbers(&node->ranks));
    }
}
