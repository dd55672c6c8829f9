/* The agent as NCCL's profiler plugin, under a stand-in for NCCL's calls. */
#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <utime.h>

#include "snapshot/operation.h"
#include "tests/support/peer.h"

#define PATIENT "--timeout=50s"
#define ONE_TASK "SLURM_PROCID=0"
#define NO_TASK "SLURM_PROCID="
#define OTHER_PLUGIN STANDIN_FOLDER "/plugin"
#define DRIVER_PATH STANDIN_FOLDER ":" STANDIN_FOLDER "/debugger"

enum {
    WORLD = 3
};

static struct job *ranks[WORLD];

static const struct snapshot_nccl *nccl_of(struct job *job)
{
    return &peer_dump(peer_connect(job), "{'with_peers': true}")->nccl;
}

Test(nccl, every_version_tells_the_same_operations)
{
    for (int version = 2; version <= 6; version++) {
        struct job *job = job_start();
        job_do(job, "start");
        cr_assert_eq(job_do(job, "nccl-open id=77 rank=1 size=4 version=%d", version), 1);
        job_do(job, "nccl AllReduce id=77 count=1000");
        job_do(job, "repeat 2 nccl Send id=77 count=5 peer=3 type=ncclInt64");
        job_do(job, "sync");
        job_do(job, "nccl Broadcast id=77 count=9 peer=2 hold");
        const struct snapshot_nccl *nccl = nccl_of(job);
        const struct snapshot_communicator *own = nccl->communicators.items;
        const struct snapshot_operation *all = nccl->operations.items;
        cr_assert(nccl->counted && nccl->communicators.count == 1 && nccl->operations.count == 4);
        cr_assert(own->id == 77 && own->rank == 1 && own->size == (version < 4 ? 0 : 4));
        cr_assert(own->collectives == 2 && own->peers.items->rank == 3 &&
                  own->peers.items->sends == 2);
        cr_assert(all[0].kind == SNAPSHOT_OPERATION_ALL_REDUCE && all[0].count == 1000 &&
                  all[0].element == SNAPSHOT_ELEMENT_FLOAT32 && all[0].peer == SNAPSHOT_NONE);
        cr_assert(all[2].kind == SNAPSHOT_OPERATION_SEND && all[2].sequence == 2 &&
                  all[2].peer == 3 && all[2].element == SNAPSHOT_ELEMENT_INT64 &&
                  all[2].state == SNAPSHOT_STATE_DONE);
        cr_assert(all[3].kind == SNAPSHOT_OPERATION_BROADCAST && all[3].sequence == 2 &&
                  all[3].peer == 2 && all[3].state == SNAPSHOT_STATE_RUNNING);
        job_do(job, "release");
        job_do(job, "nccl-close id=77");
        cr_assert_eq(job_finish(job), 0);
        cr_assert_str_empty(job_log(job));
    }
}

static uint64_t plugin_with(const char *variable)
{
    struct job *job = job_start(variable);
    job_do(job, "start");
    return job_do(job, "nccl-open");
}

Test(nccl, the_job_s_own_plugin_comes_first)
{
    cr_assert_eq(plugin_with("NCCL_PROFILER_PLUGIN=" OTHER_PLUGIN "/libnccl-profiler.so"), 2);
    cr_assert_eq(plugin_with("LD_LIBRARY_PATH=" DRIVER_PATH ":" OTHER_PLUGIN), 2);
    cr_assert_eq(plugin_with("NCCL_PROFILER_PLUGIN=libnccl-profiler-absent.so"), 0);
    cr_assert_eq(plugin_with("WARPSPY_DISABLE=1"), 0);
}

static struct job *replay_graph(int version)
{
    struct job *job = job_start();
    job_do(job, "start");
    job_do(job, "nccl-open size=2 version=%d", version);
    job_do(job, "capture stream=1");
    job_do(job, "nccl AllGather count=8 stream=1 captured");
    job_do(job, "nccl Recv peer=1 stream=1 captured");
    job_do(job, "instantiate stream=1");
    job_do(job, "repeat 3 graph stream=1");
    job_do(job, "sync");
    return job;
}

