/* Whole jobs: real agents on the stand-in driver, gathered here and through launchers. */
#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "tests/support/peer.h"

#define COLLECTIVE "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
#define PATIENT "--timeout=50s"

enum {
    WORLD = 3
};

static struct job *ranks[WORLD];

static struct job *start_rank(int rank)
{
    char number[32];
    char directory[PATH_MAX];
    snprintf(number, sizeof number, "RANK=%d", rank);
    snprintf(directory, sizeof directory, "WARPSPY_DIR=%s", rank ? ranks[0]->directory : "");
    struct job *job =
        job_start(number, "WORLD_SIZE=3", "LOCAL_WORLD_SIZE=3", rank ? directory : NULL);
    job_do(job, "start");
    job_do(job, "repeat 4 launch " COLLECTIVE);
    job_do(job, "sync");
    return job;
}

/* Rank 1 has not come to the fifth collective. */
static void start_job(void)
{
    for (int rank = 0; rank < WORLD; rank++) {
        ranks[rank] = start_rank(rank);
        if (rank != 1)
            job_do(ranks[rank], "hang launch " COLLECTIVE " grid=264 block=1024 hold");
    }
}

static void assert_straggler(struct cli_result result)
{
    cr_assert_eq(result.status, 0, "%s%s", result.output, result.errors);
    assert_at(result.json, "processes", "3");
    assert_at(result.json, "findings.0.kind", "straggler");
    assert_at(result.json, "findings.0.ranks", "[1]");
    assert_at(result.json, "findings.0.others", "[0,2]");
    assert_at(result.json, "ranks.1.collective_launches", "4");
    assert_at(result.json, "ranks.2.collective_launches", "5");
}

Test(ranks, the_straggler_is_named_live_and_from_the_saved_files, .init = start_job)
{
    const char *saved = job_path(ranks[0], "saved");
    assert_straggler(job_cli(ranks[0], "dump", "--all", "--json", "-o", saved, PATIENT));
    assert_straggler(job_cli(ranks[0], "show", "--json", saved));
    const char *text = job_cli(ranks[0], "show", saved).output;
    assert_contains(text, "3 processes of a job of 3 ranks, in 2 states\nSuspect");
    assert_contains(text, "rank 1 is idle on the GPU");

    for (int rank = 0; rank < WORLD; rank++) {
        job_do(ranks[rank], "release");
        job_do(ranks[rank], "sync");
    }
}

Test(ranks, a_damaged_file_fails_the_command_but_not_the_comparison, .init = start_job)
{
    const char *saved = job_path(ranks[0], "saved");
    json_object *live = job_cli(ranks[0], "dump", "--all", "--json", "-o", saved, PATIENT).json;
    cr_assert_eq(truncate(text_at(live, "ranks.2.file"), 100), 0);
    struct cli_result shown = job_cli(ranks[0], "show", "--json", saved);
    cr_assert_eq(shown.status, 1);
    assert_at(shown.json, "findings.0.ranks", "[1]");
    assert_at(shown.json, "findings.1.ranks", "[2]");
    assert_contains(text_at(shown.json, "notes.0"), "rank2.warpspy");
}

Test(ranks, a_rank_is_blamed_for_its_absence_only_where_it_was_looked_for, .init = start_job)
{
    const char *saved = job_path(ranks[0], "saved");
    job_send(ranks[1], "exit 0");
    cr_assert_eq(job_finish(ranks[1]), 0);
    json_object *live = job_cli(ranks[0], "dump", "--all", "--json", "-o", saved, PATIENT).json;
    json_object *shown = job_cli(ranks[0], "show", "--json", saved).json;
    json_object *chosen = job_cli(ranks[0], "show", "--json", text_at(live, "ranks.0.file"),
                                  text_at(live, "ranks.2.file"))
                              .json;
    json_object *reports[] = {live, shown, chosen};
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        assert_at(reports[i], "findings.0.kind", "unreachable");
        assert_at(reports[i], "findings.0.ranks", "[1]");
        assert_at(reports[i], "findings.0.role", reports[i] == chosen ? "state" : "cause");
    }
}

Test(ranks, a_stopped_process_is_a_finding, .init = start_job)
{
    job_do(ranks[1], "hang launch " COLLECTIVE " grid=264 block=1024 hold");
    kill(ranks[2]->pid, SIGSTOP);
    waitpid(ranks[2]->pid, NULL, WUNTRACED);
    struct cli_result result = job_cli(ranks[0], "dump", "--all", "--json", PATIENT);
    kill(ranks[2]->pid, SIGCONT);
    cr_assert_eq(result.status, 0);
    assert_at(result.json, "findings.0.kind", "unreachable");
    assert_at(result.json, "findings.0.ranks", "[2]");
    cr_assert_eq(number_at(result.json, "ranks.2.pid"), ranks[2]->pid);
}

Test(ranks, mpirun_brings_every_snapshot_once, .init = start_job)
{
#ifdef MPIRUN
    const char *saved = job_path(ranks[0], "saved");
    assert_straggler(job_cli(ranks[0], "dump", "--all", "--json", "-o", saved, PATIENT, "--via",
                             MPIRUN " --allow-run-as-root --oversubscribe --tag-output -n 3 "
                                    "--mca plm_rsh_agent false --host localhost:3"));
    assert_straggler(job_cli(ranks[0], "show", "--json", saved));
#else
    cr_skip_test("needs mpirun");
#endif
}

Test(ranks, a_noisy_launcher_that_fails_in_the_end_still_serves, .init = start_job)
{
    struct cli_result result = job_cli(
        ranks[0], "dump", "--all", "--json", PATIENT, "--via",
        "echo Welcome; \"$@\" | sed 'p; s/^/node1: /' | fold -w 80 | sed 's/$/\r/'; exit 9");
    assert_straggler(result);
    assert_contains(text_at(result.json, "notes"), "status 9");
    cr_assert_str_eq(result.errors, "warpspy: launcher: Welcome\n");
}

Test(ranks, launchers_that_bring_nothing_say_why)
{
    struct job *job = job_start();
    cr_assert_eq(job_cli(job, "dump", "--all").status, 3);
    cr_assert_eq(job_cli(job, "dump", "--all", "--via", "env").status, 3);
    cr_assert_eq(job_cli(job, "dump", "--all", "--via", " ").status, 2);
    struct cli_result result = job_cli(job, "dump", "--via", "env", "--remote", "/nonexistent");
    cr_assert_eq(result.status, 1);
    assert_contains(result.errors, "status 127");
    assert_contains(result.errors, "/nonexistent");
    result = job_cli(job, "dump", "--timeout=1ms", "--via", "sleep 600; :");
    cr_assert_eq(result.status, 4);
}

Test(ranks, a_launcher_s_cut_lines_and_last_words_are_told, .init = start_job)
{
    struct cli_result result = job_cli(ranks[0], "dump", "--all", PATIENT, "--via",
                                       "\"$@\" | cut -c1-200; printf 'no newline'");
    assert_contains(result.errors, "cut the reports' lines short");
    assert_contains(result.errors, "launcher: no newline\n");
}
