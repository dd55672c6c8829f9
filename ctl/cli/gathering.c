#include "ctl/cli/gathering.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "ctl/render/text.h"
#include "ctl/sources/ranks/relay.h"
#include "snapshot/file.h"

enum {
    HOST_NAME_LIMIT = 64,
    REPORT_DEPTH_LIMIT = 16,
    REPORT_MEMORY_LIMIT = 256 << 20,
};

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
static void name_file(const char *directory, json_object *report, struct buffer *path)
{
    const char *host = json_text(report, "host", "");
    buffer_printf(path, "%s/warpspy-", directory);
    for (size_t i = 0; host[i] && i < HOST_NAME_LIMIT; i++)
        buffer_append(path,
                      isalnum((unsigned char)host[i]) || strchr(".-", host[i]) ? &host[i] : "_", 1);
    buffer_printf(path, "-%u", (unsigned)json_integer(report, "pid", 0));
    if (json_get(report, "rank"))
        buffer_printf(path, "-rank%u", (unsigned)json_integer(report, "rank", 0));
    buffer_printf(path, ".warpspy");
}

/* One process's report and its snapshot in file form, which may be empty. An object with `note`
 * instead is news about a node. */
static void take(struct gathering *gathering, json_object *report, const void *snapshot,
                 size_t size)
{
    if (gathering->relays) {
        relay_report(report, snapshot, size);
        return;
    }
    if (json_get(report, "note")) {
        job_note(&gathering->job, "%s", json_text(report, "note", ""));
        return;
    }
    if (strcmp(json_text(report, "look", ""), "refused") == 0)
        gathering->refused = true;
    SCOPED(buffer_deinit) struct buffer path = {0};
    if (gathering->directory && size) {
        struct error error;
        name_file(gathering->directory, report, &path);
        if (!file_save(buffer_text(&path), snapshot, size, &error)) {
            job_note(&gathering->job, "A snapshot was not saved: %s.", error.message);
            gathering->incomplete = true;
            buffer_deinit(&path);
        }
    }
    job_add(&gathering->job, report, path.data);
}

static bool take_snapshot(void *context, const struct snapshot *snapshot, const char *file,
                          struct error *error)
{
    struct gathering *gathering = context;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    SCOPED_JSON json_object *report = report_build(snapshot, gathering->parts, error);
    if (!report || (gathering->directory && !snapshot_encode(snapshot, &bytes, error)))
        return false;
    if (file)
        job_add(&gathering->job, report, file);
    else
        take(gathering, report, bytes.data, bytes.size);
    return true;
}

static void take_failure(void *gathering, const struct snapshot *process, const char *problem)
{
    SCOPED_JSON json_object *failure = json_object_new_object();
    json_set_text(failure, "problem", problem);
    json_set_integer(failure, "pid", process->pid);
    json_set_text(failure, "host", process->host);
    if (process->ranked) {
        json_set_integer(failure, "rank", process->rank);
        json_set_integer(failure, "world_size", process->world_size);
    }
    take(gathering, failure, NULL, 0);
}

static void take_note(void *context, const char *text, bool loss)
{
    struct gathering *gathering = context;
    SCOPED_JSON json_object *news = json_object_new_object();
    json_set_text(news, "note", text);
    take(gathering, news, NULL, 0);
    if (loss)
        gathering->incomplete = true;
}

static bool take_message(void *gathering, const struct buffer *message)
{
    const char *end = memchr(message->data, '\n', message->size);
    SCOPED_JSON json_object *report =
        end ? json_parse(message->data, (size_t)(end - message->data), REPORT_DEPTH_LIMIT,
                         REPORT_MEMORY_LIMIT, NULL)
            : NULL;
    if (!json_object_is_type(report, json_type_object)) {
        take_note(gathering, "A node sent something that is not a report.", false);
        return false;
    }
    take(gathering, report, end + 1, message->size - (size_t)(end + 1 - message->data));
    return !json_get(report, "note");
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
