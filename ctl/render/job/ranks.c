#include "ctl/render/job/ranks.h"

#include <inttypes.h>
#include <string.h>

#include "ctl/render/ending.h"
#include "ctl/render/findings/findings.h"
#include "ctl/render/host_threads.h"
#include "ctl/render/operations.h"
#include "snapshot/json.h"
#include "snapshot/operation.h"
#include "snapshot/schema.h"

enum {
    NAME_WIDTH = 40,
    LABEL_WIDTH = 28, /* after which no more runs begin */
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
    size_t start = text->size;
    for (int runs = 0;
         next < set->count && set->items[next]->ranked && text->size - start < LABEL_WIDTH;
         runs++) {
        const char *noun = set->count == 1 ? "rank " : "ranks ";
        buffer_printf(text, "%s", runs ? "," : noun);
        next = label_run(set, next, text);
    }
    for (; next < MINIMUM(set->count, LABEL_PROCESS_LIMIT) && !set->items[next]->ranked; next++) {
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

struct phrase phrase_ranks(const rank_set *set)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    rank_set_label(set, &text);
    return text_format("%s", buffer_text(&text));
}

struct phrase phrase_rank(const struct rank *rank)
{
    return phrase_ranks(&(rank_set){(struct rank *[]){(struct rank *)rank}, 1, 1});
}

struct phrase phrase_host(const struct rank *rank)
{
    return text_fit(rank->host, NAME_WIDTH);
}

struct phrase phrase_call(const struct job_side *side)
{
    return text_format("the %s%s", phrase_operation(side->operation).text,
                       phrase_at_line(rank_site(side->rank, side->operation)).text);
}

struct phrase phrase_group(const struct job_side *side)
{
    const char *name = rank_communicator(side->rank, side->operation)->name;
    if (!side->members.count)
        return (struct phrase){""};
    return text_format(" among %s%s", phrase_ranks(&side->members).text,
                       name ? text_format(" (%s)", text_fit(name, NAME_WIDTH).text).text : "");
}

bool rank_add_words(struct rank *rank, const struct snapshot *snapshot)
{
    struct host_chain chain = host_chain_from(snapshot, host_leading_thread(snapshot));
    for (const struct host_wait *wait = chain.waits; wait < chain.waits + chain.count; wait++) {
        struct phrase where = phrase_where(wait->thread);
        if (!*where.text && wait->thread->activity == SNAPSHOT_ACTIVITY_UNKNOWN && !wait->call)
            break;
        struct rank_thread *thread = vector_push(&rank->threads);
        if (!thread || !(thread->name = strdup(phrase_thread(snapshot, wait->thread).text)) ||
            !(thread->doing = strdup(phrase_wait(wait).text)))
            return false;
        thread->where = *where.text ? strdup(where.text) : NULL;
    }
    SCOPED_JSON json_object *ended = snapshot_end_json(snapshot);
    rank->ending = ended ? strdup(ending_manner(ended).text) : NULL;
    return true;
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

/* Not "stuck": the ranks of one state may have waited only briefly, with nothing proven. */
static const char *word_for_cause(enum finding_kind kind)
{
    return kind == FINDING_FAULT ? "faulted" : kind == FINDING_ENDLESS_LOOP ? "looping" : "waiting";
}

void rank_describe(const struct rank *rank, struct buffer *text)
{
    struct phrase in = rank->running ? text_format(" in %s", rank->running) : (struct phrase){""};
    const struct snapshot_operation *operation = rank->wait ? rank->wait : rank_unfinished(rank);
    const struct snapshot_frame *line = NULL;
    vector_each (frame, &rank->stack)
        line = frame->origin == SNAPSHOT_ORIGIN_USER ? frame : line;
    switch (rank_activity(rank)) {
    case RANK_COLLECTIVE:
        if (operation) {
            buffer_printf(
                text, "in %s",
                phrase_call(&(struct job_side){.rank = rank, .operation = operation}).text);
            break;
        }
        buffer_printf(text, "in %s", rank->running ? rank->running : "a collective");
        if (rank->blocks)
            buffer_printf(text, " (%s)", text_count(rank->blocks, "block").text);
        break;
    case RANK_STUCK:
        buffer_printf(text, "%s%s (%s)", word_for_cause(rank->kind), in.text,
                      finding_kind_names[rank->kind]);
        break;
    case RANK_PROGRESSING:
        buffer_printf(text, "making progress%s%s", in.text, rank->unread ? " on some streams" : "");
        break;
    case RANK_UNKNOWN:
        if (rank->unread || rank->ended)
            buffer_printf(text, "waiting for GPU work%s",
                          rank->look == SNAPSHOT_LOOK_REFUSED && !rank->still_stands
                              ? " (not safe to attach)"
                              : "");
        else
            buffer_printf(text, "busy%s, and it is not known why", in.text);
        break;
    case RANK_UNREACHABLE:
        buffer_printf(text, "unreachable (%s)", rank->problem ? rank->problem : "");
        break;
    case RANK_IDLE:
        buffer_printf(text, "idle on the GPU");
        if (line && line->file)
            buffer_printf(text, ",%s", phrase_at_line(line).text);
        break;
    case RANK_MISSING:
        buffer_printf(text, "%s", rank->may_be_elsewhere ? "not seen" : "missing");
        break;
    case RANK_BYSTANDER:
        buffer_printf(text, "idle, and no rank of the job");
    }
}

void rank_describe_state(const struct rank *rank, struct buffer *text)
{
    rank_describe(rank, text);
    if (rank->ended)
        buffer_printf(text, ", and then ended");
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
    if (!json_object_is_type(report, json_type_object))
        return NULL;
    if (rank->given.is_replaced) {
        json_object_object_del(report, "rank");
        json_object_object_del(report, "world_size");
    }
    if (rank->given.is_replaced && rank->ranked) {
        json_set_integer(report, "rank", rank->number);
        json_set_integer(report, "world_size", rank->world_size);
    }
    return TAKE(report);
}

json_object *rank_finding(const struct rank *rank)
{
    SCOPED_JSON json_object *report = rank_report(rank);
    return json_object_get(json_at(json_get(report, "findings"), rank->finding));
}

// clang-format off
static const char *const health_names[] = {"unknown", "good", "suspect", NULL};

#define RECORD struct rank_thread
static const struct schema thread_schema = SCHEMA(
    FIELD(name, TEXT), FIELD(doing, TEXT), FIELD(where, TEXT));
#undef RECORD

#define RECORD struct rank_launches
static const struct schema launches_schema = SCHEMA(FIELD(operation, TEXT), FIELD(count, I64));
#undef RECORD

#define RECORD struct rank
static const struct schema rank_schema = SCHEMA(
    FIELD(ranked, BOOLEAN), FIELD(number, U32), FIELD(world_size, U32), FIELD(local_size, U32),
    FIELD(pid, U32),    FIELD(host, TEXT), FIELD(time, TIME), FIELD(since_launch, I64), FIELD(finding, U32),
    FIELD(look, CHOICE, .names = snapshot_look_names), FIELD(launch_total, I64),
    FIELD(report, TEXT), FIELD(activity, CHOICE, .names = rank_activity_names),
    FIELD(unread, BOOLEAN), FIELD(running, TEXT), FIELD(blocks, U64),
    FIELD(kind, CHOICE, .names = finding_kind_names), FIELD(offset, HEX), FIELD(problem, TEXT),
    FIELD(gathering, TEXT), FIELD(health, CHOICE, .names = health_names),
    FIELD(still_stands, BOOLEAN), FIELD(ended, BOOLEAN), FIELD(lives_on, BOOLEAN),
    FIELD(ending, TEXT), FIELD(exited, BOOLEAN),
    FIELD(nccl, RECORD, .schema = &snapshot_nccl_schema),
    FIELD(stack, RECORDS, .schema = &frame_schema), FIELD(threads, RECORDS, .schema = &thread_schema),
    FIELD(last_site, RECORDS, .schema = &frame_schema), FIELD(started, TIME),
    FIELD(meets, BOOLEAN), FIELD(host_is_apart, BOOLEAN), FIELD(may_end, BOOLEAN),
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
    bool sound = json_get(object, "activity") &&
                 schema_decode(&rank_schema, object, NULL, 0, rank, &error) && rank->host &&
                 operations_are_sound(&rank->nccl);
    vector_each (thread, &rank->threads)
        sound &= thread->name && thread->doing;
    return sound;
}
