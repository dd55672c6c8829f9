#include "agent/queue/in_flight.h"

#include "agent/queue/markers.h"
#include "base/scope.h"

static struct in_flight_stream *find(const struct in_flight *work, record_offset record)
{
    vector_each (item, &work->streams) {
        if (store_offset(item->stream->record) == record)
            return item;
    }
    return NULL;
}

static bool is_being_added_to(struct in_flight *work, const struct stream *stream)
{
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        if (!thread->in_driver || !thread->adds_work || thread->record->held)
            continue;
        record_offset target = thread->stream;
        work->is_complete &= target != 0;
        if (stream && target == store_offset(stream->record))
            return true;
    }
    return false;
}

/* A call is counted before its thread leaves the driver, so the threads are read first. */
void in_flight_init(struct in_flight *work)
{
    *work = (struct in_flight){.is_complete = streams_are_all_known() && threads_are_all_known()};
    is_being_added_to(work, NULL);
    for (const struct stream *stream = streams_first(); stream; stream = stream->next) {
        bool grows = is_being_added_to(work, stream);
        if (!grows && !stream_is_busy(stream))
            continue;
        uint64_t end = stream_has_work(stream) ? stream->work_end : 0;
        end = grows ? stream->record->submitted + 1 : end;
        work->is_complete &=
            vector_append(&work->streams, (struct in_flight_stream){stream, end, 0});
        work->has_work |= end != 0;
        if (end)
            work->since = MAXIMUM(work->since, MAXIMUM(stream->latest, stream->noticed));
    }
    record_pending_waits(store, &work->waits);
    size_t kept = 0;
    vector_each (wait, &work->waits) {
        if (wait->source && !record_has_run(store, wait->source, wait->source_position))
            work->waits.items[kept++] = *wait;
    }
    work->waits.count = kept;
}

void in_flight_deinit(struct in_flight *work)
{
    vector_deinit(&work->streams);
    vector_deinit(&work->waits);
}

/* Returns whether that is more than before. */
static bool need(struct in_flight_stream *item, uint64_t position)
{
    if (!item || item->needed >= position)
        return false;
    item->needed = position;
    return true;
}

/* Work in the legacy stream waits for the earlier work of blocking streams, and the reverse. */
static bool are_implicitly_ordered(const struct stream *a, const struct stream *b)
{
    return a != b && a->blocking && b->blocking && a->record->context == b->record->context &&
           (a->record->handle == DRIVER_STREAM_LEGACY || b->record->handle == DRIVER_STREAM_LEGACY);
}

static bool follow_legacy_order(struct in_flight *work, bool either_way)
{
    bool grew = false;
    vector_each (later, &work->streams) {
        if (!later->end || later->needed < later->end)
            continue;
        bool is_newest = later->end > later->stream->work_end;
        vector_each (earlier, &work->streams) {
            if (are_implicitly_ordered(later->stream, earlier->stream) &&
                (either_way || is_newest || earlier->stream->latest < later->stream->latest))
                grew |= need(earlier, either_way ? UINT64_MAX : earlier->end);
        }
    }
    return grew;
}

static bool follow_events(struct in_flight *work, bool either_way)
{
    bool grew = false;
    vector_each (wait, &work->waits) {
        struct in_flight_stream *waiter = find(work, wait->stream);
        struct in_flight_stream *source = find(work, wait->source);
        if (waiter && waiter->needed >= wait->position)
            grew |= need(source, either_way ? UINT64_MAX : wait->source_position);
        if (either_way && source && source->needed)
            grew |= need(waiter, UINT64_MAX);
    }
    return grew;
}

/* Leaves nothing needed, for the next question. */
static const struct stream *conclude(struct in_flight *work, bool either_way)
{
    while (follow_events(work, either_way) || follow_legacy_order(work, either_way))
        continue;
    const struct stream *beyond = NULL;
    vector_each (item, &work->streams) {
        beyond = item->needed < item->end ? item->stream : beyond;
        item->needed = 0;
    }
    return beyond;
}

const struct stream *in_flight_beyond_stream(struct in_flight *work, record_offset stream,
                                             uint64_t position, word legacy_context)
{
    need(find(work, stream), position);
    vector_each (item, &work->streams) {
        if (item->stream->blocking && item->stream->record->context == legacy_context)
            need(item, UINT64_MAX);
    }
    return conclude(work, false);
}

const struct stream *in_flight_beyond_context(struct in_flight *work, word context, bool with_green)
{
    vector_each (item, &work->streams) {
        if (item->stream->record->context == context ||
            (with_green && item->stream->parent == context))
            need(item, UINT64_MAX);
    }
    return conclude(work, false);
}

const struct stream *in_flight_beyond_backlog(struct in_flight *work, record_offset stream)
{
    need(find(work, stream), UINT64_MAX);
    vector_each (item, &work->streams) {
        const struct marker *marker = marker_pending(item->stream, 0);
        if (marker && item->end >= marker->position + MARKER_SPACING)
            need(item, UINT64_MAX);
    }
    return conclude(work, true);
}
