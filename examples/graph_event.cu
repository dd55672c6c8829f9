// stream-wait: a node of a graph waits for an event, whose own stream waits for a word.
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
    cudaStream_t feeder;
    cudaEvent_t fed;
    CHECK(cudaStreamCreateWithFlags(&feeder, cudaStreamNonBlocking));
    CHECK(cudaEventCreateWithFlags(&fed, cudaEventDisableTiming));
    cudaStream_t stream = example::stream();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaStreamWaitEvent(stream, fed, cudaEventWaitExternal));
    step<<<1, 1, 0, stream>>>(count);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphUpload(executable, stream));
    CHECK(cuStreamWaitValue32(feeder, reinterpret_cast<CUdeviceptr>(turn), 1,
                              CU_STREAM_WAIT_VALUE_EQ));
    CHECK(cudaEventRecord(fed, feeder));
    CHECK(cudaGraphLaunch(executable, stream));
    example::expect("address", turn);
    example::expect("value", 1);
    example::hang_until_stored(turn, 1);
    return example::finish();
}
