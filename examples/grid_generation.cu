// not-resident: a generation barrier in libcu++ atomics, over twice as many blocks as their shared
// memory lets run at once.
#include <cuda/atomic>

#include "example.cuh"

constexpr int threads = 128;
constexpr int shared_bytes = 100 * 1024;

struct GridBarrier {
    cuda::atomic<unsigned, cuda::thread_scope_device> arrived;
    cuda::atomic<unsigned, cuda::thread_scope_device> generation;

    __device__ void wait()
    {
        __syncthreads();
        if (threadIdx.x == 0) {
            unsigned seen = generation.load(cuda::memory_order_relaxed);
            if (arrived.fetch_add(1, cuda::memory_order_acq_rel) == gridDim.x - 1) {
                arrived.store(0, cuda::memory_order_relaxed);
                generation.fetch_add(1, cuda::memory_order_release);
            }
            while (generation.load(cuda::memory_order_acquire) == seen) { // waits here
                __nanosleep(100);
            }
        }
        __syncthreads();
    }
};

__global__ void stencil(float *cells, GridBarrier *barrier)
{
    extern __shared__ float halo[];
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
    halo[threadIdx.x] = cells[cell];
    barrier->wait();
    cells[cell] = halo[(threadIdx.x + 1) % blockDim.x];
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    CHECK(cudaFuncSetAttribute(stencil, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
    int resident = example::resident_blocks((void *)stencil, threads, shared_bytes);
    float *cells = example::device<float>(2 * resident * threads);
    GridBarrier *barrier = example::device<GridBarrier>();
    stencil<<<2 * resident, threads, shared_bytes, example::stream()>>>(cells, barrier);
    example::expect("resident_blocks", resident);
    example::expect("total_blocks", 2 * resident);
    example::hang();
}
