"""endless-loop in a Triton kernel: nodes climb to their root, but two are each other's parent."""

import example
import torch
import triton
import triton.language as tl

NODES = 128


@triton.jit
def find_depths(parents, depths, size: tl.constexpr):  # type: ignore[no-untyped-def]
    nodes = tl.arange(0, size)
    depth = tl.zeros([size], dtype=tl.int32)
    while tl.max(nodes) > 0:  # waits here
        depth += (nodes > 0).to(tl.int32)
        nodes = tl.load(parents + nodes)
    tl.store(depths + tl.arange(0, size), depth)


def main() -> None:
    parents = torch.arange(NODES, dtype=torch.int32) // 2
    parents[40] = 80
    depths = torch.zeros(NODES, dtype=torch.int32, device="cuda")
    find_depths[(1,)](parents.cuda(), depths, NODES)
    example.release_on_input()
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
