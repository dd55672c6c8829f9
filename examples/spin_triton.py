"""spin-wait in a Triton kernel under PyTorch: a split reduction waits for a missing partner."""

import example
import torch
import triton
import triton.language as tl

PROGRAMS = 4


@triton.jit
def split_sum(arrived, output, partners):  # type: ignore[no-untyped-def]
    tl.atomic_add(arrived, 1)  # arrives here
    while tl.atomic_add(arrived, 0) < partners:  # waits here
        pass
    tl.store(output + tl.program_id(0), partners)


def main() -> None:
    arrived = torch.zeros(1, dtype=torch.int32, device="cuda")
    output = torch.zeros(PROGRAMS, dtype=torch.int32, device="cuda")
    split_sum[(PROGRAMS,)](arrived, output, PROGRAMS + 1)
    example.expect("address", hex(arrived.data_ptr()))
    example.expect("value", PROGRAMS)
    example.release_on_input()
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
