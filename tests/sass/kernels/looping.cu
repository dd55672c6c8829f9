// Loops that end or do not, by their arguments, and floating point. Compiled; never run.
#include <cstdint>

#define KERNEL extern "C" __global__ void

KERNEL climb(const int *parents, int *depths)
{
    int depth = 0;
    for (int node = 1; node != 0; node = parents[node])
        depth++;
    depths[threadIdx.x] = depth;
}

KERNEL climb_together(const int *parents, int *depths)
{
    int depth = 0;
    for (int node = threadIdx.x; __any_sync(~0u, node != 0); node = parents[node])
        depth += node != 0;
    depths[threadIdx.x] = depth;
}

KERNEL stride(float *data, unsigned count, unsigned step)
{
#pragma unroll 1
    for (unsigned i = 0; i < count; i += step)
        data[i % 64] += 1;
}

KERNEL stride_to_meet(float *data, uint64_t end, uint64_t step)
{
#pragma unroll 1
    for (uint64_t i = 0; i != end; i += step)
        data[i % 64] += 1;
}

KERNEL nested(float *data, unsigned rows, unsigned step, unsigned columns)
{
#pragma unroll 1
    for (unsigned row = 0; row < rows; row += step)
#pragma unroll 1
        for (unsigned column = 0; column < columns; column++)
            data[column % 64] += row;
}

KERNEL wrap(float *data, unsigned bound, unsigned mask)
{
#pragma unroll 1
    for (unsigned i = 0; i < bound; i = (i + 1) & mask)
        data[i % 64] += 1;
}

KERNEL narrow(float *data, int bound)
{
#pragma unroll 1
    for (unsigned char i = 0; i < bound; i += 4)
        data[i] += 1;
}

KERNEL halve(float *out, float scale)
{
    int rounds = 0;
    for (; !(scale <= 1); scale *= 0.5f)
        rounds++;
    out[threadIdx.x] = rounds;
}

KERNEL bisect(const int *sorted, int high, int *out)
{
    int low = 0;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] <= 0)
            low = middle;
        else
            high = middle;
    }
    *out = low;
}

KERNEL add_by_swap(unsigned long long *total, int times)
{
    for (int i = 0; i < times; i++) {
        unsigned long long found = *(volatile unsigned long long *)total, assumed;
        do {
            assumed = found;
            found =
                atomicCAS(total, assumed, __double_as_longlong(__longlong_as_double(assumed) + 1));
        } while (found != assumed);
    }
}

KERNEL work_beside_a_spin(volatile int *flag, float *data, unsigned count)
{
    if (threadIdx.x < 32) {
        while (*flag == 0) {
        }
        return;
    }
#pragma unroll 1
    for (unsigned i = 0; i < count; i++)
        data[i % 64] += 1;
}

__device__ unsigned shuffle_bits(unsigned &state)
{
    state ^= state << 13;
    state ^= state >> 17;
    return state ^= state << 5;
}

KERNEL keep_rare_draws(unsigned *kept, unsigned wanted, unsigned limit)
{
    for (unsigned state = threadIdx.x + 1, count = 0; count < wanted;)
        if (shuffle_bits(state) < limit)
            kept[count++] = state;
}

KERNEL take_tickets(unsigned long long *next, unsigned long long count, unsigned *sums)
{
    unsigned sum = 0;
    for (unsigned long long ticket; (ticket = atomicAdd(next, 1)) < count;)
        sum += __popcll(ticket);
    sums[threadIdx.x] = sum;
}

KERNEL lock_by_adding(unsigned *lock, int *out)
{
    while (atomicAdd(lock, 1) != 0) {
    }
    *out = 1;
}

KERNEL search_until_found(volatile unsigned *found, unsigned target)
{
    for (unsigned nonce = threadIdx.x + 1; !*found; nonce += blockDim.x) {
        unsigned hash = nonce;
        for (int round = 0; round < 4; round++)
            hash += shuffle_bits(hash);
        if (hash == target)
            *found = nonce;
    }
}

KERNEL relax(float *out)
{
    __shared__ float cells[2 * 64];
    __shared__ int again;
    int from = 0;
    do {
        __syncthreads();
        if (threadIdx.x == 0)
            again = 0;
        __syncthreads();
        const float *cell = cells + from + threadIdx.x;
        float mean = 0.5f * (cell[0] + cell[2]);
        if (fabsf(mean - cell[1]) > 1e-6f)
            again = 1;
        from ^= 64;
        cells[from + threadIdx.x + 1] = mean;
        __syncthreads();
    } while (again);
    out[threadIdx.x] = cells[threadIdx.x];
}

KERNEL topple(unsigned *out)
{
    __shared__ unsigned piles[64];
    __shared__ int again;
    do {
        __syncthreads();
        if (threadIdx.x == 0)
            again = 0;
        const unsigned *pile = piles + threadIdx.x;
        unsigned own = pile[1], gained = (pile[0] >= 2) + (pile[2] >= 2);
        __syncthreads();
        piles[threadIdx.x + 1] = own + gained - (own >= 2 ? 2 : 0);
        if (own >= 2)
            again = 1;
        __syncthreads();
    } while (again);
    out[threadIdx.x] = piles[threadIdx.x];
}

