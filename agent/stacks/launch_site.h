/* The Python line that a call comes from, kept in the record. */
#pragma once

#include "snapshot/record.h"

/* Once, at the start. */
void launch_sites_prepare(void);

/* The calling thread's, as a `struct record_site`; 0 when it runs no Python. A thread of PyTorch's
 * autograd that runs none of the user's gets the line of the latest launch before its pass. Takes
 * no lock for a line that has been seen before. */
record_offset launch_site(void);
