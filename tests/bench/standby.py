"""What the agent costs while nobody is looking."""

import os
import time

from .comparison import Comparison, Paired
from .turns import take_pairs, take_turns

WATCHDOG = ["--watchdog", "60s"]
NO_MARKERS = ["--no-pacing"]
NO_AGENT = "no agent"
# Two sets of processes without the agent: their difference is the measurement's own noise.
VARIANTS = {NO_AGENT: {"agent": False}, "control": {"agent": False}, "watchdog": {"run": WATCHDOG}}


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


def launch(session):
    batch = 2000
    variants = VARIANTS | {"standby": {}, "unmarked": {"run": NO_MARKERS}}
    jobs = start_copies(session, variants, 8, "launches", batch)
    samples = take_turns(jobs, 10, 1e3)
    paired = [
        ("The hooks of an empty launch, with no markers", "unmarked", None),
        ("Standby, an empty launch", "standby", 3),
        ("The same with the watchdog", "watchdog", 3),
    ]
    between_processes = [
        ("The same, against other processes", "watchdog", None),
        ("The same with no agent (noise)", "control", None),
    ]
    return [
        Paired(work, "µs", take_pairs(session, jobs[variant], 40, "batch", 1e3, batch), target)
        for work, variant, target in paired
    ] + over_no_agent(samples, "µs", "percent", between_processes)


def hook(session):
    comparisons = []
    for threads in (1, 8):
        unprobed = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": 1}  # see null_driver.c
        variants = {NO_AGENT: {"agent": False}, "standby": {"env": unprobed}}
        jobs = start_copies(session, variants, 1, "null/null_launches", threads)
        samples = take_turns(jobs, 10, 1e3, pinned=False)
        status = jobs["standby"][0].json("status")
        pacing = status["pacing"]["enabled"] and status["debugger"]["available"]
        session.check(status["launches"] > 0 and pacing, "the hook did less than it usually does")
        work = f"The hook alone, on a null driver, {threads} thread{'s' * (threads > 1)}"
        comparisons += over_no_agent(samples, "ns", "difference", [(work, "standby", 100)])
    return comparisons


def memory(session):
    jobs = start_copies(session, {NO_AGENT: {"agent": False}, "standby": {}}, 4, "launches", 10000)
    take_turns(jobs, 0, 1, pinned=False)
    samples = {name: [job.resident_mebibytes() for job in copies] for name, copies in jobs.items()}
    return over_no_agent(samples, "MiB", "difference", [("Standby, resident memory", "standby", 8)])


def start(session):
    preload = {"LD_PRELOAD": session.stage / "lib" / "libwarpspy.so"}
    environments = {NO_AGENT: session.environment(), "inert": session.environment(preload)}
    samples = {variant: [] for variant in environments}
    for _ in range(300):
        for variant, environment in environments.items():
            started = time.perf_counter()
            os.waitpid(os.posix_spawn("/bin/true", ["true"], environment), 0)
            samples[variant].append(1e3 * (time.perf_counter() - started))
    rows = [("A process that never uses CUDA, start to exit", "inert", 1)]
    return over_no_agent(samples, "ms", "difference", rows)