Test(nccl, a_graph_s_operations_count_at_each_replay)
{
    const struct snapshot_nccl *nccl = nccl_of(replay_graph(5));
    cr_assert(nccl->counted && nccl->operations.count == 6);
    cr_assert_eq(nccl->communicators.items->collectives, 3);
    cr_assert_eq(nccl->communicators.items->peers.items->receives, 3);
    cr_assert(nccl->operations.items[4].replayed && nccl->operations.items[4].count == 8);
}

Test(nccl, where_replays_cannot_be_counted_no_count_is_trusted)
{
    const struct snapshot_nccl *nccl = nccl_of(replay_graph(4));
    cr_assert(!nccl->counted && nccl->operations.count == 0);
}

Test(nccl, an_operation_behind_an_event_follows_what_was_recorded)
{
    struct job *job = job_start();
    job_do(job, "start");
    job_do(job, "nccl-open id=1 size=2");
    job_do(job, "nccl-open id=2 size=2");
    job_do(job, "nccl AllReduce id=1 stream=1 hold");
    job_do(job, "record stream=1 untimed");
    job_do(job, "wait-event stream=2");
    job_do(job, "nccl AllReduce id=2 stream=2");
    const struct snapshot_operation *all = nccl_of(job)->operations.items;
    cr_assert(all[0].state == SNAPSHOT_STATE_RUNNING && all[0].follows == SNAPSHOT_NONE);
    cr_assert(all[1].state == SNAPSHOT_STATE_QUEUED && all[1].follows == 0 &&
              !all[1].behind_own_work);
}

Test(nccl, a_call_on_a_communicator_that_was_aborted_is_over)
{
    struct job *job = job_start();
    job_do(job, "start");
    job_do(job, "nccl-open id=1 size=2");
    job_do(job, "nccl AllReduce id=1 connecting");
    cr_assert_not_null(operation_unfinished(peer_dump(peer_connect(job), "{}")));
    job_do(job, "nccl-close id=1");
    const struct snapshot *snapshot = peer_dump(peer_connect(job), "{}");
    cr_assert(snapshot->nccl.communicators.items->closed && !operation_unfinished(snapshot));
}

Test(nccl, a_call_has_a_precedent_in_steps_that_the_snapshot_leaves_out)
{
    struct job *job = job_start();
    job_do(job, "start");
    job_do(job, "nccl-open size=2");
    const char *const endings[] = {"AllGather count=8", "AllGather count=8", "AllGather count=9",
                                   "Broadcast"};
    const enum snapshot_precedent known[] = {SNAPSHOT_PRECEDENT_NONE, SNAPSHOT_PRECEDENT_SIZE,
                                             SNAPSHOT_PRECEDENT_CALL, SNAPSHOT_PRECEDENT_NONE};
    for (size_t step = 0; step < COUNT_OF(endings); step++) {
        job_do(job, "repeat 40 nccl AllReduce");
        job_do(job, "nccl %s", endings[step]);
        job_do(job, "sync");
        const struct snapshot_nccl *nccl = nccl_of(job);
        cr_assert_eq(nccl->operations.items[nccl->operations.count - 1].precedent, known[step]);
    }
}

/* All inherit the same variables. */
static void start_job_with(const char *task, const char *variable)
{
    for (int rank = 0; rank < WORLD; rank++) {
        char directory[PATH_MAX];
        snprintf(directory, sizeof directory, "WARPSPY_DIR=%s", rank ? ranks[0]->directory : "");
        ranks[rank] = job_start(task, "SLURM_NTASKS=1", variable, rank ? directory : NULL);
        job_do(ranks[rank], "start");
        job_do(ranks[rank], "nccl-open rank=%d size=3", rank);
        job_do(ranks[rank], "repeat 4 launch spin + nccl AllReduce count=64");
        job_do(ranks[rank], "sync");
    }
}

