"""What the agent costs while a breakpoint is set but not hit, beside cuda-gdb."""

import statistics

from gpu import cuda_gdb

from .comparison import Comparison, Resampled
from .turns import take_turns

COPIES, ROUNDS, BATCH = 3, 6, 250


def run_wave(session):
    """Returns our processes and cuda-gdb's, which have ended."""
    # cuda-gdb cannot run under the filter, which slows each of these launches' system calls.
    options = {"run": ["--break", "never_launched"], "confine": ["--no-filter"]}
    jobs = [session.start("launches", BATCH, **options) for _ in range(COPIES)]
    commands, arguments = ["break never_launched", "run"], ["--args", "./launches", BATCH]
    debuggers = [cuda_gdb.start(session, *commands, arguments=arguments) for _ in range(COPIES)]
    take_turns({"ours": jobs, "cuda-gdb": debuggers}, ROUNDS, 1, pinned=False)
    session.check(
        jobs[0].json("breakpoints")["breakpoints"][0]["sites"], "the breakpoint is not set"
    )
    for process in jobs + debuggers:
        process.child.stdin.close()
        process.ends_with(0)
    return jobs, debuggers


def usual(processes, fact, scale):
    return [
        statistics.median(process.fact(f"{fact} {turn + 1}") for turn in range(ROUNDS)) / scale
        for process in processes
    ]


def attached(session, length):
    ours, theirs = [], []
    for _ in range(length):
        jobs, debuggers = run_wave(session)
        ours += jobs
        theirs += debuggers
    calls, their_calls = (usual(side, "call", 1e3) for side in (ours, theirs))
    waits, their_waits = (usual(side, "wait", 1e6) for side in (ours, theirs))
    launch = "Attached with a breakpoint that is not hit, an empty launch"
    wait = "Attached, a synchronization, which looks for faults"
    return [
        Resampled(launch, "µs", calls, "cuda-gdb", their_calls, None),
        Comparison(wait, "ms", waits, "cuda-gdb", their_waits, "difference"),
    ]
