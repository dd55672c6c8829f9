#include "ctl/render/findings/node.h"

#include "ctl/render/findings/words.h"
#include "snapshot/xid.h"

struct phrase node_pci_address(const struct snapshot_device *device)
{
    if (device->pci_domain == SNAPSHOT_NONE)
        return text_format("%02x:%02x", device->pci_bus, device->pci_device);
    return text_format("%04x:%02x:%02x", device->pci_domain, device->pci_bus, device->pci_device);
}

/* Each follows ", ". */
static void describe_troubles(struct buffer *text, const struct snapshot_health *health)
{
    if (health->lost)
        buffer_printf(text, ", a GPU that has fallen off the bus");
    if (health->uncorrected_errors > 0)
        buffer_printf(
            text, ", %s",
            text_count((uint64_t)health->uncorrected_errors, "uncorrected ECC error").text);
    if (health->retirement_pending)
        buffer_printf(text, ", memory that awaits retirement");
    if (health->remapping_failed)
        buffer_printf(text, ", a failed row remapping");
    vector_each (xid, &health->xids)
        if (xid_classify(*xid) == XID_NODE)
            buffer_printf(text, ", Xid %u", *xid);
}

/* Returns whether the GPU makes the node suspect. */
static bool add_notes(json_object *finding, const struct snapshot_device *device)
{
    const struct snapshot_health *health = &device->health;
    SCOPED(buffer_deinit) struct buffer name = {0};
    buffer_printf(&name, "GPU %u (PCI %s%s%s)", device->index, node_pci_address(device).text,
                  health->uuid ? ", " : "", health->uuid ? health->uuid : "");
    SCOPED(buffer_deinit) struct buffer troubles = {0};
    describe_troubles(&troubles, health);
    if (troubles.size > 0)
        add_note(finding, "Suspect this node: for %s, the driver reports%s.", buffer_text(&name),
                 troubles.data + 1);
    vector_each (xid, &health->xids) {
        if (xid_classify(*xid) == XID_NOT_URGENT)
            add_note(finding, "%s raised Xid %u, for which NVIDIA advises no immediate action.",
                     buffer_text(&name), *xid);
    }
    return troubles.size > 0;
}

void node_add_verdict(json_object *finding, const struct snapshot *snapshot)
{
    size_t surveyed = 0;
    bool log_read = true;
    bool suspect = false;
    vector_each (device, &snapshot->devices) {
        if (!device->health.available)
            continue;
        surveyed++;
        log_read &= device->health.log_read;
        suspect |= add_notes(finding, device);
    }
    if (surveyed == 0)
        return;
    const char *otherwise = log_read && surveyed == snapshot->devices.count ? "healthy" : "unknown";
    json_set_text(finding, "node", suspect ? "suspect" : otherwise);
    json_object *checked = add_list(finding, "node_checked");
    json_push(checked, json_new_text("nvml"));
    if (log_read)
        json_push(checked, json_new_text("kernel-log"));
}
