#include "agent/dump/health.h"

#include "agent/dump/programs.h"
#include "base/clock.h"
#include "base/scope.h"
#include "snapshot/file.h"

#define PATIENCE (5 * SECOND) /* the CLI gives NVML 2 s */

static bool ask(const struct snapshot *snapshot, struct snapshot *answer)
{
    SCOPED(buffer_deinit) struct buffer input = {0};
    SCOPED(buffer_deinit) struct buffer output = {0};
    const struct snapshot question = {
        .pid = snapshot->pid, .devices = snapshot->devices, .streams = snapshot->streams};
    if (!snapshot_encode(&question, &input, NULL))
        return false;
    /* On a sick GPU it can answer, and then be unable to end. */
    programs_run_cli(
        SNAPSHOT_HEALTH_COMMAND,
        &(struct program_run){.input = &input, .patience = PATIENCE, .output = &output});
    return output.size && snapshot_decode(output.data, output.size, answer, NULL) &&
           answer->devices.count == snapshot->devices.count;
}

void health_add(struct snapshot *snapshot)
{
    SCOPED(snapshot_deinit) struct snapshot answer = {0};
    if (!ask(snapshot, &answer)) {
        snapshot_note(snapshot,
                      "The GPU's health is unknown: `warpspy` reads it, and was not found "
                      "or did not answer.");
        return;
    }
    __typeof__(answer.devices) before = snapshot->devices;
    snapshot->devices = answer.devices;
    answer.devices = before;
    vector_each (note, &answer.notes)
        snapshot_note(snapshot, "%s", *note);
}
