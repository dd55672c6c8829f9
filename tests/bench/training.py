"""What the agent costs a launch-bound PyTorch job."""

import json
import statistics

from .comparison import Resampled
from .turns import processors

TARGET_PERCENT, LOCATING_PERCENT = 1, 15
# Processes differ by about the target, each for all its life, so it takes many brief ones.
WAVES, COPIES_A_LANE, ROUNDS = 2, 2, 20
LANES = processors()[:-1][:7] or processors()  # the last is for all else


def start_lanes(session, lanes=LANES, kinds=("disabled", "default", "watched")):
    return [
        session.start("train_forks.py", processor, 1 + ROUNDS, *kinds * COPIES_A_LANE)
        for processor in lanes
    ]


def advance(lanes, prompt):
    for lane in lanes:
        lane.wait_for(prompt)
    for lane in lanes:
        lane.send()


def read_lane(session, lane):
    """Yields each fork's kind, its usual time, and that as a multiple of its lane's median."""
    forks = json.loads(lane.fact("forks"))
    rounds = list(zip(*(fork["times"] for fork in forks), strict=True))[1:]
    for place, fork in enumerate(forks):
        multiple = statistics.median(times[place] / statistics.median(times) for times in rounds)
        yield fork["kind"], statistics.median(fork["times"]) / 1e6, multiple


def check_agents(session, lanes):
    forks = [fork for lane in lanes for fork in json.loads(lane.fact("forks"))]
    enabled = {fork["pid"] for fork in forks if fork["kind"] not in ("disabled", "blocking")}
    agents = session.json("ps", status=None, quiet=True)["agents"]
    busy = {agent["pid"] for agent in agents if agent.get("launches")}
    session.equal(busy, enabled, "the processes whose agents saw launches")


def time_wave(session, lanes, is_last):
    """Returns what read_lane finds, and the next wave's lanes. Those import PyTorch while the
    driver starts these one by one."""
    advance(lanes, "imported")
    following = [] if is_last else start_lanes(session)
    for lane in following:
        lane.wait_for("imported")
    advance(lanes, "started")
    check_agents(session, lanes)
    found = [fork for lane in lanes for fork in read_lane(session, lane)]
    for lane in lanes:
        lane.kill()
    return found, following


def compare(forks, rows):
    usual = statistics.median(measured for _, measured, _ in forks)

    def times(wanted):
        return [usual * multiple for kind, _, multiple in forks if kind == wanted]

    return [
        Resampled(work, "ms", times(kind), "agent disabled", times("disabled"), target)
        for work, kind, target in rows
    ]


def training(session, length):
    lanes, forks = start_lanes(session), []
    for left in reversed(range(WAVES * length)):
        found, lanes = time_wave(session, lanes, is_last=left == 0)
        forks += found
    rows = [
        ("A PyTorch training step", "default", TARGET_PERCENT),
        ("The same with the watchdog", "watched", TARGET_PERCENT),
    ]
    return compare(forks, rows)


def faults(session, length):
    """One lane, since a blocking launch would wait for the other lanes' turns on the GPU."""
    kinds = ("disabled", "locating", "blocking") * length
    forks, _ = time_wave(session, start_lanes(session, LANES[:1], kinds), is_last=True)
    rows = [
        ("A training step with `--locate-faults`", "locating", LOCATING_PERCENT),
        ("With `CUDA_LAUNCH_BLOCKING=1` and no agent", "blocking", None),
    ]
    return compare(forks, rows)


def all_reduces(session, length):
    job = session.start("all_reduces.py", 4 * length, ROUNDS)
    found = json.loads(job.fact("times"))
    # Other processes' turns at the GPU only ever add to a call's time.
    times = {kind: [min(own) / 1e3 for own in ranks] for kind, ranks in found.items()}
    work, baseline = "The call of a small all-reduce", "NCCL's plugin off"
    return [Resampled(work, "µs", times["recorded"], baseline, times["unrecorded"], TARGET_PERCENT)]
