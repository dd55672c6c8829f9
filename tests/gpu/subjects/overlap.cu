// Pairs of kernels under programmatic dependent launch. The first of each waits for a word from the
// second, which starts in time only if nothing was put between them.
#include "example.cuh"

constexpr unsigned pairs = 1500;
constexpr int patience = 4000000;

__global__ void primary(volatile unsigned *started, unsigned pair, unsigned *missed)
{
    cudaTriggerProgrammaticLaunchCompletion();
    for (int poll = 0; *missed == 0 && *started != pair; poll++) {
        if (poll == patience) {
            *missed = pair;
        }
    }
}

__global__ void secondary(volatile unsigned *started, unsigned pair)
{
    *started = pair;
    cudaGridDependencySynchronize();
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned *started = example::device<unsigned>();
    unsigned *missed = example::device<unsigned>();
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t launch = {1, 1, 0, example::stream(), &early, 1};
    // Loading the second kernel later would wait for the first.
    CHECK(cudaLaunchKernelEx(&launch, secondary, started, 0U));
    for (unsigned pair = 1; pair <= pairs; pair++) {
        primary<<<1, 1, 0, example::stream()>>>(started, pair, missed);
        CHECK(cudaLaunchKernelEx(&launch, secondary, started, pair));
    }
    int status = example::finish();
    example::expect("first_missed", example::load(missed));
    return status;
}
