#include "ctl/analysis/job/rank.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "ctl/render/text.h"
#include "snapshot/nccl.h"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static char *operation_of(const char *symbol)
{
    struct phrase name = text_function(symbol);
    const char *operation = nccl_kernel_operation(name.text);
    return strdup(operation ? operation : name.text);
}

static json_object *kernel_of(json_object *report, json_object *finding_or_group)
{
    return json_at(json_get(report, "kernels"),
                   (size_t)json_integer(finding_or_group, "kernel_index", -1));
}

static bool is_collective(json_object *report, json_object *kernel)
{
    const char *symbol = json_text(kernel, "symbol", NULL);
    if (!symbol)
        return false;
    json_each (counted, json_get(report, "collectives")) {
        if (strcmp(json_text(counted, "kernel", ""), symbol) == 0)
            return true;
    }
    return nccl_is_kernel(symbol);
}

/* The oldest resident one, or NULL. */
static json_object *collective_kernel(json_object *report)
{
    json_object *oldest = NULL;
    json_each (kernel, json_get(report, "kernels")) {
        if (json_integer(kernel, "warps", 0) > 0 && is_collective(report, kernel) &&
            (!oldest || json_integer(kernel, "grid_id", 0) < json_integer(oldest, "grid_id", 0)))
            oldest = kernel;
    }
    return oldest;
}

/* One NCCL kernel serves many operations: the device function on the stacks tells which. */
static char *running_operation(json_object *report, json_object *kernel)
{
    json_each (group, json_get(report, "groups")) {
        json_each (frame, json_get(group, "frames")) {
            const char *function = json_text(frame, "function", "");
            if (kernel_of(report, group) == kernel && nccl_function_operation(function))
                return strdup(nccl_function_operation(function));
        }
    }
    return operation_of(json_text(kernel, "symbol", NULL));
}

static bool is_cause(json_object *finding)
{
    return strcmp(json_text(finding, "role", ""), "cause") == 0;
}

/* A cause in a kernel of the job's own, or NULL. */
static json_object *own_cause(json_object *report)
{
    json_each (finding, json_get(report, "findings")) {
        json_object *kernel = kernel_of(report, finding);
        bool fault = strcmp(json_text(finding, "kind", ""), "fault") == 0;
        if (is_cause(finding) && (fault || (kernel && !is_collective(report, kernel))))
            return finding;
    }
    return NULL;
}

static bool is_refused(json_object *report)
{
    return strcmp(json_text(report, "look", ""), "refused") == 0;
}

json_object *rank_finding(json_object *report)
{
    /* Beside ranks that move, a host function that happens to run explains nothing. */
    json_each (finding, json_get(report, "findings"))
        if (is_refused(report) && !is_cause(finding))
            return finding;
    json_object *own = own_cause(report);
    return own ? own : json_at(json_get(report, "findings"), 0);
}

static enum rank_activity activity_of(json_object *report)
{
    json_object *finding = rank_finding(report);
    const char *kind = json_text(finding, "kind", "");
    if (collective_kernel(report) && !own_cause(report))
        return RANK_COLLECTIVE;
    if (is_cause(finding))
        return RANK_STUCK;
    if (strcmp(kind, "idle") == 0)
        return RANK_IDLE;
    if (json_get(report, "problem") || (json_get(report, "unavailable") && !is_refused(report)))
        return RANK_UNREACHABLE;
    return strcmp(kind, "progressing") == 0 ? RANK_PROGRESSING : RANK_UNKNOWN;
}

static void describe_activity(const struct rank *rank, json_object *report, struct buffer *doing)
{
    const char *kind = json_text(rank_finding(report), "kind", "unknown");
    const char *in = *rank->running ? " in " : "";
    switch (rank->activity) {
    case RANK_COLLECTIVE:
        buffer_printf(doing, "in %s", rank->running);
        /* Each rank of a collective uses as many channels, a block each; not so in send/receive. */
        if (!starts_with(rank->running, "SendRecv")) {
            uint64_t blocks = dim3_volume(json_dim3(collective_kernel(report), "grid"));
            buffer_printf(doing, " (%s)", text_count(blocks, "block").text);
        }
        break;
    case RANK_STUCK:
        buffer_printf(doing, "stuck%s%s (%s)", in, rank->running, kind);
        break;
    case RANK_PROGRESSING:
        buffer_printf(doing, "making progress%s%s%s", in, rank->running,
                      rank->unread ? " on some streams" : "");
        break;
    case RANK_IDLE:
        buffer_printf(doing, "idle on the GPU");
        break;
    case RANK_UNREACHABLE:
        buffer_printf(doing, "unreachable (%s)",
                      json_text(report, "problem", json_text(report, "unavailable", "")));
        break;
    default:
        if (rank->unread)
            buffer_printf(doing, "waiting for GPU work (not safe to attach)");
        else
            buffer_printf(doing, "busy%s%s, and it is not known why", in, rank->running);
    }
}

