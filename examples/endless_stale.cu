// endless-loop: the flag is read once, before the loop, so the loop sleeps for ever and polls
// nothing.
#include "example.cuh"

__global__ void doze(const unsigned *flag, unsigned *woken)
{
    bool raised = *flag != 0;
    while (!raised) {
        __nanosleep(1000); // waits here
    }
    *woken = 1;
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    unsigned *words = example::device<unsigned>(2);
    doze<<<1, 32, 0, example::stream()>>>(&words[0], &words[1]);
    example::hang();
}
