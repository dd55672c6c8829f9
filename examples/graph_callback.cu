// stream-wait: a host function in a graph does not return.
#include <unistd.h>

#include "example.cuh"

__global__ void step(unsigned *count)
{
    ++*count;
}

static void await_batch(void *arrived)
{
    while (!__atomic_load_n(static_cast<unsigned *>(arrived), __ATOMIC_SEQ_CST)) {
        usleep(10000);
    }
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned *count = example::device<unsigned>();
    unsigned *arrived = example::pinned<unsigned>();
    cudaStream_t stream = example::stream();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    step<<<1, 1, 0, stream>>>(count);
    CHECK(cudaLaunchHostFunc(stream, await_batch, arrived));
    step<<<1, 1, 0, stream>>>(count);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphLaunch(executable, stream));
    example::hang_until_stored(arrived, 1);
    return example::finish();
}
