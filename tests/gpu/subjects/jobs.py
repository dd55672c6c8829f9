"""PyTorch jobs of several ranks on one GPU, which go wrong on request.

All are forks of this process, so that PyTorch is imported once, and one job can recover from one
hang and go on to the next. Lines of input, and what each rank prints:

    start JOB RANKS FOLDER CASE...   "JOB ready"; its sockets and records go into FOLDER
    run JOB CASE, stop JOB           healthy steps in between: "CASE running", "CASE stopped"
    break JOB CASE, release JOB CASE "CASE broken", and if it can recover, "CASE recovered"
    end JOB

A comment that names a case marks the line that warpspy should show for its culprit.
"""

import collections
import datetime
import mmap
import os
import signal
import sys
import threading
import time
import traceback

import torch
import torch._dynamo  # noqa: F401 - FSDP would import it in each fork
import torch.distributed as dist
from gate import Gate
from torch import nn
from torch.distributed.fsdp import fully_shard

FOREVER = 1800  # a job waits for its turn through most of the suite
WARM_STEPS = 3
SHAPES = {}
released = collections.defaultdict(threading.Event)
on_release = {}


def shape(*cases):
    """Registers a function of the rank. It returns one that takes a step, with a bug or None."""
    return lambda make: SHAPES.update(dict.fromkeys(cases, make))


def ones(count):
    return torch.ones(count, device="cuda")


