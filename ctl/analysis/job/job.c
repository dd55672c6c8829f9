#include "ctl/analysis/job/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ctl/analysis/job/states.h"
#include "snapshot/snapshot.h"

enum {
    NOTE_LIMIT = 20,
    EXAMPLE_LIMIT = 8, /* odd states that carry a whole report */
    HOST_LIMIT = 4,
};

void job_deinit(struct job *job)
{
    vector_each (rank, &job->ranks)
        rank_deinit(rank);
    vector_deinit(&job->ranks);
    json_object_put(job->notes);
}

void job_add(struct job *job, json_object *report, const char *file)
{
    struct rank rank = {0};
    bool made = rank_init(&rank, report, file);
    LOCKED(&job->mutex);
    if (!made || !vector_append(&job->ranks, rank)) {
        rank_deinit(&rank);
        job->failed = true;
    }
}

void job_note(struct job *job, const char *format, ...)
{
    char note[2 * ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    LOCKED(&job->mutex);
    if (!job->notes)
        job->notes = json_object_new_array();
    size_t count = json_length(job->notes);
    if (count <= NOTE_LIMIT)
        json_push(job->notes,
                  json_new_text(count < NOTE_LIMIT ? note : "More notes are left out."));
}

/* Zero for two snapshots of one process. Core dumps have no pid, so their files tell them apart. */
static int compare_processes(const struct rank *a, const struct rank *b)
{
    if (a->ranked != b->ranked)
        return a->ranked ? -1 : 1;
    if (a->number != b->number)
        return COMPARE(a->number, b->number);
    if (strcmp(a->host, b->host) != 0)
        return strverscmp(a->host, b->host);
    if (a->pid != b->pid)
        return COMPARE(a->pid, b->pid);
    return a->pid == 0 && a->file && b->file ? strverscmp(a->file, b->file) : 0;
}

/* Of one process's snapshots, the newest comes first. */
static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left;
    const struct rank *b = right;
    int order = compare_processes(a, b);
    return order ? order : COMPARE(b->time, a->time);
}

static void sort_ranks(struct job *job)
{
    qsort(job->ranks.items, job->ranks.count, sizeof *job->ranks.items, compare_ranks);
}

static void keep_newest(struct job *job)
{
    struct rank *ranks = job->ranks.items;
    size_t kept = 1;
    size_t older = 0;
    for (size_t i = 1; i < job->ranks.count; i++) {
        if (compare_processes(&ranks[kept - 1], &ranks[i]) != 0) {
            ranks[kept++] = ranks[i];
            continue;
        }
        older += ranks[i].file && ranks[i].time != ranks[kept - 1].time;
        rank_deinit(&ranks[i]);
    }
    job->ranks.count = kept;
    if (older)
        job_note(job, "Only the newest snapshot of each process counts; %zu older are left out.",
                 older);
}

static bool is_inactive(const struct rank *rank)
{
    return rank->activity == RANK_IDLE && rank->launch_total == 0;
}

/* A rank's children inherit its number. `ranks` all have the same one. */
static void settle_namesakes(struct job *job, struct rank *ranks, size_t count)
{
    size_t active = 0;
    for (size_t i = 0; i < count; i++)
        active += !is_inactive(&ranks[i]);
    for (size_t i = 0; active && i < count; i++) {
        if (is_inactive(&ranks[i]))
            job->failed |= !rank_reclassify(&ranks[i], RANK_BYSTANDER);
    }
    if (active > 1)
        job_note(job, "%zu processes call themselves rank %u: are they of different jobs or runs?",
                 active, ranks->number);
}

static void find_bystanders(struct job *job)
{
    struct rank *ranks = job->ranks.items;
    size_t count = job->ranks.count;
    size_t next = 0;
    while (next < count && ranks[next].ranked) {
        size_t first = next;
        while (next < count && ranks[next].ranked && ranks[next].number == ranks[first].number)
            next++;
        settle_namesakes(job, &ranks[first], next - first);
    }
    for (; ranks->ranked && next < count; next++) {
        if (is_inactive(&ranks[next]))
            job->failed |= !rank_reclassify(&ranks[next], RANK_BYSTANDER);
    }
}

static uint32_t world_size(const struct job *job)
{
    uint32_t size = 0;
    vector_each (rank, &job->ranks)
        size = MAXIMUM(size, rank->world_size);
    return size;
}

static void add_missing(struct job *job, uint32_t world)
{
    size_t present = job->ranks.count;
    size_t next = 0;
    for (uint32_t number = 0; number < world && !job->failed; number++) {
        const struct rank *ranks = job->ranks.items;
        while (next < present && ranks[next].ranked && ranks[next].number < number)
            next++;
        if (next < present && ranks[next].ranked && ranks[next].number == number)
            continue;
        struct rank *missing = vector_push(&job->ranks);
        job->failed =
            !missing || !rank_init(missing, NULL, NULL) || !rank_reclassify(missing, RANK_MISSING);
        if (missing) {
            missing->ranked = true;
            missing->number = number;
        }
    }
}

