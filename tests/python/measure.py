"""Prints what a launch's site and a dump's stacks cost in this Python, in processor time."""

import functools
import statistics
import sys
import threading

import probe
from test_sites import through

ROUNDS = 200_000


def site_time(depth):
    """With the user's frame furthest out, and every other one in a library file of its own."""
    files = [
        f"/opt/env/lib/python3/site-packages/torch/nn/modules/m{i}.py" for i in range(depth - 1)
    ]
    call = through(
        "train.py", *files, site=functools.partial(probe.releasing.probe_site_time, ROUNDS)
    )
    return min(call() for _ in range(5))


def dump_time(threads):
    release = threading.Event()
    work = through(*["train.py"] * 15, site=release.wait)
    for _ in range(threads - 1):
        threading.Thread(target=work).start()
    times = [probe.dump() and probe.releasing.probe_dump_time() for _ in range(21)]
    release.set()
    return statistics.median(times) / 1e6


sites = ", ".join(f"{site_time(depth):.0f} ns with {depth}" for depth in (1, 5, 40))
print(f"{sys.version.split()[0]}{sys.abiflags}: a site {sites} frames;", end=" ")
print(f"stacks {dump_time(1):.1f} ms with 1, {dump_time(50):.1f} ms with 50 threads")
