#include "agent/queue/streams.h"

#include "agent/queue/green.h"
#include "agent/queue/scale.h"
#include "agent/runtime/settings.h"
#include "base/clock.h"
#include "base/scope.h"

#define UNREACHED_LIFE (150 * MILLISECOND) /* PyTorch asks after each collective every 100 ms */

enum {
    CACHE_SIZE = 32,
    RETRY_SPACING = 256, /* calls on a stream for which there was no record */
    PLAIN_CONTEXT_LIMIT = 64,
};

/* The default streams' handles mean another stream in each context. */
struct stream_key {
    word handle;
    word context;
    uint32_t owner;
};

atomic_uint streams_captures;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stream *_Atomic first;
static atomic_bool some_unknown;
static atomic_bool several_contexts;
static _Atomic word plain_contexts[PLAIN_CONTEXT_LIMIT];

struct stream *streams_first(void)
{
    return first;
}

bool streams_are_all_known(void)
{
    return !some_unknown;
}

void streams_note_unknown(void)
{
    some_unknown = true;
}

bool streams_span_contexts(void)
{
    return several_contexts;
}

static bool has_key(const struct stream *stream, struct stream_key key)
{
    return stream->life == STREAM_LIVE && stream->record->handle == key.handle &&
           (!key.context || (stream->record->context == key.context && stream->owner == key.owner));
}

RARE static struct stream *search(struct stream_key key)
{
    struct stream *stream = first;
    while (stream && !has_key(stream, key))
        stream = stream->next;
    return stream;
}

static struct stream *take_record(word parent)
{
    for (struct stream *stream = first; stream; stream = stream->next) {
        if (!stream_is_busy(stream) && !stream->closing &&
            (!stream->end_event || stream->parent == parent) &&
            (stream->life != STREAM_LIVE || (stream->owner && !thread_with_id(stream->owner))))
            return stream;
    }
    uint32_t index = first ? first->index + 1 : 0;
    struct record_stream *record = index < STREAM_LIMIT ? store_allocate(sizeof *record) : NULL;
    struct stream *stream = record ? calloc(1, sizeof *stream) : NULL;
    if (!stream)
        return NULL;
    record->next = store->streams;
    store->streams = store_offset(record);
    stream->record = record;
    stream->index = index;
    stream->next = first;
    first = stream;
    return stream;
}

static bool has_room_for_markers(void)
{
    return scale_entries() > scale_bare_entries();
}

static struct progress_word find_words(word parent)
{
    return has_room_for_markers() || settings.locate_faults ? words_of(parent)
                                                            : (struct progress_word){0};
}

/* Markers that were placed with no word were never written. */
static void set_words(struct stream *stream, struct progress_word words)
{
    size_t place = (size_t)2 * stream->index;
    stream->markers_passed = stream->markers_placed;
    stream->device_word = words.device + place * sizeof *words.host;
    stream->word = words.host && has_room_for_markers() ? words.host + place : NULL;
    stream->launch_word = words.host && settings.locate_faults ? words.host + place + 1 : NULL;
}

void stream_seek_word(struct stream *stream)
{
    int device = -1;
    if (stream->record->context != driver_context())
        return;
    stream->seeks_word = false;
    driver.context_device(&device);
    stream->device = device;
    if (!stream->word && !stream->launch_word)
        set_words(stream, find_words(stream->parent));
}

/* The driver is asked nothing under the lock. */
RARE static struct stream *add(struct stream_key key)
{
    word context = key.context;
    unsigned flags = 0;
    int device = -1;
    if (!context && (driver.stream_context(key.handle, &context) != DRIVER_SUCCESS ||
                     driver.stream_flags(key.handle, &flags) != DRIVER_SUCCESS))
        return NULL;
    struct green green = green_with_context(context);
    word parent = green.handle ? green.primary : context;
    if (green.handle)
        device = green.device;
    else if (context == driver_context())
        driver.context_device(&device);
    struct progress_word words = find_words(parent);

    LOCKED(&lock);
    struct stream *stream = search(key);
    if (stream || !(stream = take_record(parent)))
        return stream;
    stream->life = STREAM_FREE;
    stream->record->handle = key.handle;
    stream->record->context = context;
    stream->parent = parent;
    stream->owner = key.owner;
    stream->device = device;
    stream->blocking = !(flags & DRIVER_STREAM_NON_BLOCKING);
    stream->ends_in_host = false;
    stream->ends_at_event = false;
    stream->tail = TAIL_KERNELS;
    stream->marker_due = stream->record->submitted + MARKER_SPACING;
    stream->seeks_word = device < 0;
    set_words(stream, words);
    stream->life = STREAM_LIVE;
    for (const struct stream *other = first; other; other = other->next)
        several_contexts |= other->life != STREAM_FREE && other->record->context != context;
    return stream;
}

/* With all records taken, each search goes through them all. */
RARE static struct stream *find_slowly(struct stream_key key, bool create)
{
    static THREAD_LOCAL word missed;
    static THREAD_LOCAL uint32_t calls_to_retry;
    if (calls_to_retry && missed == (key.handle ^ key.context)) {
        calls_to_retry--;
        return NULL;
    }
    struct stream *stream = search(key);
    if (!stream && create && !(stream = add(key)) && first && first->index + 1 == STREAM_LIMIT) {
        missed = key.handle ^ key.context;
        calls_to_retry = RETRY_SPACING;
    }
    return stream;
}

