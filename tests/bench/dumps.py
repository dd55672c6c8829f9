"""The time from typing a command to its answer. For a hang, each is a process's first attach."""

import itertools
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


def dump(session, length):
    variants = {"one": ["--quick"], "verdict": [], GDB: None}
    samples = measure(session, variants, 2 * length, ["fill_gpu", "--pause"], "fill_gpu.cu")
    rows = [
        ("A full GPU's warps captured and shown, one sample (`dump --quick`)", "one", 2),
        ("The same with the full verdict", "verdict", 1),
    ]
    return beside_gdb(samples, rows)


def pytorch(session, length):
    variants = {"verdict": [], GDB: None}
    command = ["train.py", "stuck"]
    samples = measure(session, variants, 3 * length, command, "spin_flag.cu", gdb_every=3)
    return beside_gdb(samples, [("A hung PyTorch job, the full verdict", "verdict", 8)])


def moving(session, length):
    """The one attach comes last, since it changes the process for good."""
    job, lines = session.hang("train_steps.py"), itertools.count()

    def longest_step():
        job.send()
        return job.fact(f"longest {next(lines)}") / 1e6

    def time_dump(look, *options):
        longest_step()
        started = time.perf_counter()
        report = job.json("dump", *options, quiet=True)
        elapsed = time.perf_counter() - started
        session.equal(report["look"], look, f"the look, with {report.get('unavailable')},")
        return elapsed, longest_step()

    answers, steps, undisturbed = [], [], []
    for _ in range(5 * length):
        answer, step = time_dump("moving")
        answers.append(answer)
        steps.append(step)
        time.sleep(answer)
        undisturbed.append(longest_step())
    with_warps, _ = time_dump("gpu", "--warps")
    work = "A dump of a training job that moves"
    return [
        Comparison(work, "s", answers, "`--warps`", [with_warps], "speedup"),
        Comparison("Its longest step meanwhile", "ms", steps, "no dump", undisturbed, "difference"),
    ]