@shape("skip", "size", "checkpoint", "gloo", "new_group")
def tensor_and_data(rank):
    activations, gradients, loss = ones(1 << 10), ones(1 << 12), ones(1)
    tensor_group = [dist.new_group(g) for g in ([0, 1], [2, 3])][rank // 2]
    data_group = [dist.new_group(g) for g in ([0, 2], [1, 3])][rank % 2]
    host_group = dist.new_group(backend="gloo")

    def step(bug):
        while bug == "checkpoint" and rank == 0 and not released[bug].is_set():
            time.sleep(0.2)  # checkpoint
        if bug in ("gloo", "new_group") and rank == 2:
            released[bug].wait()  # on the host
        if bug == "gloo":
            dist.barrier(host_group)
        if bug == "new_group":
            dist.all_reduce(loss, group=dist.new_group())
        if not (bug == "skip" and rank == 2):
            dist.all_reduce(activations, group=tensor_group)  # skip
        count = 1 << 11 if bug == "size" and rank == 3 else 1 << 12
        dist.all_reduce(gradients[:count], group=data_group)  # size
        dist.all_reduce(loss)
        loss.item()

    return step


@shape("pipeline")
def pipeline(rank):
    activations, log_lock = ones(1 << 18), threading.Lock()
    log_lock.acquire()
    on_release["pipeline"] = log_lock.release

    def write_log():
        with log_lock:  # pipeline
            pass

    def step(bug):
        if rank > 0:
            dist.recv(activations, rank - 1)
        if rank < 3:
            dist.send(activations, rank + 1)
            dist.recv(activations, rank + 1)
        if bug and rank == 2:
            torch.cuda.synchronize()
            write_log()
        if rank > 0:
            dist.send(activations, rank - 1)
        torch.cuda.synchronize()

    return step


class Layers(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.expert, self.last = nn.Linear(64, 64), nn.Linear(64, 64), nn.Linear(64, 8)

    def forward(self, x, routed=True):
        x = self.first(x)
        if routed:
            x = self.expert(x)  # fsdp_branch
        return self.last(x)


@shape("ddp_input", "ddp_uneven", "ddp_kernel", "ddp_stopped")
def data_parallel(rank):
    model = nn.parallel.DistributedDataParallel(Layers().cuda())
    batch, gate, (samples, source) = ones(64), Gate(), os.pipe()
    on_release.update(ddp_input=lambda: os.write(source, b"."), ddp_kernel=gate.open)
    dist.broadcast(batch, 1)

    def step(bug):
        if bug == "ddp_input" and rank == 1:
            os.read(samples, 1)  # ddp_input
        elif bug == "ddp_uneven" and rank == 1:
            dist.broadcast(batch, 0)  # ddp_uneven
            time.sleep(FOREVER)
        elif bug == "ddp_kernel" and rank == 1:
            gate.close()
        elif bug == "ddp_stopped" and rank == 1:
            released[bug].wait()
        loss = model(batch).sum()
        loss.backward()
        loss.item()

    return step


@shape("fsdp_queue", "fsdp_branch", "fsdp_save")
def fully_sharded(rank):
    model, batch = Layers().cuda(), ones(64)
    for part in (model.first, model.expert, model.last, model):
        fully_shard(part)

    def step(bug):
        if bug == "fsdp_save" and rank == 0:
            model.last.weight.full_tensor().cpu()  # fsdp_save
            time.sleep(FOREVER)
        loss = model(batch, not (bug == "fsdp_branch" and rank == 1)).sum()
        if bug == "fsdp_queue" and rank == 3:
            released[bug].wait()  # fsdp_queue
        loss.backward()
        loss.item()

    return step


@shape("order", "timeout")
def two_groups(rank):
    gradients, metric, metrics = ones(1 << 12), ones(1), dist.new_group()

    def step(bug):
        if bug == "order" and rank == 0:
            dist.all_reduce(metric, group=metrics)  # order
        if bug == "timeout" and rank == 0:
            time.sleep(FOREVER)  # timeout
        if bug == "timeout":
            dist.distributed_c10d._set_pg_timeout(datetime.timedelta(seconds=7))
            dist.all_reduce(gradients)
            torch.cuda.synchronize()
            time.sleep(FOREVER)
        dist.all_reduce(gradients)
        dist.all_reduce(metric, group=metrics)
        metric.item()

    return step


@shape("both_receive")
def exchange(rank):
    message = ones(1 << 12)

    def step(bug):
        if bug and rank == 0:
            dist.recv(message, 1)  # both_receive
            torch.cuda.synchronize()
        (dist.recv if rank else dist.send)(message, 1 - rank)
        (dist.send if rank else dist.recv)(message, 1 - rank)
        torch.cuda.synchronize()

    return step


@shape("graph", "all_to_all")
def serving(rank):
    tokens, routed, graph = ones(1 << 12), ones(1 << 12), torch.cuda.CUDAGraph()
    group = dist.new_group()
    dist.all_reduce(tokens.mul_(0.25), group=group)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        dist.all_reduce(tokens.mul_(0.25), group=group)

    def step(bug):
        if bug == "graph" and rank == 1:
            released[bug].wait()  # graph
        graph.replay()
        torch.cuda.synchronize()
        if bug == "all_to_all" and rank == 3:
            released[bug].wait()  # all_to_all
        dist.all_to_all_single(routed, tokens)
        torch.cuda.synchronize()

    return step


def say(text):
    os.write(1, f"{text}\n".encode())


def join(job, rank, size, folder):
    os.environ.update(WARPSPY_DIR=folder, WARPSPY_REPORT_DIR=folder)
    # NCCL refuses two ranks on one GPU unless it takes them for two hosts.
    os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_MAX_NCHANNELS="2", NCCL_DEBUG="WARN")
    os.environ.update(TORCH_NCCL_ASYNC_ERROR_HANDLING="1")  # as torchrun sets it
    os.environ.update(TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC="100", TORCH_NCCL_DUMP_ON_TIMEOUT="0")
    if job == "size":  # like workers that one Slurm task has started
        os.environ.update(SLURM_PROCID="0", SLURM_NTASKS="1")
    else:
        os.environ.update(RANK=str(rank), WORLD_SIZE=str(size))
    dist.init_process_group("nccl", f"file://{folder}/store", world_size=size, rank=rank)


def await_releases(lines):
    for line in lines:
        released[line.strip()].set()
        on_release.get(line.strip(), lambda: None)()


def run_rank(job, rank, cases, commands, progress):
    """`progress` is shared: the step at which to stop, and then the one that each rank is at."""
    steps = {make: make(rank) for make in dict.fromkeys(SHAPES[case] for case in cases)}
    for step in steps.values():
        for _ in range(WARM_STEPS):
            step(None)
    say(f"{job} ready")
    for line in commands:
        command, case = line.split()
        last, step = step, steps[SHAPES[case]]
        if command == "break":
            for _ in range(0 if step is last else WARM_STEPS):
                step(None)
            say(f"{case} broken")
            step(case)
            say(f"{case} recovered")
            # A rank that has got through a mismatch goes on to wait elsewhere.
            while len(cases) == 1:
                step(None)
            continue
        say(f"{case} running")
        while progress[1 + rank] < progress[0]:
            progress[1 + rank] += 1
            step(None)
        say(f"{case} stopped")


class Job:
    def __init__(self, name, size, folder, *cases):
        self.progress = memoryview(mmap.mmap(-1, mmap.PAGESIZE)).cast("q")
        self.pids, self.commands, self.releases = [], [], []
        for rank in range(int(size)):
            commands, releases = os.pipe(), os.pipe()
            if not (pid := os.fork()):
                signal.alarm(FOREVER)
                lines = open(releases[0])  # noqa: SIM115
                threading.Thread(target=await_releases, args=(lines,), daemon=True).start()
                try:
                    join(name, rank, int(size), folder)
                    run_rank(name, rank, cases, open(commands[0]), self.progress)  # noqa: SIM115
                except BaseException:
                    say(f"{name} failed: {traceback.format_exc()}")
                    time.sleep(FOREVER if name == "timeout" else 0)
                os._exit(1)
            self.pids.append(pid)
            self.commands.append(commands[1])
            self.releases.append(releases[1])
        say(f"{name} pids: {' '.join(map(str, self.pids))}")

    def obey(self, command, case=""):
        if command in ("run", "stop"):
            self.progress[0] = sys.maxsize if case else max(self.progress[1:]) + WARM_STEPS
        for pid, commands, releases in zip(self.pids, self.commands, self.releases, strict=True):
            if command in ("run", "break"):
                os.write(commands, f"{command} {case}\n".encode())
            elif command == "release":
                os.write(releases, f"{case}\n".encode())
                os.kill(pid, signal.SIGCONT)
            elif command == "end":
                os.kill(pid, signal.SIGKILL)


def main():
    jobs = {}
    while line := sys.stdin.readline():
        command, name, *rest = line.split()
        if command == "start":
            jobs[name] = Job(name, *rest)
        else:
            jobs[name].obey(command, *rest)


main()
