// Inlined code in a file of its own.
#pragma once

__device__ __forceinline__ int peek(volatile int *cell)
{
    return *cell + 1; // peek
}

__device__ __forceinline__ int product(volatile int *cells)
{
    int first = peek(cells);        // first peek
    return first * peek(cells + 1); // second peek
}
