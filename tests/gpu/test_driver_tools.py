"""The profiler and the driver's core dumps, which an attach would end, outlast being looked at."""

import time

from .expectations import check_finding, wait_for_report
from .harness import Skip, test

MOVING_DUMPS = 5
CORE_SECONDS = 15
SETTLED_SECONDS = 1
RACES, RACE_STEP_SECONDS = 6, 0.01


def check_host_look_after_profile(session, job):
    session.until("the hang", lambda: job.output.count("ready\n") == 2)
    job.wait_for_status("a blocked call", lambda status: status.get("calls"))
    log = job.output
    report = job.json("dump")
    session.contains(report.get("unavailable"), "CUPTI", f"the reason, with look {report['look']}")
    session.check(report["launches"] and report["calls"], "the host's side is missing")
    session.equal(job.attaches(), 0, "the attaches after the profile")
    session.equal(job.output.removeprefix(log), "", "what the dump added to the job's log")


@test(slow=True, timeout=90)
def profiler_between_dumps(session):
    bare = session.start("train.py", "profile", agent=False)
    job = session.hang("train.py", "profile-later")
    for _ in range(MOVING_DUMPS):
        check_finding(session, job.dump(look="moving"), "progressing")
    session.equal(job.attaches(), 0, "the attaches")
    job.send()
    session.check(bare.fact("kernels") > 0, "the profiler sees no kernels even without the agent")
    session.equal(job.fact("kernels"), bare.fact("kernels"), "the kernels profiled")
    check_host_look_after_profile(session, job)
    job.release()


def size_once_written(job, core):
    """The driver writes the file beside the program, and may abort that at the end."""
    deadline, size = time.monotonic() + CORE_SECONDS, 0
    while time.monotonic() < deadline:
        time.sleep(SETTLED_SECONDS)
        running, before = job.running, size
        size = core.stat().st_size if core.exists() else 0
        if not running or 0 < size == before or "faulted" in job.output and not size:
            break
    return size


@test(alone=True, timeout=90, cases={scope: (scope,) for scope in ("global", "late", "context")})
def core_dumps_enabled_by_a_call(session, scope):
    cores = [session.scratch / name for name in ("bare.core", "watched.core")]
    options = {"confine": ["--no-filter"], "run": ["--watchdog", "1s"]}
    bare = session.hang("core_dumps", scope, cores[0], agent=False, **options)
    bare.send()
    if bare.fact("enabling"):
        raise Skip(f"needs a driver that takes this call: {bare.output[-200:]!r}")
    wanted = size_once_written(bare, cores[0])
    job = session.hang("core_dumps", scope, cores[1], **options)
    report = wait_for_report(session)
    session.check(report.get("unavailable"), f"no reason in a report with look {report['look']}")
    session.equal(job.attaches(), 0, "the attaches")
    job.send()
    size = size_once_written(job, cores[1])
    evidence = f"{size} bytes, and {wanted} with no agent: {job.output[-200:]!r}"
    session.check(size >= wanted / 2, f"the core dump has {evidence}")
    session.equal("faulted" in job.output, "faulted" in bare.output, "whether the job went on")


@test(alone=True)
def core_dump_during_a_report(session):
    """The fault comes while the watchdog reads the GPU's health."""
    for attempt in range(RACES):
        core = session.scratch / f"{attempt}.core"
        options = {"confine": ["--no-filter"], "run": ["--watchdog", "200ms"]}
        job = session.hang("core_dumps", "global", core, **options)
        job.wait_for(".*queued work has not moved.*")
        time.sleep(attempt * RACE_STEP_SECONDS)
        job.send()
        job.wait()
        session.check(core.exists() and core.stat().st_size, f"no core dump: {job.output[-200:]!r}")
