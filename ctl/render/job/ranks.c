#include "ctl/render/job/ranks.h"

#include <inttypes.h>
#include <string.h>

#include "ctl/render/findings/findings.h"
#include "snapshot/json.h"
#include "snapshot/schema.h"

enum {
    LABEL_RUN_LIMIT = 8,
    LABEL_PROCESS_LIMIT = 3,
    REPORT_DEPTH_LIMIT = 16,
    REPORT_MEMORY_LIMIT = 256 << 20,
};

const char *const rank_activity_names[] = {"stuck",       "unknown",    "idle",
                                           "progressing", "collective", "unreachable",
                                           "missing",     "bystander",  NULL};

/* Appends the run of consecutive numbers that starts at `next`, and gives the index after it. */
static size_t label_run(const rank_set *set, size_t next, struct buffer *text)
{
    uint32_t first = set->items[next]->number;
    uint32_t last = first;
    for (; next < set->count && set->items[next]->ranked; next++) {
        if (set->items[next]->number - last > 1)
            break;
        last = set->items[next]->number;
    }
    buffer_printf(text, "%u", first);
    if (last != first)
        buffer_printf(text, "-%u", last);
    return next;
}

void rank_set_label(const rank_set *set, struct buffer *text)
{
    size_t next = 0;
    for (int runs = 0; next < set->count && set->items[next]->ranked && runs < LABEL_RUN_LIMIT;
         runs++) {
        const char *noun = set->count == 1 ? "rank " : "ranks ";
        buffer_printf(text, "%s", runs ? "," : noun);
        next = label_run(set, next, text);
    }
    for (; next < MINIMUM(set->count, LABEL_PROCESS_LIMIT); next++) {
        const struct rank *rank = set->items[next];
        buffer_printf(text, "%s", next ? ", " : "");
        if (rank->pid == 0 && rank->file)
            buffer_printf(text, "%s", rank->file);
        else
            buffer_printf(text, "pid %u on %s", rank->pid, rank->host);
    }
    if (next < set->count)
        buffer_printf(text, " and %zu more", set->count - next);
}

json_object *rank_set_numbers(const rank_set *set)
{
    json_object *numbers = json_object_new_array();
    vector_each (rank, set) {
        if ((*rank)->ranked)
            json_push(numbers, json_object_new_int64((*rank)->number));
    }
    return numbers;
}

void rank_describe(const struct rank *rank, struct buffer *text)
{
    struct phrase in = rank->running ? text_format(" in %s", rank->running) : (struct phrase){""};
    switch (rank->activity) {
    case RANK_COLLECTIVE:
        buffer_printf(text, "in %s", rank->running ? rank->running : "?");
        if (rank->blocks)
            buffer_printf(text, " (%s)", text_count(rank->blocks, "block").text);
        break;
    case RANK_STUCK:
        buffer_printf(text, "stuck%s (%s)", in.text, finding_kind_names[rank->kind]);
        break;
    case RANK_PROGRESSING:
        buffer_printf(text, "making progress%s%s", in.text, rank->unread ? " on some streams" : "");
        break;
    case RANK_UNKNOWN:
        if (rank->unread)
            buffer_printf(text, "waiting for GPU work (not safe to attach)");
        else
            buffer_printf(text, "busy%s, and it is not known why", in.text);
        break;
    case RANK_UNREACHABLE:
        buffer_printf(text, "unreachable (%s)", rank->problem ? rank->problem : "");
        break;
    case RANK_IDLE:
        buffer_printf(text, "idle on the GPU");
        break;
    case RANK_MISSING:
        buffer_printf(text, "missing");
        break;
    case RANK_BYSTANDER:
        buffer_printf(text, "idle, and no rank of the job");
    }
}

void rank_describe_state(const struct rank *rank, struct buffer *text)
{
    rank_describe(rank, text);
    if (rank->launch_total && rank_counts_matter(rank))
        buffer_printf(text, ", after %s",
                      text_count((uint64_t)rank->launch_total, "collective launch").text);
}

json_object *rank_report(const struct rank *rank)
{
    /* It may come from another node. */
    SCOPED_JSON json_object *report =
        rank->report ? json_parse(rank->report, strlen(rank->report), REPORT_DEPTH_LIMIT,
                                  REPORT_MEMORY_LIMIT, NULL)
                     : NULL;
    return json_object_is_type(report, json_type_object) ? TAKE(report) : NULL;
}

// clang-format off
#define RECORD struct rank_launches
static const struct schema launches_schema = SCHEMA(FIELD(operation, TEXT), FIELD(count, I64));
#undef RECORD

#define RECORD struct rank
static const struct schema rank_schema = SCHEMA(
    FIELD(ranked, BOOLEAN), FIELD(number, U32), FIELD(world_size, U32), FIELD(pid, U32),
    FIELD(host, TEXT), FIELD(time, TIME), FIELD(since_launch, I64), FIELD(finding, U32),
    FIELD(look, CHOICE, .names = snapshot_look_names), FIELD(launch_total, I64),
    FIELD(report, TEXT), FIELD(activity, CHOICE, .names = rank_activity_names),
    FIELD(unread, BOOLEAN), FIELD(running, TEXT), FIELD(blocks, U64),
    FIELD(kind, CHOICE, .names = finding_kind_names), FIELD(offset, HEX), FIELD(problem, TEXT),
    FIELD(launches, RECORDS, .schema = &launches_schema));
// clang-format on

json_object *rank_encode(const struct rank *rank)
{
    SCOPED(buffer_deinit) struct buffer blobs = {0};
    SCOPED_JSON json_object *object = schema_encode(&rank_schema, rank, &blobs);
    return blobs.failed ? NULL : TAKE(object);
}

bool rank_decode(json_object *object, struct rank *rank)
{
    struct error error;
    return json_get(object, "activity") &&
           schema_decode(&rank_schema, object, NULL, 0, rank, &error) && rank->host;
}
