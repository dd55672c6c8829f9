"""What standby with the watchdog costs a launch-bound PyTorch job."""

import os
import statistics
import time

from .comparison import Paired, Resampled
from .standby import NO_AGENT, WATCHDOG
from .turns import take_pairs, take_turns, take_turns_in_lanes

STEPS_A_BATCH, STEPS_A_SIDE = 20, 4  # as in train.py
VARIANTS = {NO_AGENT: {"agent": False}, "watchdog": {"run": WATCHDOG}}
# Processes differ by more than the target, each for all its life, so it takes many brief ones.
# Waves of them follow each other for as long as the row may take.
COPIES_A_LANE, ROUNDS, WAVE_MARGIN = 6, 12, 1.15
LANES = max(1, min(4, len(os.sched_getaffinity(0)) // 4))


def start(session, **options):
    bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": session.scratch}
    return session.start("train.py", "timed", env=bytecode, **options)


def end(jobs):
    for job in jobs:
        job.kill()
    for job in jobs:
        job.wait()


def time_wave(session):
    """Yields each process's variant, its usual time, and that as a multiple of its lane's mean."""
    variants = list(VARIANTS) * COPIES_A_LANE
    lanes = [[start(session, **VARIANTS[variant]) for variant in variants] for _ in range(LANES)]
    times = take_turns_in_lanes(lanes, ROUNDS, 1e6)
    watched = lanes[0][variants.index("watchdog")]
    session.check(watched.json("status")["launches"], "the agent saw no launches")
    end(list(times))
    for lane in lanes:
        means = [statistics.mean(turn) for turn in zip(*(times[job] for job in lane), strict=True)]
        for variant, job in zip(variants, lane, strict=True):
            multiples = (a / b for a, b in zip(times[job], means, strict=True))
            yield variant, statistics.median(times[job]), statistics.median(multiples)


def training(session):
    compiles_bytecode = start(session, agent=False)
    compiles_bytecode.wait_for("ready")
    end([compiles_bytecode])
    processes, longest = [], 0
    while time.monotonic() + WAVE_MARGIN * longest < session.deadline or not processes:
        started = time.monotonic()
        processes += time_wave(session)
        longest = max(longest, time.monotonic() - started)
    usual = statistics.median(measured for _, measured, _ in processes)
    ours, baseline = (
        [usual * multiple for variant, _, multiple in processes if variant == wanted]
        for wanted in ("watchdog", NO_AGENT)
    )
    work = "Standby with watchdog, a PyTorch training step"
    return [Resampled(work, "ms", ours, NO_AGENT, baseline, 0.5)]


def training_hooks(session):
    jobs = [session.start("train.py", "timed", run=WATCHDOG) for _ in range(4)]
    jobs[0].wait_for("ready")
    before = jobs[0].json("status")["launches"]
    take_turns({"watchdog": jobs}, 0, 1)
    a_step = (jobs[0].json("status")["launches"] - before) // STEPS_A_BATCH
    session.check(a_step > 0, "the agent saw no launches")
    rows = {
        "step": f"The hooks' share of that step, of {a_step} launches",
        "read": "The same when each step reads its loss",
    }
    return [
        Paired(work, "ms", take_pairs(session, jobs, 300, fact, 1e6, a_step * STEPS_A_SIDE), 0.5)
        for fact, work in rows.items()
    ]
