"""Times train.py's step in forks of this process, some with the agent and some with it disabled.
Half of the latter make the driver calls that its markers take.

Two processes that start on their own lie differently in memory, and differ by more than the agent
costs. Forks differ less, and need not import PyTorch again.

Usage: train_forks.py PROCESSOR COPIES ROUNDS, under a preloaded agent. After a line of input,
COPIES forks of each kind start CUDA. After another, they take turns at a batch of steps.
"""

import json
import multiprocessing
import os
import random
import sys

import example
import torch
import train

KINDS = ["disabled", "marked", "watched"]


def serve(kind, processor, parent):
    os.environ["WARPSPY_DISABLE"] = "0" if kind == "watched" else "1"
    training = train.Training(default_stream=True)
    markers = train.Markers(training)
    markers.bypass(kind != "marked")
    for task in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(task), {processor})
    parent.send(None)
    # Not while the other forks start, which makes each step look slow to the watchdog.
    parent.recv()
    train.warm_up(training)
    while True:
        parent.send(train.time_batch(markers.step))
        parent.recv()


def fork(kind, processor):
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(kind, processor, theirs), daemon=True)
    process.start()
    theirs.close()
    return ours, {"kind": kind, "pid": process.pid, "times": []}


def main():
    processor, copies, rounds = map(int, sys.argv[1:])
    shuffler = random.Random(os.getpid())
    assert not torch.cuda.is_initialized()
    example.pause("imported", hangs=False)
    kinds = KINDS * copies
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
