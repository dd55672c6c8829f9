/* Which ranks hold the others up. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "ctl/analysis/job/states.h"
#include "ctl/render/text.h"

#define CONVINCING_WAIT (10 * SECOND)

enum {
    ROW_LIMIT = 8,
    OWN_FINDING_LIMIT = 8,
};

/* How a state stands to the reference. */
enum relation {
    RELATION_NONE,
    RELATION_STRAGGLES,
    RELATION_MISMATCHES,
    RELATION_SILENT,
};

struct comparison {
    state_list *states;
    struct state *reference; /* the ranks that wait; NULL when none do */
    int64_t waited;          /* the longest that one of them has */
    bool stragglers;         /* some have been found */
    json_object *findings;
    bool failed;
};

/* The largest state that waits for peers. Outside collectives that takes a stuck majority. */
static struct state *find_reference(const state_list *states)
{
    struct state *collective = NULL;
    struct state *largest = NULL;
    size_t answering = 0;
    vector_each (state, states) {
        if (state->example->activity == RANK_COLLECTIVE)
            collective = state;
        if (state->example->activity < RANK_UNREACHABLE) {
            largest = state;
            answering += state->ranks.count;
        }
    }
    if (collective || !largest)
        return collective;
    bool majority = largest->ranks.count * 2 > answering;
    return majority && largest->example->ranked && largest->example->activity == RANK_STUCK
               ? largest
               : NULL;
}

static int64_t longest_wait(const state_list *states, enum rank_activity activity)
{
    int64_t longest = 0;
    vector_each (state, states) {
        vector_each (rank, &state->ranks) {
            if ((*rank)->activity == activity)
                longest = MAXIMUM(longest, (*rank)->quiet);
        }
    }
    return longest;
}

/* Whether `rank` has launched something more often than `other`. */
static bool is_ahead(const struct rank *rank, const struct rank *other)
{
    vector_each (launches, &rank->launches) {
        if (launches->count > rank_launch_count(other, launches->operation))
            return true;
    }
    return false;
}

static enum relation relation_of(const struct comparison *comparison, const struct state *state)
{
    const struct rank *rank = state->example;
    if (rank->activity == RANK_UNREACHABLE || rank->activity == RANK_MISSING)
        return RELATION_SILENT;
    /* Work that was not read may wait in the same place as the reference. */
    if (!comparison->reference || state == comparison->reference || rank->unread ||
        rank->activity == RANK_BYSTANDER)
        return RELATION_NONE;
    const struct rank *waiting = comparison->reference->example;
    /* Hosts run ahead of their GPUs, so behind a straggler the counts differ by chance. */
    if (rank->activity == RANK_COLLECTIVE)
        return comparison->stragglers && strcmp(rank->doing, waiting->doing) == 0
                   ? RELATION_NONE
                   : RELATION_MISMATCHES;
    /* An idle rank has finished all that it launched: unless it is behind, that was not this. */
    if (rank->activity == RANK_IDLE && waiting->activity == RANK_COLLECTIVE &&
        waiting->launch_total && (is_ahead(rank, waiting) || !is_ahead(waiting, rank)))
        return comparison->stragglers ? RELATION_NONE : RELATION_MISMATCHES;
    return RELATION_STRAGGLES;
}

static void append_clause(struct buffer *text, const rank_set *ranks)
{
    rank_set_label(ranks, text);
    buffer_printf(text, " %s ", ranks->count == 1 ? "is" : "are");
}

static void add_row(json_object *finding, struct buffer *text)
{
    json_object *details = json_get(finding, "details");
    if (json_length(details) < ROW_LIMIT)
        json_set_text(json_push(details, json_object_new_object()), "text", buffer_text(text));
    buffer_deinit(text);
}

static void add_note(json_object *finding, const char *note)
{
    json_push(json_get(finding, "notes"), json_new_text(note));
}

static json_object *add_finding(struct comparison *comparison, const char *kind, const char *role)
{
    json_object *finding = json_push(comparison->findings, json_object_new_object());
    comparison->failed |= !finding;
    json_set_text(finding, "kind", kind);
    json_set_text(finding, "role", role);
    json_set(finding, "details", json_object_new_array());
    json_set(finding, "notes", json_object_new_array());
    return finding;
}

