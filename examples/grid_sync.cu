// grid-wait: two blocks of a cooperative launch leave before the grid's second synchronization.
#include <cooperative_groups.h>

#include "example.cuh"

constexpr int blocks = 6;

__global__ void two_passes(float *values, int busy_blocks)
{
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    values[grid.thread_rank()] += 1;
    grid.sync();
    if (blockIdx.x >= busy_blocks) {
        return;
    }
    values[grid.thread_rank()] *= 2;
    grid.sync(); // waits here
    values[grid.thread_rank()] += values[0];
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    float *values = example::device<float>(blocks * 64);
    int busy_blocks = blocks - 2;
    void *arguments[] = {&values, &busy_blocks};
    CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void *>(two_passes), blocks, 64, arguments,
                                      0, example::stream()));
    example::expect("arrivals", busy_blocks);
    example::expect("total_blocks", blocks);
    example::hang();
}
