// cluster-wait: one block of a cluster takes a path on which some warps wait for their own block,
// while the others have gone on to wait for the cluster.
#include <cooperative_groups.h>

#include "example.cuh"

constexpr int threads = 128;

__global__ void __cluster_dims__(2, 1, 1) exchange(float *values, unsigned ragged_block)
{
    __shared__ float mine[threads];
    cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
    mine[threadIdx.x] = values[threadIdx.x];
    if (cluster.block_rank() == ragged_block && threadIdx.x >= threads / 2) {
        __barrier_sync_count(1, threads);
        mine[threadIdx.x] = mine[threadIdx.x - threads / 2];
    }
    cluster.sync(); // waits here
    values[threadIdx.x] = cluster.map_shared_rank(mine, cluster.block_rank() ^ 1)[threadIdx.x];
    cluster.sync();
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    exchange<<<2, threads, 0, example::stream()>>>(example::device<float>(threads), 1);
    example::expect("missing_block", 1);
    example::hang();
}
