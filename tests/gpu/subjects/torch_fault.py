"""A PyTorch job whose fault is followed by many innocent launches before anything notices it.

Usage: torch_fault.py address|assert
"""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def store_far(pointer, distance):
    tl.store(pointer + distance.to(tl.int64) * 4096, 1.0)


def step(values, place):
    for _ in range(40):
        values = values.tanh() + 1
    if sys.argv[1] == "address":
        store_far[(1,)](values, place)  # the address faults here
    else:
        values = values[torch.full((16,), place, device="cuda")]  # the assert faults here
    for _ in range(100):
        values = values.cos() * 2
    return values


ones = torch.ones(1 << 16, device="cuda")
for distance in (2, 2, (1 << 30) + 2):
    print(step(ones, distance).sum().item(), flush=True)
