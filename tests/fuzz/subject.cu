// A little of everything that line tables, locations and expressions can refer to.
struct Point {
    float x, y;
    int flags : 3;
    Point *next;
};

enum Mode {
    FAST,
    EXACT
};

__device__ int table[4][2];
__constant__ double factor;

namespace math
{
__device__ __forceinline__ float square(float value)
{
    return value * value;
}

template <typename T> __device__ __noinline__ T twice(T value)
{
    return value + value;
}
} // namespace math

__global__ void scale(Point *points, int count, Mode mode)
{
    __shared__ short tile[32];
    Point point = points[threadIdx.x];
    tile[threadIdx.x] = math::twice(count) + table[mode][0];
    __syncthreads();
    points->x = math::twice(math::square(point.y)) * factor + tile[1];
}
