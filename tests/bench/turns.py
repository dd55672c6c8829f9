"""Ways to time subjects beside a baseline, so that the machine's drift falls on both."""

import os
import random
from pathlib import Path


def processors():
    """Every other one, so that none is the twin of another."""
    return sorted(os.sched_getaffinity(0), reverse=True)[::2]


def pin(job):
    """Processes take turns on one processor, so that none is luckier than another."""
    for task in Path(f"/proc/{job.pid}/task").iterdir():
        os.sched_setaffinity(int(task.name), processors()[:1])


def take_turns(jobs, rounds, scale, pinned=True):
    """Has each variant's copies time a batch, in a new order each round, after one round of
    warming up. Returns each variant's times."""
    order = [(variant, job) for variant, copies in jobs.items() for job in copies]
    times = {variant: [] for variant in jobs}
    shuffler = random.Random(1)
    for _, job in order:
        job.wait_for("ready")
        if pinned:
            pin(job)
    for batch in range(rounds + 1):
        shuffler.shuffle(order)
        for variant, job in order:
            job.send()
            measured = job.fact(f"batch {batch}") / scale
            if batch:
                times[variant].append(measured)
    return times


def read_pairs(job, pairs, fact, scale):
    """Has a job, which has taken turns, time its work both ways. Returns (hooked, bypassed)s."""
    job.send(f"pairs {pairs} {fact}\n".encode())
    hooked, bypassed = (job.fact(f"{side} {fact}").split() for side in ("hooked", "bypassed"))
    return [(int(a) / scale, int(b) / scale) for a, b in zip(hooked, bypassed, strict=True)]


def take_pairs(session, jobs, pairs, fact, scale, launches):
    """Returns each job's read_pairs, checking that its agent saw `launches` of each pair."""
    groups = []
    for job in jobs:
        before = job.json("status")["launches"]
        groups.append(read_pairs(job, pairs, fact, scale))
        seen = job.json("status")["launches"] - before
        session.equal(seen, launches * pairs, "the launches that the agent saw")
    return groups