static void start_job(void)
{
    start_job_with(ONE_TASK, "WARPSPY_WATCHDOG=");
}

static void let_others_wait(const char *command)
{
    job_do(ranks[0], "hang %s", command);
    job_do(ranks[2], "hang %s", command);
}

/* Until they have waited for long enough to count. */
static json_object *await_finding(const char *kind, const char *option, const char *value)
{
    json_object *report = NULL;
    job_await(
        ranks[0],
        strcmp(
            text_at(report =
                        job_cli(ranks[0], "dump", "--all", "--json", PATIENT, option, value).json,
                    "findings.0.kind"),
            kind) == 0);
    assert_at(report, "findings.0.ranks", "[1]");
    assert_at(report, "findings.0.others", "[0,2]");
    return report;
}

static void assert_attaches(uint64_t first, uint64_t second, uint64_t third)
{
    cr_assert_eq(job_do(ranks[0], "count attaches"), first);
    cr_assert_eq(job_do(ranks[1], "count attaches"), second);
    cr_assert_eq(job_do(ranks[2], "count attaches"), third);
}

Test(nccl, ranks_that_wait_are_not_attached_to, .init = start_job)
{
    let_others_wait("launch spin + nccl AllReduce count=64 hold + launch spin");
    json_object *report = await_finding("straggler", NULL, NULL);
    assert_at(report, "findings.0.others_operation.sequence", "5");
    assert_at(report, "world_size", "3");
    assert_attaches(0, 0, 0);
}

Test(nccl, one_waiting_rank_says_that_it_waits, .init = start_job)
{
    char pid[16];
    let_others_wait("launch spin + nccl AllReduce count=64 hold");
    snprintf(pid, sizeof pid, "%d", ranks[0]->pid);
    json_object *alone = job_cli(ranks[0], "dump", "--json", PATIENT, "-p", pid).json;
    assert_at(alone, "findings.0.kind", "collective-wait");
    assert_at(alone, "findings.0.operation.count", "64");
    assert_attaches(0, 0, 0);
    json_object *forced = job_cli(ranks[0], "dump", "--json", "--warps", PATIENT, "-p", pid).json;
    assert_at(forced, "findings.0.kind", "collective-wait");
    assert_at(forced, "findings.0.role", "victim");
    assert_at(forced, "findings.1", "null");
}

static void check_own_kernel(const char *option, const char *value)
{
    let_others_wait("launch spin + nccl AllReduce count=64 hold");
    job_do(ranks[1],
           "hang replay " RECORDINGS "/spin_flag.warpspy + nccl AllReduce count=64 stream=1");
    json_object *report = await_finding("straggler", option, value);
    assert_at(report, "findings.0.role", "cause");
    assert_at(report, "states.0.report.findings.0.kind", "spin-wait");
    assert_attaches(0, 1, 0);
}

Test(nccl, only_a_root_in_its_own_kernel_is_attached_to, .init = start_job)
{
    check_own_kernel(NULL, NULL);
}

Test(nccl, also_through_a_launcher, .init = start_job)
{
    check_own_kernel("--via", "env");
}

Test(nccl, a_member_s_own_hang_comes_before_the_network, .init = start_job)
{
    let_others_wait("nccl AllReduce count=64 hold");
    job_do(ranks[1], "hang replay " RECORDINGS "/spin_flag.warpspy + nccl AllReduce count=64");
    json_object *report = NULL;
    job_await(
        ranks[0],
        member_at(report = job_cli(ranks[0], "dump", "--all", "--json", PATIENT).json, "waits.0"));
    assert_at(report, "findings.0.ranks", "[1]");
    assert_contains(text_at(report, "findings.0.summary"), "spin on");
}

Test(nccl, a_copy_engine_collective_is_a_wait_too, .init = start_job)
{
    let_others_wait("nccl AllGather count=64 copy-engine");
    assert_at(await_finding("straggler", NULL, NULL), "findings.0.others_running", "AllGather");
}

