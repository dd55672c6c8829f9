"""What the agent costs while nobody is looking, and while a breakpoint is set but not hit."""

import os
import random
import time
from pathlib import Path

from gpu import cuda_gdb

from .comparison import Comparison

WATCHDOG = ["--watchdog", "60s"]
NO_AGENT = "no agent"
# Two sets of processes without the agent: their difference is the measurement's own noise.
VARIANTS = {NO_AGENT: {"agent": False}, "control": {"agent": False}, "watchdog": {"run": WATCHDOG}}


def pin(job):
    """Processes take turns on one processor, so that none is luckier than another."""
    processor = max(os.sched_getaffinity(0))
    for task in Path(f"/proc/{job.pid}/task").iterdir():
        os.sched_setaffinity(int(task.name), {processor})


def take_turns(jobs, rounds, scale, pinned=True):
    """Has each job time a batch, in a new order each round, after one round of warming up."""
    order = [(variant, job) for variant, copies in jobs.items() for job in copies]
    samples = {variant: [] for variant in jobs}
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
            if batch > 0:
                samples[variant].append(measured)
    return samples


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
    variants = VARIANTS | {"standby": {}, "disabled": {"env": {"WARPSPY_DISABLE": 1}}}
    jobs = start_copies(session, variants, 4, "launches", 5000)
    jobs |= start_copies(session, {"events": {"agent": False}}, 4, "launches", 5000, 64)
    rows = [
        ("Standby, an empty launch", "standby", 3),
        ("The same with the watchdog", "watchdog", 3),
        ("The same, preloaded but disabled", "disabled", None),
        ("The same with no agent, but a `cudaEventRecord` every 64 launches", "events", None),
        ("The same with no agent (noise)", "control", None),
    ]
    return over_no_agent(take_turns(jobs, 12, 1e3), "µs", "percent", rows)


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


def training(session):
    jobs = start_copies(session, VARIANTS, 4, "train.py", "timed")
    rows = [
        ("Standby with watchdog, a launch-bound PyTorch training step", "watchdog", 0.5),
        ("The same with no agent (noise)", "control", None),
    ]
    return over_no_agent(take_turns(jobs, 25, 1e6), "ms", "percent", rows)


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


def attached(session):
    copies, rounds = 3, 10
    jobs = [
        session.start("launches", 1000, run=["--break", "never_launched"]) for _ in range(copies)
    ]
    commands, arguments = ["break never_launched", "run"], ["--args", "./launches", 1000]
    debuggers = [cuda_gdb.start(session, *commands, arguments=arguments) for _ in range(copies)]
    take_turns({"ours": jobs, "cuda-gdb": debuggers}, rounds, 1, pinned=False)
    session.check(
        jobs[0].json("breakpoints")["breakpoints"][0]["sites"], "the breakpoint is not set"
    )

    def compare(work, fact, unit, kind, target):
        scale = {"µs": 1e3, "ms": 1e6}[unit]
        ours, theirs = (
            [job.fact(f"{fact} {batch + 1}") / scale for job in side for batch in range(rounds)]
            for side in (jobs, debuggers)
        )
        return Comparison(work, unit, ours, "cuda-gdb", theirs, kind, target)

    return [
        compare(
            "Attached with a breakpoint that is not hit, an empty launch",
            "call",
            "µs",
            "speedup",
            1,
        ),
        compare(
            "The same, a synchronization, which looks for faults", "wait", "ms", "difference", None
        ),
    ]
