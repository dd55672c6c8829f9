/* Which side of a cycle of waits is the odd one, by numbers alone. It borrows from the waits. One
 * thread at a time. */
#pragma once

#include "ctl/analysis/job/waits.h"

/* Of the ranks that wait in a collective and those that it lacks. */
struct vote {
    const node_list *losers; /* NULL when nothing tells them apart */
    enum basis basis;
};

struct vote votes_find_minority(const struct waits *waits, uint32_t knot);

/* Whether their hosts have come equally far. */
bool ranks_made_the_same_last_call(const struct rank *a, const struct rank *b);
