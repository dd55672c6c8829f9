/* The words for what the waits show. */
#include <inttypes.h>

#include "ctl/analysis/process/host.h"
#include "ctl/render/host_threads.h"
#include "ctl/render/job/job.h"
#include "ctl/render/job/ranks.h"
#include "ctl/render/members.h"
#include "ctl/render/operations.h"
#include "snapshot/operation.h"

static const char *plural(const rank_set *ranks, const char *one, const char *several)
{
    return ranks->count == 1 ? one : several;
}

/* "rank 2 (node7, pid 721)" */
static struct phrase phrase_culprits(const rank_set *ranks)
{
    const struct rank *first = ranks->items[0];
    if (ranks->count > 1 || !first->ranked || !first->pid)
        return phrase_ranks(ranks);
    return text_format("%s (%s, pid %u)", phrase_ranks(ranks).text, phrase_host(first).text,
                       first->pid);
}

static struct phrase phrase_lasting(const struct job_finding *finding, bool is_over)
{
    if (finding->waited == NEVER)
        return (struct phrase){""};
    return text_format(is_over ? " for %s" : ", for %s so far",
                       text_duration(finding->waited).text);
}

static void add_host_rows(json_object *out, const struct rank *rank, bool names_first)
{
    vector_each (thread, &rank->threads) {
        bool is_told = thread == rank->threads.items && !names_first;
        if (is_told && !thread->where)
            continue;
        json_object *row = is_told ? add_row(out, "%s", thread->where)
                                   : add_row(out, "%s %s %s", thread->name,
                                             rank->ended ? "was" : "is", thread->doing);
        json_set_text(row, "where", is_told ? NULL : thread->where);
    }
}

/* The user's innermost line. */
static void set_host_site(json_object *out, const struct rank *rank)
{
    for (size_t i = rank->stack.count; i-- > 0;) {
        if (rank->stack.items[i].origin == SNAPSHOT_ORIGIN_USER) {
            json_set(out, "site", frame_json(&rank->stack.items[i]));
            return;
        }
    }
}

static void add_own_story(json_object *out, const struct rank *rank, struct buffer *reason)
{
    SCOPED_JSON json_object *own = rank_finding(rank);
    buffer_printf(reason, "%s", json_text(own, "summary", "it has a hang of its own"));
    json_each (row, json_get(own, "details"))
        json_push(json_get(out, "details"), json_object_get(row));
    json_set(out, "launch_site", json_object_get(json_get(own, "launch_site")));
    json_set(out, "site", json_object_get(json_get(own, "launch_site")));
    json_set_text(out, "advice", json_text(own, "advice", "Fix that rank's own hang."));
}

static void add_late_story(json_object *out, const struct job_finding *finding,
                           struct buffer *reason)
{
    const struct rank *rank = finding->ranks.items[0];
    const struct rank *dead = finding->reference;
    const struct snapshot_frame *site = rank_site(rank, rank->late);
    buffer_printf(reason, "%s came to %s only after the others had ended (%s)",
                  plural(&finding->ranks, "it", "they"),
                  phrase_call(&(struct job_side){.rank = rank, .operation = rank->late}).text,
                  dead && dead->ending ? dead->ending : "?");
    if (site)
        json_set(out, "site", frame_json(site));
    advise(out, "Their logs say whether that was a timeout. If so, see what kept this rank before "
                "that line.");
}

const char *job_advice_for_silent(const struct rank *rank)
{
    if (rank && rank->activity != RANK_MISSING)
        return "Check whether that process is stopped, and its node healthy.";
    return rank && !rank->may_be_elsewhere
               ? "Every node was asked, so such a rank has exited with status 0, or lacks the "
                 "agent."
               : "`dump --all --via LAUNCHER` asks the other nodes. A rank that is not on its own "
                 "node has exited, or lacks the agent.";
}

