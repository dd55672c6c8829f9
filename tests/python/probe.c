/* The agent's readers, for an interpreter to call on itself through ctypes. */
#include <errno.h>
#include <string.h>

#include "agent/stacks/python/sites.h"
#include "agent/stacks/stacks.h"
#include "base/clock.h"
#include "ctl/sources/stacks/resolve.h"
#include "snapshot/schema.h"

#pragma GCC visibility push(default)
const char *probe_dump(bool native);
const char *probe_tracebacks(unsigned reads);
int64_t probe_dump_time(void);
const char *probe_site(void);
unsigned probe_sites_stored(void);
double probe_site_time(unsigned rounds);
#pragma GCC visibility pop

static char *sites[SITE_LIMIT];
static atomic_uint sites_stored;
static int64_t dump_time;

static void *describe(void *snapshot)
{
    pthread_setname_np(pthread_self(), "warpspy-probe");
    int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    stacks_describe(snapshot, NULL);
    dump_time = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    return NULL;
}

/* The snapshot's JSON, valid until the next call. One thread at a time. */
const char *probe_dump(bool native)
{
    static struct buffer text;
    SCOPED(snapshot_deinit) struct snapshot snapshot = {.pid = (uint32_t)getpid()};
    pthread_t thread;
    if (pthread_create(&thread, NULL, describe, &snapshot) != 0)
        return NULL;
    pthread_join(thread, NULL);
    if (native)
        stacks_resolve(&snapshot, 0);
    SCOPED(buffer_deinit) struct buffer blobs = {0};
    SCOPED_JSON json_object *object = schema_encode(&snapshot_schema, &snapshot, &blobs);
    buffer_deinit(&text);
    json_write(object, &text);
    return text.data;
}

/* The `python_stacks` of many dumps, with no Python run in between. Valid until the next call. */
const char *probe_tracebacks(unsigned reads)
{
    static struct buffer text;
    buffer_deinit(&text);
    while (reads--) {
        SCOPED(snapshot_deinit) struct snapshot snapshot = {.pid = (uint32_t)getpid()};
        stacks_describe(&snapshot, NULL);
        buffer_printf(&text, "%s\n", snapshot.python_stacks ? snapshot.python_stacks : "");
    }
    return text.data;
}

/* The processor time that the agent's part of the last dump took, in nanoseconds. */
int64_t probe_dump_time(void)
{
    return dump_time;
}

static void store(uint16_t site, const struct snapshot_frame *frame)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s %s:%u", frame->function, frame->file, frame->line);
    sites[site] = text.data;
    sites_stored++;
    errno = ENOSPC;
}

__attribute__((constructor)) static void prepare(void)
{
    sites_prepare(store);
}

const char *probe_site(void)
{
    errno = EDOM;
    uint16_t site = site_current();
    return errno == EDOM ? sites[site] : "errno changed";
}

unsigned probe_sites_stored(void)
{
    return sites_stored;
}

/* Processor time for each call, in nanoseconds. */
double probe_site_time(unsigned rounds)
{
    int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (unsigned i = 0; i < rounds; i++)
        site_current();
    return (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - began) / rounds;
}
