"""A small, deterministic, launch-bound training loop on cuDNN and cuBLAS.

behind         an epoch runs ahead behind a stuck kernel, until a line of input releases it
backward       one step waits behind such a kernel
stuck          the same after a line of input, behind many blocks
new-operator   an operator whose code has yet to be loaded waits behind such a kernel
eager          the same epoch again and again until a line of input; prints the distinct results
graphs         the same, with the step captured in a CUDA graph
profile        counts the kernels that torch.profiler sees in a step
profile-later  eager, then profile, then backward
"""

import hashlib
import os
import sys
import threading

import example
import torch
from gate import Gate
from torch import nn

EPOCH_STEPS = 100
WARM_UP_STEPS = 3
STUCK_BLOCKS = 264


class Training:
    def __init__(self, default_stream):
        os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
        torch.backends.cudnn.deterministic = True
        torch.manual_seed(1)
        hidden = [layer for _ in range(4) for layer in (nn.Linear(64, 64), nn.Tanh())]
        front = [nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 14 * 14, 64)]
        self.model = nn.Sequential(*front, *hidden).cuda()
        self.initial = [weight.detach().clone() for weight in self.model.parameters()]
        self.images = torch.randn(16, 3, 16, 16).cuda()
        self.targets = torch.randn(16, 64).cuda()
        self.loss = torch.zeros((), device="cuda")
        self.losses = torch.zeros(EPOCH_STEPS, device="cuda")
        torch.cuda.synchronize()
        if not default_stream:
            torch.cuda.set_stream(torch.cuda.Stream())
        self.queue_epoch(WARM_UP_STEPS)
        torch.cuda.synchronize()

    # By hand, because torch.optim's first use imports for seconds.
    def step(self):
        weights = list(self.model.parameters())
        loss = nn.functional.mse_loss(self.model(self.images), self.targets)
        gradients = torch.autograd.grad(loss, weights)
        with torch.no_grad():
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.sub_(gradient, alpha=0.1)
            self.loss.copy_(loss)

    def step_and_read(self):
        self.step()
        return self.loss.item()

    def capture_step(self):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
            self.step()
        self.step = graph.replay

    def queue_epoch(self, steps=EPOCH_STEPS):
        with torch.no_grad():
            for weight, initial in zip(self.model.parameters(), self.initial, strict=True):
                weight.copy_(initial)
        for index in range(steps):
            self.step()
            self.losses[index].copy_(self.loss)

    def digest(self):
        tensors = [self.losses, *self.model.parameters()]
        data = b"".join(tensor.detach().cpu().numpy().tobytes() for tensor in tensors)
        return "sha256-" + hashlib.sha256(data).hexdigest()[:16]


def hang(gate, blocks=1):
    gate.close(blocks)
    example.expect("address", hex(gate.flag.data_ptr()))
    example.expect("value", 0)
    example.release_on_input(gate.open)


def run_behind(training, steps, blocks=1, pause=False):
    training.queue_epoch(steps)
    before = training.digest()
    gate = Gate()
    if pause:
        example.pause("paused", hangs=False)
    hang(gate, blocks)
    training.queue_epoch(steps)
    torch.cuda.synchronize()
    example.expect("unchanged", training.digest() == before)


def run_new_operator(training):
    angles = torch.empty_like(training.losses)
    gate = Gate()
    torch.cuda.synchronize()
    hang(gate)
    torch.atan2(training.losses, training.losses, out=angles)
    print("returned")
    torch.cuda.synchronize()


def repeat_epochs(training):
    enough = threading.Event()
    example.release_on_input(enough.set)
    digests = set()
    while not digests or not enough.is_set():
        training.queue_epoch()
        digests.add(training.digest())
    example.expect("digests", " ".join(sorted(digests)))


def repeat_graph_epochs(training):
    training.capture_step()
    repeat_epochs(training)


def count_kernels(training):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        training.step()
        torch.cuda.synchronize()
    on_gpu = torch.autograd.DeviceType.CUDA
    example.expect("kernels", sum(event.device_type == on_gpu for event in profile.events()))


def profile_later(training):
    repeat_epochs(training)
    count_kernels(training)
    run_behind(training, 1)


MODES = {
    "behind": lambda training: run_behind(training, EPOCH_STEPS),
    "stuck": lambda training: run_behind(training, 1, STUCK_BLOCKS, pause=True),
    "eager": repeat_epochs,
    "graphs": repeat_graph_epochs,
    "profile": count_kernels,
    "profile-later": profile_later,
    "backward": lambda training: run_behind(training, 1),
    "new-operator": run_new_operator,
}

if __name__ == "__main__":
    MODES[sys.argv[1]](Training(default_stream=False))
