/* Whether the node is to blame, from its GPUs' health. Any thread. */
#pragma once

#include "base/json.h"
#include "ctl/render/text.h"
#include "snapshot/snapshot.h"

/* As in "0000:3b:00", without the domain where that is unknown. */
struct phrase node_pci_address(const struct snapshot_device *device);

/* Sets `node` and `node_checked` in a finding, and adds a note for each GPU with something to show.
 */
void node_add_verdict(json_object *finding, const struct snapshot *snapshot);
