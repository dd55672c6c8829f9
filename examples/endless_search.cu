// endless-loop: a block halves an interval to find a threshold, with barriers in each round. One
// end is infinite, so the interval never narrows.
#include "example.cuh"

constexpr int threads = 128;

__global__ void find_threshold(const float *scores, int wanted, float high, float *results)
{
    __shared__ int counts[threads / 32];
    float low = 0;
    int rounds = 0;
    while (high - low > 1e-3f) {
        float middle = 0.5f * (low + high);
        int above = scores[threadIdx.x] >= middle;
        for (int distance = 16; distance > 0; distance /= 2) {
            above += __shfl_xor_sync(~0u, above, distance);
        }
        counts[threadIdx.x / 32] = above;
        __syncthreads();
        above = counts[0] + counts[1] + counts[2] + counts[3];
        __syncthreads();
        if (above >= wanted) {
            low = middle;
        } else {
            high = middle;
        }
        rounds++;
    }
    results[threadIdx.x] = low + rounds;
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    float *scores = example::device<float>(threads);
    float *results = example::device<float>(threads);
    find_threshold<<<2, threads, 0, example::stream()>>>(scores, 10, INFINITY, results);
    example::hang();
}