/* Gives whether it is known to be at fault. */
static bool explain_root(json_object *out, const struct job_finding *finding, struct buffer *reason)
{
    const struct rank *rank = finding->ranks.items[0];
    const struct snapshot_operation *awaited = finding->theirs.operation;
    const char *it = plural(&finding->ranks, "it", "they");
    const char *is =
        rank->ended ? plural(&finding->ranks, "was", "were") : plural(&finding->ranks, "is", "are");
    int64_t overlap = awaited ? elapsed(awaited->time, rank->time) : NEVER;
    /* One that never stood still has no stacks. */
    bool was_working = awaited && !rank->threads.count && rank->since_launch < overlap;
    bool ended_first =
        rank->ended && (overlap < END_SLACK || !(rank->threads.count || was_working));
    set_host_site(out, rank);
    if (rank_is_silent(rank)) {
        buffer_printf(reason, "%s %s ", it, is);
        rank_describe(rank, reason);
        advise(out, "%s", job_advice_for_silent(rank));
    } else if (rank->late) {
        add_late_story(out, finding, reason);
        return true;
    } else if (rank_is_stuck_on_gpu(rank)) {
        add_own_story(out, rank, reason);
    } else if (ended_first) {
        buffer_printf(reason, "%s ended (%s)", it, rank->ending ? rank->ending : "?");
        add_host_rows(out, rank, true);
        advise(out, "That rank's log and the launcher's say why it ended.");
    } else if (was_working && rank->ended && !rank->held) {
        buffer_printf(reason, "%s %s still at other work", it, is);
        vector_each (site, &rank->last_site) {
            add_row(out, "the last launch was from %s", phrase_frame(site).text);
            json_set(out, "site", frame_json(site));
        }
    } else if (rank->held || rank->activity == RANK_UNKNOWN) {
        buffer_printf(reason, "GPU work of %s own has not been seen to finish",
                      plural(&finding->ranks, "its", "their"));
        add_host_rows(out, rank, true);
        advise(out, "Look at that rank's own report.");
        return rank->ended;
    } else if (rank->activity == RANK_PROGRESSING || !rank->threads.count) {
        buffer_printf(reason, "%s %s %s", it, is,
                      rank->activity == RANK_PROGRESSING ? "still at other work"
                                                         : "idle on the GPU");
        add_host_rows(out, rank, true);
    } else {
        buffer_printf(reason, "%s %s %s", it, is, rank->threads.items->doing);
        add_host_rows(out, rank, false);
    }
    if (rank->ended && !ended_first)
        add_note(out, "It ended later (%s).", rank->ending ? rank->ending : "?");
    /* A future or a pipe is often waited for, and a few seconds do not show that it is for ever. */
    bool is_proven = rank->activity == RANK_STUCK || rank_is_silent(rank);
    return rank->ended || (!rank->may_end && (is_proven || finding->waited >= CONVINCING_WAIT));
}

static json_object *add_holdup(json_object *list, const struct job_finding *finding)
{
    const struct rank *rank = finding->ranks.items[0];
    json_object *out =
        add_finding(list, rank_is_silent(rank) ? "unreachable" : "straggler", "cause");
    SCOPED(buffer_deinit) struct buffer reason = {0};
    bool is_over = finding->reference && finding->reference->ended;
    bool is_sure = explain_root(out, finding, &reason);
    /* How long a host has been in a barrier is not known, only that it has launched nothing. */
    if (!finding->theirs.operation && finding->reference) {
        is_sure &= finding->waited >= CONVINCING_WAIT;
        const struct rank_thread *thread = finding->reference->threads.items;
        json_object *row = add_row(out, "%s %s for other ranks on the host",
                                   phrase_ranks(&finding->theirs.ranks).text,
                                   plural(&finding->theirs.ranks, "waits", "wait"));
        json_set_text(row, "where", thread ? thread->where : NULL);
    }
    summarize(out, "%s %s up %s%s: %s", phrase_culprits(&finding->ranks).text,
              is_over ? "held" : plural(&finding->ranks, "holds", "hold"),
              text_count(finding->victims.count, "rank").text,
              phrase_lasting(finding, is_over).text, buffer_text(&reason));
    if (rank_was_aborted(rank) && rank->activity == RANK_IDLE && !rank->held && !rank->late) {
        json_set_text(out, "role", "state");
        json_set_boolean(out, "unproven", true);
        advise(out, "Its communicator was closed. If its log shows a timeout, it waited too, in an "
                    "operation that the abort ended.");
    } else if (!is_sure && !is_over && rank->meets && finding->theirs.operation &&
               finding->waited >= CONVINCING_WAIT) {
        json_set_text(out, "role", "state");
        json_set_boolean(out, "unproven", true);
        advise(out, "That call needs other ranks too. Unless it is merely slow, the two sides wait "
                    "for each other, and the smaller one is the likelier to be wrong.");
    } else if (!is_sure && !is_over) {
        json_set_text(out, "role", "state");
        json_set_boolean(out, "may_end", true);
        advise(out, "This wait may yet end: dump again later to see whether it has.");
    }
    return out;
}