/* A row for each operation that `rank` has launched more often than `other`. */
static void add_count_rows(json_object *finding, const struct state *state,
                           const struct state *other)
{
    vector_each (launches, &state->example->launches) {
        int64_t fewer = rank_launch_count(other->example, launches->operation);
        if (fewer >= launches->count)
            continue;
        struct buffer text = {0};
        buffer_printf(&text, "launches of kernel %s: %" PRId64 " on ", launches->operation,
                      launches->count);
        rank_set_label(&state->ranks, &text);
        buffer_printf(&text, ", %" PRId64 " on ", fewer);
        rank_set_label(&other->ranks, &text);
        add_row(finding, &text);
    }
}

static void add_state_rows(const struct comparison *comparison, json_object *finding,
                           const struct state *state)
{
    const struct rank *rank = state->example;
    if (json_length(json_get(finding, "details")) >= ROW_LIMIT || rank->activity == RANK_MISSING)
        return;
    struct buffer text = {0};
    rank_set_label(&state->ranks, &text);
    if (rank->ranked)
        buffer_printf(&text, " (%spid %u on %s)", state->ranks.count > 1 ? "first " : "", rank->pid,
                      rank->host);
    bool has_own_story = rank->activity < RANK_COLLECTIVE;
    buffer_printf(&text, ": %s", has_own_story ? rank->cause : rank->doing);
    add_row(finding, &text);
    if (comparison->reference && rank->activity != RANK_UNREACHABLE) {
        add_count_rows(finding, state, comparison->reference);
        add_count_rows(finding, comparison->reference, state);
    }
}

/* The ranks that one finding names. */
struct suspects {
    rank_set ranks;
    const struct state *first;
    bool alike; /* all do what the first does */
};

static void summarize(const struct comparison *comparison, const struct suspects *suspects,
                      json_object *finding)
{
    const struct state *reference = comparison->reference;
    const struct rank *rank = suspects->first->example;
    SCOPED(buffer_deinit) struct buffer text = {0};
    append_clause(&text, &suspects->ranks);
    if (suspects->alike)
        state_describe(suspects->first, &text);
    else
        buffer_printf(&text, "%s",
                      rank->activity == RANK_UNREACHABLE ? "unreachable" : "elsewhere");
    json_set(finding, "ranks", rank_set_numbers(&suspects->ranks));
    json_set_text(finding, "running", *rank->running ? rank->running : NULL);
    if (reference) {
        buffer_printf(&text, ", while ");
        append_clause(&text, &reference->ranks);
        state_describe(reference, &text);
        json_set(finding, "others", rank_set_numbers(&reference->ranks));
        json_set_text(finding, "others_running", reference->example->running);
    }
    json_set_text(finding, "summary", buffer_text(&text));
    if (reference && comparison->waited != NEVER)
        json_set_seconds(finding, "waited", comparison->waited);
    if (reference && comparison->waited < CONVINCING_WAIT)
        add_note(finding, "No rank has waited for 10 s yet: dump again to be sure.");
}

/* One finding for the states in that relation and, unless it is NULL, with that activity. */
static json_object *accuse(struct comparison *comparison, enum relation relation,
                           const enum rank_activity *activity, const char *kind)
{
    struct suspects suspects = {.alike = true};
    json_object *finding = NULL;
    vector_each (state, comparison->states) {
        if ((activity && state->example->activity != *activity) ||
            relation_of(comparison, state) != relation)
            continue;
        if (!suspects.first) {
            suspects.first = state;
            finding = add_finding(comparison, kind, "cause");
        }
        suspects.alike &= state == suspects.first;
        state->standing = relation == RELATION_SILENT ? STANDING_SILENT : STANDING_CULPRIT;
        comparison->failed |= !rank_set_add(&suspects.ranks, state);
        add_state_rows(comparison, finding, state);
    }
    rank_set_sort(&suspects.ranks);
    if (suspects.first)
        summarize(comparison, &suspects, finding);
    rank_set_deinit(&suspects.ranks);
    return finding;
}

static void find_stragglers(struct comparison *comparison)
{
    static const char *const advice[] = {
        [RANK_STUCK] = "Fix that rank's own hang: the others only wait for it.",
        [RANK_UNKNOWN] = "Look at that rank's own report.",
        [RANK_IDLE] = "Look at that rank's host: it has not launched what the others wait for.",
        [RANK_PROGRESSING] = "That rank is slow, not stuck: find out why it has more to do.",
    };
    bool found = false;
    for (enum rank_activity activity = RANK_STUCK; activity <= RANK_PROGRESSING; activity++) {
        json_object *finding = accuse(comparison, RELATION_STRAGGLES, &activity, "straggler");
        json_set_text(finding, "advice", advice[activity]);
        found |= finding != NULL;
    }
    comparison->stragglers = found;
}

