// Launches one kernel through each of the runtime's paths, each with a grid size of its own.
#include "example.cuh"

__global__ void count(unsigned *blocks)
{
    atomicAdd(blocks, 1);
}

extern "C" cudaError_t cudaLaunchKernel_ptsz(const void *, dim3, dim3, void **, size_t,
                                             cudaStream_t);

int main(int argc, char **argv)
{
    example::start(argc, argv);
    cudaStream_t stream = example::stream();
    unsigned *blocks = example::device<unsigned>();
    void *arguments[] = {&blocks};
    cudaLaunchConfig_t extended = {3, 1, 0, stream, nullptr, 0};
    cudaGraph_t graph;
    cudaGraphExec_t executable;

    count<<<1, 1>>>(blocks);
    CHECK(cudaLaunchKernel_ptsz((void *)count, 2, 1, arguments, 0, nullptr));
    CHECK(cudaLaunchKernelEx(&extended, count, blocks));
    CHECK(cudaLaunchCooperativeKernel(count, 4, 1, arguments, 0, stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    count<<<5, 1, 0, stream>>>(blocks);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaDeviceSynchronize());

    example::expect("blocks", example::load(blocks));
    example::pause("ready");
    return example::finish();
}
