"""A real hang gets its verdict with no flag, whichever call its thread is blocked in."""

import time

from .expectations import check_finding
from .harness import test

# A call that may or may not wait for the GPU counts as waiting only after half a second.
SETTLING_SECONDS = 1
WARNING = "was running when the debugger attached"


def check_verdict(session, job):
    job.fact("value")
    time.sleep(SETTLING_SECONDS)
    session.note(f"calls: {job.json('status').get('calls')}")
    session.check("returned" not in job.output, "the call did not block, so this tests nothing")
    check_finding(session, job.dump(), "spin-wait", job, ("address", "value"))
    job.release()


KINDS = ("free", "download", "event", "module_load", "first_launch", "heartbeat")


# These run first, when starting CUDA beside all the frameworks can take 20 s.
@test(timeout=60, cases={kind: (kind,) for kind in KINDS})
def call(session, kind):
    check_verdict(session, session.hang("blocked", kind))


@test(timeout=60)
def launch_blocking(session):
    check_verdict(session, session.hang("blocked", "launch", env={"CUDA_LAUNCH_BLOCKING": 1}))


@test(slow=True, cases={"after_backward": ("backward",), "new_operator": ("new-operator",)})
def pytorch(session, mode):
    check_verdict(session, session.hang("train.py", mode))


@test(timeout=60)
def not_at_all_needs_force(session):
    job = session.hang("blocked", "input")
    for options in ([], ["--warps"]):
        report = job.dump(*options, look="refused")
        session.equal(report.get("releasing_thread"), job.pid, "the thread that could release it")
        session.contains(report["unavailable"], str(job.pid), "the reason")
        session.check(report["launches"], "the host's side is missing")
    refusal = job.json("pause", status=None)
    session.equal(refusal.get("error", {}).get("kind"), "unsafe", f"the error in {refusal}")
    session.equal(job.attaches(), 0, "the attaches before forcing")
    check_finding(session, job.dump("--force"), "spin-wait", job, ("address", "value"))
    job.wait_for_state("standby")
    session.check(WARNING not in job.output, "a warning before any work was queued")
    job.send()
    job.wait_for("queued")
    job.wait_for(f".*{WARNING}.*")
    job.release()
    session.equal(job.output.count(WARNING), 1, "the number of warnings")