Test(nccl, even_one_that_nccl_does_not_tell, .init = start_job)
{
    let_others_wait("nccl AllGather count=64 copy-engine untold");
    assert_at(await_finding("straggler", NULL, NULL), "findings.1", "null");
}

Test(nccl, ranks_that_are_still_connecting_wait_too, .init = start_job)
{
    job_do(ranks[0], "nccl Recv peer=1 connecting");
    job_do(ranks[2], "nccl Recv peer=1 connecting");
    assert_at(await_finding("straggler", NULL, NULL), "findings.0.others_operation.state",
              "called");
}

Test(nccl, the_records_give_the_same_answer_as_the_ranks_die, .init = start_job)
{
    let_others_wait("nccl AllReduce count=64 hold");
    kill(ranks[1]->pid, SIGKILL);
    job_finish(ranks[1]);
    assert_contains(text_at(await_finding("straggler", NULL, NULL), "findings.0.summary"),
                    "it ended (killed");
    job_await(ranks[0], job_files(ranks[0], "*.stall", NULL) >= 2);
    for (int rank = 0; rank < WORLD; rank += 2) {
        kill(ranks[rank]->pid, SIGKILL);
        job_finish(ranks[rank]);
    }
    json_object *report = job_cli(ranks[0], "show", "--json", ranks[0]->directory).json;
    assert_at(report, "findings.0.role", "cause");
    assert_at(report, "findings.0.ranks", "[1]");
}

static void check_reports_name_idle_rank(void)
{
    let_others_wait("launch spin + nccl AllReduce count=64 hold");
    job_await_log(ranks[0], "waits for other ranks in the all-reduce");
    job_await_log(ranks[2], "waits for other ranks in the all-reduce");
    json_object *report = job_cli(ranks[0], "show", "--json", ranks[0]->directory).json;
    assert_at(report, "findings.0.kind", "straggler");
    assert_at(report, "findings.0.ranks", "[1]");
    assert_at(report, "states.0.activity", "idle");
}

Test(nccl, the_watchdog_reports_a_wait_and_then_its_end)
{
    start_job_with(ONE_TASK, "WARPSPY_WATCHDOG=1s");
    check_reports_name_idle_rank();
    assert_attaches(0, 0, 0);
    job_do(ranks[0], "release");
    job_await_log(ranks[0], "the work has moved on");
}

Test(nccl, ranks_that_spin_in_a_collective_of_their_own_wait_too, .init = start_job)
{
    let_others_wait("replay " RECORDINGS "/spin_flag.warpspy");
    json_object *report = job_cli(ranks[0], "dump", "--all", "--json", PATIENT).json;
    assert_at(report, "findings.0.ranks", "[1]");
    assert_at(report, "findings.0.unproven", "true");
    assert_at(report, "findings.1.kind", "spin-wait");
}

Test(nccl, a_live_worker_with_no_number_is_read_beside_the_others_reports)
{
    start_job_with(NO_TASK, "WARPSPY_WATCHDOG=1s");
    check_reports_name_idle_rank();
}

Test(nccl, a_report_of_an_earlier_wait_does_not_hide_a_live_rank_s_record)
{
    start_job_with(ONE_TASK, "WARPSPY_WATCHDOG=1s");
    job_do(ranks[1], "hang nccl AllReduce count=64 hold");
    job_await_log(ranks[1], "waits for other ranks in the all-reduce");
    const char *earlier;
    cr_assert_eq(job_files(ranks[0], "*.warpspy", &earlier), 1);
    cr_assert_eq(utime(earlier, &(struct utimbuf){.modtime = time(NULL) - 600}), 0);
    job_do(ranks[1], "release");
    for (int rank = 0; rank < WORLD; rank++) {
        job_do(ranks[rank], rank == 1 ? "launch spin" : "nccl AllReduce count=64");
        job_do(ranks[rank], "sync");
    }
    check_reports_name_idle_rank();
}
