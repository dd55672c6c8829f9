/* Keeps snapshots small: NCCL's one image is 100 MB. Any of the agent's threads. */
#pragma once

#include "snapshot/snapshot.h"

/* Cuts each image of over 2 MiB down to the code that the snapshot points into. One that cannot be
 * read stays whole. */
void trimming_apply(struct snapshot *snapshot);
