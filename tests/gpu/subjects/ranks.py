"""One of two NCCL ranks that hang. Arguments: how rank 1 goes wrong, and a file to meet through."""

import os
import sys

import example
import torch
import torch.distributed as distributed
from gate import Gate

bug, meeting_file = sys.argv[1:]
rank = int(os.environ["RANK"])
distributed.init_process_group("nccl", f"file://{meeting_file}", world_size=2, rank=rank)
gradients = torch.ones(1 << 20, device="cuda")
gate = Gate()

# NCCL connects and loads its kernels on first use, with both ranks' help.
distributed.all_reduce(gradients)
distributed.reduce(gradients, 0)
distributed.broadcast(gradients, 0)
torch.cuda.synchronize()
example.pause("paused", hangs=False)

if bug == "mismatch":
    # Each of these only receives on its rank, so neither can finish with the other's data.
    (distributed.reduce, distributed.broadcast)[rank](gradients, 0)
elif rank == 0:
    distributed.all_reduce(gradients)
elif bug == "stuck":
    gate.close()
    distributed.all_reduce(gradients)

if rank == 1 and bug == "absent":
    example.pause("ready")
else:
    example.release_on_input()
    torch.cuda.synchronize()
os._exit(0)
