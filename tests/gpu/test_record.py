"""What a process leaves behind when it dies."""

import signal
import time

from .expectations import location
from .harness import test

SILENT_SECONDS = 5
SCREEN_LINES = 24


def kill_after_silence(job):
    time.sleep(SILENT_SECONDS)
    job.signal(signal.SIGKILL)
    job.ends_with(-signal.SIGKILL)


@test(slow=True)
def sleeper_is_killed(session):
    job = session.hang("sleeper.py")
    kill_after_silence(job)
    screen = session.cli("show", session.folder).splitlines()[:SCREEN_LINES]
    session.contains(screen[0], "ended", "the first line")
    session.contains("\n".join(screen), location("sleeper.py", "asleep"), "the first screen")
    report = session.json("show", session.sockets)
    session.equal(report["ended"]["how"], "killed", "the end")
    session.equal(report["look"], "idle", "the look")
    session.check(report["launches"], "the record has no launches")
    deaths = session.json("ps")["ended"]
    session.equal([death["pid"] for death in deaths], [job.pid], "the deaths")


@test()
def hung_kernel_is_killed(session):
    job = session.hang("spin_flag")
    kill_after_silence(job)
    report = session.json("show", session.folder)
    session.equal(report["ended"]["how"], "killed", "the end")
    session.check(any(stream["confirmed_busy"] for stream in report["streams"]), "no busy stream")
    session.equal(report["launches"][-1]["finished"], False, "whether the last launch finished")


@test()
def clean_exit_leaves_nothing(session):
    job = session.hang("spin_flag")
    session.until("a stall snapshot", lambda: list(session.folder.glob("*.stall")))
    session.equal(job.attaches(), 0, "the number of attaches")
    session.equal(session.json("ps")["ended"], [], "the deaths")
    job.release()
    left = [*session.folder.glob("warpspy-*"), *session.sockets.iterdir()]
    session.equal(left, [], "what is left")