struct stream *stream_find(const struct thread *thread, word handle, bool create)
{
    static THREAD_LOCAL struct stream *cache[CACHE_SIZE];
    struct stream_key key = {.handle = handle};
    if (handle <= DRIVER_STREAM_PER_THREAD) {
        key.context = driver_context();
        key.owner = handle == DRIVER_STREAM_PER_THREAD ? thread->record->id : 0;
        if (!key.context)
            return NULL;
    }
    struct stream **cached = &cache[hash_word(key.handle ^ key.context) % CACHE_SIZE];
    if (!*cached || !has_key(*cached, key))
        *cached = find_slowly(key, create);
    return *cached;
}

uint64_t stream_count(struct stream *stream, const struct work *work, int64_t time)
{
    uint64_t position = ++stream->record->submitted;
    if (position - 1 == stream->record->completed)
        store_note(&stream->record->progress, time);
    for (size_t kind = 0; kind < LOAD_KINDS; kind++) {
        if (work->load[kind])
            stream->load[kind] += work->load[kind];
    }
    if (work_takes_room(work) || work->calls_host)
        store_note(&stream->ends_in_host, work->calls_host);
    if (work->load[LOAD_ENTRIES] || work->copies)
        store_note(&stream->tail, work->load[LOAD_ENTRIES] ? TAIL_KERNELS : TAIL_COPY);
    else if (stream->tail == TAIL_COPY)
        store_note(&stream->tail, TAIL_BEHIND_COPY);
    if (work->only_orders)
        return position;
    uint64_t end = stream->work_end;
    while (end < position && !atomic_compare_exchange_weak(&stream->work_end, &end, position))
        continue;
    store_note(&stream->latest, time);
    /* Racing threads may lose a launch here; the watchdog's look at the GPU makes up for it. */
    store_note(&stream->launches, stream->launches + work->launches);
    if (work->ignored)
        stream->ignored_until = position;
    return position;
}

struct stream_point stream_end(const struct stream *stream)
{
    return (struct stream_point){stream->record->submitted, stream->launches};
}

bool stream_reached(struct stream *stream, struct stream_point point, int64_t earliest)
{
    struct record_stream *record = stream->record;
    uint64_t completed = record->completed;
    while (completed < point.position) {
        if (!atomic_compare_exchange_weak(&record->completed, &completed, point.position))
            continue;
        int64_t known = MAXIMUM(record->progress, record->seen_busy);
        store_note(&record->progress, MAXIMUM(known, earliest));
        store_note(&stream->noticed, clock_now());
        store_note(&stream->completed_launches, point.launches);
        if (point.position == record->submitted)
            store_note(&stream->marker_due, point.position + MARKER_SPACING);
        return true;
    }
    return false;
}

void stream_has_not_reached(struct stream *stream, uint64_t position, int64_t time)
{
    struct record_stream *record = stream->record;
    if (position <= record->unreached || record->unreached <= record->completed ||
        record->unreached_time < time - UNREACHED_LIFE) {
        store_note(&record->unreached, position);
        store_note(&record->unreached_time, time);
    }
}

static _Atomic word *find_plain_context(word context)
{
    for (size_t i = 0; i < PLAIN_CONTEXT_LIMIT; i++)
        if (plain_contexts[i] == context)
            return &plain_contexts[i];
    return NULL;
}

void streams_note_plain_context(word context)
{
    LOCKED(&lock);
    _Atomic word *place = find_plain_context(0);
    if (place)
        *place = context;
}

static bool belongs_to(const struct stream *stream, word context, int device)
{
    if (stream->life == STREAM_FREE)
        return false;
    return context ? stream_is_in(stream, context)
                   : (stream->device == device || stream->device < 0) &&
                         !find_plain_context(stream->parent);
}

void streams_begin_closing(word context, int device)
{
    for (struct stream *stream = first; stream; stream = stream->next) {
        if (belongs_to(stream, context, device))
            stream->closing = true;
    }
}

void streams_end_closing(word context, int device, bool destroyed)
{
    LOCKED(&lock);
    if (destroyed && context) {
        _Atomic word *plain = find_plain_context(context);
        words_forget(context);
        if (plain)
            *plain = 0;
    }
    for (struct stream *stream = first; stream; stream = stream->next) {
        if (!belongs_to(stream, context, device) || !atomic_exchange(&stream->closing, false) ||
            !destroyed)
            continue;
        words_forget(stream->parent);
        stream_set_capturing(stream, false);
        stream_reached(stream, stream_end(stream), 0);
        stream->end_event = 0;
        stream->life = STREAM_FREE;
    }
}

void streams_leave_green(word context)
{
    LOCKED(&lock);
    for (struct stream *stream = first; stream; stream = stream->next) {
        if (stream->life == STREAM_FREE || stream->record->context != context)
            continue;
        stream_set_capturing(stream, false);
        stream->life = STREAM_DESTROYED;
        stream->blocking = false;
        stream->record->context = stream->parent;
    }
}

bool stream_joins_a_capture(word handle)
{
    /* A capture for graphics always leaves some work unknown. */
    for (const struct stream *stream = some_unknown ? first : NULL; stream; stream = stream->next) {
        if (stream->captures_to_cig && stream->record->handle == handle)
            return true;
    }
    int status = 0;
    return driver.stream_capturing(handle, &status) != DRIVER_SUCCESS || status != 0;
}

void stream_set_capturing(struct stream *stream, bool capturing)
{
    if (stream && !capturing)
        stream->captures_to_cig = false;
    /* A capture on a stream without a record is never known to have ended. */
    if (stream ? atomic_exchange(&stream->capturing, capturing) != capturing : capturing)
        streams_captures += capturing ? 1 : (unsigned)-1;
}
