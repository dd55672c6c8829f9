"""Times train.py's step in forks of this process: with the agent disabled, as it is by default,
with its watchdog, and with two ways to locate a fault.

Two processes that start on their own lie differently in memory, and differ by more than the agent
costs. Forks differ less, and need not import PyTorch again.

Usage: train_forks.py PROCESSOR ROUNDS KIND..., under a preloaded agent. After a line of input, a
fork for each KIND starts CUDA. After another, they take turns at a batch of steps.
"""

import json
import multiprocessing
import os
import random
import sys
import time

import example
import torch
import train

KINDS = {
    "disabled": {"WARPSPY_DISABLE": "1"},
    "default": {},
    "watched": {"WARPSPY_WATCHDOG": "60s"},
    "locating": {"WARPSPY_LOCATE_FAULTS": "1"},
    "blocking": {"WARPSPY_DISABLE": "1", "CUDA_LAUNCH_BLOCKING": "1"},
}
BATCH_STEPS = 20
WARM_UP_STEPS = 10


def time_batch(training):
    """The mean of all steps but the first, for which the caches hold another process. The step is
    launch-bound, so its time is that of making the calls."""
    training.step()
    started = time.perf_counter_ns()
    for _ in range(BATCH_STEPS - 1):
        training.step()
    mean = (time.perf_counter_ns() - started) // (BATCH_STEPS - 1)
    torch.cuda.synchronize()
    return mean


def serve(kind, processor, parent):
    os.environ.update(KINDS[kind])
    training = train.Training(default_stream=True)
    for task in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(task), {processor})
    parent.send(None)
    # Not while the other forks start, which makes each step look slow to the watchdog.
    parent.recv()
    for _ in range(WARM_UP_STEPS):
        training.step_and_read()
    while True:
        parent.send(time_batch(training))
        parent.recv()


def fork(kind, processor):
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(kind, processor, theirs), daemon=True)
    process.start()
    theirs.close()
    return ours, {"kind": kind, "pid": process.pid, "times": []}


def main():
    processor, rounds, kinds = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
    shuffler = random.Random(os.getpid())
    assert not torch.cuda.is_initialized()
    example.pause("imported", hangs=False)
    forks = [fork(kind, processor) for kind in shuffler.sample(kinds, len(kinds))]
    for connection, _ in forks:
        connection.recv()
    example.pause("started", hangs=False)
    for _ in range(rounds):
        for connection, record in shuffler.sample(forks, len(forks)):
            connection.send(None)
            record["times"].append(connection.recv())
    example.expect("forks", json.dumps([record for _, record in forks]))
    example.pause("done", hangs=False)


main()
