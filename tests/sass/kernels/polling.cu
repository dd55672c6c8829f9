// Ways to wait for a word in memory. Compiled for their instructions; never run.
#include <cooperative_groups.h>
#include <cstdint>
#include <cuda/atomic>
#include <cuda/semaphore>

__device__ unsigned arrivals;
__device__ volatile int ready[64];
__constant__ int *table[8];

struct mailbox {
    uint64_t *head;
    uint64_t *tail;
    volatile int *abort;
    uint64_t step;
};

#define POLL(name, type)                                                      \
    extern "C" __global__ void name(volatile type *flag, type want, int *out) \
    {                                                                         \
        while (flag[blockIdx.x] != want) {                                    \
        }                                                                     \
        out[threadIdx.x] = 1;                                                 \
    }
POLL(poll_u8, uint8_t)
POLL(poll_s16, int16_t)
POLL(poll_u32, uint32_t)
POLL(poll_u64, uint64_t)
POLL(poll_float, float)
POLL(poll_double, double)

extern "C" __global__ void poll_constant(volatile int *flag, int *out)
{
    while (flag[3] < 7) {
    }
    *out = 1;
}

extern "C" __global__ void poll_bits(volatile unsigned *flag, int *out)
{
    while (!(*flag & 4))
        __nanosleep(100);
    *out = 1;
}

extern "C" __global__ void poll_variable(int *out)
{
    while (!ready[threadIdx.x % 64]) {
    }
    *out = 1;
}

extern "C" __global__ void poll_table(int *out, int which)
{
    while (atomicAdd(table[which], 0) == 0) {
    }
    *out = 1;
}

extern "C" __global__ void poll_shared(int *out)
{
    __shared__ volatile int turn;
    if (threadIdx.x == 0)
        turn = 0;
    __syncthreads();
    while (turn != threadIdx.x / 32) {
    }
    out[threadIdx.x] = 1;
    turn = turn + 2;
}

extern "C" __global__ void poll_with_retries(volatile int *flag, long long *out)
{
    long long start = clock64();
    unsigned delay = 8;
    long long retries = 0;
    while (*flag == 0 && clock64() - start < (1LL << 50)) {
        __nanosleep(delay);
        delay = min(delay * 2, 4096u);
        retries++;
    }
    *out = retries;
}

extern "C" __global__ void poll_from_one_lane(volatile int *flag, int *out)
{
    int value = 0;
    if (threadIdx.x % 32 == 5)
        while ((value = *flag) == 0) {
        }
    out[threadIdx.x] = __shfl_sync(~0u, value, 5);
}

extern "C" __global__ void poll_by_vote(volatile int *flags, int *out)
{
    while (__any_sync(~0u, flags[threadIdx.x] == 0)) {
    }
    *out = 1;
}

extern "C" __global__ void poll_by_block(volatile int *flag, int *out)
{
    while (!__syncthreads_or(threadIdx.x == 0 && *flag == 3)) {
    }
    *out = 1;
}

extern "C" __global__ void poll_through_shared(volatile int *flag, int *out)
{
    __shared__ int seen;
    do {
        __syncthreads();
        if (threadIdx.x == 0)
            seen = *flag;
        __syncthreads();
    } while (seen == 0);
    *out = 1;
}

extern "C" __global__ void poll_vector(uint4 *lines, unsigned flag, unsigned *out)
{
    uint4 line;
    do
        asm volatile("ld.volatile.global.v4.u32 {%0,%1,%2,%3}, [%4];"
                     : "=r"(line.x), "=r"(line.y), "=r"(line.z), "=r"(line.w)
                     : "l"(lines + threadIdx.x));
    while (line.y != flag || line.w != flag);
    out[threadIdx.x] = line.x + line.z;
}

__device__ __noinline__ void await_credit(mailbox *box, int slices)
{
    int spins = 0;
    while (*(volatile uint64_t *)box->head + 8 < box->step + slices)
        if (++spins == 1000000) {
            spins = 0;
            if (*box->abort)
                break;
        }
}

extern "C" __global__ void poll_in_callee(mailbox *boxes, int slices)
{
    await_credit(boxes + blockIdx.x, slices);
    __syncwarp();
    __threadfence_system();
    *boxes->tail = 1;
}

extern "C" __global__ void lock_by_swap(int *lock, int *out)
{
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    *out += 1;
    __threadfence();
    atomicExch(lock, 0);
}

