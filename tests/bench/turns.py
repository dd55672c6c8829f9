"""Ways to time subjects beside a baseline, so that the machine's drift falls on both."""

import os
import random
from pathlib import Path


def pin(job, lane=0):
    """Processes take turns on one processor, so that none is luckier than another."""
    processor = sorted(os.sched_getaffinity(0), reverse=True)[2 * lane]  # not a twin of another's
    for task in Path(f"/proc/{job.pid}/task").iterdir():
        os.sched_setaffinity(int(task.name), {processor})


def take_turns_in_lanes(lanes, rounds, scale, pinned=True):
    """Has each job time a batch, in a new order each round, after one round of warming up.

    The lanes, which are equally long lists of jobs, run side by side. Returns each job's times.
    """
    lanes = [list(lane) for lane in lanes]
    times = {job: [] for lane in lanes for job in lane}
    shuffler = random.Random(1)
    for number, lane in enumerate(lanes):
        for job in lane:
            job.wait_for("ready")
            if pinned:
                pin(job, number)
    for batch in range(rounds + 1):
        for lane in lanes:
            shuffler.shuffle(lane)
        for turn in zip(*lanes, strict=True):
            for job in turn:
                job.send()
            for job in turn:
                times[job].append(job.fact(f"batch {batch}") / scale)
    return {job: measured[1:] for job, measured in times.items()}


def take_turns(jobs, rounds, scale, pinned=True):
    """The same in one lane, for each variant's copies. Returns each variant's times."""
    lane = [job for copies in jobs.values() for job in copies]
    times = take_turns_in_lanes([lane], rounds, scale, pinned)
    return {name: [time for job in copies for time in times[job]] for name, copies in jobs.items()}


def take_pairs(session, jobs, pairs, fact, scale, launches):
    """Has each job, which has taken turns, time its work with the hooks and with them bypassed.

    Returns a list of (hooked, bypassed) for each. One side of a pair makes `launches`.
    """
    groups = []
    for job in jobs:
        before = job.json("status")["launches"]
        job.send(f"pairs {pairs} {fact}\n".encode())
        hooked, bypassed = (job.fact(f"{side} {fact}").split() for side in ("hooked", "bypassed"))
        seen = job.json("status")["launches"] - before
        session.equal(seen, launches * pairs, "the launches that the agent saw")
        groups.append(
            [(int(a) / scale, int(b) / scale) for a, b in zip(hooked, bypassed, strict=True)]
        )
    return groups
