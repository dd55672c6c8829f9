/* The methods that save the whole GPU: as a snapshot, or as the driver's core file. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/control/examine.h"
#include "agent/dump/host.h"
#include "agent/gpu/capture.h"
#include "agent/gpu/faults.h"
#include "agent/record/history.h"
#include "agent/server/methods.h"
#include "agent/stacks/python.h"
#include "base/clock.h"
#include "base/parse.h"

#define DEFAULT_INTERVAL (50 * MILLISECOND)
#define RETAKE_INTERVAL (5 * MILLISECOND)
#define RETAKE_PATIENCE (300 * MILLISECOND)

enum {
    DEFAULT_SAMPLES = 2,
    SAMPLE_LIMIT = 8,
    RETAKE_LIMIT = 3,
};

static bool is_frozen(struct session *session)
{
    return session->stopped || faults_pending(session);
}

/* The program's synchronizations are served meanwhile, or a healthy loop would stand still. */
static void let_run(const struct request *request, int64_t interval)
{
    struct session *session = request->session;
    session_resume(session);
    int64_t until = MINIMUM(clock_now() + interval, request->deadline);
    while (clock_now() < until && !session->halted && !request_is_late(request)) {
        session_await_events(session, MINIMUM(until, examine_check_due(session)));
        if (clock_now() < examine_check_due(session))
            continue;
        examine_check(session);
        if (is_frozen(session) || session->broken)
            return;
        session_resume(session);
    }
}

static bool has_work(const struct snapshot *snapshot)
{
    return snapshot->streams.count || clock_to_wall(history_totals().last) > snapshot->time;
}

/* A suspension can fall between two kernels, or into another process's turn on the GPU. */
static bool may_have_missed_work(struct session *session, const struct snapshot *snapshot)
{
    const gpu_warps *warps = session_warps(session, NULL);
    return warps && !warps->count && !snapshot->waits.count && has_work(snapshot);
}

static bool suspend_for_sample(const struct request *request, struct error *error)
{
    struct session *session = request->session;
    int64_t deadline = clock_now() + RETAKE_PATIENCE;
    for (unsigned retakes = 0;; retakes++) {
        bool suspended = session_suspend(session, error);
        examine_suspension(session);
        if (!suspended || is_frozen(session) || session->broken || session->unresponsive ||
            retakes == RETAKE_LIMIT || (retakes && clock_now() > deadline) ||
            request_is_late(request) || !may_have_missed_work(session, &request->snapshot))
            return suspended;
        let_run(request, RETAKE_INTERVAL);
    }
}

static void take_samples(struct request *request, struct capture *capture, uint32_t samples,
                         int64_t interval)
{
    struct session *session = request->session;
    for (uint32_t i = 0; i < samples; i++) {
        if (i)
            let_run(request, interval);
        struct error error;
        bool suspended = suspend_for_sample(request, &error);
        bool frozen = is_frozen(session);
        if (!suspended || !capture_sample(capture, frozen, &error)) {
            capture_fail(capture, &error);
            return;
        }
        /* Each further move would hold the job up for as long. */
        if (session->unresponsive)
            snapshot_note(&request->snapshot,
                          "The driver timed out waiting for the GPU, as it can once another "
                          "debugger has used the same one. Warps may be missing, and every dump "
                          "of this process may hold it up for many seconds.");
        if (frozen || session->broken || session->unresponsive)
            return;
        if (i + 1 < samples && request_is_late(request)) {
            snapshot_note(&request->snapshot, "Time ran out after sample %u of %u.", i + 1,
                          samples);
            return;
        }
    }
}

/* Work that no sample caught would otherwise read as stuck, or as none. */
static void recheck_host(struct session *session, struct snapshot *snapshot)
{
    if (snapshot->kernels.count || is_frozen(session) || !has_work(snapshot))
        return;
    session_resume(session);
    host_recheck(snapshot);
}

