/* What comparing takes from a snapshot, tried on recordings. */
#include <criterion/criterion.h>
#include <string.h>

#include "ctl/analysis/job/likeness.h"
#include "ctl/render/job/ranks.h"
#include "ctl/render/report/report.h"
#include "snapshot/file.h"
#include "snapshot/ranking.h"

static struct snapshot snapshot;
static struct rank rank;

static void tear_down(void)
{
    snapshot_deinit(&snapshot);
    rank_deinit(&rank);
}

TestSuite(rank, .fini = tear_down);

static void load(const char *name)
{
    struct error error;
    snapshot_deinit(&snapshot);
    cr_assert(snapshot_load(text_format(SOURCE_ROOT "/tests/recordings/%s.warpspy", name).text,
                            &snapshot, &error),
              "%s", error.message);
}

static void build(struct rank *built)
{
    rank_deinit(built);
    cr_assert(report_build_rank(&snapshot, REPORT_STANDARD, built, NULL));
}

static void rename_kernel(const char *name)
{
    free(snapshot.kernels.items->name);
    snapshot.kernels.items->name = strdup(name);
}

Test(rank, a_spin_is_a_hang_of_its_own_unless_it_is_in_a_collective)
{
    load("spin_flag");
    build(&rank);
    cr_assert(rank.activity == RANK_STUCK && rank.kind == FINDING_SPIN_WAIT && rank.offset > 0);
    rename_kernel("_Z39ncclDevKernel_AllReduce_Sum_f32_RING_LLPv");
    build(&rank);
    cr_assert_eq(rank.activity, RANK_COLLECTIVE);
    cr_assert_str_eq(rank.running, "AllReduce_Sum_f32_RING_LL");
    cr_assert_eq(rank.blocks, dim3_volume(snapshot.kernels.items->grid));
    rename_kernel("ncclDevKernel_SendRecv");
    build(&rank);
    cr_assert_eq(rank.blocks, 0);
}

Test(rank, the_device_function_names_the_operation)
{
    static const char function[] = "ncclDevFunc_Sum";
    load("grid_generation-plain");
    SCOPED_SYMBOLIZER struct symbolizer *symbolizer = symbolizer_create(&snapshot);
    SCOPED_FREE char *symbol = strdup(symbolizer_kernel_symbol(symbolizer, 0));
    cr_assert_geq(strlen(symbol), strlen(function));
    struct snapshot_bytes elf = snapshot.images.items->elf;
    for (char *found; (found = memmem(elf.data, elf.size, symbol, strlen(symbol)));)
        memcpy(found, function, sizeof function);
    rename_kernel("ncclDevKernel_Generic");
    build(&rank);
    cr_assert_str_eq(rank.running, "Sum");
}

Test(rank, hangs_in_different_places_are_different_states)
{
    SCOPED(rank_deinit) struct rank other = {0};
    load("spin_flag");
    rename_kernel("step");
    build(&rank);
    build(&other);
    cr_assert_eq(rank_compare_states(&rank, &other), 0);
    load("spin_lock");
    rename_kernel("step");
    build(&other);
    cr_assert_neq(rank_compare_states(&rank, &other), 0);
}

Test(rank, what_a_node_sends_is_checked)
{
    static const char *const wrong[] = {
        "[]",
        "{'pid': 7, 'host': 'a'}",
        "{'activity': 'idle'}",
        "{'activity': 'x', 'host': 'a'}",
        "{'activity': 'stuck', 'host': 'a', 'kind': 99}",
        "{'activity': 'idle', 'host': 'a', 'launches': [1]}",
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        SCOPED_JSON json_object *object = json_tokener_parse(wrong[i]);
        cr_assert(object && !rank_decode(object, &rank), "%s", wrong[i]);
        rank_deinit(&rank);
    }
}

Test(rank, only_warps_in_the_same_places_share_a_diagnosis)
{
    load("spin_flag");
    uint64_t likeness = likeness_of(&snapshot);
    cr_assert_neq(likeness, 0);
    snapshot.kernels.items->entry += 0x1000;
    vector_each (sample, &snapshot.samples)
        vector_each (warp, &sample->warps)
            warp->pc += 0x1000;
    cr_assert_eq(likeness_of(&snapshot), likeness);
    snapshot.samples.items[1].memory.items->bytes.data[0]++;
    cr_assert_neq(likeness_of(&snapshot), likeness);
    snapshot.samples.items[1].memory.items->bytes.data[0]--;
    snapshot.samples.items->warps.items->pc += 0x100;
    cr_assert_neq(likeness_of(&snapshot), likeness);
}

Test(rank, lightning_s_variables_come_before_those_of_the_task)
{
    struct ranking read;
    char *variables[] = {"SLURM_PROCID=1", "LOCAL_RANK=3",       "NODE_RANK=1",
                         "WORLD_SIZE=8",   "LOCAL_WORLD_SIZE=4", NULL};
    cr_assert(ranking_read(variables, &read) && read.rank == 7 && read.world_size == 8);
    variables[4] = NULL;
    cr_assert_not(ranking_read(variables, &read));
}

Test(rank, a_launcher_with_a_task_for_each_rank_numbers_them_despite_a_local_rank)
{
    struct ranking read;
    char *variables[] = {
        "SLURM_PROCID=5", "SLURM_NTASKS=8", "LOCAL_RANK=1", "NODE_RANK=1", NULL, NULL};
    char *const besides[] = {NULL, "WORLD_SIZE=8", "LOCAL_WORLD_SIZE=4"};
    for (size_t index = 0; index < COUNT_OF(besides); index++) {
        variables[4] = besides[index];
        cr_assert(ranking_read(variables, &read) && read.rank == 5 && read.world_size == 8);
    }
    variables[4] = "WORLD_SIZE=64";
    cr_assert_not(ranking_read(variables, &read));
}

Test(rank, the_size_of_its_node_comes_from_the_launcher_that_numbered_it)
{
    struct ranking read;
    char *variables[] = {"RANK=5", "LOCAL_WORLD_SIZE=8", "SLURM_PROCID=0",
                         "SLURM_STEP_TASKS_PER_NODE=1", NULL};
    cr_assert(ranking_read(variables, &read) && read.local_size == 8);
    cr_assert(ranking_read(variables + 2, &read) && read.local_size == 1);
    variables[3] = "SLURM_STEP_TASKS_PER_NODE=4(x2),3";
    cr_assert(ranking_read(variables + 2, &read) && read.local_size == 0);
}
