"""Training scripts that know nothing of warpspy, and hang in their third step.

lock      the step takes a lock that its caller holds
loader    a DataLoader worker reads a named pipe that nobody writes to
compiled  a Triton kernel under torch.compile waits for a partner that does not exist
"""

import os
import sys
import tempfile
import threading

import torch
import triton
import triton.language as tl

STEPS = 8
BAD_STEP = 2
PROGRAMS = 4

log_lock = threading.Lock()


def write_log(text):
    with log_lock:  # takes the lock
        print(text)


def save_checkpoint(step):
    with log_lock:
        write_log(f"saving step {step}")  # holds the lock


class Shards(torch.utils.data.Dataset):
    def __init__(self, bad_path):
        self.bad_path = bad_path

    def __len__(self):
        return STEPS

    def __getitem__(self, index):
        with open(self.bad_path if index == BAD_STEP else __file__, "rb") as shard:
            data = shard.read(64)  # reads the shard
        return torch.tensor(list(data), dtype=torch.float32)


@triton.jit
def await_partners(arrived, partners):
    tl.atomic_add(arrived, 1)
    while tl.atomic_add(arrived, 0) < tl.load(partners):
        pass


@torch.compile  # is compiled
def reduce_loss(loss, partners):
    arrived = torch.zeros_like(partners)
    await_partners[(PROGRAMS,)](arrived, partners)
    return loss / arrived


def train(mode, bad_path):
    model = torch.nn.Linear(64, 1).cuda()
    workers = 2 if mode == "loader" else 0
    loader = torch.utils.data.DataLoader(Shards(bad_path), num_workers=workers)
    for step, batch in enumerate(loader):  # asks for a batch
        loss = model(batch.cuda()).square().mean()
        loss.backward()
        if step == BAD_STEP - 1:
            print("ready")
        if mode == "lock" and step == BAD_STEP:
            save_checkpoint(step)
        if mode == "compiled":
            partners = torch.tensor([PROGRAMS + (step == BAD_STEP)], dtype=torch.int32).cuda()
            loss = reduce_loss(loss.detach(), partners)
        write_log(f"step {step}: {loss.item()}")  # reads the loss


def main(mode):
    if mode != "loader":
        train(mode, __file__)
        return
    path = os.path.join(tempfile.mkdtemp(dir=os.environ["HOME"]), "shard-2.bin")
    os.mkfifo(path)
    os.open(path, os.O_RDWR)
    train(mode, path)


if __name__ == "__main__":
    main(sys.argv[1])
