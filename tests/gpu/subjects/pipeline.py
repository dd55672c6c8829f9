"""One stage of a healthy pipeline of two. The first posts its receive before the send that the
answer depends on, as overlapped schedules do. Its argument is a file to meet through."""

import os
import sys
import time

import example
import torch
import torch.distributed as distributed

STEPS = 30
USUAL_SECONDS = 0.05
# Now and then long enough for the work to count as standing still.
LONG_SECONDS, LONG_EVERY = 1.5, 15

rank = int(os.environ["RANK"])
distributed.init_process_group("nccl", f"file://{sys.argv[1]}", world_size=2, rank=rank)
forward, backward = distributed.new_group([0, 1]), distributed.new_group([0, 1])
activations, gradients, total = (torch.zeros(1024, device="cuda") for _ in range(3))


def step(number, preparation=None):
    if rank == 0:
        early = None if preparation is None else distributed.irecv(gradients, 1, backward)
        time.sleep(preparation or 0)
        distributed.send(activations.fill_(number), 1, forward)
        (early or distributed.irecv(gradients, 1, backward)).wait()
    else:
        distributed.recv(activations, 0, forward)
        distributed.send(torch.mul(activations, 2, out=gradients), 0, backward)
    total.add_(gradients)
    torch.cuda.synchronize()


# NCCL connects and kernels load on first use, which would wait for an early receive.
step(0)
step(0)
step(0, 0)
example.pause("paused", hangs=False)
print("waiting")
for number in range(1, STEPS + 1):
    step(number, LONG_SECONDS if number % LONG_EVERY == 1 else USUAL_SECONDS)
example.expect("wanted", STEPS * (STEPS + 1))
example.expect("total", int(total.cpu()[0]))
example.pause("done", hangs=False)
os._exit(0)
