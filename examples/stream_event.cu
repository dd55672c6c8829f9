// stream-wait: the stream waits for an event, which another stream records only after a signal
// from the host that never comes.
#include <cuda.h>

#include "example.cuh"

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned *signal = example::pinned<unsigned>();
    cudaStream_t communication;
    cudaEvent_t received;
    CHECK(cudaStreamCreateWithFlags(&communication, cudaStreamNonBlocking));
    CHECK(cudaEventCreateWithFlags(&received, cudaEventDisableTiming));
    CUstreamBatchMemOpParams wait = {};
    wait.waitValue.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32;
    wait.waitValue.address = (CUdeviceptr)signal;
    wait.waitValue.value = 1;
    wait.waitValue.flags = CU_STREAM_WAIT_VALUE_EQ;
    CHECK(cuStreamBatchMemOp(communication, 1, &wait, 0));
    CHECK(cudaEventRecord(received, communication));
    CHECK(cudaStreamWaitEvent(example::stream(), received));
    example::expect("address", signal);
    example::expect("value", 1);
    example::hang_until_stored(signal, 1);
    return example::finish();
}
