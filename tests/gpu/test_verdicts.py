"""Each example gets the right first finding: with and without lines, and with a full queue."""

from .expectations import check_finding, marked, places, wait_until_held
from .harness import test

MBARRIER = ("phase", "expected_arrivals", "pending_arrivals", "pending_bytes")
RESIDENCY = ("resident_blocks", "total_blocks")
REGISTERS = ("wanted_registers", "available_registers")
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
    "slow_swap": ("progressing", (), {"evidence": "memory"}),
    "register_budget": ("register-wait", REGISTERS, {"proven": True}),
    "grid_sync": ("grid-wait", ("arrivals", "total_blocks"), {"exited_blocks": 2, "proven": True}),
    "warp_shuffle": ("warp-wait", ("lanes", "missing_lanes"), {"warp": 1, "proven": True}),
    "barrier_beside": ("barrier-wait", (), {"barriers": [1, 2], "proven": True}),
    "spin_free": ("spin-wait", WORD, {"held_call": "cuMemFree", "proven": False}),
    "graph_value": ("stream-wait", WORD, {"graph": True, "current": "0x2"}),
    "graph_callback": ("stream-wait", (), {"graph": True, "function": "await_batch"}),
    "graph_loop": ("long-loop", (), {"graph": True}),
    "long_orbit": ("long-loop", (), {}),
    "endless_links": ("endless-loop", ("lanes",), {"reason": "links"}),
    "endless_stride": ("endless-loop", (), {"reason": "unchanged", "proven": True}),
    "endless_search": ("endless-loop", (), {"reason": "infinity"}),
    "idle_input": ("idle", (), {}),
    "idle_worker": ("idle", (), {}),
    "endless_nan": ("endless-loop", (), {"reason": "nan", "proven": True}),
    "endless_stale": ("endless-loop", (), {"reason": "invariant", "proven": True}),
}
LARGE = ("grid_barrier", "grid_generation", "fill_gpu", "slow_waves")
# A dump of these has no reason to attach, unless it is asked for warps.
HOST_LOOKS = {"slow_steps": "moving", "idle_input": "idle", "idle_worker": "idle"}
# A full queue tries the attach, which is the same for these as for the others.
UNQUEUED_KINDS = ("endless-loop", "long-loop", "register-wait", "grid-wait", "warp-wait")
VARIANTS = ("barrier_beside", "slow_swap", "spin_free", "graph_value", "graph_callback")
WITHOUT_A_LINE = ("stream-wait", "progressing", "idle", "long-loop", "endless-loop")


def cases(*left_out):
    """The examples, but for the names and kinds `left_out`."""
    return {name: (name,) for name, row in VERDICTS.items() if not {name, row[0]} & set(left_out)}


def check_verdict(session, job, name, recording):
    kind, facts, fields = VERDICTS[name]
    if "held_call" in fields:
        job.wait_for_status("the call", lambda status: len(status.get("calls", [])) == 2)
    if kind == "idle":
        job.wait_for_status("the end of its work", lambda status: not status["streams"])
    if look := HOST_LOOKS.get(name):
        check_finding(session, job.dump(name=f"{recording}-host", look=look), kind)
        session.equal(job.attaches(), 0, "the attaches")
    report = job.dump(*["--warps"] * bool(look), name=recording)
    finding = check_finding(session, report, kind, job, facts)
    for field, value in fields.items():
        session.equal(finding.get(field), value, field)
    waiting = {call["thread"] for call in report["calls"] if "Synchronize" in call["call"]}
    unwound = {thread["unwinding"] for thread in report["threads"] if thread["id"] in waiting}
    session.check(unwound <= {"whole"}, f"a waiting thread's stack is {unwound}")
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


@test(cases=cases(*VARIANTS), alone=LARGE)
def plain(session, name):
    job = session.hang(f"plain/{name}")
    check_verdict(session, job, name, f"{name}-plain")
    job.release()


@test(cases=cases("idle", "slow_steps", *UNQUEUED_KINDS, *VARIANTS), alone=LARGE)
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


@test(slow=True)
def triton_links(session):
    job = session.hang("endless_triton.py", env={"TRITON_CACHE_DIR": session.scratch})
    finding = check_finding(session, job.dump(), "endless-loop")
    session.equal(finding.get("values"), ["0x28", "0x50"], "the links")
    session.contains(session.cli("show", job.snapshot), "endless_triton.py:", "the text form")
    job.release()


@test()
def graph_event(session):
    """The thread waits for the graph's stream alone, so only a forced dump reads the word."""
    job = session.hang("graph_event")
    report = job.dump("--force")
    check_finding(session, report, "stream-wait", job, WORD)
    victim = report["findings"][-1]
    found = [victim.get(field) for field in ("role", "operation", "graph")]
    session.equal(found, ["victim", "event", True], "the graph's finding")
    job.release()
