// progressing: every thread adds to one number by compare-and-swap. Most tries fail, but only
// because another has succeeded.
#include "example.cuh"

__global__ void accumulate(unsigned long long *total, double amount, int times)
{
    for (int i = 0; i < times; i++) {
        unsigned long long found = *total;
        unsigned long long assumed;
        do {
            assumed = found;
            double sum = __longlong_as_double(assumed) + amount;
            found = atomicCAS(total, assumed, __double_as_longlong(sum));
        } while (found != assumed);
    }
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    auto *total = example::device<unsigned long long>();
    accumulate<<<16, 128, 0, example::stream()>>>(total, 0.5, 1 << 30);
    example::hang();
}
