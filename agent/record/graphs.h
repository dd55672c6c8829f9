/* What launching an executable graph queues, noted when it is instantiated. Any thread. */
#pragma once

#include "agent/queue/streams.h"

void graph_add(struct thread *thread, word executable, word handle);
void graph_remove(word executable);

/* Also counts the graph's collectives. */
struct work graph_launched(word executable);
