"""Healthy Triton kernels that run for long, for libraries.py."""

import torch
import triton
import triton.language as tl


@triton.jit
def persistent_product(a, out, size, repeats, side: tl.constexpr):
    across = size // side
    span = tl.arange(0, side)
    for turn in range(tl.program_id(0), repeats * across * across, tl.num_programs(0)):
        rows = turn // across % across * side + span
        columns = turn % across * side + span
        total = tl.zeros([side, side], dtype=tl.float32)
        for k in range(0, size, side):
            left = tl.load(a + rows[:, None] * size + (k + span)[None, :])
            total += tl.dot(left, tl.load(a + (k + span)[:, None] * size + columns[None, :]))
        tl.store(out + rows[:, None] * size + columns[None, :], total)


@triton.jit
def locked_sum(x, out, lock, rounds):
    span = tl.arange(0, 128)
    for _ in range(rounds):
        while tl.atomic_cas(lock, 0, 1) == 1:
            pass
        tl.store(out + span, tl.load(out + span) + tl.load(x + span))
        tl.debug_barrier()
        tl.atomic_xchg(lock, 0)


@triton.jit
def bisect_rows(x, out, rows):
    for row in range(rows):
        values = tl.load(x + row % 64 * 1024 + tl.arange(0, 1024))
        low = -8.0
        high = 8.0
        while high - low > 0.0001:
            middle = (low + high) * 0.5
            above = tl.sum((values > middle).to(tl.int32))
            low = tl.where(above > 100, middle, low)
            high = tl.where(above > 100, high, middle)
        tl.store(out + tl.program_id(0), low)


def product():
    a = torch.randn(4096, 4096, device="cuda", dtype=torch.float16)
    out = torch.empty(4096, 4096, device="cuda")
    return lambda: persistent_product[(132,)](a, out, 4096, 600, 64, num_stages=3)


def lock():
    x, out = torch.ones(128, device="cuda"), torch.zeros(128, device="cuda")
    word = torch.zeros(1, device="cuda", dtype=torch.int32)
    return lambda: locked_sum[(64,)](x, out, word, 4000)


def search():
    x, out = torch.randn(64 * 1024, device="cuda"), torch.zeros(16, device="cuda")
    return lambda: bisect_rows[(16,)](x, out, 200000)
