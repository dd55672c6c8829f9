#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "ctl/render/job/job.h"
#include "ctl/render/job/ranks.h"

#define NOW (1700000000 * SECOND)

struct process {
    enum rank_activity activity;
    const char *running;
    uint32_t blocks;
    int all_reduces;
    int generics;
    bool moving;
    bool unranked;
    bool unread;
    uint32_t pid;
    int age; /* of the snapshot, in seconds */
};

static const struct process waiting = {RANK_COLLECTIVE, "AllReduce_Sum_f32_RING_SIMPLE",
                                       .blocks = 2, .all_reduces = 12};

static struct job job;
static json_object *report;
static uint32_t world;

static void tear_down(void)
{
    job_deinit(&job);
    json_object_put(report);
}

TestSuite(compare, .fini = tear_down);

static void add_launches(struct rank *rank, const char *operation, int count)
{
    if (count)
        *vector_push(&rank->launches) = (struct rank_launches){strdup(operation), count};
    rank->launch_total += count;
}

/* By way of the form in which a node sends it, which must keep all that comparing reads. */
static void add(uint32_t number, struct process process)
{
    SCOPED(rank_deinit)
    struct rank rank = {
        .ranked = !process.unranked,
        .number = process.unranked ? 0 : number,
        .world_size = process.unranked ? 0 : world,
        .pid = process.pid ? process.pid : 100 + number,
        .host = strdup("node0"),
        .time = NOW - process.age * SECOND,
        .since_launch = process.moving ? 1 : 60 * SECOND,
        .activity = process.activity,
        .unread = process.unread,
        .running = process.running ? strdup(process.running) : NULL,
        .blocks = process.blocks,
    };
    const char *kind = process.activity == RANK_STUCK ? "spin-wait" : "unknown";
    cr_assert_gt(
        asprintf(&rank.report,
                 "{\"rank\":%u,\"findings\":[{\"kind\":\"%s\",\"summary\":\"its own story\"}]}",
                 number, kind),
        0);
    add_launches(&rank, "AllReduce_Sum_f32_RING_LL", process.all_reduces);
    add_launches(&rank, "Generic", process.generics);
    SCOPED_JSON json_object *sent = rank_encode(&rank);
    struct rank *received = vector_push(&job.ranks);
    cr_assert(rank_decode(sent, received));
    received->file = strdup("file");
}

/* In reverse, since ranks arrive in any order. */
static void add_job(uint32_t size, struct process most, uint32_t odd_rank, struct process odd)
{
    world = size;
    for (uint32_t rank = size; rank-- > 0;)
        add(rank, rank == odd_rank ? odd : most);
}

static json_object *at(const char *key, size_t index)
{
    if (!report && job_compare(&job))
        report = job_report(&job, NULL);
    cr_assert_lt(index, json_length(json_get(report, key)));
    return json_at(json_get(report, key), index);
}

static void assert_finding(size_t index, const char *kind, const char *ranks)
{
    json_object *finding = at("findings", index);
    cr_assert_str_eq(json_text(finding, "kind", ""), kind, "%s", json_text(finding, "summary", ""));
    cr_assert_str_eq(
        json_object_to_json_string_ext(json_get(finding, "ranks"), JSON_C_TO_STRING_PLAIN), ranks);
}

static void assert_only(const char *kind, const char *ranks)
{
    assert_finding(0, kind, ranks);
    cr_assert_eq(json_length(json_get(report, "findings")), 1);
}

Test(compare, a_rank_that_never_launched_the_collective_straggles)
{
    add_job(8, waiting, 3, (struct process){.activity = RANK_IDLE, .all_reduces = 11});
    assert_only("straggler", "[3]");
    cr_assert_str_eq(
        json_text(at("findings", 0), "summary", ""),
        "rank 3 is idle on the GPU, after 11 collective launches, while ranks 0-2,4-7 "
        "are in AllReduce_Sum_f32_RING_SIMPLE (2 blocks), after 12 collective launches");
    cr_assert(json_boolean(at("states", 0), "odd") && !json_boolean(at("states", 1), "odd"));
    cr_assert_eq(json_integer(json_get(at("states", 0), "report"), "rank", -1), 3);
    cr_assert_eq(json_integer(at("ranks", 3), "state", -1), 0);
    cr_assert_eq(json_integer(at("ranks", 4), "state", -1), 1);
}

Test(compare, a_rank_stuck_in_its_own_kernel_straggles_even_as_one_of_two)
{
    add_job(2, waiting, 0,
            (struct process){.activity = RANK_STUCK, .running = "own", .all_reduces = 12});
    assert_only("straggler", "[0]");
    cr_assert_str_eq(json_text(at("findings", 0), "running", ""), "own");
    cr_assert_str_eq(json_text(at("findings", 0), "others_running", ""),
                     "AllReduce_Sum_f32_RING_SIMPLE");
}

