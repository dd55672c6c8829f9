"""Pacing holds a thread only where the bare driver would have blocked it, and before the driver
does. subjects/fill_queue.cu explains the letters."""

import time

from .expectations import check_finding, check_kernel, is_held, wait_until_held
from .harness import test

MIXES = ("L", "H", "LE", "LD", "Lu", "u", "Q", "LF", "p", "g", "LDUSeG")
SPREADS = {"L": 64, "H": 64, "u": 32, "LDUSeG": 64}  # copies have half as many queues
HOLD_SECONDS = 3


def fill(session, *arguments, scale=None):
    """Returns the subject with the agent once its count stands still, and the bare one's count."""
    settings = {"CUDA_SCALE_LAUNCH_QUEUES": scale} if scale else {}
    job, bare = (
        session.start("fill_queue", *arguments, agent=agent, env=settings)
        for agent in (True, False)
    )
    bare.wait_for("ready")
    bare.release()
    job.wait_for("ready")
    session.equal(job.fact("scale"), scale or "none", "the scale that the program sees")
    return job, bare.fact("accepted")


def check_not_fewer(session, job, bare):
    job.release()
    ours = job.fact("accepted")
    session.check(ours >= bare, f"{ours} calls were accepted, and {bare} with no agent")


def check_held_and_explained(session, job, bare):
    deadline = time.monotonic() + HOLD_SECONDS
    while not is_held(status := job.json("status")) and time.monotonic() < deadline:
        time.sleep(0.1)
    evidence = f"{status.get('calls')} {status['pacing']}; the bare driver takes {bare}"
    if session.check(is_held(status), f"pacing does not hold the thread: {evidence}"):
        session.equal(status["debugger"]["attaches"], 0, "the attaches before the dump")
        session.equal(status["pacing"].get("bound"), None, "the bound")
        check_finding(session, job.dump(), "spin-wait", job, ("address", "value"))
    check_not_fewer(session, job, bare)


@test(
    cases={f"{mix}_1": (mix, 1) for mix in MIXES}
    | {f"{mix}_{streams}": (mix, streams) for mix, most in SPREADS.items() for streams in (9, most)}
)
def mix(session, *arguments):
    check_held_and_explained(session, *fill(session, *arguments))


@test()
def one_of_many_streams_takes_all(session):
    check_not_fewer(session, *fill(session, "L", 12, 20))


@test(cases={"half": ("0.5x",), "double": ("2x",)})
def users_scale(session, scale):
    check_held_and_explained(session, *fill(session, "L", 1, scale=scale))


@test()
def no_room_to_add(session):
    job, bare = fill(session, "L", 1, scale="4x")
    status = job.json("status")
    session.check(not is_held(status), f"a thread is held: {status.get('calls')}")
    session.check(status["pacing"].get("reason"), f"no reason in {status['pacing']}")
    check_not_fewer(session, job, bare)


@test()
def bound_lets_a_call_through(session):
    job = session.hang("spin_flag", "--behind", "5000", run=["--pacing-bound", "1s"])
    status = job.wait_for_status("an overrun", lambda status: status["pacing"]["overruns"])
    session.equal(status["pacing"]["bound"], 1, "the bound")
    session.equal(status["debugger"]["attaches"], 0, "the attaches")
    job.release()


@test(slow=True)
def training_runs_ahead(session):
    job = session.hang("train.py", "behind")
    wait_until_held(job)
    report = job.dump()
    check_kernel(session, report, "await_sequence", 2)
    check_finding(session, report, "spin-wait", job, ("address", "value"))
    job.release()
    session.equal(job.fact("unchanged"), "True", "whether the epoch's result is unchanged")
