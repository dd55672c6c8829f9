"""Times the calls of small all-reduces in two-rank jobs, with and without the agent's NCCL plugin.

Usage: all_reduces.py COPIES ROUNDS, under a preloaded agent. The jobs are forks, as in
train_forks.py, and take turns. Two ranks on one GPU take turns at it too, which is far slower than
NVLink, so what is timed is the host's part alone: the least that a step can take.
"""

import json
import multiprocessing
import os
import random
import statistics
import sys
import tempfile
import time

import torch
import torch.distributed as dist

KINDS = {"unrecorded": {"NCCL_PROFILER_PLUGIN": "none"}, "recorded": {}}
BATCH_CALLS = 24


def serve(kind, rank, store, parent):
    os.environ.update(KINDS[kind], NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo")
    os.environ.update(NCCL_IB_DISABLE="1", NCCL_MAX_NCHANNELS="1")
    dist.init_process_group("nccl", f"file://{store}", world_size=2, rank=rank)
    values, times = torch.zeros(256, device="cuda"), []
    while True:
        for _ in range(BATCH_CALLS):
            started = time.perf_counter_ns()
            dist.all_reduce(values)
            times.append(time.perf_counter_ns() - started)
        torch.cuda.synchronize()
        parent.send(statistics.median(times))
        times.clear()
        parent.recv()


def fork(*arguments):
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    context.Process(target=serve, args=(*arguments, theirs), daemon=True).start()
    theirs.close()
    return ours


def main():
    copies, rounds = map(int, sys.argv[1:])
    folder = tempfile.mkdtemp()
    jobs = [
        (kind, [fork(kind, rank, f"{folder}/{number}") for rank in range(2)], ([], []))
        for number, kind in enumerate(list(KINDS) * copies)
    ]
    for _, ranks, _ in jobs:
        for rank in ranks:
            rank.recv()
    for _ in range(rounds):
        for _, ranks, times in random.sample(jobs, len(jobs)):
            for rank in ranks:
                rank.send(None)
            for rank, own in zip(ranks, times, strict=True):
                own.append(rank.recv())
    found = {kind: [own for k, _, times in jobs if k == kind for own in times] for kind in KINDS}
    print(f"times: {json.dumps(found)}", flush=True)


main()
