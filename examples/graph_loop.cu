// long-loop: the body of a graph's while node is a short kernel that always asks for another round.
#include "example.cuh"

__global__ void refine(cudaGraphConditionalHandle again, float *error)
{
    __nanosleep(200000);
    cudaGraphSetConditional(again, *error >= 0);
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    float *error = example::device<float>();
    cudaStream_t stream = example::stream();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaGraphCreate(&graph, 0));
    cudaGraphConditionalHandle again;
    CHECK(cudaGraphConditionalHandleCreate(&again, graph, 1, cudaGraphCondAssignDefault));
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    loop.conditional.handle = again;
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    cudaGraphNode_t node;
    CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
    CHECK(cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr,
                                        0, cudaStreamCaptureModeGlobal));
    refine<<<1, 32, 0, stream>>>(again, error);
    CHECK(cudaStreamEndCapture(stream, nullptr));
    CHECK(cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphLaunch(executable, stream));
    example::hang();
}