static void set_hosts(json_object *object, const rank_set *ranks)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    const char *previous = "?";
    size_t named = 0;
    vector_each (rank, ranks) {
        if (strcmp((*rank)->host, previous) == 0)
            continue;
        previous = (*rank)->host;
        buffer_printf(&text, "%s%s", named ? ", " : "", named < HOST_LIMIT ? previous : "...");
        if (named++ == HOST_LIMIT)
            break;
    }
    json_set_text(object, "hosts", text.data);
}

static json_object *state_json(const struct state *state, bool with_report)
{
    static const char *const activities[] = {
        [RANK_STUCK] = "stuck",
        [RANK_UNKNOWN] = "unknown",
        [RANK_IDLE] = "idle",
        [RANK_PROGRESSING] = "progressing",
        [RANK_COLLECTIVE] = "collective",
        [RANK_UNREACHABLE] = "unreachable",
        [RANK_MISSING] = "missing",
        [RANK_BYSTANDER] = "bystander",
    };
    const struct rank *example = state->example;
    json_object *object = json_object_new_object();
    SCOPED(buffer_deinit) struct buffer label = {0};
    SCOPED(buffer_deinit) struct buffer summary = {0};
    rank_set_label(&state->ranks, &label);
    state_describe(state, &summary);
    json_set_text(object, "label", buffer_text(&label));
    json_set_text(object, "summary", buffer_text(&summary));
    json_set_text(object, "activity", activities[example->activity]);
    json_set_text(object, "running", *example->running ? example->running : NULL);
    json_set_boolean(object, "odd", state->standing < STANDING_ORDINARY);
    json_set_integer(object, "count", (int64_t)state->ranks.count);
    json_set(object, "ranks", rank_set_numbers(&state->ranks));
    set_hosts(object, &state->ranks);
    if (with_report && example->report)
        json_set(object, "report", json_tokener_parse(example->report));
    return object;
}

static json_object *rank_json(const struct rank *rank, size_t state)
{
    json_object *object = json_object_new_object();
    if (rank->ranked)
        json_set_integer(object, "rank", rank->number);
    json_set_integer(object, "state", (int64_t)state);
    json_set_text(object, "file", rank->file);
    if (rank->pid) {
        json_set_text(object, "host", rank->host);
        json_set_integer(object, "pid", rank->pid);
    }
    if (rank->report)
        json_set_integer(object, "collective_launches", rank->launch_total);
    return object;
}

static bool set_states(json_object *report, const struct job *job, const state_list *states)
{
    SCOPED_FREE size_t *state_of = calloc(job->ranks.count, sizeof *state_of);
    if (!state_of)
        return false;
    json_object *listed = json_set(report, "states", json_object_new_array());
    for (size_t i = 0; i < states->count; i++) {
        json_push(listed,
                  state_json(&states->items[i], i < EXAMPLE_LIMIT || i + 1 == states->count));
        vector_each (rank, &states->items[i].ranks)
            state_of[*rank - job->ranks.items] = i;
    }
    json_object *ranks = json_set(report, "ranks", json_object_new_array());
    for (size_t i = 0; i < job->ranks.count; i++)
        json_push(ranks, rank_json(&job->ranks.items[i], state_of[i]));
    return json_length(listed) == states->count && json_length(ranks) == job->ranks.count;
}

static bool fill_report(json_object *report, struct job *job)
{
    sort_ranks(job);
    keep_newest(job);
    find_bystanders(job);
    int64_t time = 0;
    vector_each (rank, &job->ranks)
        time = MAXIMUM(time, rank->time);
    uint32_t world = world_size(job);
    json_set_integer(report, "format", SNAPSHOT_FORMAT);
    json_set_seconds(report, "time", time);
    json_set_integer(report, "processes", (int64_t)job->ranks.count);
    if (world)
        json_set_integer(report, "world_size", world);
    if (world <= JOB_WORLD_LIMIT)
        add_missing(job, world);
    if (job->failed)
        return false;
    sort_ranks(job);

    SCOPED(states_deinit) state_list states = {0};
    if (!states_group(job->ranks.items, job->ranks.count, &states) ||
        !json_set(report, "findings", states_compare(&states)))
        return false;
    states_sort(&states);
    json_set(report, "notes", job->notes ? json_object_get(job->notes) : json_object_new_array());
    return set_states(report, job, &states);
}

json_object *job_report(struct job *job, struct error *error)
{
    SCOPED_JSON json_object *report = json_object_new_object();
    if (job->failed || !fill_report(report, job)) {
        (void)fail_memory(error);
        return NULL;
    }
    return TAKE(report);
}
