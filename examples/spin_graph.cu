// spin-wait inside a graph replay: the epoch to wait for was frozen at capture, and the counter has
// moved past it by the second replay.
#include <cuda/atomic>

#include "example.cuh"

__global__ void advance_epoch(unsigned *epoch)
{
    ++*epoch;
}

__global__ void await_epoch(unsigned *epoch, unsigned wanted, float *values)
{
    cuda::atomic_ref<unsigned, cuda::thread_scope_device> current(*epoch);
    if (threadIdx.x == 0) {
        while (current.load(cuda::memory_order_acquire) != wanted) { // waits here
            __nanosleep(200);
        }
    }
    __syncthreads();
    values[blockIdx.x * blockDim.x + threadIdx.x] += 1.0f;
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    cudaStream_t stream = example::stream();
    unsigned *epoch = example::device<unsigned>();
    float *values = example::device<float>(4 * 128);
    cudaGraph_t graph;
    cudaGraphExec_t step;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    advance_epoch<<<1, 1, 0, stream>>>(epoch);
    await_epoch<<<4, 128, 0, stream>>>(epoch, 1, values);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&step, graph));
    CHECK(cudaGraphLaunch(step, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaGraphLaunch(step, stream));
    example::expect("address", epoch);
    example::expect("value", 2);
    example::hang();
}
