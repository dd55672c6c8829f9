"""spin-wait in a kernel that CuPy compiles at run time."""

import cupy
import cupyx
import example

SOURCE = """
extern "C" __global__ void await_host(const volatile unsigned *flag, unsigned *passed)
{
    while (*flag == 0) {
    }
    atomicAdd(passed, 1);
}
"""


def main() -> None:
    flag = cupyx.zeros_pinned(1, dtype="uint32")
    passed = cupy.zeros(1, dtype="uint32")
    kernel = cupy.RawKernel(SOURCE, "await_host", options=("-lineinfo",))
    kernel((2,), (64,), (cupy.uint64(flag.ctypes.data), passed))
    example.expect("address", hex(flag.ctypes.data))
    example.expect("value", 0)
    example.release_on_input(lambda: flag.fill(1))
    cupy.cuda.Device().synchronize()
    example.expect("passed", passed.get()[0])


if __name__ == "__main__":
    main()
