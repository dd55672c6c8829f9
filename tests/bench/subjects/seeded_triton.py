"""Persistent Triton kernels, each with one seeded bug: `seeded_triton.py NAME`."""

import sys

import example
import torch
import triton
import triton.language as tl

PROGRAMS, TILES, SIZE = 4, 16, 64


@triton.jit
def persistent(a, out, words, tiles, step, scale, bug: tl.constexpr, size: tl.constexpr):
    rows = tl.arange(0, size)
    cells = rows[:, None] * size + rows[None, :]
    total = tl.zeros([size, size], dtype=tl.float32)
    tile = tl.program_id(0)
    while tile < tiles:
        if bug == "split_flag" or bug == "held_lock":
            for k in range(4):
                part = tl.load(a + k * size * size + cells)
                total += tl.dot(part, part)
        if bug == "split_flag":
            while tl.atomic_add(words, 0) != tile:
                pass
            tl.atomic_xchg(words, tl.where(tile == 6, 100, tile + 1))
        if bug == "held_lock":
            while tl.atomic_cas(words, 0, 1) == 1:
                pass
            if tile != 1:
                tl.atomic_xchg(words, 0)
        if bug == "volatile_flag":
            while tl.load(words + tile, volatile=True) == 0:
                pass
        if bug == "parent_cycle":
            node = tile
            while node != 0:
                total += 1.0
                node = tl.load(words + node)
        if bug == "nan_search":
            low = 0.0
            high = scale
            while not (high - low < 0.001):
                middle = (low + high) * 0.5
                above = tl.sum((tl.load(a + tl.arange(0, 512)) > middle).to(tl.int32))
                low = tl.where(above > 10, middle, low)
                high = tl.where(above > 10, high, middle)
            total += low
        if bug == "zero_step":
            total += tl.load(a + cells)
            tile += step // tl.num_programs(0)
        else:
            tile += tl.num_programs(0)
    tl.store(out + cells, total)


def main():
    bug = sys.argv[1]
    a = torch.ones(4 * SIZE * SIZE, dtype=torch.float16).cuda()
    out = torch.empty(SIZE * SIZE, device="cuda")
    words = torch.zeros(TILES, dtype=torch.int32)
    if bug == "parent_cycle":
        words[5], words[9], words[14] = 9, 14, 5
    words = words.cuda()
    example.pause("paused", hangs=False)
    persistent[(PROGRAMS,)](a, out, words, TILES, 3, float("nan"), bug, SIZE)
    example.release_on_input()
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