/* Nothing says that those are at fault: they may well wait in the same call. */
static json_object *add_unseen(json_object *list, const struct job_finding *finding)
{
    json_object *out = add_finding(list, "unreachable", "state");
    const rank_set *unseen = &finding->ranks;
    const rank_set *waiting = &finding->theirs.ranks;
    summarize(out, "%s %s in %s%s, and %s %s not seen", phrase_ranks(waiting).text,
              plural(waiting, "waits", "wait"), phrase_call(&finding->theirs).text,
              phrase_lasting(finding, false).text,
              unseen->count ? phrase_ranks(unseen).text : "its other members",
              plural(unseen, "was", "were"));
    advise(out, "%s", job_advice_for_silent(NULL));
    return out;
}

static void add_side_row(json_object *out, const struct job_side *side, const char *verb)
{
    const struct snapshot_frame *site = rank_site(side->rank, side->operation);
    json_object *row = add_row(out, "%s %s %s of %s%s%s", phrase_ranks(&side->ranks).text, verb,
                               phrase_operation(side->operation).text,
                               phrase_elements(side->operation).text, phrase_group(side).text,
                               site ? text_format(": %s", phrase_frame(site).text).text : "");
    json_set(row, "ranks", rank_set_numbers(&side->ranks));
}

static void add_basis(json_object *out, const struct job_finding *finding)
{
    const struct rank *rank = finding->own.rank;
    if (finding->usual) {
        struct job_side usual = {.rank = rank, .operation = finding->usual};
        add_row(out, "at this point of its earlier steps, %s called %s, with %s",
                phrase_rank(rank).text, phrase_call(&usual).text,
                phrase_elements(finding->usual).text);
    } else if (finding->basis == BASIS_SIBLINGS) {
        add_row(out, "the ranks of other groups do as %s",
                phrase_ranks(&finding->theirs.ranks).text);
    } else if (finding->basis == BASIS_NONE) {
        add_note(out, "No side is the majority, and earlier steps do not tell, so either may be "
                      "the one that is wrong.");
    }
}

static void summarize_difference(json_object *out, const struct job_finding *finding)
{
    const struct job_side *own = &finding->own;
    const struct job_side *theirs = &finding->theirs;
    if (finding->difference >= DIFFERENCE_TYPE &&
        rank_compare_calls(own->rank, own->operation, theirs->rank, theirs->operation) == 0)
        summarize(out, "%s passed %s to %s, and %s %s", phrase_culprits(&own->ranks).text,
                  phrase_elements(own->operation).text, phrase_call(own).text,
                  phrase_ranks(&theirs->ranks).text, phrase_elements(theirs->operation).text);
    else
        summarize(out, "%s called %s where %s called %s", phrase_culprits(&own->ranks).text,
                  phrase_call(own).text, phrase_ranks(&theirs->ranks).text,
                  phrase_call(theirs).text);
}

static json_object *add_disagreement(json_object *list, const struct job_finding *finding)
{
    static const char *const reasons[] = {"order", "operation", "root", "type", "count"};
    json_object *out = add_finding(list, "collective-mismatch", "cause");
    bool skipped = finding->kind == JOB_SKIPPED;
    const struct job_side *wrong = skipped ? &finding->theirs : &finding->own;
    if (skipped)
        summarize(out, "%s left out %s that %s %s in", phrase_culprits(&finding->ranks).text,
                  phrase_call(&finding->theirs).text, phrase_ranks(&finding->theirs.ranks).text,
                  plural(&finding->theirs.ranks, "waits", "wait"));
    else if (finding->kind == JOB_DEADLOCK && finding->basis == BASIS_NONE)
        summarize(out, "%s wait for one another", phrase_ranks(&finding->ranks).text);
    else
        summarize_difference(out, finding);
    if (finding->kind == JOB_DISAGREEMENT && finding->basis == BASIS_NONE)
        summarize(out, "%s; either may be wrong", json_text(out, "summary", ""));
    add_side_row(out, &finding->own, skipped ? "went on to" : "called");
    add_side_row(out, &finding->theirs, "called");
    add_basis(out, finding);
    if (finding->may_be_buffered) {
        json_set_text(out, "role", "state");
        json_set_boolean(out, "unproven", true);
        add_note(out,
                 "A send has not been seen to wait, and a small one can end before its receive.");
    }
    json_set_text(out, "reason", skipped ? "skipped" : reasons[finding->difference]);
    if (rank_site(wrong->rank, wrong->operation))
        json_set(out, "site", frame_json(rank_site(wrong->rank, wrong->operation)));
    else
        set_host_site(out, finding->own.rank);
    if (!rank_site(finding->own.rank, finding->own.operation))
        add_host_rows(out, finding->own.rank, true);
    advise(out,
           "Make every rank of a group call the same collectives, in the same order and sizes.");
    return out;
}

