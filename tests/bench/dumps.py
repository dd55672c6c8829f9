"""The time from typing a command to its answer. Each sample is a fresh process's first attach."""

import time

from gpu import cuda_gdb

from .comparison import Comparison

GDB = "cuda-gdb"


def time_answer(session, job, options, wanted):
    """Times a dump with `options` or, given None, cuda-gdb's attach, backtrace and detach."""
    started = time.perf_counter()
    if options is None:
        commands = ["info cuda kernels", "bt", "detach"]
        answer = cuda_gdb.run(session, *commands, arguments=["-p", job.pid])
    else:
        answer = job.text("dump", *options)
    elapsed = time.perf_counter() - started
    session.contains(answer, wanted, "the answer")
    job.release()
    return elapsed


def start_subject(session, options, *command):
    if options is None:
        return session.start(*command, agent=False, confine=None)
    return session.start(*command)


def measure(session, variants, rounds, command, wanted, gdb_every=1):
    """All subjects start at once and pause, but only one at a time has work on the GPU."""
    jobs = [
        (variant, options, start_subject(session, options, *command))
        for turn in range(rounds)
        for variant, options in variants.items()
        if options is not None or turn % gdb_every == 0
    ]
    samples = {variant: [] for variant in variants}
    for _, _, job in jobs:
        job.wait_for("paused")
    for variant, options, job in jobs:
        job.send()
        job.wait_for("ready")
        samples[variant].append(time_answer(session, job, options, wanted))
    return samples


def beside_gdb(samples, rows):
    return [
        Comparison(work, "s", samples[variant], GDB, samples[GDB], "speedup", target)
        for work, variant, target in rows
    ]


def dump(session):
    variants = {"one": ["--quick"], "verdict": [], GDB: None}
    samples = measure(session, variants, 5, ["fill_gpu", "--pause"], "fill_gpu.cu")
    rows = [
        ("A full GPU's warps captured and shown, one sample (`dump --quick`)", "one", 2),
        ("The same with the full verdict", "verdict", 1),
    ]
    return beside_gdb(samples, rows)


def pytorch(session):
    variants = {"verdict": [], GDB: None}
    samples = measure(session, variants, 7, ["train.py", "stuck"], "spin_flag.cu", gdb_every=3)
    return beside_gdb(samples, [("A hung PyTorch job, the full verdict", "verdict", 8)])