static void find_mismatch(struct comparison *comparison)
{
    json_object *finding = accuse(comparison, RELATION_MISMATCHES, NULL, "collective-mismatch");
    if (!finding)
        return;
    json_set_text(finding, "advice",
                  "Make every rank call the same collectives, in the same order and sizes.");
    if (json_length(json_get(finding, "ranks")) >= comparison->reference->ranks.count)
        add_note(finding, "No side is the majority, so either may be the one that is wrong.");
    add_note(finding, "Ranks of different communicators, as in a pipeline, may differ by design.");
}

static void find_silent(struct comparison *comparison)
{
    static const char *const advice[] = {
        [RANK_UNREACHABLE] = "Check whether that process is stopped, and its node healthy.",
        [RANK_MISSING] = "See whether it has exited or lacks the agent; --via reaches other nodes.",
    };
    for (enum rank_activity activity = RANK_UNREACHABLE; activity <= RANK_MISSING; activity++) {
        json_object *finding = accuse(comparison, RELATION_SILENT, &activity, "unreachable");
        json_set_text(finding, "advice", advice[activity]);
        if (!comparison->reference)
            json_set_text(finding, "role", "state");
    }
}

/* The finding of a state's first rank, made to speak for them all. */
static void add_own_finding(struct comparison *comparison, struct state *state)
{
    SCOPED_JSON json_object *report =
        state->example->report ? json_tokener_parse(state->example->report) : NULL;
    json_object *finding = json_push(comparison->findings, json_object_get(rank_finding(report)));
    SCOPED(buffer_deinit) struct buffer text = {0};
    rank_set_label(&state->ranks, &text);
    buffer_printf(&text, ": %s", state->example->cause);
    json_set_text(finding, "summary", buffer_text(&text));
    json_set(finding, "ranks", rank_set_numbers(&state->ranks));
    if (state->example->activity == RANK_STUCK && state != comparison->reference)
        state->standing = STANDING_CULPRIT;
}

static void add_own_findings(struct comparison *comparison, enum rank_activity activity)
{
    size_t added = 0;
    vector_each (state, comparison->states) {
        if (state->example->activity == activity && added++ < OWN_FINDING_LIMIT)
            add_own_finding(comparison, state);
    }
}

static void add_plain_finding(struct comparison *comparison, const char *kind, const char *ending)
{
    json_object *finding = add_finding(comparison, kind, "state");
    SCOPED(buffer_deinit) struct buffer text = {0};
    append_clause(&text, &comparison->reference->ranks);
    state_describe(comparison->reference, &text);
    json_set_format(finding, "summary", "%s, %s", buffer_text(&text), ending);
    json_set(finding, "ranks", rank_set_numbers(&comparison->reference->ranks));
}

json_object *states_compare(state_list *states)
{
    SCOPED_JSON json_object *findings = json_object_new_array();
    struct comparison comparison = {
        .states = states, .reference = find_reference(states), .findings = findings};
    bool in_collective = false;
    if (comparison.reference) {
        comparison.reference->standing = STANDING_REFERENCE;
        comparison.waited = longest_wait(states, comparison.reference->example->activity);
        in_collective = comparison.reference->example->activity == RANK_COLLECTIVE;
    }
    if (in_collective && comparison.waited < RANK_LEAST_WAIT) {
        add_own_findings(&comparison, RANK_STUCK);
        add_plain_finding(&comparison, "progressing", "and launched work within the last second");
        comparison.reference = NULL;
    }
    find_stragglers(&comparison);
    find_mismatch(&comparison);
    if (!in_collective)
        add_own_findings(&comparison, RANK_STUCK);
    if (json_length(findings) == 0 && !in_collective) {
        for (enum rank_activity other = RANK_UNKNOWN; other <= RANK_PROGRESSING; other++)
            add_own_findings(&comparison, other);
    }
    find_silent(&comparison);
    if (json_length(findings) > 0 || !in_collective)
        return comparison.failed ? NULL : TAKE(findings);
    bool unread = false;
    vector_each (state, states)
        unread |= state->example->unread;
    add_plain_finding(&comparison, "unknown",
                      unread ? "and the warps of other ranks were not read"
                             : "and none stands out: suspect the network, or sizes that differ");
    for (enum rank_activity other = RANK_UNKNOWN; unread && other <= RANK_PROGRESSING; other++)
        add_own_findings(&comparison, other);
    return comparison.failed ? NULL : TAKE(findings);
}
