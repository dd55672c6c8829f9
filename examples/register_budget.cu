// register-wait: a block of three warpgroups has 504 registers for each lane. The loading one keeps
// 56 and the two computing ones ask for 232 each, so one of those never starts.
#include "example.cuh"

constexpr int group = 128;

__global__ void __launch_bounds__(3 * group, 1) specialized(const float *in, float *out, int tiles)
{
    __shared__ float tile[group];
    int lane = threadIdx.x % group;
    if (threadIdx.x < group) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
        for (int i = 0; i < tiles; i++) {
            tile[lane] = in[i * group + lane];
            asm volatile("bar.sync 1, 384;" ::: "memory");
            asm volatile("bar.sync 2, 384;" ::: "memory");
        }
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;"); // waits here
        float sum = 0;
        for (int i = 0; i < tiles; i++) {
            asm volatile("bar.sync 1, 384;" ::: "memory");
            sum += tile[group - 1 - lane];
            asm volatile("bar.sync 2, 384;" ::: "memory");
        }
        out[threadIdx.x] = sum;
    }
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    float *data = example::device<float>(16 * group);
    specialized<<<2, 3 * group, 0, example::stream()>>>(data, data + 8 * group, 8);
    example::expect("wanted_registers", 56 + 2 * 232);
    example::expect("available_registers", 3 * 168);
    example::hang();
}
