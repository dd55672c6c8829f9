"""Ways to time subjects beside a baseline, so that the machine's drift falls on both."""

import os
import random
from pathlib import Path


def processors():
    """Every other one, so that none is the twin of another."""
    return sorted(os.sched_getaffinity(0), reverse=True)[::2]


def pin(job, processor):
    for task in Path(f"/proc/{job.pid}/task").iterdir():
        os.sched_setaffinity(int(task.name), {processor})


def take_turns(jobs, rounds, scale, pinned=True):
    """Has each variant's copies time a batch, in a new order each round, after one round of
    warming up. Returns each variant's times."""
    order = [(variant, job) for variant, copies in jobs.items() for job in copies]
    times = {variant: [] for variant in jobs}
    shuffler = random.Random(1)
    for _, job in order:
        job.wait_for("ready")
        if pinned:
            pin(job, processors()[0])  # the same one, so that none is luckier than another
    for batch in range(rounds + 1):
        shuffler.shuffle(order)
        for variant, job in order:
            job.send()
            measured = job.fact(f"batch {batch}") / scale
            if batch:
                times[variant].append(measured)
    return times


def read_pairs(jobs, pairs, fact, scale, together=False):
    """Has each job, which has taken turns, time its work with the hooks and with them bypassed.

    Returns a list of (hooked, bypassed) for each.
    """
    for job in jobs:
        job.send(f"pairs {pairs} {fact}\n".encode())
        if not together:
            job.fact(f"bypassed {fact}")

    def times(job, side):
        return [int(time) / scale for time in job.fact(f"{side} {fact}").split()]

    return [list(zip(times(job, "hooked"), times(job, "bypassed"), strict=True)) for job in jobs]


def take_pairs(session, jobs, pairs, fact, scale, launches, together=False):
    """The same, checking that each agent saw one side of each pair, which makes `launches`."""
    before = [job.json("status")["launches"] for job in jobs]
    groups = read_pairs(jobs, pairs, fact, scale, together)
    for job, earlier in zip(jobs, before, strict=True):
        seen = job.json("status")["launches"] - earlier
        session.equal(seen, launches * pairs, "the launches that the agent saw")
    return groups
