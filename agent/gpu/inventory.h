/* The GPUs as the driver API knows them. Any thread, after inventory_take. */
#pragma once

#include "snapshot/snapshot.h"

/* Once, after cuInit. Returns whether any device is behind MPS. */
bool inventory_take(void);

/* NULL when there is none. */
const struct snapshot_device *inventory_at(uint32_t ordinal);

/* The device that the debugger API describes so, or NULL. That API gives no PCI domain, so among
 * GPUs that differ in nothing else, its `index` is taken for the ordinal. */
const struct snapshot_device *inventory_find(uint32_t index, uint32_t bus, uint32_t slot);

/* Those for which the program has asked for a context, a bit each. Also before inventory_take. */
void inventory_note_use(uint32_t ordinal);
uint64_t inventory_used(void);
