"""Blocks PyTorch's current stream behind the kernel of spin_flag.cu, with no compiler involved."""

import ctypes

import torch

THREADS = 64


class Gate:
    """Make it before any hang: loading a module waits for running kernels."""

    def __init__(self):
        self.flag = torch.zeros(1, dtype=torch.int32).pin_memory()
        self.passed = torch.zeros(1, dtype=torch.int32, device="cuda")
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.kernel = ctypes.c_void_p()
        module = ctypes.c_void_p()
        self.call("cuModuleLoad", ctypes.byref(module), b"spin_flag.cubin")
        self.call("cuModuleGetFunction", ctypes.byref(self.kernel), module, b"await_sequence")

    def call(self, name, *arguments):
        if status := getattr(self.driver, name)(*arguments):
            raise RuntimeError(f"{name} failed with status {status}")

    def close(self, blocks=1):
        values = [
            ctypes.c_void_p(self.flag.data_ptr()),
            ctypes.c_uint(1),
            ctypes.c_void_p(self.passed.data_ptr()),
        ]
        arguments = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        self.call(
            "cuLaunchKernel", self.kernel, blocks, 1, 1, THREADS, 1, 1, 0, stream, arguments, None
        )

    def open(self):
        self.flag.numpy()[0] = 1