static json_object *add_network(json_object *list, const struct job_finding *finding)
{
    json_object *out = add_finding(list, "network", "state");
    SCOPED(rank_set_deinit) rank_set suspects = {0};
    size_t healthy = 0;
    vector_each (rank, &finding->ranks) {
        healthy += (*rank)->health == HEALTH_GOOD;
        if ((*rank)->health == HEALTH_SUSPECT)
            (void)vector_append(&suspects, *rank);
    }
    summarize(out, "%s %s called %s, of %s, and it has not ended%s: suspect the network or a node",
              phrase_ranks(&finding->ranks).text, plural(&finding->ranks, "has", "have all"),
              phrase_call(&finding->theirs).text, phrase_elements(finding->theirs.operation).text,
              text_format(" in %s", text_duration(finding->waited).text).text);
    if (suspects.count)
        add_row(out, "NVML reports trouble with the GPU of %s", phrase_culprits(&suspects).text);
    else if (healthy)
        add_row(out, "NVML reports no trouble with the GPUs of %zu of them", healthy);
    bool may_end = finding->waited < CONVINCING_WAIT && !finding->ranks.items[0]->ended;
    json_set_boolean(out, may_end ? "may_end" : "unproven", true);
    add_note(out, "NCCL does not tell whether they reduce with the same operator.");
    advise(out, "NCCL's warnings (NCCL_DEBUG=WARN) and `ncclras` show the links.");
    return out;
}

static json_object *add_odd_stack(json_object *list, const struct job_finding *finding)
{
    json_object *out = add_finding(list, "odd-stack", "state");
    summarize(out, "no rank waits in NCCL, and %s %s elsewhere than %s",
              phrase_culprits(&finding->ranks).text, plural(&finding->ranks, "is", "are"),
              phrase_ranks(&finding->theirs.ranks).text);
    add_host_rows(out, finding->ranks.items[0], true);
    set_host_site(out, finding->ranks.items[0]);
    return out;
}

static json_object *add_words(json_object *list, const struct job_finding *finding)
{
    if (finding->kind == JOB_HOLDUP)
        return finding->ranks.count && !finding->ranks.items[0]->may_be_elsewhere
                   ? add_holdup(list, finding)
                   : add_unseen(list, finding);
    if (finding->kind == JOB_NETWORK)
        return add_network(list, finding);
    return finding->kind == JOB_ODD_STACK ? add_odd_stack(list, finding)
                                          : add_disagreement(list, finding);
}

json_object *job_add_cause(json_object *list, const struct job_finding *finding)
{
    json_object *out = add_words(list, finding);
    const struct job_side *own = &finding->own;
    const struct job_side *theirs = &finding->theirs;
    if (finding->ranks.count)
        json_set_text(out, "running",
                      own->operation ? operation_nccl_names[own->operation->kind]
                                     : finding->ranks.items[0]->running);
    json_set(out, "others",
             rank_set_numbers(finding->victims.count ? &finding->victims : &theirs->ranks));
    json_set_text(out, "others_running",
                  theirs->operation ? operation_nccl_names[theirs->operation->kind] : "");
    if (own->operation)
        json_set(out, "operation", operation_json(&own->rank->nccl, own->operation));
    if (theirs->operation)
        json_set(out, "others_operation", operation_json(&theirs->rank->nccl, theirs->operation));
    if (finding->waited != NEVER && finding->kind != JOB_ODD_STACK)
        json_set_seconds(out, "waited", finding->waited);
    return out;
}
