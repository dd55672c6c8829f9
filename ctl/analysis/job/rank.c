#include "ctl/analysis/job/rank.h"

#include <string.h>

#include "base/prefix.h"
#include "ctl/analysis/process/host.h"
#include "cubin/demangle.h"
#include "cubin/lines.h"
#include "snapshot/nccl.h"
#include "snapshot/operation.h"
#include "snapshot/schema.h"
#include "snapshot/xid.h"

int compare_names(const char *a, const char *b)
{
    return a && b ? strverscmp(a, b) : COMPARE(a != NULL, b != NULL);
}

static char *operation_of(const char *symbol)
{
    SCOPED_FREE char *name = demangle(symbol ? symbol : "?", DEMANGLE_SHORT);
    const char *operation = name ? nccl_kernel_operation(name) : NULL;
    return operation ? strdup(operation) : TAKE(name);
}

static const char *symbol_of(struct symbolizer *symbolizer, const struct snapshot_kernel *kernel)
{
    return kernel ? symbolizer_kernel_symbol(
                        symbolizer, (uint32_t)(kernel - symbolizer->snapshot->kernels.items))
                  : NULL;
}

/* The oldest resident one, or NULL. */
static const struct snapshot_kernel *collective_kernel(struct symbolizer *symbolizer,
                                                       const struct grouping *grouping)
{
    const struct snapshot_kernel *oldest = NULL;
    vector_each (group, &grouping->groups) {
        const struct snapshot_kernel *kernel = &symbolizer->snapshot->kernels.items[group->kernel];
        if (nccl_is_kernel(symbol_of(symbolizer, kernel)) &&
            (!oldest || kernel->grid_id < oldest->grid_id))
            oldest = kernel;
    }
    return oldest;
}

/* NULL outside NCCL's device functions. */
static char *operation_at(struct symbolizer *symbolizer, uint32_t kernel, uint64_t pc)
{
    struct cubin *cubin = symbolizer_cubin(symbolizer, kernel, pc);
    struct cubin_frame frames[CUBIN_FRAME_LIMIT];
    size_t count = cubin ? cubin_frames_at(cubin, pc, frames, COUNT_OF(frames)) : 0;
    for (size_t i = 0; i < count; i++) {
        SCOPED_FREE char *name = demangle(frames[i].function, DEMANGLE_SHORT);
        if (name && nccl_function_operation(name))
            return strdup(nccl_function_operation(name));
    }
    return NULL;
}

/* One NCCL kernel serves many operations: the device function on the stacks tells which. */
static char *running_operation(struct symbolizer *symbolizer, const struct grouping *grouping,
                               const struct snapshot_kernel *kernel)
{
    vector_each (group, &grouping->groups) {
        if (&symbolizer->snapshot->kernels.items[group->kernel] != kernel)
            continue;
        char *operation = operation_at(symbolizer, group->kernel, group->pc);
        for (size_t i = 0; !operation && group->probe && i < group->probe->callers.count; i++)
            operation = operation_at(symbolizer, group->kernel,
                                     group->probe->callers.items[i] - SASS_INSTRUCTION_SIZE);
        if (operation)
            return operation;
    }
    return operation_of(symbol_of(symbolizer, kernel));
}

/* A cause in a kernel of the job's own, or NULL. */
static const struct finding *own_cause(const struct diagnosis *diagnosis)
{
    vector_each (finding, &diagnosis->findings) {
        bool own = finding->kernel &&
                   !nccl_is_kernel(symbol_of(diagnosis->gpu.symbolizer, finding->kernel));
        if (finding->role == ROLE_CAUSE && (own || finding->kind == FINDING_FAULT))
            return finding;
    }
    return NULL;
}

static const struct finding *main_finding(const struct diagnosis *diagnosis)
{
    /* Beside ranks that move, a host function that happens to run explains nothing. */
    vector_each (finding, &diagnosis->findings)
        if (diagnosis->gpu.snapshot->look == SNAPSHOT_LOOK_REFUSED && finding->role != ROLE_CAUSE)
            return finding;
    const struct finding *own = own_cause(diagnosis);
    return own ? own : diagnosis->findings.items;
}

