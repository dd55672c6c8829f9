// stream-wait: the stream waits for a counter in device memory to reach a value that nobody writes.
#include <cuda.h>

#include "example.cuh"

constexpr unsigned wanted = 7;

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned *counter = example::device<unsigned>();
    example::store(counter, 3);
    CHECK(cuStreamWaitValue32(example::stream(), (CUdeviceptr)counter, wanted,
                              CU_STREAM_WAIT_VALUE_GEQ));
    example::expect("address", counter);
    example::expect("value", wanted);
    example::hang();
}
