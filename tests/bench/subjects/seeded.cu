// Pipelined, warp-specialized and persistent kernels, each with one seeded bug: `seeded NAME`.
// Built with optimization and without lines. tests/bench/verdicts.py has the right answers.
#include <cooperative_groups.h>

#include <cstdio>
#include <cstring>

#include "example.cuh"

enum Bug {
    MORE_BYTES,
    FEWER_ARRIVALS,
    WRONG_PARITY,
    SHORT_PRODUCER,
    NO_RELEASE,
    REGISTERS,
    NO_DECREASE,
    BARRIER_ID,
    BARRIER_COUNT,
    TAIL_SHUFFLE,
    TAIL_VOTE,
    HALF_SYNC,
    ZERO_STEP,
    LOST_FLAG,
    HELD_LOCK,
    TILE_CYCLE,
    SELF_LINK,
    FULL_TABLE,
    NARROW_INDEX,
    NAN_SCALE,
    STALLED_SEARCH,
    NAN_SEARCH,
    EARLY_EXIT,
    EXTRA_SYNC,
    OVERSIZED,
};

constexpr int group = 128;
constexpr int stages = 3;
constexpr int tile_floats = 256;
constexpr int tile_bytes = tile_floats * sizeof(float);

__device__ unsigned shared_address(const void *pointer)
{
    return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

__device__ void await_phase(const unsigned long long *barrier, int parity)
{
    asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
                 "@!done bra again; }" ::"r"(shared_address(barrier)),
                 "r"(parity)
                 : "memory");
}

__device__ void load_tile(float *tile, const float *from, unsigned long long *full, int announced)
{
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(full)),
                 "r"(announced)
                 : "memory");
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1], %2, [%3];" ::"r"(shared_address(tile)),
                 "l"(from), "n"(tile_bytes), "r"(shared_address(full))
                 : "memory");
}

// One warpgroup feeds two others through a ring of stages.
template <Bug bug>
__global__ void __launch_bounds__(3 * group, 1) pipeline(const float *in, float *out, int tiles)
{
    __shared__ alignas(128) float ring[stages][tile_floats];
    __shared__ unsigned long long full[stages], empty[stages];
    if (threadIdx.x < stages) {
        asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared_address(full + threadIdx.x)));
        asm volatile(
            "mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(empty + threadIdx.x)),
            "r"(bug == FEWER_ARRIVALS ? 3 * group : 2 * group));
        asm volatile("fence.proxy.async;" ::: "memory");
    }
    __syncthreads();
    if (threadIdx.x < group) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(bug == NO_DECREASE ? 160 : 40));
        for (int i = 0; threadIdx.x == 0 && i < tiles - (bug == SHORT_PRODUCER); i++) {
            int stage = i % stages;
            await_phase(empty + stage, (i / stages & 1) ^ (bug != WRONG_PARITY));
            load_tile(ring[stage], in + i * tile_floats, full + stage,
                      tile_bytes + (bug == MORE_BYTES && i == 7 ? 64 : 0));
        }
        return;
    }
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(bug == REGISTERS ? 240 : 232));
    int column = threadIdx.x - group;
    float sum = 0;
    for (int i = 0; i < tiles; i++) {
        int stage = i % stages;
        await_phase(full + stage, i / stages & 1);
        sum = sum * 0.5f + ring[stage][column];
        if (bug != NO_RELEASE || i != 5) {
            asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(empty + stage))
                         : "memory");
        }
    }
    asm volatile("bar.sync %0, %1;" ::"r"(bug == BARRIER_ID ? 1 + column / group : 1),
                 "n"(bug == BARRIER_COUNT ? 3 * group : 2 * group)
                 : "memory");
    out[blockIdx.x * tile_floats + column] = sum;
}

struct Work {
    float *data;
    int *words; // flags, links or keys
    int tiles;
    int columns;
    int step;
    float scale;
};

__device__ float block_sum(float value)
{
    __shared__ float partial[group / 32];
    for (int distance = 16; distance > 0; distance /= 2) {
        value += __shfl_xor_sync(~0u, value, distance);
    }
    __syncthreads();
    partial[threadIdx.x / 32] = value;
    __syncthreads();
    return partial[0] + partial[1] + partial[2] + partial[3];
}

template <Bug bug> __device__ float tail_of_row(const Work &work, float value)
{
    bool inside = threadIdx.x < work.columns;
    if (bug == TAIL_SHUFFLE && inside) {
        value += __shfl_up_sync(~0u, work.data[threadIdx.x], 1);
    } else if (bug == TAIL_VOTE && inside) {
        value += __popc(__ballot_sync(~0u, work.data[threadIdx.x] > 0));
    } else if (bug == HALF_SYNC && inside) {
        work.data[threadIdx.x] = value;
        __syncwarp();
        value += work.data[threadIdx.x ^ 1];
    }
    __syncthreads();
    return value;
}

template <Bug bug> __device__ void take_turn(const Work &work, int tile)
{
    volatile int *words = work.words;
    if (bug == LOST_FLAG) {
        while (tile > 0 && words[tile - 1] == 0) {
            __nanosleep(64);
        }
        words[tile] = tile != 9;
    } else if (bug == HELD_LOCK) {
        while (atomicCAS(work.words, 0, 1) != 0) {
        }
        if (tile != 2) {
            atomicExch(work.words, 0);
        }
    } else if (bug == OVERSIZED) {
        atomicAdd(work.words, 1);
        while (words[0] < gridDim.x) {
        }
    }
}

