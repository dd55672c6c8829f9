/* The program's live allocations, at most 16,384, so that a report can place an address. Any
 * thread. */
#pragma once

#include "snapshot/snapshot.h"

void allocation_add(uint64_t address, uint64_t size, const char *call);

/* Spares an allocation at the same address that came after allocations_made() gave `newest`. */
void allocation_remove(uint64_t address, uint64_t newest);
uint64_t allocations_made(void);

/* Adds those that hold the snapshot's captured memory or a word that a stream waits on. */
void allocations_describe(struct snapshot *snapshot);
