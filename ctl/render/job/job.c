#include "ctl/render/job/job.h"

#include "ctl/render/job/ranks.h"
#include "ctl/render/members.h"
#include "snapshot/operation.h"

enum {
    NOTE_LIMIT = 20,
    EXAMPLE_LIMIT = 8, /* odd states that carry a whole report */
    HOST_LIMIT = 4,
};

static void set_hosts(json_object *object, const rank_set *ranks)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    const char *previous = "?";
    size_t named = 0;
    vector_each (rank, ranks) {
        if (!(*rank)->host || compare_names((*rank)->host, previous) == 0)
            continue;
        previous = (*rank)->host;
        buffer_printf(&text, "%s%s", named ? ", " : "", named < HOST_LIMIT ? previous : "...");
        if (named++ == HOST_LIMIT)
            break;
    }
    json_set_text(object, "hosts", text.data);
}

static void set_state(json_object *object, const struct rank_state *state, bool with_report)
{
    SCOPED(buffer_deinit) struct buffer label = {0};
    SCOPED(buffer_deinit) struct buffer summary = {0};
    rank_set_label(&state->ranks, &label);
    rank_describe_state(state->example, &summary);
    json_set_text(object, "label", buffer_text(&label));
    json_set_text(object, "summary", buffer_text(&summary));
    json_set_text(object, "activity", rank_activity_names[rank_activity(state->example)]);
    const struct snapshot_operation *wait = state->example->wait;
    json_set_text(object, "running",
                  wait ? operation_nccl_names[wait->kind] : state->example->running);
    json_set_boolean(object, "odd", state->standing < STANDING_ORDINARY);
    json_set_integer(object, "count", (int64_t)state->ranks.count);
    json_set(object, "ranks", rank_set_numbers(&state->ranks));
    set_hosts(object, &state->ranks);
    json_set(object, "report", with_report ? rank_report(state->example) : NULL);
}

static void set_rank(json_object *object, const struct rank *rank)
{
    if (rank->ranked)
        json_set_integer(object, "rank", rank->number);
    json_set_integer(object, "state", (int64_t)rank->state);
    json_set_text(object, "file", rank->file);
    if (rank->pid) {
        json_set_text(object, "host", rank->host);
        json_set_integer(object, "pid", rank->pid);
    }
    if (!rank_is_silent(rank))
        json_set_integer(object, "collective_launches", rank->launch_total);
}

static void add_omission(json_object *report, const struct omission *omission, const char *why)
{
    if (omission->count)
        add_note(report, "%s left out, from %s; the newest is %s, of %s.",
                 omission->count == 1 ? "1 file is"
                                      : text_format("%zu files are", omission->count).text,
                 why, omission->file ? omission->file : "?", text_date(omission->time).text);
}

static void add_notes(json_object *report, const struct job *job, json_object *given)
{
    json_object *notes = add_list(report, "notes");
    json_each (note, given)
        json_push(notes, json_object_get(note));
    add_omission(report, &job->other_runs, "an earlier run");
    add_omission(report, &job->other_moments, "an earlier moment");
    if (job->superseded)
        add_note(report, "Only the newest snapshot of each process counts; %zu older are left out.",
                 job->superseded);
    vector_each (rank, &job->ranks)
        if (rank->namesakes > 1)
            add_note(report,
                     "%zu processes call themselves rank %u: are they of different jobs or runs?",
                     rank->namesakes, rank->number);
    if (json_length(notes) > NOTE_LIMIT) {
        json_object_array_del_idx(notes, NOTE_LIMIT, json_length(notes) - NOTE_LIMIT);
        add_note(report, "More notes are left out.");
    }
}

bool job_shows_report(const struct job *job, size_t state)
{
    return state < EXAMPLE_LIMIT || state + 1 == job->states.count;
}

json_object *job_report(const struct job *job, json_object *notes)
{
    SCOPED_JSON json_object *report = json_object_new_object();
    json_set_integer(report, "format", SNAPSHOT_FORMAT);
    json_set_seconds(report, "time", job->time);
    json_set_integer(report, "processes", (int64_t)job->processes);
    json_set_integer(report, "bystanders", (int64_t)job->bystanders);
    if (job->world_size)
        json_set_integer(report, "world_size", job->world_size);
    job_add_findings(add_list(report, "findings"), job);
    job_add_waits(add_list(report, "waits"), job);
    job_add_stacks(add_list(report, "stacks"), job);
    add_notes(report, job, notes);
    json_object *states = add_list(report, "states");
    size_t count = job->states.count;
    for (size_t i = 0; i < count; i++)
        set_state(add_item(states), &job->states.items[i], job_shows_report(job, i));
    json_object *ranks = add_list(report, "ranks");
    vector_each (rank, &job->ranks)
        set_rank(add_item(ranks), rank);
    return json_length(states) == count && json_length(ranks) == job->ranks.count ? TAKE(report)
                                                                                  : NULL;
}