KERNEL search_in_block(unsigned *out, unsigned target)
{
    __shared__ volatile unsigned found;
    for (unsigned state = threadIdx.x + 1; !found;)
        if (shuffle_bits(state) == target)
            found = state;
    *out = found;
}

KERNEL deal_round(const unsigned *next, unsigned *left, unsigned limit)
{
    for (unsigned state = 1, seat = 0; left[seat]; seat = next[seat])
        if (shuffle_bits(state) < limit)
            left[seat]--;
}

KERNEL stride_through(float *data, uint64_t last, uint64_t step)
{
#pragma unroll 1
    for (uint64_t i = 0; i <= last; i += step)
        data[i & 63] += 1;
}

KERNEL stride_far(float *data, uint64_t count, unsigned step)
{
#pragma unroll 1
    for (unsigned i = 0; i < count; i += step)
        data[i % 64] += 1;
}

KERNEL signed_stride_far(float *data, int64_t count, int step)
{
#pragma unroll 1
    for (int i = 0; i < count; i += step)
        data[i & 63] += 1;
}

KERNEL stride_to_zero(float *data, unsigned start, unsigned step)
{
#pragma unroll 1
    for (unsigned i = start; i != 0; i += step)
        data[i >> 28] += 1;
}

KERNEL retry_without_a_step(float *data, unsigned count, unsigned limit)
{
    for (unsigned state = threadIdx.x + 1, i = 0; i < count;) {
        if (shuffle_bits(state) <= limit) {
            float x = state;
            for (int k = 0; k < 20; k++)
                x = x * x + 1;
            *data = x;
            continue;
        }
        atomicAdd(data + i % 64, 1);
        __threadfence();
        i++;
    }
}

__device__ void pause_for(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

KERNEL beat_for_ever(volatile unsigned *beats, long long pause)
{
    for (unsigned beat = 0;; beat++) {
        pause_for(pause);
        beats[beat % 1024] = beat;
    }
}

KERNEL beat_until_told(unsigned *beats, long long pause, volatile int *stop)
{
    for (unsigned beat = 0; !*stop; beat++) {
        pause_for(pause);
        beats[beat % 1024] = beat;
    }
}

KERNEL beat_a_while(volatile unsigned *beats, long long pause, unsigned count)
{
#pragma unroll 1
    for (unsigned beat = 0; beat < count; beat++) {
        pause_for(pause);
        beats[beat % 1024] = beat;
    }
}

__device__ __forceinline__ void meet(volatile float *error, unsigned *arrivals)
{
    for (unsigned goal = 4; !(*error < 1e-3f); goal += 4) {
        atomicAdd(arrivals, 1);
        while (*(volatile unsigned *)arrivals < goal) {
        }
    }
}

KERNEL meet_until_converged(volatile float *error, unsigned *arrivals)
{
    meet(error, arrivals);
}

KERNEL ncclDevKernel_Meet(volatile float *error, unsigned *arrivals)
{
    meet(error, arrivals);
}

KERNEL integrate_beside_a_spin(volatile int *flag, float *out, float end)
{
    if (threadIdx.x >= 32) {
        while (*flag == 0) {
        }
        return;
    }
    float x = threadIdx.x;
    for (float time = 0; time < end; time += 0.02f) {
        x = x * 0.9f + 1;
        time += 0.01f;
    }
    *out = x;
    *flag = 1;
}

KERNEL exchange_until_done(int *out)
{
    __shared__ volatile int cells[65];
    while (cells[64] == 0) {
        asm volatile("bar.sync 1, 64;");
        cells[threadIdx.x] = cells[threadIdx.x ^ 32] + 1;
        asm volatile("bar.sync 2, 64;");
    }
    *out = 1;
}

KERNEL float_formula(float *out, float a, float b)
{
    float x = fmaxf(__fadd_rn(fabsf(a), -b), __fmul_rn(a, -0.75f));
    *out = fmaf(-x, fminf(a, b), a < -fabsf(b) ? x : 3.5f) / b;
}

KERNEL double_formula(double *out, double a, double b)
{
    double x = __dadd_rn(__dmul_rn(a, -b), -fabs(a));
    *out = fma(x, b, -a) + (x < 0.5 ? 2.25 : b);
}

KERNEL integer_formula(int *out, int a, int b)
{
    *out = a / b + (unsigned)a % (unsigned)b + abs(a) * 7 + (int)(float)b;
}

extern "C" __global__ void random_backoff(int *lock, int *out, unsigned longest)
{
    unsigned random = threadIdx.x + 1;
    for (unsigned delay = 8; atomicCAS(lock, 0, 1) != 0; delay = min(2 * delay, longest)) {
        random ^= random << 13;
        random ^= random >> 17;
        random ^= random << 5;
        __nanosleep(random % delay);
    }
    *out = 1;
}
