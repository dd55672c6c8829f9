// cluster-wait: the last block waits for a result before it arrives at the cluster's barrier, and
// the first block publishes that result only after the barrier.
#include "example.cuh"

constexpr int cluster_blocks = 4;

__global__ void combine(volatile unsigned *result)
{
    if (blockIdx.x == cluster_blocks - 1) {
        while (*result == 0) {
        }
    }
    asm volatile("barrier.cluster.arrive;" ::: "memory");
    asm volatile("barrier.cluster.wait;" ::: "memory"); // waits here
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        *result = 1;
    }
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned *result = example::device<unsigned>();
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {cluster_blocks, 1, 1};
    cudaLaunchConfig_t launch = {cluster_blocks, 64, 0, example::stream(), &cluster, 1};
    CHECK(cudaLaunchKernelEx(&launch, combine, result));
    example::expect("missing_block", cluster_blocks - 1);
    example::hang();
}
