#include "agent/dump/waits.h"

#include "agent/queue/event_places.h"
#include "agent/record/graphs.h"
#include "snapshot/calls.h"

enum {
    /* A stream's position is a lower bound, so the graph that runs may not be its oldest. */
    GRAPH_LIMIT = 16
};

static bool was_launched_before(const struct snapshot *snapshot,
                                const struct snapshot_launch *launch, bool *conditional)
{
    for (const struct snapshot_launch *other = snapshot->launches.items; other < launch; other++) {
        if (!other->finished && other->handle == launch->handle &&
            other->stream_id == launch->stream_id) {
            *conditional = other->conditional;
            return true;
        }
    }
    return false;
}

static void describe_graphs(struct snapshot *snapshot)
{
    size_t described = 0;
    vector_each (launch, &snapshot->launches) {
        if (!launch->finished && call_kind_of(launch->call) == CALL_GRAPH_LAUNCH &&
            !was_launched_before(snapshot, launch, &launch->conditional) &&
            described++ < GRAPH_LIMIT)
            graph_describe(launch, snapshot);
    }
    vector_each (wait, &snapshot->waits) {
        const struct stream *source = wait->in_graph && wait->kind == SNAPSHOT_WAIT_EVENT
                                          ? event_place_of(wait->address).stream
                                          : NULL;
        if (source) {
            wait->source_stream = source->record->handle;
            wait->source_id = store_offset(source->record);
        }
    }
}

static void describe_calls(struct snapshot *snapshot)
{
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        vector_each (call, &snapshot->calls) {
            if (call->thread != thread->record->id || call->held)
                continue;
            enum thread_wait waits_for = thread->waits_for;
            if (waits_for == WAITS_FOR_STREAM)
                call->stream_id = thread->stream;
            else if (waits_for == WAITS_FOR_CONTEXT)
                call->waits_for_context = thread->context;
        }
    }
}

void waits_describe_streams(struct snapshot *snapshot)
{
    for (const struct stream *stream = streams_first(); stream; stream = stream->next) {
        vector_each (entry, &snapshot->streams) {
            if (entry->id != store_offset(stream->record))
                continue;
            entry->device = (uint32_t)stream->device;
            entry->only_events = stream_is_busy(stream) && !stream_has_work(stream);
        }
    }
}

void waits_describe(struct snapshot *snapshot)
{
    describe_graphs(snapshot);
    describe_calls(snapshot);
    waits_describe_streams(snapshot);
}