static enum rank_activity activity_of(const struct finding *finding)
{
    const struct snapshot *snapshot = finding->gpu->snapshot;
    if (finding->role == ROLE_CAUSE)
        return RANK_STUCK;
    if (finding->kind == FINDING_IDLE)
        return RANK_IDLE;
    if (finding->kind == FINDING_COLLECTIVE_WAIT)
        return finding->kernel || !finding->operation ||
                       finding->operation->state != SNAPSHOT_STATE_QUEUED
                   ? RANK_COLLECTIVE
                   : RANK_UNKNOWN;
    if (snapshot->unavailable && snapshot->look != SNAPSHOT_LOOK_REFUSED && !snapshot->still_since)
        return RANK_UNREACHABLE;
    return finding->kind == FINDING_PROGRESSING || finding->kind == FINDING_LONG_LOOP
               ? RANK_PROGRESSING
               : RANK_UNKNOWN;
}

static uint64_t offset_of(const struct finding *finding)
{
    struct symbolizer *symbolizer = finding->gpu->symbolizer;
    struct cubin *cubin =
        finding->kernel
            ? symbolizer_cubin(symbolizer,
                               (uint32_t)(finding->kernel - symbolizer->snapshot->kernels.items),
                               finding->pc)
            : NULL;
    const struct cubin_function *function = cubin ? cubin_function_at(cubin, finding->pc) : NULL;
    return function ? finding->pc - function->address : 0;
}

static int compare_operations(const void *left, const void *right)
{
    return compare_names(((const struct rank_launches *)left)->operation,
                         ((const struct rank_launches *)right)->operation);
}

static bool count_launches(struct rank *rank, const struct snapshot *snapshot)
{
    vector_each (counted, &snapshot->collectives) {
        struct rank_launches *launches = vector_push(&rank->launches);
        if (!launches)
            return false;
        *launches = (struct rank_launches){operation_of(counted->kernel),
                                           (int64_t)MINIMUM(counted->launches, INT64_MAX)};
        if (!launches->operation)
            return false;
        if (__builtin_add_overflow(rank->launch_total, launches->count, &rank->launch_total))
            rank->launch_total = INT64_MAX;
    }
    if (rank->launches.count)
        qsort(rank->launches.items, rank->launches.count, sizeof *rank->launches.items,
              compare_operations);
    return true;
}

static enum rank_health health_of(const struct snapshot *snapshot)
{
    enum rank_health worst = HEALTH_UNKNOWN;
    vector_each (device, &snapshot->devices) {
        const struct snapshot_health *health = &device->health;
        bool suspect = health->lost || health->uncorrected_errors > 0 ||
                       health->retirement_pending || health->remapping_failed;
        vector_each (xid, &health->xids)
            suspect |= xid_classify(*xid) == XID_NODE;
        if (health->available)
            worst = MAXIMUM(worst, suspect ? HEALTH_SUSPECT : HEALTH_GOOD);
    }
    return worst;
}

bool rank_init_silent(struct rank *rank, const struct snapshot *process, const char *problem)
{
    *rank = (struct rank){
        .ranked = process->ranked,
        .number = process->ranked ? process->rank : 0,
        .world_size = process->ranked ? process->world_size : 0,
        .local_size = process->local_size,
        .pid = process->pid,
        .host = strdup(process->host ? process->host : "?"),
        .time = process->time,
        .started = process->started,
        .since_launch = host_since_launch(process),
        .look = process->look,
        .gathering = process->gathering ? strdup(process->gathering) : NULL,
        .health = health_of(process),
        .still_stands = process->still_since,
        .ended = process->ended,
        .exited = process->ended == SNAPSHOT_END_EXIT,
        .lives_on = !process->ended && compare_names(process->trigger, "record") == 0,
        .activity = RANK_UNREACHABLE,
        .problem = problem ? strdup(problem) : NULL,
    };
    return rank->host && (rank->problem || !problem);
}

/* Others may have waited for long, as through its evaluation, while its own wait has only begun. */
static bool has_just_paused(const struct rank *rank)
{
    return rank->activity == RANK_IDLE && !rank->ended &&
           MINIMUM(rank->since_launch, elapsed(rank->started, rank->time)) < CONVINCING_WAIT;
}

