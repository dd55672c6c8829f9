"""The watchdog reports each stall once, and leaves healthy jobs alone."""

import signal
import time

from .expectations import check_finding, reports_in, wait_for_report
from .harness import test

WATCHDOG = ["--watchdog", "1s"]
# Longer than the two periods that the watchdog may take.
QUIET_SECONDS = 3.5


def check_stays_quiet(session, job, reports=0, seconds=QUIET_SECONDS):
    time.sleep(seconds)
    session.equal(job.json("status")["watchdog"]["reports"], reports, "the number of reports")
    session.equal(len(reports_in(session)), reports, "the number of files")


@test(
    cases={
        "last_queued": ("spin_flag", "spin-wait"),
        "full_queue": ("spin_flag", "spin-wait", "--behind", "5000"),
        "graph": ("spin_graph", "spin-wait"),
        "stream": ("stream_value", "stream-wait"),
    }
)
def reports_once(session, program, kind, *arguments):
    job = session.hang(program, *arguments, run=WATCHDOG, env={"RANK": 3, "WORLD_SIZE": 4})
    report = wait_for_report(session)
    check_finding(session, report, kind, job, ("address", "value"))
    session.equal(report["trigger"], "watchdog", "the trigger")
    session.contains(reports_in(session)[0].name, f"-{job.pid}-rank3-", "the file's name")
    health, notes = report["devices"][0].get("health"), report["notes"]
    session.check(health or "NVML did not answer" in str(notes), f"no health: {notes}")
    job.wait_for(".*Cause: .*")
    check_stays_quiet(session, job, reports=1)
    job.release()


@test()
def second_stall_and_command(session):
    job = session.puppet("spin", run=[*WATCHDOG, "--on-report", 'echo "the command got $1"'])
    saved = job.wait_for(r".*the command got (.*warpspy)")[1]
    session.equal([saved], [str(path) for path in reports_in(session)], "the command's argument")
    job.do("release", "spin")
    session.until("a second report", lambda: len(reports_in(session)) == 2)
    job.do("release")
    job.exits_cleanly()


@test()
def on_signal(session):
    job = session.hang("spin_flag", run=["--signal", "USR2"])
    job.signal(signal.SIGUSR2)
    report = wait_for_report(session)
    session.equal(report["trigger"], "signal", "the trigger")
    check_finding(session, report, "spin-wait")
    job.release()


@test(
    cases={
        "idle": ("idle_input",),
        "never_synchronized": ("idle_worker",),
        "ignored": ("spin_flag", "--ignore", "await_*"),
    }
)
def quiet(session, program, *options):
    job = session.hang(program, run=[*WATCHDOG, *options])
    check_stays_quiet(session, job)
    job.release()


@test(slow=True)
def training_with_graphs(session):
    bare = session.start("train.py", "graphs", agent=False)
    job = session.hang("train.py", "graphs", run=["--watchdog", "2s"])
    bare.release()
    check_stays_quiet(session, job, seconds=2 * QUIET_SECONDS)
    job.release()
    session.equal(job.fact("digests"), bare.fact("digests"), "the losses' and weights' digest")


@test()
def capture_survives_report(session):
    job = session.puppet("tick", "spin", "capture", run=WATCHDOG)
    check_finding(session, wait_for_report(session), "spin-wait")
    job.do("replay")
    job.exits_cleanly()


@test(alone=True)
def dependent_launches_overlap(session):
    for agent in (False, True):
        job = session.start("overlap", agent=agent, run=WATCHDOG)
        job.ends_with(0)
        session.equal(job.fact("first_missed"), 0, f"the first pair apart in {job.label}")
