/* The part of the driver API that null_launches.c calls. Any thread. */
#pragma once

int cuInit(unsigned flags);
int cuStreamCreate(void **stream, unsigned flags);
int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void *stream, void **arguments, void **extra);
