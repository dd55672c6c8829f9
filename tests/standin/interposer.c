/* Another tool, preloaded after the agent. It looks the driver's launch up through the library's
 * handle, and so forwards to a second hook. */
#include <dlfcn.h>

typedef int launch_function(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                            unsigned, void *, void **, void **);

static launch_function *launch;

__attribute__((constructor)) static void find_launch(void)
{
    launch = (launch_function *)dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuLaunchKernel");
}

__attribute__((visibility("default"))) launch_function cuLaunchKernel;

/* Doubles the grid, to show that it ran. */
int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void *stream, void **arguments, void **extra)
{
    return launch(function, 2 * grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                  stream, arguments, extra);
}
