#include "agent/dump/assemble.h"

#include <string.h>

#include "agent/dump/host_look.h"
#include "agent/dump/report.h"
#include "agent/dump/sampling.h"
#include "agent/dump/waits.h"
#include "agent/gate/gate.h"
#include "agent/gate/hold.h"
#include "agent/gpu/inventory.h"
#include "agent/gpu/readiness.h"
#include "agent/queue/host_functions.h"
#include "agent/record/allocations.h"
#include "agent/record/kernels.h"
#include "agent/runtime/process.h"
#include "agent/stacks/launch_stacks.h"
#include "agent/stacks/stacks.h"
#include "agent/stacks/task.h"
#include "base/clock.h"
#include "snapshot/operation.h"
#include "snapshot/record_nccl.h"

#define RECENTLY (200 * MILLISECOND)
#define REFILL_TIME (20 * MILLISECOND) /* for a GPU that was drained */

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct snapshot_wait *)left)->time,
                   ((const struct snapshot_wait *)right)->time);
}

static const struct stack_bookmark *find_bookmark(uint32_t id)
{
    const struct thread *thread = thread_with_id(id);
    return thread ? &thread->bookmark : NULL;
}

static void describe_host(const struct dump_options *options, struct snapshot *snapshot)
{
    const struct record *record = store_view();
    process_describe(snapshot);
    snapshot->trigger = strdup(options->trigger);
    snapshot->time = clock_wall();
    record_describe(record, clock_now() - RECENTLY, snapshot);
    vector_each (call, &snapshot->calls)
        call->thread_name = task_name(call->thread);
    record_describe_nccl(record, clock_now() - RECENTLY, false, snapshot);
    host_functions_describe(snapshot);
    waits_describe(snapshot);
    kernels_describe(snapshot);
    if (snapshot->waits.count)
        qsort(snapshot->waits.items, snapshot->waits.count, sizeof *snapshot->waits.items, by_time);
    if (!options->request && !options->still_since)
        return;
    /* While attached, the loader's lock may be held by a thread that waits for this one. */
    vector_each (wait, &snapshot->waits) {
        if (wait->running_thread && options->request &&
            !session_is_attached(options->request->session))
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            wait->symbol = stack_name_address((const void *)wait->address);
    }
    if (!options->stacks_only)
        stacks_describe(snapshot, find_bookmark);
}

static void describe_devices(struct snapshot *snapshot)
{
    /* The runtime may have made a context without a hooked call. */
    for (const struct stream *stream = streams_first(); stream; stream = stream->next)
        inventory_note_use((uint32_t)stream->device);
    for (uint64_t left = inventory_used(); left; left &= left - 1) {
        uint32_t device = (uint32_t)__builtin_ctzll(left);
        if (!snapshot_device(snapshot, device))
            readiness_describe_device(device, snapshot);
    }
}

static bool attach(const struct dump_options *options, struct snapshot *snapshot,
                   struct error *error)
{
    struct attach_terms terms = request_terms(options->request);
    terms.holds_back = options->warps;
    terms.unattended = options->unattended;
    bool attached = session_attach(options->request->session, &terms, error);
    snapshot->releasing_thread = terms.releasing_thread;
    return attached;
}

static void describe_host_alone(const struct dump_options *options, const struct host_look *look,
                                struct snapshot *snapshot)
{
    uint32_t releasing_thread = snapshot->releasing_thread;
    snapshot_deinit(snapshot);
    *snapshot = (struct snapshot){.releasing_thread = releasing_thread};
    describe_host(options, snapshot);
    host_look_describe(look, snapshot);
    describe_devices(snapshot);
}

/* Warps that wait for other ranks tell nothing that the record does not. */
static bool waits_for_peers(const struct dump_options *options, const struct snapshot *snapshot)
{
    return options->with_peers ? operation_unfinished(snapshot) : operation_running(snapshot);
}

static void serve_request(const struct dump_options *options, struct snapshot *snapshot)
{
    const struct request *request = options->request;
    int64_t deadline = request_terms(request).deadline;
    bool was_attached = session_is_attached(request->session);
    SCOPED(host_look_deinit) struct host_look look = {0};
    host_look_begin(&look);
    bool wants_gpu = was_attached || options->warps;
    enum motion motion =
        wants_gpu || options->known_to_stand ? MOTION_STANDING : host_look_watch(&look, deadline);

    struct error failure = {0};
    if (motion == MOTION_STANDING) {
        describe_host(options, snapshot);
        if (!wants_gpu && waits_for_peers(options, snapshot)) {
            snapshot->look = SNAPSHOT_LOOK_COLLECTIVE;
            host_look_describe(&look, snapshot);
            describe_devices(snapshot);
            return;
        }
        if (attach(options, snapshot, &failure)) {
            if (!was_attached && hold_has_stopped_work())
                sampling_let_run(request, REFILL_TIME);
            sampling_take(request, options->samples, options->interval, options->stacks_only,
                          snapshot);
            if (!was_attached)
                snapshot_note(snapshot, "The debugger was attached for this. From now on "
                                        "torch.profiler and other users of CUPTI record nothing "
                                        "in this process.");
            return;
        }
        if (!wants_gpu && !options->known_to_stand)
            motion = host_look_watch_rest(&look, deadline);
    }

    describe_host_alone(options, &look, snapshot);
    if (failure.code == ERROR_STATE || motion != MOTION_STANDING) {
        snapshot->look = motion == MOTION_MOVING ? SNAPSHOT_LOOK_MOVING : SNAPSHOT_LOOK_IDLE;
        snapshot->releasing_thread = 0;
        if (!readiness_obstacle() && !api_has_context())
            snapshot_note(snapshot, "The program has no CUDA context.");
    } else {
        snapshot->look = failure.code == ERROR_UNSAFE ? SNAPSHOT_LOOK_REFUSED : SNAPSHOT_LOOK_GPU;
        snapshot->unavailable = strdup(failure.message);
    }
}

static void describe_stall(const struct dump_options *options, struct snapshot *snapshot)
{
    bool has_work = false;
    for (const struct stream *stream = streams_first(); stream; stream = stream->next)
        has_work |= stream_has_work(stream);
    for (const struct thread *thread = threads_first(); thread; thread = thread->next)
        has_work |= thread_is_with_the_gpu(thread);
    describe_host(options, snapshot);
    describe_devices(snapshot);
    snapshot->still_since = clock_to_wall(options->still_since);
    snapshot->look = has_work ? SNAPSHOT_LOOK_REFUSED : SNAPSHOT_LOOK_IDLE;
    snapshot->unavailable = has_work ? strdup("a stall snapshot never attaches") : NULL;
}

void snapshot_assemble(const struct dump_options *options, struct snapshot *snapshot)
{
    if (options->request) {
        serve_request(options, snapshot);
    } else if (options->suspended) {
        describe_host(options, snapshot);
        sampling_take_one(options->suspended, snapshot);
    } else if (options->still_since) {
        describe_stall(options, snapshot);
    } else {
        describe_host(options, snapshot);
        describe_devices(snapshot);
        snapshot->unavailable = options->unavailable ? strdup(options->unavailable) : NULL;
    }
    allocations_describe(snapshot);
}

char *snapshot_save_suspended(struct session *session, const char *trigger)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    snapshot_assemble(&(struct dump_options){.trigger = trigger, .suspended = session}, &snapshot);
    return report_save(&snapshot);
}
