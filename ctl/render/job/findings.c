/* The words for each kind of finding about a job, but for those in causes.c. */
#include <inttypes.h>

#include "ctl/render/job/job.h"
#include "ctl/render/job/ranks.h"
#include "ctl/render/members.h"

enum {
    ROW_LIMIT = 8
};

static const rank_set *peers_of(const struct job *job, const struct rank *rank)
{
    return &job->states.items[rank->state].ranks;
}

static void append_subject(struct buffer *text, const rank_set *ranks)
{
    rank_set_label(ranks, text);
    buffer_printf(text, " %s ", ranks->count == 1 ? "is" : "are");
}

/* A row for each operation that `rank` has launched more often than `other`. */
static void add_count_rows(json_object *out, const struct job *job, const struct rank *rank,
                           const struct rank *other)
{
    vector_each (launches, &rank->launches) {
        int64_t fewer = rank_launch_count(other, launches->operation);
        if (fewer >= launches->count || json_length(json_get(out, "details")) >= ROW_LIMIT)
            continue;
        SCOPED(buffer_deinit) struct buffer text = {0};
        rank_set_label(peers_of(job, rank), &text);
        buffer_printf(&text, ", %" PRId64 " on ", fewer);
        rank_set_label(peers_of(job, other), &text);
        add_row(out, "launches of kernel %s: %" PRId64 " on %s",
                text_function(launches->operation).text, launches->count, buffer_text(&text));
    }
}

static void add_state_rows(json_object *out, const struct job *job, const struct rank *rank,
                           const struct rank *reference)
{
    if (json_length(json_get(out, "details")) >= ROW_LIMIT || rank->activity == RANK_MISSING)
        return;
    SCOPED(buffer_deinit) struct buffer text = {0};
    SCOPED_JSON json_object *own = rank->activity < RANK_COLLECTIVE ? rank_finding(rank) : NULL;
    rank_set_label(peers_of(job, rank), &text);
    if (rank->ranked)
        buffer_printf(&text, " (%spid %u on %s)", peers_of(job, rank)->count > 1 ? "first " : "",
                      rank->pid, rank->host);
    buffer_printf(&text, ": %s", json_text(own, "summary", ""));
    if (!own)
        rank_describe(rank, &text);
    add_row(out, "%s", buffer_text(&text));
    if (reference && rank->activity != RANK_UNREACHABLE) {
        add_count_rows(out, job, rank, reference);
        add_count_rows(out, job, reference, rank);
    }
}

static json_object *add_blame(json_object *list, const char *kind, const struct job *job,
                              const struct job_finding *finding)
{
    static const struct {
        const char *mixed; /* for ranks in several states */
        const char *advice;
    } words[RANK_BYSTANDER + 1] = {
        [RANK_STUCK] = {"stuck in hangs of their own",
                        "Fix that rank's own hang: the others only wait for it."},
        [RANK_UNKNOWN] = {"busy with other work", "Look at that rank's own report."},
        [RANK_IDLE] = {"idle on the GPU",
                       "Look at that rank's host: it has not launched what the others wait for."},
        [RANK_PROGRESSING] = {"making progress",
                              "That rank is slow, not stuck: find out why it has more to do."},
        [RANK_UNREACHABLE] = {"unreachable", NULL},
        [RANK_MISSING] = {"missing", NULL},
    };
    const struct rank *rank = finding->examples.items[0];
    const struct rank *reference = finding->reference;
    /* Counts and names alone cannot tell a culprit from a member of another group. */
    bool is_silent = finding->kind == JOB_UNREACHABLE;
    bool is_proven = is_silent ? !rank->may_be_elsewhere
                               : finding->kind == JOB_STRAGGLER && rank->activity == RANK_STUCK;
    json_object *out = add_finding(list, kind, reference && is_proven ? "cause" : "state");
    if (reference && !is_proven && !is_silent) {
        json_set_boolean(out, "unproven", true);
        add_note(
            out,
            "%s not known, so ranks of different groups, as in a pipeline, may differ by design.",
            job->counted ? "Whom that kernel waits for is" : "Their communicators are");
    }
    vector_each (example, &finding->examples)
        add_state_rows(out, job, *example, reference);
    SCOPED(buffer_deinit) struct buffer text = {0};
    append_subject(&text, &finding->ranks);
    if (finding->examples.count == 1)
        rank_describe_state(rank, &text);
    else
        buffer_printf(&text, "%s",
                      finding->kind == JOB_MISMATCH
                          ? "at other points in their sequence of collectives"
                          : words[rank->activity].mixed);
    json_set_text(out, "running", rank->running);
    json_set_text(out, "advice",
                  is_silent ? job_advice_for_silent(rank) : words[rank->activity].advice);
    if (reference) {
        buffer_printf(&text, ", while ");
        append_subject(&text, peers_of(job, reference));
        rank_describe_state(reference, &text);
        json_set(out, "others", rank_set_numbers(peers_of(job, reference)));
        json_set_text(out, "others_running", reference->running ? reference->running : "");
        if (job->waited != NEVER)
            json_set_seconds(out, "waited", job->waited);
        if (job->waited < CONVINCING_WAIT)
            add_note(out, "No rank has waited for 10 s yet: dump again to be sure.");
    }
    summarize(out, "%s", buffer_text(&text));
    return out;
}

static json_object *add_mismatch(json_object *list, const struct job *job,
                                 const struct job_finding *finding)
{
    json_object *out = add_blame(list, "collective-mismatch", job, finding);
    advise(out, "Make every rank call the same collectives, in the same order and sizes.");
    if (finding->ranks.count >= peers_of(job, finding->reference)->count)
        add_note(out, "No side is the majority, so either may be the one that is wrong.");
    return out;
}

static json_object *add_state(json_object *list, const char *kind,
                              const struct job_finding *finding, const char *ending)
{
    json_object *out = add_finding(list, kind, "state");
    SCOPED(buffer_deinit) struct buffer text = {0};
    append_subject(&text, &finding->ranks);
    rank_describe_state(finding->examples.items[0], &text);
    summarize(out, "%s, and %s", buffer_text(&text), ending);
    return out;
}

static json_object *add_own(json_object *list, const struct job_finding *finding)
{
    json_object *out = json_push(list, rank_finding(finding->examples.items[0]));
    SCOPED(buffer_deinit) struct buffer text = {0};
    rank_set_label(&finding->ranks, &text);
    summarize(out, "%s: %s", buffer_text(&text), json_text(out, "summary", ""));
    return out;
}

static json_object *add_words(json_object *list, const struct job *job,
                              const struct job_finding *finding)
{
    switch (finding->kind) {
    case JOB_STRAGGLER:
        return add_blame(list, "straggler", job, finding);
    case JOB_MISMATCH:
        return add_mismatch(list, job, finding);
    case JOB_UNREACHABLE:
        return add_blame(list, "unreachable", job, finding);
    case JOB_PROGRESSING:
        return add_state(list, "progressing", finding,
                         job->counted ? "no wait was seen to last"
                                      : "launched work within the last second");
    case JOB_ALL_WAIT:
        return add_state(list, "unknown", finding,
                         "none stands out: suspect the network, or sizes that differ");
    case JOB_SOME_UNREAD:
        return add_state(list, "unknown", finding, "the warps of other ranks were not read");
    case JOB_OWN:
        return add_own(list, finding);
    default:
        return job_add_cause(list, finding);
    }
}

void job_add_findings(json_object *list, const struct job *job)
{
    vector_each (finding, &job->findings)
        json_set(add_words(list, job, finding), "ranks", rank_set_numbers(&finding->ranks));
}
