// Block, named, warp, cluster and memory barriers. Compiled for their instructions; never run.
#include <cooperative_groups.h>
#include <cstdint>
#include <cuda/barrier>

extern "C" __global__ void named_barriers(int *out, int id, int count)
{
    int role = threadIdx.x / 32;
    if (role == 0)
        asm volatile("bar.sync 1, 64;");
    else if (role == 1)
        asm volatile("bar.arrive 15, 1024;");
    else if (role == 2)
        asm volatile("bar.sync %0, 96;" ::"r"(id));
    else if (role == 3)
        asm volatile("bar.sync 3, %0;" ::"r"(count));
    else if (role == 4)
        asm volatile("bar.sync %0, %1;" ::"r"(id + role), "r"(count));
    else if (role == 5)
        asm volatile("bar.sync %0;" ::"r"(out[1]));
    else
        asm volatile("barrier.sync 7, 128;");
    out[threadIdx.x] = __syncthreads_count(out[0]) + __syncthreads_and(out[2]);
}

extern "C" __global__ void warp_barriers(int *out, unsigned mask)
{
    int value = out[threadIdx.x];
    if (value & 1)
        __syncwarp(mask);
    while (value > 9)
        value = __shfl_xor_sync(mask, value, 1) + __shfl_down_sync(0xffff, value, value);
    value += __reduce_add_sync(mask, value) + __match_any_sync(mask, value);
    out[threadIdx.x] = value + __ballot_sync(mask, value) + __all_sync(~0u, value);
}

extern "C" __global__ void library_barrier(int *out)
{
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ alignas(16) int tile[256];
    if (threadIdx.x == 0)
        init(&barrier, blockDim.x + 1);
    __syncthreads();
    cuda::memcpy_async(cooperative_groups::this_thread_block(), tile, out,
                       cuda::aligned_size_t<16>(sizeof tile), barrier);
    barrier.arrive_and_wait();
    out[threadIdx.x] = tile[threadIdx.x];
}

#if __CUDA_ARCH__ >= 900
__device__ void await_parity(uint32_t barrier, uint32_t parity)
{
    asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], "
                 "%1; @!done bra again; }" ::"r"(barrier),
                 "r"(parity));
}

extern "C" __global__ void pipeline(const int *in, int *out, int tiles)
{
    __shared__ alignas(128) int stages[4][256];
    __shared__ uint64_t barriers[8];
    uint32_t full = __cvta_generic_to_shared(barriers);
    uint32_t empty = full + 32;
    if (threadIdx.x < 8)
        asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(full + 8 * threadIdx.x));
    __syncthreads();
    for (int tile = 0; tile < tiles; tile++) {
        uint32_t stage = tile % 4;
        if (threadIdx.x == 0) {
            await_parity(empty + 8 * stage, (tile / 4 & 1) ^ 1);
            asm volatile(
                "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 1024;" ::"r"(full + 8 * stage));
            asm volatile(
                "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                "[%0], [%1], 1024, [%2];" ::"r"((uint32_t)__cvta_generic_to_shared(stages[stage])),
                "l"(in + 256 * tile), "r"(full + 8 * stage));
        } else if (threadIdx.x >= 32) {
            await_parity(full + 8 * stage, tile / 4 & 1);
            out[threadIdx.x] += stages[stage][threadIdx.x];
            asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(empty + 8 * stage));
        }
    }
}

extern "C" __global__ void test_in_loop(int *out)
{
    __shared__ uint64_t barriers[32];
    uint32_t barrier = __cvta_generic_to_shared(barriers + threadIdx.x / 32);
    uint64_t token;
    asm volatile("mbarrier.init.shared.b64 [%0], 33;" ::"r"(barrier));
    asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(token) : "r"(barrier));
    uint32_t done = 0;
    while (!done)
        asm volatile(
            "{ .reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
            : "=r"(done)
            : "r"(barrier), "l"(token));
    for (done = 0; !done;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 1, 100000; "
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(barrier + 8));
    *out = 1;
}

