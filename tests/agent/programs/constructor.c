/* A library that waits, under the loader's lock, for a thread which makes a call for the first
 * time. */
#include <pthread.h>

#include "tests/agent/programs/driver.h"

static void *synchronize(void *unused)
{
    enter_context();
    MUST(cuCtxSynchronize());
    return unused;
}

__attribute__((constructor)) static void warm_up(void)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, synchronize, NULL));
    MUST(pthread_join(thread, NULL));
}
