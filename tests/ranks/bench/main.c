/* Times `warpspy show` on synthetic jobs: copies of one recording that differ in rank, host and
 * pid, and one odd rank made from another recording; and then jobs with tensor, data and pipeline
 * groups, in which one rank leaves out a collective.
 *
 *     bench_ranks WARPSPY MOST.warpspy ODD.warpspy RANKS...
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/parse.h"
#include "ctl/analysis/job/job.h"
#include "snapshot/file.h"
#include "tests/ranks/synthetic.h"

enum {
    RUNS = 5,
    RANKS_ON_A_HOST = 8,
    STAGES = 16,
    FIRST_COUNT_ARGUMENT = 4,
};

static char directory[PATH_MAX / 2];
static struct error error;

static const char *path_in_directory(const char *name, uint32_t number)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%u.%s", directory, number, name);
    return path;
}

/* Without the fsync of snapshot_save(), which would take far longer than the measurement. */
static size_t write_rank(struct snapshot snapshot, uint32_t rank, uint32_t ranks)
{
    char host[sizeof "synthetic-4294967295"];
    snprintf(host, sizeof host, "synthetic-%u", rank / RANKS_ON_A_HOST);
    snapshot.host = host;
    snapshot.pid = rank + 1;
    snapshot.ranked = true;
    snapshot.rank = rank;
    snapshot.world_size = ranks;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    SCOPED_CLOSE int file = creat(path_in_directory("warpspy", rank), S_IRUSR | S_IWUSR);
    if (!snapshot_encode(&snapshot, &bytes, &error) ||
        !file_write_descriptor(file, bytes.data, bytes.size))
        err(EXIT_FAILURE, "cannot write a rank in %s", directory);
    return bytes.size;
}

static int64_t time_show(const char *warpspy, struct rusage *usage)
{
    int64_t start = clock_now();
    pid_t child = fork();
    if (child == 0) {
        dup2(creat(path_in_directory("json", 0), S_IRUSR | S_IWUSR), STDOUT_FILENO);
        execl(warpspy, warpspy, "show", "--json", directory, NULL);
        _exit(EXIT_FAILURE);
    }
    int status;
    if (wait4(child, &status, 0, usage) != child || status != 0)
        errx(EXIT_FAILURE, "%s show failed", warpspy);

    return clock_now() - start;
}

static double seconds(struct timeval time)
{
    return (double)(time.tv_sec * SECOND + time.tv_usec * MICROSECOND) / SECOND;
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static void check_verdict(uint32_t odd_rank)
{
    SCOPED_JSON json_object *report = json_object_from_file(path_in_directory("json", 0));
    json_object *ranks = json_get(json_at(json_get(report, "findings"), 0), "ranks");
    if (json_length(ranks) != 1 || json_object_get_int64(json_at(ranks, 0)) != odd_rank)
        errx(EXIT_FAILURE, "the odd rank was not named: see %s", path_in_directory("json", 0));
}

static size_t write_groups(uint32_t ranks, uint32_t odd_rank)
{
    if (ranks % (RANKS_ON_A_HOST * STAGES))
        errx(EXIT_FAILURE, "RANKS must be a multiple of %d", RANKS_ON_A_HOST * STAGES);
    struct synthetic *job =
        synthetic_run(&(struct plan){RANKS_ON_A_HOST, ranks / RANKS_ON_A_HOST / STAGES, STAGES,
                                     PLANTED_SKIP, odd_rank, .place = 2});
    size_t size = 0;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
        synthetic_snapshot(job, rank, &snapshot);
        size += write_rank(snapshot, rank, ranks);
    }
    synthetic_destroy(job);
    return size;
}

/* Without `recordings`, a job with groups. */
static void measure(const char *warpspy, const struct snapshot *recordings, uint32_t ranks)
{
    uint32_t odd_rank = ranks / 3;
    size_t size = recordings ? 0 : write_groups(ranks, odd_rank);
    for (uint32_t rank = 0; recordings && rank < ranks; rank++)
        size += write_rank(recordings[rank == odd_rank], rank, ranks);
    int64_t times[RUNS];
    struct rusage usage;
    for (size_t run = 0; run < RUNS; run++)
        times[run] = time_show(warpspy, &usage);
    qsort(times, RUNS, sizeof *times, compare_times);
    check_verdict(odd_rank);
    int64_t median = times[RUNS / 2];
    printf("%6u ranks %s, %6zu MiB of files: median %.2f s (%.2f to %.2f); "
           "the last run took %.2f s of CPU and %ld MiB\n",
           ranks, recordings ? "with warps" : "in groups ", size >> 20, (double)median / SECOND,
           (double)times[0] / SECOND, (double)times[RUNS - 1] / SECOND,
           seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss >> 10);
    for (uint32_t rank = 0; rank < ranks; rank++)
        unlink(path_in_directory("warpspy", rank));
    unlink(path_in_directory("json", 0));
}

int main(int count, char **arguments)
{
    if (count <= FIRST_COUNT_ARGUMENT)
        errx(EXIT_FAILURE, "usage: bench_ranks WARPSPY MOST.warpspy ODD.warpspy RANKS...");
    static struct snapshot recordings[2];
    if (!snapshot_load(arguments[2], &recordings[0], &error) ||
        !snapshot_load(arguments[3], &recordings[1], &error))
        errx(EXIT_FAILURE, "%s", error.message);
    const char *temporary = getenv("TMPDIR");
    snprintf(directory, sizeof directory, "%s/warpspy-ranks-XXXXXX",
             temporary ? temporary : "/tmp");
    if (!mkdtemp(directory))
        err(EXIT_FAILURE, "cannot make %s", directory);
    for (int i = FIRST_COUNT_ARGUMENT; i < count; i++) {
        uint64_t ranks;
        if (!parse_unsigned(arguments[i], JOB_WORLD_LIMIT, &ranks, &error))
            errx(EXIT_FAILURE, "%s", error.message);
        measure(arguments[1], recordings, (uint32_t)ranks);
        measure(arguments[1], NULL, (uint32_t)ranks);
    }
    return rmdir(directory) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
