"""What the agent costs while nobody is looking."""

import os
import statistics
import time

from .comparison import Comparison, Resampled
from .turns import take_turns

NO_AGENT = "no agent"
# Two sets of processes without the agent: their difference is the measurement's own noise.
VARIANTS = {
    NO_AGENT: {"agent": False},
    "control": {"agent": False},
    "default": {},
    "watchdog": {"run": ["--watchdog", "60s"]},
}


def start_copies(session, variants, copies, *command):
    return {
        variant: [session.start(*command, **options) for _ in range(copies)]
        for variant, options in variants.items()
    }


def over_no_agent(samples, unit, kind, rows):
    return [
        Comparison(work, unit, samples[variant], NO_AGENT, samples[NO_AGENT], kind, target)
        for work, variant, target in rows
    ]


def launch(session, length):
    """A sample is one process's median, since processes differ for all their lives."""
    samples = {variant: [] for variant in VARIANTS}
    for _ in range(length):
        jobs = start_copies(session, VARIANTS, 8, "launches", 2000)
        for variant, times in take_turns(jobs, 10, 1e3).items():
            samples[variant] += map(statistics.median, times)
        for copies in jobs.values():
            for job in copies:
                job.kill()
    rows = [
        ("An empty launch", "default", None),
        ("The same with the watchdog", "watchdog", None),
        ("The same with no agent (noise)", "control", None),
    ]
    return [
        Resampled(work, "µs", samples[variant], NO_AGENT, samples[NO_AGENT], target)
        for work, variant, target in rows
    ]


def hook(session, length):
    comparisons = []
    for threads in (1, 8):
        unprobed = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": 1}  # see null_driver.c
        variants = {NO_AGENT: {"agent": False}, "standby": {"env": unprobed}}
        jobs = start_copies(session, variants, 1, "null/null_launches", threads)
        turns = take_turns(jobs, 10 * length, 1e3, pinned=False)
        samples = {variant: times for variant, (times,) in turns.items()}
        status = jobs["standby"][0].json("status")
        pacing = status["pacing"]["enabled"] and status["debugger"]["available"]
        session.check(status["launches"] > 0 and pacing, f"the hook did less than usual: {status}")
        work = f"The hook alone, on a null driver, {threads} thread{'s' * (threads > 1)}"
        comparisons += over_no_agent(samples, "ns", "difference", [(work, "standby", 100)])
    return comparisons


def memory(session, length):
    variants = {NO_AGENT: {"agent": False}, "standby": {}}
    jobs = start_copies(session, variants, 2 + length, "launches", 10000)
    take_turns(jobs, 0, 1, pinned=False)
    samples = {name: [job.resident_mebibytes() for job in copies] for name, copies in jobs.items()}
    return over_no_agent(
        samples, "MiB", "difference", [("Standby, resident memory", "standby", 48)]
    )


def start(session, length):
    preload = {"LD_PRELOAD": session.stage / "lib" / "libwarpspy.so"}
    environments = {NO_AGENT: session.environment(), "inert": session.environment(preload)}
    samples = {variant: [] for variant in environments}
    for _ in range(300 * length):
        for variant, environment in environments.items():
            started = time.perf_counter()
            os.waitpid(os.posix_spawn("/bin/true", ["true"], environment), 0)
            samples[variant].append(1e3 * (time.perf_counter() - started))
    rows = [("A process that never uses CUDA, start to exit", "inert", 1)]
    return over_no_agent(samples, "ms", "difference", rows)
