/* The recordings are clean, and the whole live path finds in them what it found on the GPU. */
#include <criterion/criterion.h>
#include <glob.h>
#include <string.h>

#include "snapshot/file.h"
#include "tests/support/peer.h"

#define IMPORT BUILD_ROOT "/tests/import_recording"

static glob_t recordings;

static void find_recordings(void)
{
    cr_assert_eq(glob(RECORDINGS "/*.warpspy", 0, NULL, &recordings), 0);
    cr_assert_eq(glob(RECORDINGS "/jobs/*/*.warpspy", GLOB_APPEND, NULL, &recordings), 0);
}

TestSuite(recordings, .init = find_recordings);

Test(recordings, importing_removes_the_machines_name_and_paths)
{
    struct job *job = job_start("LD_PRELOAD=");
    char elf[] = "\1/home/someone/examples\0/usr/local/cuda/include\0.file \"/a/b/c.cu\"";
    const char scrubbed[] =
        "\1/warpspy//////examples\0/usr/local/cuda/include\0.file \"/////c.cu\"";
    struct snapshot_image image = {.elf = {(uint8_t *)elf, sizeof elf}};
    struct snapshot original = {.host = "node7",
                                .command = "/opt/bin/python /home/someone/train.py a/b",
                                .images = {&image, 1, 1}};
    cr_assert(snapshot_save(&original, job_path(job, "from"), NULL));
    cr_assert_eq(job_run(job, WORDS(IMPORT, job_path(job, "from"), job_path(job, "to"))).status, 0);
    SCOPED(snapshot_deinit) struct snapshot copy = {0};
    cr_assert(snapshot_load(job_path(job, "to"), &copy, NULL));
    cr_assert_str_eq(copy.host, "h100");
    cr_assert_str_eq(copy.command, "python train.py a/b");
    cr_assert_arr_eq(copy.images.items[0].elf.data, scrubbed, sizeof scrubbed);
}

static void load_encoded(const char *path, struct buffer *bytes)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    cr_assert(snapshot_load(path, &snapshot, NULL) && snapshot_encode(&snapshot, bytes, NULL), "%s",
              path);
}

Test(recordings, each_has_been_imported)
{
    struct job *job = job_start("LD_PRELOAD=");
    for (char **path = recordings.gl_pathv; *path; path++) {
        SCOPED(buffer_deinit) struct buffer committed = {0};
        SCOPED(buffer_deinit) struct buffer imported = {0};
        cr_assert_eq(job_run(job, WORDS(IMPORT, *path, job_path(job, "again"))).status, 0);
        load_encoded(*path, &committed);
        load_encoded(job_path(job, "again"), &imported);
        cr_expect(committed.size == imported.size &&
                      memcmp(committed.data, imported.data, imported.size) == 0,
                  "%s", *path);
    }
}

Test(recordings, replayed_they_give_the_recorded_report)
{
    const char *const names[] = {"grid_barrier",  "spin_flag",      "spin_lock",
                                 "spin_lane",     "fill_gpu",       "barrier_ids",
                                 "barrier_count", "mbarrier_bytes", "cluster_branch"};
    const char *const same[] = {
        "kernels.0.name",   "kernels.0.warps",    "kernels.0.resident_blocks",
        "groups.0.frames",  "findings.0.kind",    "findings.0.address",
        "findings.0.value", "findings.0.barriers"};
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        SCOPED(buffer_deinit) struct buffer path = {0};
        buffer_printf(&path, RECORDINGS "/%s.warpspy", names[index]);
        struct job *job = job_start("STANDIN_DEVICES=2");
        job_do(job, "start device=%zu", index % 2);
        job_do(job, "hang replay %s", path.data);
        json_object *recorded = job_cli(job, "show", "--json", path.data).json;
        json_object *live = job_cli(job, "dump", "--json").json;
        cr_assert(member_at(recorded, "findings.0.kind"));
        for (size_t field = 0; field < COUNT_OF(same); field++)
            cr_expect_str_eq(text_at(live, same[field]), text_at(recorded, same[field]),
                             "%s: %s is %s", names[index], same[field], text_at(live, same[field]));
        job_do(job, "release");
        job_do(job, "sync");
        cr_assert_eq(job_finish(job), 0);
    }
}
