"""A look at a PyTorch rank's threads beside py-spy's, and the pause that each causes."""

import itertools
import time

from .comparison import Comparison

PEER = "`py-spy dump --native`"
ROUNDS = 7
PAUSE_TARGET = 5  # ms


def py_spy(session, job):
    command = [session.tool("py-spy"), "dump", "--native", "--pid", job.pid]
    output = session.new_file("py-spy", ".out", session.scratch)
    process = session.spawn("py-spy", command, confine=None, output=output, quiet=True)
    process.wait()
    return process.output


def warpspy(session, job):
    return job.text("dump", "--full", quiet=True)


def time_answers(session, job, work, wanted, rounds):
    samples = {warpspy: [], py_spy: []}
    for _, tool in itertools.product(range(rounds), samples):
        started = time.perf_counter()
        answer = tool(session, job)
        samples[tool].append(time.perf_counter() - started)
        for part in wanted:
            session.contains(answer, part, f"the answer of {tool.__name__}")
    return Comparison(work, "s", samples[warpspy], PEER, samples[py_spy], "speedup", 1)


def time_pauses(session, job, rounds):
    lines = itertools.count()

    def longest_step_during(action):
        for step in (lambda: None, action):
            step()
            job.send()
            longest = job.fact(f"longest {next(lines)}") / 1e6
        return longest

    looked, spied, alone = [], [], []
    for _ in range(rounds):
        started = time.perf_counter()
        looked.append(longest_step_during(lambda: warpspy(session, job)))
        elapsed = time.perf_counter() - started
        alone.append(longest_step_during(lambda elapsed=elapsed: time.sleep(elapsed)))
        spied.append(longest_step_during(lambda: py_spy(session, job)))
    work = "A training job's longest step during such a look"
    return [
        Comparison(work, "ms", looked, "no look", alone, "difference", PAUSE_TARGET),
        Comparison("The same", "ms", looked, PEER, spied, "difference"),
    ]


def stacks(session, length):
    session.tool("py-spy")
    rounds = ROUNDS * length
    idle = session.start("stuck_training.py", "lock")
    blocked = session.start("train.py", "stuck", env={"WARPSPY_ATTACH_LIMIT": 0})  # no GPU look
    moving = session.hang("train_steps.py")
    idle.wait_for("step 1: .*")
    blocked.wait_for("paused")
    pauses = time_pauses(session, moving, rounds)
    moving.kill()
    blocked.send()
    blocked.wait_for("ready")
    blocked.wait_for_status("a thread that waits in CUDA", lambda status: status["calls"])
    work = "Python and native stacks of a PyTorch rank"
    return [
        time_answers(session, idle, f"{work} that is idle", ["write_log", "libc.so"], rounds),
        time_answers(session, blocked, "Of one that waits in CUDA", ["run_behind"], rounds),
        *pauses,
    ]
