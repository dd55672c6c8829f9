/* collective-wait */
#include <inttypes.h>

#include "ctl/analysis/process/host.h"
#include "ctl/render/findings/words.h"
#include "ctl/render/host_threads.h"
#include "ctl/render/operations.h"
#include "snapshot/operation.h"

static void word_operation(json_object *out, const struct finding *finding)
{
    const struct snapshot *snapshot = finding->gpu->snapshot;
    const struct snapshot_nccl *nccl = &snapshot->nccl;
    const struct snapshot_operation *operation = finding->operation;
    const struct snapshot_communicator *communicator =
        &nccl->communicators.items[operation->communicator];
    const struct snapshot_frame *site =
        operation->site < nccl->sites.count ? &nccl->sites.items[operation->site] : NULL;
    struct phrase call =
        text_format("the %s%s", phrase_operation(operation).text, phrase_at_line(site).text);
    if (operation->state == SNAPSHOT_STATE_QUEUED && !finding->kernel)
        summarize(out, "%s is queued, behind work of its own that may not have finished",
                  call.text);
    else
        summarize(out, "it %s for other ranks in %s%s", snapshot->ended ? "was waiting" : "waits",
                  call.text,
                  operation->state == SNAPSHOT_STATE_CALLED ? ", which NCCL has yet to connect"
                                                            : "");
    json_set(out, "operation", operation_json(nccl, operation));
    json_set_seconds(out, "waited", elapsed(operation->time, snapshot->time));
    add_row(out, "%s, called %s ago as member %u%s of communicator 0x%" PRIx64 "%s",
            phrase_elements(operation).text,
            text_duration(elapsed(operation->time, snapshot->time)).text, communicator->rank,
            communicator->size ? text_format(" of %u", communicator->size).text : "",
            communicator->id,
            operation_is_transfer(operation->kind) && operation->peer != SNAPSHOT_NONE
                ? text_format(", with member %u", operation->peer).text
                : "");
}

void word_collective_wait(json_object *out, const struct finding *finding)
{
    const struct snapshot *snapshot = finding->gpu->snapshot;
    if (finding->operation)
        word_operation(out, finding);
    else
        summarize(out, "it waits for other ranks in %s",
                  finding->kernel ? "one of NCCL's kernels" : "a copy-engine collective");
    add_chain_rows(out, snapshot, host_leading_thread(snapshot));
    advise(out, "%s names the rank that it waits for.",
           snapshot->still_since ? "`warpspy show` on the folder of all ranks' files"
                                 : "The wait may yet end. `warpspy dump --all`");
}