extern "C" __global__ void lock_by_exchange(unsigned long long *locks, int *out)
{
    while (atomicExch(locks + blockIdx.x % 4, 1) == 1) {
    }
    *out += 1;
}

extern "C" __global__ void lock_in_shared(int *out)
{
    __shared__ int lock;
    lock = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, threadIdx.x + 1) != 0) {
    }
    *out += atomicOr(&lock, 2) + atomicExch(&lock, 0);
}

extern "C" __global__ void lock_by_ticket(unsigned *next, cuda::atomic<unsigned> *serving)
{
    unsigned ticket = atomicInc(next, ~0u);
    while (serving->load(cuda::memory_order_acquire) != ticket) {
    }
    serving->fetch_add(1, cuda::memory_order_release);
}

extern "C" __global__ void wait_for_atomic(cuda::atomic<int, cuda::thread_scope_device> *flag)
{
    flag->wait(0);
    flag->store(2);
}

extern "C" __global__ void
wait_for_semaphore(cuda::binary_semaphore<cuda::thread_scope_device> *semaphore)
{
    semaphore->acquire();
}

extern "C" __global__ void meet_by_counter(int *out)
{
    __syncthreads();
    if (threadIdx.x == 0) {
        atomicAdd(&arrivals, 1);
        while (*(volatile unsigned *)&arrivals < gridDim.x) {
        }
    }
    __syncthreads();
    out[blockIdx.x] = 1;
}

extern "C" __global__ void meet_by_library(int *out)
{
    cooperative_groups::this_grid().sync();
    out[blockIdx.x] = 1;
}

extern "C" __global__ void poll_in_turn(volatile int *flags, int count, int *out)
{
    int missing;
    do {
        missing = 0;
#pragma unroll 1
        for (int i = 0; i < count; i++)
            missing += flags[i] != 1;
    } while (missing);
    *out = 1;
}

extern "C" __global__ void poll_with_pause(volatile int *flag, volatile int *beats, int pause)
{
    for (int beat = 0; *flag == 0; beat++) {
        for (long long start = clock64(); clock64() - start < pause;) {
        }
        *beats = beat;
    }
}

extern "C" __global__ void meet_by_sense(unsigned *count, volatile int *sense, int *out)
{
    if (threadIdx.x == 0) {
        if (atomicInc(count, gridDim.x - 1) == gridDim.x - 1)
            *sense = 1;
        while (*sense == 0) {
        }
    }
    __syncthreads();
    out[blockIdx.x] = 1;
}

extern "C" __global__ void meet_by_flags(volatile int *arrived, int *out)
{
    arrived[blockIdx.x] = 1;
    if (threadIdx.x < gridDim.x)
        while (arrived[threadIdx.x] == 0) {
        }
    __syncthreads();
    out[blockIdx.x] = 1;
}

extern "C" __global__ void look_back(volatile int *tiles)
{
    if (threadIdx.x == 0 && blockIdx.x > 0) {
        while (tiles[2 * blockIdx.x - 2] == 0) {
        }
        tiles[2 * blockIdx.x + 1] = tiles[2 * blockIdx.x - 1] + 1;
        tiles[2 * blockIdx.x] = 1;
    }
    __syncthreads();
}

extern "C" __global__ void poll_between_fences(const int *flag, int *out)
{
#pragma unroll 1
    for (long long retries = 0; *flag == 0 && retries < (1LL << 50); retries++)
        __threadfence();
    *out = 1;
}

extern "C" __global__ void poll_after_roll_call(unsigned *started, volatile int *flag, int *out)
{
    if (threadIdx.x == 0) {
        if (atomicAdd(started, 1) == 0)
            *out = 1;
        while (*flag == 0) {
        }
    }
}

extern "C" __global__ void poll_for_a_minute(volatile int *flag, int *out)
{
    long long start = clock64();
    while (*flag == 0 && (clock64() - start) / 1.7e9 < 60) {
    }
    *out = 1;
}

extern "C" __global__ void poll_unless_aborted(volatile int *abort, volatile int *flag)
{
    while (*abort == 0 && *flag == 0) {
    }
}

extern "C" __global__ void lock_by_adding(unsigned *lock, int *out)
{
    if (threadIdx.x == 0) {
        while (atomicAdd(lock, 1) != 0) {
        }
        *out = 1;
    }
}