static int compare_launches(const void *left, const void *right)
{
    return strcmp(((const struct rank_launches *)left)->operation,
                  ((const struct rank_launches *)right)->operation);
}

static bool read_launches(struct rank *rank, json_object *collectives)
{
    json_each (counted, collectives) {
        struct rank_launches *launches = vector_push(&rank->launches);
        if (!launches)
            return false;
        launches->operation = operation_of(json_text(counted, "kernel", NULL));
        launches->count = json_integer(counted, "launches", 0);
        if (!launches->operation)
            return false;
        if (__builtin_add_overflow(rank->launch_total, launches->count, &rank->launch_total))
            rank->launch_total = INT64_MAX;
    }
    if (rank->launches.count)
        qsort(rank->launches.items, rank->launches.count, sizeof *rank->launches.items,
              compare_launches);
    return true;
}

static int64_t quiet_time(json_object *report)
{
    int64_t now = json_seconds(report, "time");
    int64_t launched = 0;
    json_each (launch, json_get(report, "launches"))
        launched = MAXIMUM(launched, json_seconds(launch, "time"));
    if (launched == 0)
        return NEVER;
    return now > launched ? now - launched : 0;
}

static bool name_state(struct rank *rank, json_object *report)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    describe_activity(rank, report, &text);
    rank->doing = strdup(buffer_text(&text));
    if (rank->activity == RANK_STUCK) {
        json_object *row = json_at(json_get(rank_finding(report), "details"), 0);
        json_object *frame = json_at(json_get(row, "frames"), 0);
        buffer_printf(&text, "\n%s", json_text(frame, "offset", ""));
    }
    /* The counts of ranks that move depend on the instant at which each was captured. */
    vector_each (launches, &rank->launches) {
        if (rank->activity != RANK_PROGRESSING && rank->activity != RANK_UNREACHABLE)
            buffer_printf(&text, "\n%s %" PRId64, launches->operation, launches->count);
    }
    rank->state = text.failed ? NULL : TAKE(text.data);
    return rank->doing && rank->state;
}

bool rank_init(struct rank *rank, json_object *report, const char *file)
{
    json_object *finding = rank_finding(report);
    const char *kernel = json_text(finding, "kernel", NULL);
    rank->ranked = json_get(report, "rank") != NULL;
    rank->number = (uint32_t)json_integer(report, "rank", 0);
    rank->world_size = (uint32_t)json_integer(report, "world_size", 0);
    rank->pid = (uint32_t)json_integer(report, "pid", 0);
    rank->time = json_seconds(report, "time");
    rank->quiet = quiet_time(report);
    rank->activity = activity_of(report);
    rank->unread = json_get(finding, "still") || json_length(json_get(finding, "still_streams"));
    rank->host = strdup(json_text(report, "host", "?"));
    rank->cause = strdup(json_text(finding, "summary", ""));
    rank->file = file ? strdup(file) : NULL;
    if (rank->activity == RANK_COLLECTIVE)
        rank->running = running_operation(report, collective_kernel(report));
    else
        rank->running = strdup(kernel ? text_function(kernel).text : "");
    const char *text =
        finding ? json_object_to_json_string_ext(report, JSON_C_TO_STRING_PLAIN) : NULL;
    rank->report = text ? strdup(text) : NULL;
    return rank->host && rank->cause && rank->running &&
           read_launches(rank, json_get(report, "collectives")) && name_state(rank, report);
}

bool rank_reclassify(struct rank *rank, enum rank_activity activity)
{
    const char *doing = activity == RANK_MISSING ? "missing" : "idle, and no rank of the job";
    rank->activity = activity;
    free(rank->doing);
    free(rank->state);
    rank->doing = strdup(doing);
    rank->state = strdup(doing);
    return rank->doing && rank->state;
}

void rank_deinit(struct rank *rank)
{
    vector_each (launches, &rank->launches)
        free(launches->operation);
    vector_deinit(&rank->launches);
    free(rank->host);
    free(rank->file);
    free(rank->running);
    free(rank->doing);
    free(rank->cause);
    free(rank->state);
    free(rank->report);
}

int64_t rank_launch_count(const struct rank *rank, const char *operation)
{
    vector_each (launches, &rank->launches) {
        if (strcmp(launches->operation, operation) == 0)
            return launches->count;
    }
    return 0;
}
