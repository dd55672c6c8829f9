#include "agent/gpu/rule.h"

#include "agent/gate/gate.h"
#include "agent/gate/hold.h"
#include "agent/gpu/blocked.h"
#include "agent/queue/poller.h"
#include "agent/stacks/task.h"
#include "base/clock.h"
#include "base/scope.h"

#define DRAIN_PATIENCE (250 * MILLISECOND)
#define ATTACH_PATIENCE (30 * SECOND) /* for which new work waits, once the rule has said yes */
#define REFRESH_PATIENCE (100 * MILLISECOND)
#define NAP (2 * MILLISECOND)
#define RETRY_INTERVAL (30 * MILLISECOND)

/* Until the work has stood for this long, sleeping threads get to wake first. */
#define SLEEPERS_PATIENCE (10 * SECOND)
#define WAKING_TIME (50 * MILLISECOND)

enum {
    DRAIN_ATTEMPTS = 4
};

struct sleeper {
    uint32_t id;
    uint64_t times_blocked;
};

typedef VECTOR(struct sleeper) sleeper_list;

static bool is_late(const struct attach_terms *terms)
{
    return gate_is_exiting() || clock_now() >= terms->deadline ||
           (terms->abandoned && *terms->abandoned);
}

static bool is_safe(struct blockage_report *report)
{
    poller_refresh(clock_now() + REFRESH_PATIENCE);
    blocked_judge(report);
    return report->blockage <= BLOCKAGE_BLOCKED;
}

static bool is_in_a_hook(uint32_t id)
{
    const struct thread *thread = thread_with_id(id);
    return thread && thread->record->call;
}

static void find_sleepers(sleeper_list *sleepers)
{
    task_ids ids = {0};
    task_list(&ids);
    vector_each (id, &ids) {
        uint64_t times_blocked = task_times_blocked(*id);
        struct task task = task_read(*id);
        if (task_time_to_wake(&task) < SLEEPERS_PATIENCE && !is_in_a_hook(*id) &&
            !task_is_the_agents(*id))
            (void)vector_append(sleepers, (struct sleeper){*id, times_blocked});
    }
    vector_deinit(&ids);
}

/* A thread that has never queued work may be about to, or to wake one that has. If it only sleeps
 * again, it is taken to be a heartbeat. */
static bool await_sleepers(const struct attach_terms *terms, struct blockage_report *report)
{
    static int64_t awaited_for; /* the stall */
    int64_t since = report->since;
    int64_t until = since + SLEEPERS_PATIENCE;
    if (terms->forced || awaited_for == since || clock_now() >= until)
        return true;
    sleeper_list sleepers = {0};
    find_sleepers(&sleepers);
    bool any = sleepers.count;
    while (sleepers.count && clock_now() < until && !is_late(terms) && is_safe(report) &&
           report->since == since) {
        const struct sleeper *last = &sleepers.items[sleepers.count - 1];
        if (task_times_blocked(last->id) != last->times_blocked)
            sleepers.count--;
        else
            clock_sleep(RETRY_INTERVAL);
    }
    bool is_over = !sleepers.count || clock_now() >= until;
    if (is_over)
        awaited_for = since;
    else if (report->blockage == BLOCKAGE_BLOCKED)
        blocked_blame(report, sleepers.items[sleepers.count - 1].id, "is about to wake");
    if (is_over && any)
        clock_sleep(WAKING_TIME);
    vector_deinit(&sleepers);
    return is_over;
}

/* Leaves new work held back if it succeeds. */
static bool drains(const struct attach_terms *terms, struct blockage_report *report)
{
    struct blockage_report now;
    int64_t until = clock_now() + DRAIN_PATIENCE;
    hold_work(ATTACH_PATIENCE);
    do {
        if (is_safe(&now) && now.blockage == BLOCKAGE_DRAINED)
            return true;
        clock_sleep(NAP);
    } while (clock_now() < until && !is_late(terms));
    hold_end();
    is_safe(report);
    return false;
}

/* Likewise. The sleepers' turn counts only if the work has stood still since. */
static bool stays_blocked(struct blockage_report *report)
{
    int64_t since = report->since;
    hold_work(ATTACH_PATIENCE);
    if (is_safe(report) && report->blockage == BLOCKAGE_BLOCKED && report->since == since)
        return true;
    hold_end();
    return false;
}

/* A thread that goes on waiting knows of work that came by no hook. */
static bool awaits_unseen_work(void)
{
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        if (thread_is_with_the_gpu(thread) && clock_now() - thread->record->since > DRAIN_PATIENCE)
            return true;
    }
    return false;
}

static bool decide(const struct attach_terms *terms, struct blockage_report *report)
{
    unsigned delays = 0; /* of the program's work */
    is_safe(report);
    for (int64_t first = report->since;; is_safe(report)) {
        int64_t since = report->since;
        bool stands = report->blockage == BLOCKAGE_BLOCKED &&
                      (terms->forced || clock_now() - since > DRAIN_PATIENCE);
        bool may_drain = terms->holds_back && (delays < DRAIN_ATTEMPTS || terms->urgent ||
                                               report->blockage == BLOCKAGE_DRAINED);
        if (may_drain && !stands) {
            if (drains(terms, report))
                return true;
            delays += hold_has_stopped_work();
            /* Another moment is no better if the program has stood still. */
            may_drain = terms->urgent || hold_has_stopped_work() || report->since != since;
        }
        if (!terms->holds_back && since != first)
            return false;
        if (!terms->holds_back && report->blockage == BLOCKAGE_DRAINED)
            return awaits_unseen_work() && drains(terms, report);
        if (report->blockage == BLOCKAGE_BLOCKED && await_sleepers(terms, report) &&
            stays_blocked(report))
            return true;
        if (is_late(terms) || (report->blockage == BLOCKAGE_NONE && !may_drain))
            return false;
        clock_sleep(RETRY_INTERVAL);
    }
}

bool rule_allows_attach(struct attach_terms *terms, struct error *error)
{
    struct blockage_report report;
    if (decide(terms, &report) || (terms->forced && !gate_is_exiting()))
        return true;
    terms->releasing_thread = report.thread;
    return fail(error, ERROR_UNSAFE, "%s",
                report.reason.code && (report.blockage > BLOCKAGE_BLOCKED || report.thread)
                    ? report.reason.message
                    : "the work in flight keeps changing, and no moment came with none");
}
