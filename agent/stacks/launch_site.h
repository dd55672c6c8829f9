/* The Python line that a call comes from, kept in the record. */
#pragma once

#include "snapshot/record.h"

/* Once, at the start. */
void launch_sites_prepare(void);

/* The calling thread's, as a `struct record_site`; 0 when it runs no Python. Takes no lock for a
 * line that has been seen before. */
record_offset launch_site(void);
