// stream-wait: a host function in the stream waits for data that never comes.
#include <unistd.h>

#include "example.cuh"

static void await_batch(void *loaded)
{
    while (__atomic_load_n(static_cast<unsigned *>(loaded), __ATOMIC_ACQUIRE) == 0) {
        usleep(1000);
    }
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned *loaded = example::pinned<unsigned>();
    CHECK(cudaLaunchHostFunc(example::stream(), await_batch, loaded));
    example::hang_until_stored(loaded, 1);
    return example::finish();
}
