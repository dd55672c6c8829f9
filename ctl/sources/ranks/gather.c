#include "ctl/sources/ranks/gather.h"

#include <ctype.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/file.h"
#include "ctl/sources/ranks/relay.h"

enum {
    THREAD_LIMIT = 64,
    HOST_NAME_LIMIT = 64,
};

struct shares {
    atomic_size_t next;
    size_t count;
    void (*work)(size_t index, void *context);
    void *context;
};

static void *take_shares(void *argument)
{
    struct shares *shares = argument;
    for (size_t index; (index = shares->next++) < shares->count;)
        shares->work(index, shares->context);
    return NULL;
}

void gather_each(size_t count, size_t threads, void (*work)(size_t index, void *context),
                 void *context)
{
    struct shares shares = {.count = count, .work = work, .context = context};
    pthread_t helpers[THREAD_LIMIT];
    size_t started = 0;
    while (started + 1 < MINIMUM(count, threads) && started < THREAD_LIMIT &&
           pthread_create(&helpers[started], NULL, take_shares, &shares) == 0)
        started++;
    take_shares(&shares);
    while (started)
        pthread_join(helpers[--started], NULL);
}

static void relay_message(struct gathering *gathering, const struct buffer *message)
{
    uint64_t id;
    if (getrandom(&id, sizeof id, 0) != sizeof id)
        id = (uint64_t)clock_wall() ^ (uint64_t)getpid() << 40;
    /* Open MPI reads standard output from a terminal, in pieces that can split a line in three,
     * which is beyond mending. It reads standard error from a pipe. */
    int output = isatty(STDOUT_FILENO) && !isatty(STDERR_FILENO) ? STDERR_FILENO : STDOUT_FILENO;
    /* One message at a time, so that the reader holds few unfinished ones. */
    LOCKED(&gathering->output);
    char line[RELAY_LINE_SIZE];
    for (size_t i = 0; i < relay_line_count(message->size); i++) {
        relay_line(id, message->data, message->size, i, line);
        if (!file_write_descriptor(output, line, sizeof line))
            return;
    }
}

/* A line of JSON, and then the snapshot. */
static void relay_report(struct gathering *gathering, json_object *report, const void *snapshot,
                         size_t size)
{
    SCOPED(buffer_deinit) struct buffer message = {0};
    json_write(report, &message);
    buffer_printf(&message, "\n");
    if (gathering->directory && message.size + size <= RELAY_MESSAGE_LIMIT)
        buffer_append(&message, snapshot, size);
    if (!message.failed)
        relay_message(gathering, &message);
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

void gathering_take(struct gathering *gathering, json_object *report, const void *snapshot,
                    size_t size)
{
    if (gathering->relay) {
        relay_report(gathering, report, snapshot, size);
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
