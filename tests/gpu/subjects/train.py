"""A small, deterministic, launch-bound training loop on cuDNN and cuBLAS.

behind   an epoch runs ahead behind a stuck kernel, until a line of input releases it
stuck    after a line of input, one step waits behind such a kernel
eager    the same epoch again and again until a line of input; prints the distinct results
graphs   the same, with the step captured in a CUDA graph
profile  counts the kernels that torch.profiler sees in a step
profile-later  eager, then profile, then backward
backward       one step waits behind a stuck kernel, until a line of input releases it
new-operator   so does an operator whose code has yet to be loaded
timed    for each line of input, prints the mean time of a batch of steps; for "pairs N step",
         the times of N steps with the agent's hooks and N that bypass them, taken in turn; for
         "pairs N read", the same of steps that read their loss; for "pairs N mark", with no agent,
         the same of steps with the driver calls that its markers take, and without; for
         "pairs N spin", of steps that are made 3% longer, and others
"""

import ctypes
import hashlib
import itertools
import os
import sys
import threading
import time

import example
import torch
from gate import Gate
from torch import nn

EPOCH_STEPS = 100
WARM_UP_STEPS = 3
BATCH_STEPS = 20
PAIRED_STEPS = 4
TIMED_WARM_UP_STEPS = 10
STUCK_BLOCKS = 264
MARKED_STEPS = (6, 12, 18)  # those of a batch in which it passes 320, 640 and 960 calls
EVENT_DISABLE_TIMING = 2
SPIN_SHARE = 0.03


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


def time_calls(step, steps):
    """The mean of all but the first, for which the caches hold another process or other hooks. The
    step is launch-bound, so its time is that of making the calls."""
    step()
    started = time.perf_counter_ns()
    for _ in range(steps - 1):
        step()
    return (time.perf_counter_ns() - started) // (steps - 1)


class Addition:
    """Something that is added to each step in place of the agent."""

    bypassed = False

    def __init__(self, training):
        self.training = training

    def bypass(self, bypassed):
        self.bypassed = bypassed


class Spin(Addition):
    """A known cost, to show that the pairs can see one."""

    def step(self):
        started = time.perf_counter()
        self.training.step()
        ended = time.perf_counter()
        until = ended + (0 if self.bypassed else SPIN_SHARE) * (ended - started)
        while time.perf_counter() < until:
            pass


class Markers(Addition):
    """Makes the driver calls that pacing adds to a batch; or, bypassed, as many that do nothing."""

    def __init__(self, training):
        super().__init__(training)
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.event, self.context = ctypes.c_void_p(), ctypes.pointer(ctypes.c_void_p())
        assert self.driver.cuEventCreate(ctypes.byref(self.event), EVENT_DISABLE_TIMING) == 0
        self.places = [itertools.cycle(range(BATCH_STEPS)) for _ in range(2)]

    def call(self, function):
        if self.bypassed:
            return self.driver.cuCtxGetCurrent(self.context, None)
        return function(self.event, None)

    def step(self):
        self.training.step()
        place = next(self.places[self.bypassed])
        if place == MARKED_STEPS[-1]:
            self.call(self.driver.cuEventQuery)
        if place in MARKED_STEPS:
            assert self.call(self.driver.cuEventRecord) == 0


def paired_work(training, work):
    """Returns the step, and the function that turns the bypass on or off."""
    if kind := {"mark": Markers, "spin": Spin}.get(work):
        addition = kind(training)
        return addition.step, addition.bypass
    step = {"step": training.step, "read": training.step_and_read}[work]
    return step, ctypes.CDLL("./libbypass.so").bypass_agent


def time_pairs(training, pairs, work):
    """The hooks see a synchronization as often as in a batch."""
    step, bypass = paired_work(training, work)
    times = {"hooked": [], "bypassed": []}
    for pair in range(pairs):
        for side in sorted(times, reverse=pair % 2):
            bypass(side == "bypassed")
            times[side].append(time_calls(step, PAIRED_STEPS))
        bypass(False)
        if (pair + 1) * PAIRED_STEPS % BATCH_STEPS == 0:
            torch.cuda.synchronize()
    for side, measured in times.items():
        example.expect(f"{side} {work}", " ".join(map(str, measured)))


def warm_up(training):
    for _ in range(TIMED_WARM_UP_STEPS):
        training.step_and_read()


def time_batch(step):
    mean = time_calls(step, BATCH_STEPS)
    torch.cuda.synchronize()
    return mean


def time_steps(training):
    warm_up(training)
    print("ready")
    for batch, line in enumerate(sys.stdin):
        if line.startswith("pairs"):
            _, pairs, work = line.split()
            time_pairs(training, int(pairs), work)
            continue
        example.expect(f"batch {batch}", time_batch(training.step))


MODES = {
    "behind": lambda training: run_behind(training, EPOCH_STEPS),
    "stuck": lambda training: run_behind(training, 1, STUCK_BLOCKS, pause=True),
    "eager": repeat_epochs,
    "graphs": repeat_graph_epochs,
    "profile": count_kernels,
    "profile-later": profile_later,
    "backward": lambda training: run_behind(training, 1),
    "new-operator": run_new_operator,
    "timed": time_steps,
}

if __name__ == "__main__":
    MODES[sys.argv[1]](Training(default_stream=sys.argv[1] == "timed"))
