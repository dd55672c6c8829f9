#include "ctl/render/operations.h"

#include <inttypes.h>
#include <string.h>

#include "ctl/render/host_threads.h"
#include "snapshot/operation.h"
#include "snapshot/origin.h"
#include "snapshot/schema.h"

enum {
    NAME_WIDTH = 40,
    THOUSAND = 1000,
};

struct phrase phrase_operation(const struct snapshot_operation *operation)
{
    if (operation->kind == SNAPSHOT_OPERATION_OTHER)
        return text_format("%s", operation->sequence ? "collective" : "copy-engine collective");
    if (operation_has_root(operation->kind))
        return text_format("%s with root %u", operation_kind_names[operation->kind],
                           operation->peer);
    return text_format("%s", operation_kind_names[operation->kind]);
}

struct phrase phrase_elements(const struct snapshot_operation *operation)
{
    struct phrase groups = {""};
    uint64_t count = operation->count;
    for (; count >= THOUSAND; count /= THOUSAND)
        groups = text_format(",%03" PRIu64 "%s", count % THOUSAND, groups.text);
    return text_format("%" PRIu64 "%s %s", count, groups.text,
                       operation->element ? operation_element_names[operation->element]
                                          : "elements");
}

struct phrase phrase_at_line(const struct snapshot_frame *site)
{
    if (!site || !site->file)
        return (struct phrase){""};
    return text_format(" %s%s:%u", site->backward ? "in " ORIGIN_BACKWARD_WORDS : "at ",
                       text_fit(basename(site->file), NAME_WIDTH).text, site->line);
}

json_object *operation_json(const struct snapshot_nccl *nccl,
                            const struct snapshot_operation *operation)
{
    const struct snapshot_communicator *communicator =
        &nccl->communicators.items[operation->communicator];
    json_object *out = json_object_new_object();
    json_set_text(out, "name", operation_nccl_names[operation->kind]);
    json_set_hex(out, "communicator", communicator->id);
    json_set_text(out, "communicator_name", communicator->name);
    json_set_integer(out, "sequence", (int64_t)operation->sequence);
    json_set_integer(out, "count", (int64_t)operation->count);
    json_set_text(out, "type", operation_element_names[operation->element]);
    if (operation->peer != SNAPSHOT_NONE)
        json_set_integer(out, operation_has_root(operation->kind) ? "root" : "peer",
                         operation->peer);
    json_set_text(out, "state", snapshot_state_names[operation->state]);
    if (operation->site < nccl->sites.count)
        json_set(out, "site", frame_json(&nccl->sites.items[operation->site]));
    return out;
}
