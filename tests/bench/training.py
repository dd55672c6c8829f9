"""What standby with the watchdog costs a launch-bound PyTorch job."""

import json
import statistics
import time

from .comparison import Paired, Resampled
from .standby import NO_MARKERS, WATCHDOG, start_copies
from .turns import pin, processors, read_pairs, take_pairs, take_turns

STEPS_A_BATCH, STEPS_A_SIDE = 20, 4  # as in train.py
PAIRS, FEW_PAIRS = 1200, 100
# Processes differ by about the target, each for all its life, so it takes many brief ones. Waves
# of them follow each other for as long as the row may take.
COPIES_A_LANE, ROUNDS, WAVE_MARGIN = 2, 20, 1.15
LANES = processors()[:-1][:7] or processors()  # the last is for all else


def start_lanes(session):
    return [
        session.start("train_forks.py", processor, COPIES_A_LANE, 1 + ROUNDS, run=WATCHDOG)
        for processor in LANES
    ]


def advance(lanes, prompt):
    for lane in lanes:
        lane.wait_for(prompt)
    for lane in lanes:
        lane.send()


def read_lane(session, lane):
    """Yields each fork's kind, its usual time, and that as a multiple of its lane's mean."""
    forks = json.loads(lane.fact("forks"))
    rounds = list(zip(*(fork["times"] for fork in forks), strict=True))[1:]
    for place, fork in enumerate(forks):
        multiple = statistics.median(times[place] / statistics.mean(times) for times in rounds)
        yield fork["kind"], statistics.median(fork["times"]) / 1e6, multiple


def check_agents(session, lanes):
    forks = [fork for lane in lanes for fork in json.loads(lane.fact("forks"))]
    watched = {fork["pid"] for fork in forks if fork["kind"] == "watched"}
    agents = session.json("ps", status=None, quiet=True)["agents"]
    busy = {agent["pid"] for agent in agents if agent.get("launches")}
    session.equal(busy, watched, "the processes whose agents saw launches")


def time_wave(session, lanes):
    """Returns what read_lane finds, and the next wave's lanes. Those import PyTorch while the
    driver starts these one by one."""
    advance(lanes, "imported")
    following = start_lanes(session)
    for lane in following:
        lane.wait_for("imported")
    advance(lanes, "started")
    check_agents(session, lanes)
    found = [fork for lane in lanes for fork in read_lane(session, lane)]
    for lane in lanes:
        lane.kill()
    return found, following


def training(session):
    lanes, forks, longest = start_lanes(session), [], 0
    while time.monotonic() + WAVE_MARGIN * longest < session.deadline or not forks:
        started = time.monotonic()
        found, lanes = time_wave(session, lanes)
        forks += found
        longest = max(longest, time.monotonic() - started)
    usual = statistics.median(measured for _, measured, _ in forks)
    watched, marked, disabled = (
        [usual * multiple for kind, _, multiple in forks if kind == wanted]
        for wanted in ("watched", "marked", "disabled")
    )
    whole = "Standby with watchdog, a PyTorch training step"
    calls = "Of that, the markers' driver calls"
    return [
        Resampled(whole, "ms", watched, "agent disabled", disabled, 0.5),
        Resampled(calls, "ms", marked, "agent disabled", disabled, None),
        Resampled("Of that, all else", "ms", watched, "those calls alone", marked, None),
    ]


def training_hooks(session):
    variants = {
        "watchdog": {"run": WATCHDOG},
        "unmarked": {"run": NO_MARKERS},
        "driver": {"agent": False},
    }
    jobs = start_copies(session, variants, len(LANES), "train.py", "timed")
    first = jobs["watchdog"][0]
    first.wait_for("ready")
    before = first.json("status")["launches"]
    take_turns(jobs, 0, 1)
    a_step = (first.json("status")["launches"] - before) // STEPS_A_BATCH
    session.check(a_step > 0, "the agent saw no launches")
    for copies in jobs.values():
        for job, processor in zip(copies, LANES, strict=True):
            pin(job, processor)

    def hooks(work, variant, fact, target, pairs=PAIRS, together=True):
        a_side = a_step * STEPS_A_SIDE
        groups = take_pairs(session, jobs[variant], pairs, fact, 1e6, a_side, together)
        return Paired(work, "ms", groups, target)

    def no_agent(work, fact, pairs):
        groups = read_pairs(jobs["driver"], pairs, fact, 1e6, together=True)
        return Paired(work, "ms", groups, baseline_name="without")

    return [
        hooks(f"The hooks' share of that step, of {a_step} launches", "watchdog", "step", 0.5),
        hooks("The same with no markers", "unmarked", "step", None),
        no_agent("The markers' driver calls, with no agent", "mark", PAIRS),
        no_agent("A control: each step made 3% longer, with no agent", "spin", 2 * FEW_PAIRS),
        # One at a time, or each would wait for its turn on the GPU.
        hooks(
            "The hooks' share of a step that reads its loss",
            "watchdog",
            "read",
            0.5,
            FEW_PAIRS,
            False,
        ),
    ]