Test(compare, stragglers_in_several_states_are_described_by_what_they_share)
{
    add_job(3, waiting, 1, (struct process){.activity = RANK_IDLE, .all_reduces = 11});
    add(3, (struct process){.activity = RANK_IDLE, .all_reduces = 10});
    assert_only("straggler", "[1,3]");
    cr_assert(strstr(json_text(at("findings", 0), "summary", ""),
                     "ranks 1,3 are idle on the GPU, while ranks 0,2"));
}

Test(compare, different_operations_mismatch)
{
    struct process other = waiting;
    other.running = "AllReduce_MinMax_f32_RING_SIMPLE";
    add_job(3, waiting, 0, other);
    assert_only("collective-mismatch", "[0]");
}

Test(compare, counts_tell_collectives_of_one_name_apart)
{
    struct process ahead = waiting;
    ahead.all_reduces++;
    add_job(4, waiting, 2, ahead);
    assert_only("collective-mismatch", "[2]");
    cr_assert(strstr(json_object_to_json_string(at("findings", 0)), "13 on rank 2, 12 on ranks"));
}

Test(compare, an_even_split_says_that_either_side_may_be_wrong)
{
    struct process larger = waiting;
    larger.blocks = 4;
    add_job(2, waiting, 1, larger);
    assert_only("collective-mismatch", "[1]");
    cr_assert(strstr(json_object_to_json_string(at("findings", 0)), "No side is the majority"));
}

Test(compare, a_rank_that_finished_another_collective_mismatches)
{
    add_job(2, waiting, 0,
            (struct process){.activity = RANK_IDLE, .all_reduces = 11, .generics = 1});
    assert_only("collective-mismatch", "[0]");
}

Test(compare, counts_that_differ_behind_a_straggler_are_not_blamed)
{
    struct process ahead = waiting;
    ahead.all_reduces += 5;
    add_job(4, waiting, 2, ahead);
    add(4, (struct process){.activity = RANK_STUCK, .running = "own"});
    assert_only("straggler", "[4]");
}

Test(compare, a_job_that_moves_blames_nobody)
{
    struct process passing = waiting;
    passing.moving = true;
    add_job(3, passing, 1,
            (struct process){.activity = RANK_IDLE, .all_reduces = 11, .moving = true});
    assert_only("progressing", "[0,2]");
}

Test(compare, ranks_that_all_wait_alike_give_no_verdict)
{
    add_job(3, waiting, 0, waiting);
    assert_only("unknown", "[0,1,2]");
}

Test(compare, a_rank_that_refused_the_attach_may_wait_with_the_others)
{
    add_job(3, waiting, 1,
            (struct process){.activity = RANK_UNKNOWN, .unread = true, .all_reduces = 12});
    assert_finding(0, "unknown", "[0,2]");
    assert_finding(1, "unknown", "[1]");
    cr_assert_null(strstr(json_text(at("findings", 0), "summary", ""), "network"));
}

Test(compare, silent_ranks_are_findings)
{
    world = 5;
    add(0, waiting);
    add(3, waiting);
    const struct snapshot silent = {.pid = 9, .ranked = true, .rank = 1};
    cr_assert(rank_init_silent(vector_push(&job.ranks), &silent, "timed out"));
    assert_finding(0, "unreachable", "[1]");
    assert_finding(1, "unreachable", "[2,4]");
    cr_assert_eq(json_length(json_get(report, "ranks")), 5);
    cr_assert_eq(json_integer(report, "processes", 0), 3);
}

Test(compare, idle_helpers_of_a_rank_are_no_stragglers)
{
    add_job(2, waiting, 1, (struct process){.activity = RANK_IDLE});
    add(0, (struct process){.activity = RANK_IDLE, .pid = 7});
    add(0, (struct process){.activity = RANK_IDLE, .pid = 8, .unranked = true});
    assert_only("straggler", "[1]");
}

Test(compare, only_a_process_s_newest_snapshot_counts)
{
    add(1, (struct process){.activity = RANK_IDLE, .age = 30});
    add_job(2, waiting, 1, waiting);
    assert_only("unknown", "[0,1]");
    cr_assert(strstr(json_object_get_string(at("notes", 0)), "1 older"));
}

Test(compare, without_collectives_a_stuck_majority_waits_for_the_rest)
{
    add_job(4, (struct process){.activity = RANK_STUCK, .running = "exchange"}, 2,
            (struct process){.activity = RANK_IDLE});
    assert_finding(0, "straggler", "[2]");
    assert_finding(1, "spin-wait", "[0,1,3]");
}

Test(compare, unrelated_processes_keep_their_own_findings)
{
    add(0, (struct process){.activity = RANK_PROGRESSING, .running = "gemm", .unranked = true});
    add(1, (struct process){.activity = RANK_STUCK, .running = "lock", .unranked = true});
    assert_only("spin-wait", "[]");
    cr_assert_str_eq(json_text(at("findings", 0), "summary", ""),
                     "pid 101 on node0: its own story");
}
