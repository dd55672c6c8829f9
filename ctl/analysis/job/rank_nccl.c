/* A rank's communicators and operations. */
#include <string.h>

#include "ctl/analysis/job/rank.h"
#include "ctl/analysis/process/host.h"
#include "snapshot/operation.h"

static char *copy_text(const char *text, bool *sound)
{
    char *copy = text ? strdup(text) : NULL;
    *sound &= copy || !text;
    return copy;
}

bool frames_append_copy(frame_list *frames, const struct snapshot_frame *frame)
{
    struct snapshot_frame *copy = vector_push(frames);
    bool sound = copy;
    if (copy) {
        *copy = *frame;
        copy->function = copy_text(frame->function, &sound);
        copy->file = copy_text(frame->file, &sound);
        copy->object = copy_text(frame->object, &sound);
    }
    return sound;
}

/* NCCL tells the peer only once it has connected to it, but of two members it can only be one. */
static void infer_peer(struct snapshot_nccl *nccl, struct snapshot_operation *operation)
{
    struct snapshot_communicator *pair = &nccl->communicators.items[operation->communicator];
    if (!operation_is_transfer(operation->kind) || operation->sequence || pair->size != 2 ||
        operation->state != SNAPSHOT_STATE_CALLED || pair->peers.count > 1)
        return;
    operation->peer = !pair->rank;
    if (!pair->peers.count &&
        !vector_append(&pair->peers, (struct snapshot_peer){.rank = operation->peer}))
        return;
    struct snapshot_peer *peer = pair->peers.items;
    operation->sequence =
        operation->kind == SNAPSHOT_OPERATION_SEND ? ++peer->sends : ++peer->receives;
}

/* Its time becomes that from which it has waited. */
static bool copy_operation(struct snapshot_nccl *nccl, const struct snapshot *snapshot,
                           struct snapshot_operation operation)
{
    vector_each (stream, &snapshot->streams) {
        if (stream->handle != operation.stream || operation.state == SNAPSHOT_STATE_DONE)
            continue;
        operation.time = MAXIMUM(operation.time, stream->moved ? snapshot->time : stream->progress);
    }
    infer_peer(nccl, &operation);
    return vector_append(&nccl->operations, operation);
}

bool rank_copy_nccl(struct rank *rank, const struct snapshot *snapshot)
{
    struct snapshot_nccl *nccl = &rank->nccl;
    bool sound = true;
    uint32_t largest = 0;
    nccl->counted = snapshot->nccl.counted;
    vector_each (from, &snapshot->nccl.communicators) {
        struct snapshot_communicator *to = vector_push(&nccl->communicators);
        if (!to)
            return false;
        *to = *from;
        to->name = copy_text(from->name, &sound);
        memset(&to->peers, 0, sizeof to->peers);
        vector_each (peer, &from->peers)
            sound &= vector_append(&to->peers, *peer);
        if (to->size > nccl->communicators.items[largest].size)
            largest = (uint32_t)nccl->communicators.count - 1;
    }
    vector_each (site, &snapshot->nccl.sites)
        sound &= frames_append_copy(&nccl->sites, site);
    if (!operations_are_sound(&snapshot->nccl)) {
        nccl->counted = false;
        return sound;
    }
    vector_each (operation, &snapshot->nccl.operations)
        sound &= copy_operation(nccl, snapshot, *operation);
    const struct snapshot_wait *signal = operation_signal_wait(snapshot);
    if (signal && !rank_unfinished(rank) && nccl->counted)
        sound &= copy_operation(nccl, snapshot,
                                (struct snapshot_operation){.communicator = largest,
                                                            .state = SNAPSHOT_STATE_RUNNING,
                                                            .peer = SNAPSHOT_NONE,
                                                            .site = SNAPSHOT_NONE,
                                                            .follows = SNAPSHOT_NONE,
                                                            .time = signal->time,
                                                            .stream = signal->stream});
    return sound;
}

bool rank_was_aborted(const struct rank *rank)
{
    size_t count = rank->nccl.operations.count;
    return rank->ended && !rank->exited && count &&
           rank_communicator(rank, &rank->nccl.operations.items[count - 1])->closed;
}

const struct snapshot_operation *rank_unfinished(const struct rank *rank)
{
    vector_each (operation, &rank->nccl.operations)
        if (operation->state != SNAPSHOT_STATE_DONE)
            return operation;
    return NULL;
}

const struct snapshot_frame *rank_site(const struct rank *rank,
                                       const struct snapshot_operation *operation)
{
    return operation->site < rank->nccl.sites.count ? &rank->nccl.sites.items[operation->site]
                                                    : NULL;
}

int compare_frames(const struct snapshot_frame *a, const struct snapshot_frame *b)
{
    if (!a || !b)
        return COMPARE(a != NULL, b != NULL);
    int order = COMPARE(a->line, b->line);
    order = order ? order : compare_names(a->file, b->file);
    return order ? order : compare_names(a->function, b->function);
}

int rank_compare_calls(const struct rank *a, const struct snapshot_operation *left,
                       const struct rank *b, const struct snapshot_operation *right)
{
    if (!left || !right)
        return COMPARE(left != NULL, right != NULL);
    int order = COMPARE(left->kind, right->kind);
    return order ? order : compare_frames(rank_site(a, left), rank_site(b, right));
}