bool rank_init(struct rank *rank, const struct diagnosis *diagnosis,
               const struct grouping *grouping)
{
    struct symbolizer *symbolizer = diagnosis->gpu.symbolizer;
    const struct snapshot *snapshot = symbolizer->snapshot;
    const struct finding *finding = main_finding(diagnosis);
    const struct snapshot_kernel *collective =
        own_cause(diagnosis) ? NULL : collective_kernel(symbolizer, grouping);
    enum rank_activity activity = collective ? RANK_COLLECTIVE : activity_of(finding);
    if (!rank_init_silent(rank, snapshot,
                          activity == RANK_UNREACHABLE ? snapshot->unavailable : NULL) ||
        !count_launches(rank, snapshot))
        return false;
    rank->activity = activity;
    rank->may_end = activity == RANK_PROGRESSING || has_just_paused(rank);
    if (!rank_copy_nccl(rank, snapshot) || !rank_read_host(rank, snapshot))
        return false;
    rank->finding = (uint32_t)(finding - diagnosis->findings.items);
    rank->unread = snapshot->look == SNAPSHOT_LOOK_REFUSED && activity == RANK_UNKNOWN;
    vector_each (stream, &snapshot->streams)
        rank->unread |=
            snapshot->look != SNAPSHOT_LOOK_GPU && stream_stands_still(snapshot, stream);
    if (activity == RANK_STUCK) {
        rank->kind = finding->kind;
        rank->offset = offset_of(finding);
    }
    const char *symbol = symbol_of(symbolizer, finding->kernel);
    if (!collective && !symbol)
        return true;
    rank->running = collective ? running_operation(symbolizer, grouping, collective)
                               : demangle(symbol, DEMANGLE_SHORT);
    /* Each rank of a collective uses as many channels, a block each; not so in send/receive. */
    if (collective && rank->running && !starts_with(rank->running, "SendRecv"))
        rank->blocks = dim3_volume(collective->grid);
    return rank->running != NULL;
}

bool rank_init_like(struct rank *rank, const struct snapshot *snapshot, const struct rank *model)
{
    if (!rank_init_silent(rank, snapshot, NULL) || !count_launches(rank, snapshot))
        return false;
    rank->activity = model->activity;
    rank->may_end = model->may_end;
    rank->finding = model->finding;
    rank->kind = model->kind;
    rank->offset = model->offset;
    rank->blocks = model->blocks;
    rank->running = model->running ? strdup(model->running) : NULL;
    return rank->running || !model->running;
}

void rank_deinit(struct rank *rank)
{
    vector_each (launches, &rank->launches)
        free(launches->operation);
    vector_deinit(&rank->launches);
    schema_free(&snapshot_nccl_schema, &rank->nccl);
    vector_each (frame, &rank->stack)
        snapshot_frame_deinit(frame);
    vector_deinit(&rank->stack);
    vector_each (frame, &rank->last_site)
        snapshot_frame_deinit(frame);
    vector_deinit(&rank->last_site);
    vector_each (thread, &rank->threads) {
        free(thread->name);
        free(thread->doing);
        free(thread->where);
    }
    vector_deinit(&rank->threads);
    free(rank->gathering);
    free(rank->ending);
    free(rank->host);
    free(rank->file);
    free(rank->running);
    free(rank->problem);
    free(rank->report);
    *rank = (struct rank){0};
}

static int compare_places(const void *left, const void *right)
{
    return COMPARE(*(const struct rank *const *)left, *(const struct rank *const *)right);
}

void rank_set_sort(rank_set *set)
{
    size_t kept = 0;
    vector_sort(set, compare_places);
    vector_each (rank, set)
        if (!kept || *rank != set->items[kept - 1])
            set->items[kept++] = *rank;
    set->count = kept;
}

int rank_compare_states(const struct rank *a, const struct rank *b)
{
    if (a->culprit != b->culprit)
        return COMPARE(a->culprit, b->culprit);
    if (a->ended != b->ended)
        return COMPARE(a->ended, b->ended);
    if (a->wait || b->wait)
        return rank_compare_calls(a, a->wait, b, b->wait);
    const uint64_t left[] = {a->activity, a->unread, a->blocks,
                             a->kind,     a->offset, rank_counts_matter(a) ? a->launches.count : 0};
    const uint64_t right[] = {b->activity, b->unread,
                              b->blocks,   b->kind,
                              b->offset,   rank_counts_matter(b) ? b->launches.count : 0};
    int order = memcmp(left, right, sizeof left);
    order = order ? order : compare_names(a->running, b->running);
    order = order ? order : compare_names(a->problem, b->problem);
    order = order ? order : compare_names(a->ending, b->ending);
    if (!order && (a->activity == RANK_IDLE || a->kind == FINDING_HOST_DEADLOCK))
        order = rank_compare_stacks(a, b);
    for (size_t i = 0; !order && rank_counts_matter(a) && i < a->launches.count; i++) {
        order = compare_operations(&a->launches.items[i], &b->launches.items[i]);
        order = order ? order : COMPARE(a->launches.items[i].count, b->launches.items[i].count);
    }
    return order;
}

int64_t rank_launch_count(const struct rank *rank, const char *operation)
{
    vector_each (launches, &rank->launches) {
        if (compare_names(launches->operation, operation) == 0)
            return launches->count;
    }
    return 0;
}
