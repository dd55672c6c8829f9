// stream-wait: a node of a graph waits for a word that the host does not write.
#include <cuda.h>

#include "example.cuh"

__global__ void step(unsigned *count)
{
    ++*count;
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned *count = example::device<unsigned>();
    unsigned *turn = example::pinned<unsigned>();
    *turn = 2;
    cudaStream_t stream = example::stream();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    step<<<1, 1, 0, stream>>>(count);
    CHECK(cuStreamWaitValue32(stream, reinterpret_cast<CUdeviceptr>(turn), 3,
                              CU_STREAM_WAIT_VALUE_EQ));
    step<<<1, 1, 0, stream>>>(count);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphLaunch(executable, stream));
    example::expect("address", turn);
    example::expect("value", 3);
    example::hang_until_stored(turn, 3);
    return example::finish();
}
