"""Green contexts, and events that cover a whole context."""

from .expectations import check_finding, check_kernel
from .harness import test

WARPS = 2


@test()
def a_hang_is_dumped(session):
    job = session.hang("green", "hang")
    job.wait_for_status("a thread that waits", lambda status: status.get("calls"))
    report = job.dump()
    check_kernel(session, report, "await_value", WARPS)
    check_finding(session, report, "spin-wait", job, ("address",))
    job.release()


@test()
def a_healthy_job_finishes_while_dumped(session):
    job = session.start("green", "order")
    job.fact("rounds")
    job.json("dump")
    job.json("dump", "--warps")
    job.wait_for("done")
    job.release()
