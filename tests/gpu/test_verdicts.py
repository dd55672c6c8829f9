"""Each example gets the right first finding: with and without lines, and with a full queue."""

from .expectations import check_finding, marked, places, wait_until_held
from .harness import test

MBARRIER = ("phase", "expected_arrivals", "pending_arrivals", "pending_bytes")
RESIDENCY = ("resident_blocks", "total_blocks")
WORD = ("address", "value")

# The kind, the fields whose values the example prints, and fields with fixed values.
VERDICTS = {
    "mbarrier_bytes": ("mbarrier-wait", MBARRIER, {}),
    "mbarrier_arrivals": ("mbarrier-wait", MBARRIER, {}),
    "mbarrier_phase": ("mbarrier-wait", MBARRIER, {}),
    "barrier_ids": ("barrier-wait", (), {"barriers": [1, 2]}),
    "barrier_count": ("barrier-wait", (), {"barriers": [0, 3], "exited_warps": [4]}),
    "grid_barrier": ("not-resident", RESIDENCY, {"limited_by": "threads"}),
    "grid_generation": ("not-resident", RESIDENCY, {"limited_by": "shared-memory"}),
    "spin_flag": ("spin-wait", WORD, {"compared_with": "0x2a", "argument": 0}),
    "spin_lock": ("spin-wait", WORD, {"blocks": 7}),
    "spin_lane": ("spin-wait", WORD, {"lanes": "0x20", "argument": 1}),
    "spin_graph": ("spin-wait", WORD, {"graph": True}),
    "fill_gpu": ("spin-wait", WORD, {}),
    "cluster_branch": ("cluster-wait", (), {"missing_blocks": [[1, 0, 0]]}),
    "cluster_order": ("cluster-wait", (), {"missing_blocks": [[3, 0, 0]]}),
    "stream_value": ("stream-wait", WORD, {"operation": "value"}),
    "stream_event": ("stream-wait", WORD, {}),
    "stream_callback": ("stream-wait", (), {"operation": "callback"}),
    "slow_matmul": ("progressing", (), {}),
    "slow_chase": ("progressing", (), {}),
    "slow_waves": ("progressing", (), {}),
    "slow_steps": ("progressing", (), {}),
    "idle_input": ("idle", (), {}),
    "idle_worker": ("idle", (), {}),
    "unknown_nan": ("unknown", (), {}),
    "unknown_stale": ("unknown", (), {}),
}
LARGE = ("grid_barrier", "grid_generation", "fill_gpu", "slow_waves")
# A dump of these has no reason to attach, unless it is asked for warps.
HOST_LOOKS = {"slow_steps": "moving", "idle_input": "idle", "idle_worker": "idle"}
WITHOUT_A_LINE = ("stream-wait", "progressing", "idle", "unknown")


def cases(*left_out):
    """The examples, but for the names and kinds `left_out`."""
    return {name: (name,) for name, row in VERDICTS.items() if not {name, row[0]} & set(left_out)}


def check_verdict(session, job, name, recording):
    kind, facts, fields = VERDICTS[name]
    if look := HOST_LOOKS.get(name):
        check_finding(session, job.dump(name=f"{recording}-host", look=look), kind)
        session.equal(job.attaches(), 0, "the attaches")
    report = job.dump(*["--warps"] * bool(look), name=recording)
    finding = check_finding(session, report, kind, job, facts)
    for field, value in fields.items():
        session.equal(finding.get(field), value, field)
    session.equal(session.json("show", job.snapshot)["findings"], report["findings"], "when saved")
    session.contains(session.cli("show", job.snapshot), "\n", "the text form")
    return report


@test(cases=cases(), alone=LARGE)
def lines(session, name):
    job = session.hang(name)
    report = check_verdict(session, job, name, name)
    if VERDICTS[name][0] not in WITHOUT_A_LINE:
        session.contains(places(report), marked(f"{name}.cu", "waits here"), "the stacks")
    job.release()


@test(cases=cases(), alone=LARGE)
def plain(session, name):
    job = session.hang(f"plain/{name}")
    check_verdict(session, job, name, f"{name}-plain")
    job.release()


@test(cases=cases("idle", "unknown", "slow_steps"), alone=LARGE)
def queued(session, name):
    job = session.hang(f"plain/{name}", "--behind", "5000")
    wait_until_held(job)
    check_verdict(session, job, name, f"{name}-queued")


@test(slow=True, cases={"lines": (False,), "plain": (True,)})
def triton(session, plain):
    settings = {"TRITON_DISABLE_LINE_INFO": int(plain), "TRITON_CACHE_DIR": session.scratch}
    job = session.hang("spin_triton.py", env=settings)
    report = job.dump(name="spin_triton" + "-plain" * plain)
    check_finding(session, report, "spin-wait", job, WORD)
    if not plain:
        session.contains(places(report), marked("spin_triton.py", "waits here"), "the stacks")
    job.release()