template <Bug bug> __device__ float search(const Work &work, int tile, float value)
{
    if (bug == TILE_CYCLE || bug == SELF_LINK) {
        for (int node = tile; node > 0; node = work.words[node]) {
            value += work.data[node];
        }
    } else if (bug == FULL_TABLE) {
        unsigned slot = threadIdx.x;
        for (; work.words[slot % work.step] != -1; slot = (slot + 1) % work.step) {
            value++;
        }
    } else if (bug == NARROW_INDEX) {
        for (unsigned char i = 0; i < work.columns * 3; i += 4) {
            value += work.data[i];
        }
    } else if (bug == NAN_SCALE) {
        for (float scale = work.scale; !(scale <= 1); scale *= 0.5f) {
            value += 1;
        }
    } else if (bug == STALLED_SEARCH) {
        int low = 0;
        for (int high = work.columns; low < high;) {
            int middle = (low + high) / 2;
            (work.data[middle] <= 0 ? low : high) = middle;
        }
        value += low;
    } else if (bug == NAN_SEARCH) {
        for (float low = 0, high = work.scale; !(high - low < 1e-4f); value += 1) {
            float middle = (low + high) / 2;
            float mass = 0;
            for (int i = threadIdx.x; i < work.columns * 8; i += group) {
                mass += work.data[i] > middle ? work.data[i] : 0;
            }
            (block_sum(mass) > 0.9f ? low : high) = middle;
        }
    }
    return value;
}

// A fixed number of blocks goes through all the tiles.
template <Bug bug> __global__ void __launch_bounds__(group) persistent(Work work, float *out)
{
    float total = 0;
    int step = bug == ZERO_STEP ? work.step / gridDim.x : gridDim.x;
    for (int tile = blockIdx.x; tile < work.tiles; tile += step) {
        float value = work.data[tile % 16 * group + threadIdx.x];
        total += block_sum(tail_of_row<bug>(work, search<bug>(work, tile, value)));
        if (threadIdx.x == 0) {
            take_turn<bug>(work, tile);
        }
        __syncthreads();
        if (bug == EARLY_EXIT && blockIdx.x == 3) {
            return;
        }
        if (bug == EARLY_EXIT || bug == EXTRA_SYNC) {
            cooperative_groups::this_grid().sync();
        }
    }
    out[threadIdx.x] = total;
}

template <Bug bug> void launch_pipeline()
{
    float *data = example::device<float>(64 * tile_floats);
    pipeline<bug><<<4, 3 * group, 0, example::stream()>>>(data, data + 32 * tile_floats, 20);
}

template <Bug bug> void launch_persistent()
{
    Work work = {example::device<float>(16 * group), example::device<int>(64), 35, 100, 7, NAN};
    float *out = example::device<float>(group);
    auto *words = reinterpret_cast<unsigned *>(work.words);
    if (bug == TILE_CYCLE) {
        example::store(words + 11, 30);
        example::store(words + 30, 50);
        example::store(words + 50, 11);
    } else if (bug == SELF_LINK) {
        example::store(words + 13, 13);
    }
    const void *kernel = reinterpret_cast<void *>(persistent<bug>);
    int blocks = bug == OVERSIZED ? example::resident_blocks(kernel, group) + 8 : 8;
    work.tiles = bug == OVERSIZED ? blocks : work.tiles;
    void *arguments[] = {&work, &out};
    if (bug == EARLY_EXIT || bug == EXTRA_SYNC) {
        CHECK(cudaLaunchCooperativeKernel(kernel, blocks, group, arguments, 0, example::stream()));
    } else {
        CHECK(cudaLaunchKernel(kernel, blocks, group, arguments, 0, example::stream()));
    }
}

#define PIPELINE(bug)                \
    {                                \
#bug, launch_pipeline < bug> \
    }
#define PERSISTENT(bug)                \
    {                                  \
#bug, launch_persistent < bug> \
    }

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*launch)();
    } cases[] = {
        PIPELINE(MORE_BYTES),     PIPELINE(FEWER_ARRIVALS), PIPELINE(WRONG_PARITY),
        PIPELINE(SHORT_PRODUCER), PIPELINE(NO_RELEASE),     PIPELINE(REGISTERS),
        PIPELINE(NO_DECREASE),    PIPELINE(BARRIER_ID),     PIPELINE(BARRIER_COUNT),
        PERSISTENT(TAIL_SHUFFLE), PERSISTENT(TAIL_VOTE),    PERSISTENT(HALF_SYNC),
        PERSISTENT(ZERO_STEP),    PERSISTENT(LOST_FLAG),    PERSISTENT(HELD_LOCK),
        PERSISTENT(TILE_CYCLE),   PERSISTENT(SELF_LINK),    PERSISTENT(FULL_TABLE),
        PERSISTENT(NARROW_INDEX), PERSISTENT(NAN_SCALE),    PERSISTENT(STALLED_SEARCH),
        PERSISTENT(NAN_SEARCH),   PERSISTENT(EARLY_EXIT),   PERSISTENT(EXTRA_SYNC),
        PERSISTENT(OVERSIZED),
    };
    for (const auto &one : cases) {
        if (argc > 1 && strcasecmp(argv[1], one.name) == 0) {
            example::start(argc - 1, argv + 1);
            one.launch();
            example::hang();
        }
    }
    fputs("seeded: name a bug\n", stderr);
    return 2;
}
