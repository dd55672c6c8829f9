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
    warming up. Returns each variant's lists of times, one for each copy."""
    order = [job for copies in jobs.values() for job in copies]
    times = {job: [] for job in order}
    shuffler = random.Random(1)
    for job in order:
        job.wait_for("ready")
        if pinned:
            pin(job, processors()[0])  # the same one, so that none is luckier than another
    for batch in range(rounds + 1):
        shuffler.shuffle(order)
        for job in order:
            job.send()
            measured = job.fact(f"batch {batch}") / scale
            if batch:
                times[job].append(measured)
    return {variant: [times[job] for job in copies] for variant, copies in jobs.items()}