extern "C" __global__ void __cluster_dims__(2) cluster_barrier(int *out)
{
    __shared__ int word;
    auto cluster = cooperative_groups::this_cluster();
    word = 0;
    cluster.sync();
    volatile int *remote = cluster.map_shared_rank(&word, cluster.block_rank() ^ 1);
    while (*remote == 0) {
    }
    cluster.barrier_arrive();
    *out = word;
    cluster.barrier_wait();
}

extern "C" __global__ void dependent_launch(int *out)
{
    cudaGridDependencySynchronize();
    *out = 1;
    cudaTriggerProgrammaticLaunchCompletion();
}
#endif

extern "C" __global__ void barrier_by_role(int *out, int stride, int count, int leaver)
{
    int warp = threadIdx.x / 32;
    if (warp == leaver)
        return;
    asm volatile("bar.sync %0, %1;" ::"r"(1 + warp * stride), "r"(count));
    *out = 1;
}

#if __CUDA_ARCH__ >= 900
extern "C" __global__ void __cluster_dims__(2) late_block(volatile int *flag)
{
    while (blockIdx.x == 1 && *flag == 0) {
    }
    cooperative_groups::this_cluster().sync();
    *flag = 2;
}

extern "C" __global__ void tiles_until(const volatile int *in, int *out, int limit)
{
    __shared__ uint64_t full;
    int sum = 0;
    for (uint32_t phase = 0; sum < limit; phase ^= 1) {
        sum += *in;
        await_parity(__cvta_generic_to_shared(&full), phase);
    }
    *out = sum;
}

extern "C" __global__ void producer_lane(volatile int *flag, float *out, int rounds)
{
    __shared__ uint64_t full;
    uint32_t barrier = __cvta_generic_to_shared(&full);
    if (threadIdx.x > 0) {
        await_parity(barrier, 0);
        out[threadIdx.x] = *out;
        return;
    }
    while (*flag == 0) {
    }
    float value = 0;
    for (int round = 0; round < rounds; round++)
        value = value * 0.999f + 1;
    *out = value;
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(barrier));
}

extern "C" __global__ void grid_step(int *out)
{
    cooperative_groups::this_grid().sync();
    *out = 1;
}

extern "C" __global__ void dependent_pipeline(int *out)
{
    __shared__ uint64_t full;
    uint32_t barrier = __cvta_generic_to_shared(&full);
    if (threadIdx.x < 32) {
        cudaGridDependencySynchronize();
        asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(barrier));
    } else {
        await_parity(barrier, 0);
        *out = 1;
    }
}

extern "C" __global__ void __cluster_dims__(2) paced_cluster(int *step, int steps, int pause)
{
#pragma unroll 1
    for (int i = *step; i < steps; i++) {
        if (blockIdx.x == 1) {
            for (long long start = clock64(); clock64() - start < pause;) {
            }
        }
        cooperative_groups::this_cluster().sync();
    }
}

template <bool producer_joins> __device__ void consumers_meet(int *out)
{
    __shared__ uint64_t empty;
    if (threadIdx.x < 32) {
        await_parity(__cvta_generic_to_shared(&empty), 0);
        if (producer_joins)
            asm volatile("bar.arrive 1, 96;");
    } else {
        asm volatile("bar.sync 1, 96;");
        *out = 1;
    }
}

extern "C" __global__ void meet_alone(int *out)
{
    consumers_meet<false>(out);
}

extern "C" __global__ void meet_producer(int *out)
{
    consumers_meet<true>(out);
}

// The second warp of one block waits for its own block, and that of each other for global memory.
extern "C" __global__ void split_tiles(volatile int *word, int stuck_block, int locks, int piped)
{
    __shared__ uint64_t barriers[2];
    uint32_t barrier = __cvta_generic_to_shared(barriers);
    if (threadIdx.x < 32) {
        if (piped)
            await_parity(barrier, 0);
    } else if (blockIdx.x == stuck_block) {
        while (*(volatile uint64_t *)(barriers + 1) == 0) {
        }
    } else if (locks) {
        while (atomicCAS((int *)word, 0, 1) != 0) {
        }
    } else {
        while (*word != 0) {
        }
    }
    word[1] = 1;
}
#endif
