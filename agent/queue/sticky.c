#include "agent/queue/sticky.h"

#include <inttypes.h>
#include <string.h>

#include "agent/queue/green.h"
#include "agent/queue/markers.h"
#include "agent/runtime/log.h"
#include "agent/runtime/settings.h"
#include "base/scope.h"
#include "cubin/demangle.h"
#include "snapshot/origin.h"

enum {
    NAME_WIDTH = 100,
    LINE_LIMIT = 512, /* twice what lies between any two markers */
};

/* Launches of one kernel from one line on one stream. */
struct suspect {
    struct record_launch launch;
    uint32_t count;
    uint64_t last; /* a position */
};

typedef VECTOR(struct suspect) suspect_list;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool logged;
static word failed_context;

static bool is_in(const struct stream *stream, word context)
{
    return stream->life != STREAM_FREE && (!context || stream_is_in(stream, green_parent(context)));
}

static void add_suspect(suspect_list *suspects, const struct record_launch *launch)
{
    vector_each (suspect, suspects) {
        if (suspect->launch.handle == launch->handle && suspect->launch.site == launch->site &&
            suspect->launch.stream == launch->stream) {
            suspect->count++;
            suspect->last = MAXIMUM(suspect->last, launch->position);
            return;
        }
    }
    (void)vector_append(suspects, (struct suspect){*launch, 1, launch->position});
}

/* What follows a marker that was not reached has not begun. */
static void add_suspects_of(const struct stream *stream, const launch_list *launches,
                            suspect_list *suspects)
{
    const struct marker *marker = marker_pending(stream, 0);
    uint64_t last = marker && stream->word ? marker->position : UINT64_MAX;
    vector_each (launch, launches) {
        if (launch->stream != store_offset(stream->record) ||
            launch->position <= stream->record->completed || launch->position > last)
            continue;
        add_suspect(suspects, launch);
        if (stream->launch_word)
            return;
    }
}

static bool waits_for_another(const struct suspect *suspect, const suspect_list *suspects,
                              const wait_list *waits)
{
    vector_each (wait, waits) {
        if (wait->stream != suspect->launch.stream || wait->position > suspect->launch.position)
            continue;
        vector_each (other, suspects) {
            if (other != suspect && other->launch.stream == wait->source &&
                other->launch.position <= wait->source_position)
                return true;
        }
    }
    return false;
}

/* Only where each suspect is known not to have finished. */
static void drop_those_behind_others(suspect_list *suspects)
{
    wait_list waits = {0};
    record_pending_waits(store, &waits);
    vector_each (suspect, suspects)
        suspect->count = !waits_for_another(suspect, suspects, &waits);
    vector_deinit(&waits);
    for (size_t i = suspects->count; i-- > 0;) {
        if (!suspects->items[i].count)
            vector_remove(suspects, &suspects->items[i]);
    }
}

static void record_suspects(const suspect_list *suspects)
{
    for (struct stream *stream = streams_first(); stream; stream = stream->next) {
        uint64_t last = 0;
        vector_each (suspect, suspects)
            if (suspect->launch.stream == store_offset(stream->record))
                last = MAXIMUM(last, suspect->last);
        stream->record->suspect_until = last;
    }
}

static void describe_kernel(const struct record_launch *launch, struct buffer *line)
{
    const char *kernel = record_text(store, launch->kernel);
    SCOPED_FREE char *name = kernel ? demangle(kernel, DEMANGLE_SHORT) : NULL;
    if (name && strlen(name) > NAME_WIDTH) {
        free(name);
        name = demangle(kernel, DEMANGLE_BARE);
    }
    if (name)
        buffer_printf(line, "%.*s<<<(%u,%u,%u),(%u,%u,%u)>>>", NAME_WIDTH, name, launch->grid.x,
                      launch->grid.y, launch->grid.z, launch->block.x, launch->block.y,
                      launch->block.z);
    else
        buffer_printf(line, "%s of 0x%" PRIx64, record_text(store, launch->call), launch->handle);
}

static void log_suspect(const struct suspect *suspect)
{
    SCOPED(buffer_deinit) struct buffer line = {0};
    SCOPED(snapshot_frame_deinit)
    struct snapshot_frame site = record_describe_site(store, suspect->launch.site);
    if (site.function && site.file)
        buffer_printf(&line, "%s%s %s:%u  ", site.backward ? ORIGIN_BACKWARD_WORDS : "",
                      site.function, site.file, site.line);
    describe_kernel(&suspect->launch, &line);
    buffer_printf(&line, " on stream 0x%" PRIx64, suspect->launch.stream_handle);
    if (suspect->count > 1)
        buffer_printf(&line, ", %u times", suspect->count);
    log_message("  %s", buffer_text(&line));
}

static void log_suspects(const char *what, int result, word context)
{
    launch_list launches = {0};
    suspect_list suspects = {0};
    record_recent_launches(store, SIZE_MAX, &launches);
    for (const struct stream *stream = streams_first(); stream; stream = stream->next) {
        if (is_in(stream, context))
            add_suspects_of(stream, &launches, &suspects);
    }
    if (settings.locate_faults)
        drop_those_behind_others(&suspects);
    record_suspects(&suspects);

    const char *name = NULL;
    driver.error_name(result, &name);
    store->header.sticky_error = store_text(name);
    const char *finding = suspects.count == 1 ? "this is the only launch that can have caused it:"
                                              : "one of these launches can have caused it:";
    log_message("%s failed with %s (%d); %s", what, name ? name : "a sticky error", result,
                suspects.count ? finding : "no launch is known to have been running");
    for (size_t i = 0; i < MINIMUM(suspects.count, LINE_LIMIT); i++)
        log_suspect(&suspects.items[i]);
    if (suspects.count > LINE_LIMIT)
        log_message("  and %zu more", suspects.count - LINE_LIMIT);
    if (suspects.count > 1 && !settings.locate_faults)
        log_message("to learn which, start the job with `warpspy run --locate-faults`");
    vector_deinit(&suspects);
    vector_deinit(&launches);
}

/* Under a lock, since whoever comes second goes on to count all the work as ended. */
RARE void sticky_report(const char *what, int result, const struct stream *asked)
{
    word context = asked ? asked->record->context : driver_context();
    LOCKED(&lock);
    for (struct stream *stream = streams_first(); stream; stream = stream->next) {
        if (!is_in(stream, context))
            continue;
        markers_read(stream);
        if (stream_is_busy(stream)) {
            stream->record->failed_after = stream->record->completed;
            stream->record->failed_until = stream->record->submitted;
        }
    }
    if (!logged) {
        log_suspects(what, result, context);
        failed_context = context;
    }
    logged = true;
}

void sticky_note_destruction(void)
{
    LOCKED(&lock);
    for (const struct stream *stream = streams_first(); logged && stream; stream = stream->next)
        if (is_in(stream, failed_context))
            return;
    logged = false;
}

void sticky_note_creation(void)
{
    LOCKED(&lock);
    if (!logged)
        store->header.sticky_error = 0;
}