static void note_hidden_contexts(struct session *session, struct snapshot *snapshot)
{
    if (!snapshot->kernels.count && snapshot->streams.count &&
        session->contexts.count > (size_t)__builtin_popcountll(session_devices(session)))
        snapshot_note(snapshot, "The program has several contexts on one GPU, and the driver may "
                                "show the warps of only one.");
}

bool method_dump(struct request *request, struct error *error)
{
    struct session *session = request->session;
    uint32_t samples = DEFAULT_SAMPLES;
    int64_t interval = DEFAULT_INTERVAL;
    bool evidence = true;
    if (!json_read_u32(request->params, "samples", SAMPLE_LIMIT, &samples, error) ||
        !json_read_seconds(request->params, "interval", &interval, error) ||
        !json_read_boolean(request->params, "evidence", &evidence, error))
        return false;
    if (samples == 0)
        return fail(error, ERROR_USAGE, "\"samples\" must be from 1 to %d", SAMPLE_LIMIT);

    host_examine(&request->snapshot, request->trigger, !session_is_attached(session));
    if (evidence)
        request->snapshot.python_stacks = python_stacks();
    SCOPED(capture_finish)
    struct capture capture = {
        .session = session, .snapshot = &request->snapshot, .evidence = evidence};
    struct error failure;
    if (session_attach(session, false, &failure)) {
        if (!request->abandoned)
            take_samples(request, &capture, samples, interval);
        recheck_host(session, &request->snapshot);
        note_hidden_contexts(session, &request->snapshot);
    } else if (failure.code == ERROR_STATE) {
        snapshot_note(&request->snapshot, "The program has no CUDA context.");
    } else {
        capture_fail(&capture, &failure);
    }
    return true;
}

static bool read_skipped(json_object *list, unsigned *skipped, struct error *error)
{
    static const char *const names[] = {"global", "shared", "local", "constant"};
    static const unsigned flags[] = {API_SKIP_GLOBAL, API_SKIP_SHARED, API_SKIP_LOCAL,
                                     API_SKIP_CONSTANT};
    if (list && !json_object_is_type(list, json_type_array))
        return fail(error, ERROR_USAGE, "\"skip\" must be a list");
    json_each (item, list) {
        const char *name = item ? json_object_get_string(item) : "";
        size_t i = 0;
        while (i < COUNT_OF(names) && !parse_is_word(name, names[i]))
            i++;
        if (i == COUNT_OF(names))
            return fail(error, ERROR_USAGE, "\"%.40s\" is not global, shared, local or constant",
                        name);
        *skipped |= flags[i];
    }
    return true;
}

/* The file is made first, so that it is private and is known not to be a link or another's. It gets
 * its name only once whole. */
static bool write_core(const char *path, const char *partial, unsigned skipped, struct error *error)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, ERROR_FAILED, "%s is not a regular file", path);
    unlink(partial);
    int file = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return fail_errno(error, ERROR_FAILED, "the job cannot create %s", partial);
    close(file);
    if (api_write_core(partial, skipped, error) &&
        ((chmod(partial, S_IRUSR | S_IWUSR) == 0 && rename(partial, path) == 0) ||
         fail_errno(error, ERROR_FAILED, "the job cannot write %s", path)))
        return true;
    unlink(partial);
    return false;
}

bool method_core(struct request *request, struct error *error)
{
    const char *path = NULL;
    unsigned skipped = 0;
    if (!json_require(request->params, "path", error) ||
        !json_read_text(request->params, "path", &path, error) ||
        !read_skipped(json_get(request->params, "skip"), &skipped, error) ||
        !request_require_attach(request->session, error))
        return false;
    if (path[0] != '/')
        return fail(error, ERROR_USAGE, "\"path\" must be absolute");
    SCOPED(buffer_deinit) struct buffer partial = {0};
    buffer_printf(&partial, "%s.partial", path);
    if (partial.failed)
        return fail_memory(error);
    struct stat status = {0};
    if (!write_core(path, partial.data, skipped, error))
        return false;
    stat(path, &status);
    json_set_text(request->result, "path", path);
    json_set_integer(request->result, "size", status.st_size);
    return true;
}
