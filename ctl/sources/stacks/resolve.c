#include "ctl/sources/stacks/resolve.h"

#include <string.h>

#include "ctl/sources/stacks/merge.h"
#include "ctl/sources/stacks/names.h"
#include "ctl/sources/stacks/objects.h"
#include "ctl/sources/stacks/unwind.h"

static const char files_missing[] = "Some native stacks are not unwound: the job's libraries are "
                                    "not on this machine, or have changed.";

/* For the stack copy with the same index. */
struct trace {
    struct snapshot_thread *thread; /* NULL when there is no such thread */
    struct unwound unwound;
};

static void unwind_all(const struct snapshot *snapshot, uint32_t live_pid, struct trace *traces,
                       struct code_places *places)
{
    struct unwinder *unwinder = NULL;
    uint64_t process = UINT64_MAX;
    struct trace *trace = traces;
    for (size_t i = 0; i < snapshot->stack_copies.count; i++, trace++) {
        const struct snapshot_stack_copy *copy = &snapshot->stack_copies.items[i];
        trace->thread = snapshot_thread(snapshot, copy->thread);
        if (!trace->thread)
            continue;
        if (trace->thread->process != process) {
            process = trace->thread->process;
            unwinder_destroy(unwinder);
            unwinder = unwinder_create(snapshot, trace->thread->process, live_pid);
        }
        unwinder_run(unwinder, copy, &trace->unwound);
        for (size_t j = 0; j < trace->unwound.count; j++) {
            uint64_t pc = trace->unwound.pcs[j];
            code_places_add(places, objects_find(snapshot, trace->thread->process, pc), pc);
        }
    }
    unwinder_destroy(unwinder);
}

static void give_frames(const struct snapshot *snapshot, const struct trace *trace,
                        const struct code_places *places)
{
    VECTOR(struct snapshot_frame) borrowed = {0};
    const char *interpreter = NULL;
    for (size_t i = 0; i < trace->unwound.count; i++) {
        uint64_t pc = trace->unwound.pcs[i];
        const struct snapshot_object *object = objects_find(snapshot, trace->thread->process, pc);
        const struct code_place *place = code_places_find(places, object, pc);
        interpreter = object->interpreter ? object->path : interpreter;
        for (size_t j = 0; place && j < place->frames.count; j++)
            (void)vector_append(&borrowed, place->frames.items[j]);
    }
    trace->thread->unwinding = trace->unwound.unwinding;
    merge_frames(trace->thread, borrowed.items, borrowed.count, interpreter);
    vector_deinit(&borrowed);
}

static void forget_objects(struct snapshot *snapshot)
{
    vector_each (object, &snapshot->objects) {
        free(object->path);
        free(object->identity);
    }
    vector_deinit(&snapshot->objects);
    vector_each (note, &snapshot->notes) {
        if (*note && strcmp(*note, files_missing) == 0) {
            free(*note);
            vector_remove(&snapshot->notes, note);
            break;
        }
    }
}

void stacks_resolve(struct snapshot *snapshot, uint32_t live_pid)
{
    size_t count = snapshot->stack_copies.count;
    SCOPED_FREE struct trace *traces = count ? calloc(count, sizeof *traces) : NULL;
    if (!traces)
        return;
    SCOPED(code_places_deinit) struct code_places places = {0};
    unwind_all(snapshot, live_pid, traces, &places);
    code_places_name(&places, live_pid);

    struct snapshot_stack_copy *copies = snapshot->stack_copies.items;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const struct trace *trace = &traces[i];
        if (trace->unwound.count) {
            give_frames(snapshot, trace, &places);
        } else if (trace->thread && objects_find(snapshot, trace->thread->process, copies[i].pc)) {
            copies[kept++] = copies[i];
            continue;
        }
        free(copies[i].bytes.data);
    }
    snapshot->stack_copies.count = kept;
    if (kept)
        snapshot_note(snapshot, "%s", files_missing);
    else
        forget_objects(snapshot);
}
