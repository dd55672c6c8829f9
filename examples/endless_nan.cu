// endless-loop: an iteration that never converges, because its input is not a number. It polls
// nothing and waits for nobody, and its registers never change.
#include "example.cuh"

__global__ void square_root(float square, float *root)
{
    float guess = square;
    while (!(fabsf(guess * guess - square) < 1e-3f)) { // waits here
        guess = 0.5f * (guess + __fdividef(square, guess));
    }
    root[threadIdx.x] = guess;
}

int main(int argc, char **argv)
{
    example::start(argc, argv);
    square_root<<<1, 32, 0, example::stream()>>>(nanf(""), example::device<float>(32));
    example::hang();
}
