#include "ctl/cli/gathering.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "ctl/render/job/ranks.h"
#include "ctl/render/text.h"
#include "ctl/sources/input.h"
#include "ctl/sources/ranks/relay.h"
#include "snapshot/file.h"

enum {
    EAGER_FILES = 16, /* later ones get their reports only if those are shown */
    HOST_NAME_LIMIT = 64,
    REPORT_DEPTH_LIMIT = 16,
    REPORT_MEMORY_LIMIT = 256 << 20,
};

static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

/* A line of JSON, and then the snapshot. */
static void relay_report(json_object *report, const void *snapshot, size_t size)
{
    SCOPED(buffer_deinit) struct buffer message = {0};
    json_write(report, &message);
    buffer_printf(&message, "\n");
    if (message.size + size <= RELAY_MESSAGE_LIMIT)
        buffer_append(&message, snapshot, size);
    if (!message.failed)
        gather_relay(&message);
}

/* The host's name comes from the target, so it cannot be trusted with a path. */
static void name_file(const char *directory, const struct rank *rank, struct buffer *path)
{
    const char *host = rank->host;
    buffer_printf(path, "%s/warpspy-", directory);
    for (size_t i = 0; host[i] && i < HOST_NAME_LIMIT; i++)
        buffer_append(path,
                      isalnum((unsigned char)host[i]) || strchr(".-", host[i]) ? &host[i] : "_", 1);
    buffer_printf(path, "-%u", rank->pid);
    if (rank->ranked)
        buffer_printf(path, "-rank%u", rank->number);
    buffer_printf(path, ".warpspy");
}

static void take_note(void *context, const char *text, bool loss)
{
    struct gathering *gathering = context;
    if (loss)
        gathering->incomplete = true;
    if (gathering->relays) {
        SCOPED_JSON json_object *news = json_object_new_object();
        json_set_text(news, "note", text);
        relay_report(news, NULL, 0);
        return;
    }
    LOCKED(&adding);
    if (!gathering->notes)
        gathering->notes = json_object_new_array();
    json_push(gathering->notes, json_new_text(text));
}

/* Gives the file's path, which the caller frees, or NULL. */
static char *save(struct gathering *gathering, const struct rank *rank, const void *snapshot,
                  size_t size)
{
    SCOPED(buffer_deinit) struct buffer path = {0};
    struct error error;
    name_file(gathering->directory, rank, &path);
    if (file_save(buffer_text(&path), snapshot, size, &error))
        return TAKE(path.data);
    struct receiver receiver = gathering_receiver(gathering);
    gather_note(&receiver, true, "A snapshot was not saved: %s.", error.message);
    return NULL;
}

/* Relays one process, or moves it into the job. Its snapshot, in file form, may be empty. */
static void take(struct gathering *gathering, struct rank *rank, const void *snapshot, size_t size)
{
    if (gathering->relays) {
        SCOPED_JSON json_object *encoded = rank_encode(rank);
        relay_report(encoded, snapshot, size);
        return;
    }
    if (rank->look == SNAPSHOT_LOOK_REFUSED && !rank->file && !rank->ended)
        gathering->refused = true;
    if (gathering->directory && size)
        rank->file = save(gathering, rank, snapshot, size);
    pthread_mutex_lock(&adding);
    bool added = vector_append(&gathering->job.ranks, *rank);
    pthread_mutex_unlock(&adding);
    if (added)
        *rank = (struct rank){0};
    else
        take_note(gathering, "A process is left out, for want of memory.", true);
}

/* A dead process's warps come from a second file. */
static bool can_be_read_again(const struct snapshot *snapshot, const char *file)
{
    struct stat about;
    return !(snapshot->ended && snapshot->samples.count) && stat(file, &about) == 0 &&
           S_ISREG(about.st_mode);
}

/* Without its report. */
static bool build_bare(struct gathering *gathering, const struct snapshot *snapshot,
                       struct rank *rank, struct error *error)
{
    uint64_t likeness = likeness_of(snapshot);
    const struct rank *known = models_find(&gathering->models, likeness);
    if (known)
        return rank_init_like(rank, snapshot, known) || fail_memory(error);
    if (!report_build_rank(snapshot, REPORT_RANK_ALONE, rank, error))
        return false;
    models_add(&gathering->models, likeness, snapshot, rank);
    return true;
}

static bool take_snapshot(void *context, const struct snapshot *snapshot, const char *file,
                          struct error *error)
{
    struct gathering *gathering = context;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    SCOPED(rank_deinit) struct rank rank = {0};
    struct snapshot stamped = *snapshot;
    if (gathering->name)
        stamped.gathering = (char *)gathering->name;
    bool is_put_off = file && ++gathering->files > EAGER_FILES && can_be_read_again(snapshot, file);
    if (!(is_put_off ? build_bare(gathering, &stamped, &rank, error)
                     : report_build_rank(&stamped, gathering->parts, &rank, error)) ||
        !(rank_add_words(&rank, snapshot) || fail_memory(error)) ||
        (gathering->directory && !snapshot_encode(&stamped, &bytes, error)))
        return false;
    rank.file = file ? strdup(file) : NULL;
    take(gathering, &rank, bytes.data, bytes.size);
    return true;
}

static void take_failure(void *gathering, const struct snapshot *process, const char *problem)
{
    SCOPED(rank_deinit) struct rank rank = {0};
    if (rank_init_silent(&rank, process, problem))
        take(gathering, &rank, NULL, 0);
}

/* An object with `note` is news about a node. */
static bool take_message(void *gathering, const struct buffer *message)
{
    const char *end = memchr(message->data, '\n', message->size);
    SCOPED_JSON json_object *object =
        end ? json_parse(message->data, (size_t)(end - message->data), REPORT_DEPTH_LIMIT,
                         REPORT_MEMORY_LIMIT, NULL)
            : NULL;
    SCOPED(rank_deinit) struct rank rank = {0};
    if (!end || !rank_decode(object, &rank)) {
        take_note(
            gathering,
            json_text(object, "note",
                      "A node sent something that is not a report of this version of warpspy."),
            false);
        return false;
    }
    take(gathering, &rank, end + 1, message->size - (size_t)(end + 1 - message->data));
    return true;
}

static void show_remark(const char *line)
{
    text_warn("launcher: %s", line);
}

struct receiver gathering_receiver(struct gathering *gathering)
{
    return (struct receiver){gathering,    take_snapshot, take_failure,
                             take_message, take_note,     show_remark};
}

static void add_report(const struct gathering *gathering, struct rank *rank)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    SCOPED(rank_deinit) struct rank again = {0};
    struct error error;
    if (rank->report || !rank->file || !input_load(rank->file, &snapshot, &error) ||
        !report_build_rank(&snapshot, gathering->parts, &again, &error))
        return;
    rank->report = TAKE(again.report);
    rank->finding = again.finding;
}

void gathering_add_reports(struct gathering *gathering)
{
    struct job *job = &gathering->job;
    for (size_t i = 0; i < job->states.count; i++)
        if (job_shows_report(job, i))
            add_report(gathering, job->states.items[i].ranks.items[0]);
    vector_each (finding, &job->findings) {
        for (size_t i = 0; i < MINIMUM(finding->examples.count, EAGER_FILES); i++)
            add_report(gathering, finding->examples.items[i]);
        if (finding->ranks.count)
            add_report(gathering, finding->ranks.items[0]);
    }
}

void gathering_deinit(struct gathering *gathering)
{
    job_deinit(&gathering->job);
    json_object_put(gathering->notes);
    models_deinit(&gathering->models);
}
