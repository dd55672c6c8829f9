"""Real NCCL jobs of several ranks on one GPU."""

import os
import signal
import time
from pathlib import Path

from .expectations import check_finding, location
from .harness import test
from .harness.bundle import make_folder
from .harness.process import Failure
from .nccl import start_rank

SCREEN_LINES = 24
HOLDUP, MISMATCH = "straggler", "collective-mismatch"
# The kind of finding, the culprit, the comment at its line, and what else the first screen says.
CASES = {
    "checkpoint": (HOLDUP, 0, "checkpoint", "Wait (straggler)"),
    "gloo": (HOLDUP, 2, "on the host", "barrier"),
    "new_group": (HOLDUP, 2, "on the host", "for other ranks on the host"),
    "pipeline": (HOLDUP, 2, "pipeline", "rank 1 waits to receive from rank 2"),
    "ddp_input": (HOLDUP, 1, "ddp_input", "reading a pipe"),
    "fsdp_queue": (HOLDUP, 3, "fsdp_queue", "holds up 3 ranks"),
    "graph": (HOLDUP, 1, "graph", "in the all-reduce at jobs.py"),
    "all_to_all": (HOLDUP, 3, "all_to_all", "from rank 3"),
    "ddp_stopped": ("unreachable", 1, None, "holds up 3 ranks"),
    "ddp_kernel": (HOLDUP, 1, None, "spin_flag.cu"),
    "skip": (MISMATCH, 2, "skip", "left out the all-reduce"),
    "size": (MISMATCH, 3, "size", "passed 2,048 float32"),
    "ddp_uneven": (MISMATCH, 1, "ddp_uneven", "called the broadcast"),
    "fsdp_branch": (MISMATCH, 1, "fsdp_branch", "left out the all-gather"),
    "fsdp_save": (MISMATCH, 0, "fsdp_save", "called the all-gather"),
    "order": (MISMATCH, 0, "order", "earlier steps"),
    "both_receive": (MISMATCH, 0, "both_receive", "called the receive"),
    "timeout": (HOLDUP, 0, "timeout", "it was sleeping"),
}
# These cannot recover, so each has a job of so many ranks.
FATAL = {
    "timeout": 2,
    "size": 4,
    "ddp_uneven": 3,
    "fsdp_branch": 2,
    "fsdp_save": 2,
    "order": 2,
    "both_receive": 2,
}


class Ranks:
    """One of the jobs of subjects/jobs.py."""

    def __init__(self, server, name, size, cases):
        self.server, self.session, self.name, self.size = server, server.session, name, size
        self.folder = make_folder(self.session.sockets / name, 0o700)
        self.tell("start", size, self.folder, *cases)

    def tell(self, command, *words):
        self.server.send(" ".join(map(str, [command, self.name, *words, "\n"])).encode())

    def wait_for(self, line):
        def is_printed():
            if f"{self.name} failed" in (output := self.server.output):
                raise Failure(output[output.index(f"{self.name} failed") :][:1000])
            return output.count(f"{line}\n") >= self.size

        self.session.until(f"{line!r} from each rank", is_printed)

    def dump(self, *arguments):
        return self.session.json("dump", "--all", *arguments, env={"WARPSPY_DIR": self.folder})

    def check_healthy(self, case):
        self.tell("run", case)
        self.wait_for(f"{case} running")
        for _ in range(2):
            roles = {finding["role"] for finding in self.dump("--quick")["findings"]}
            self.session.check("cause" not in roles, f"the healthy form of {case} got a cause")
        self.tell("stop")
        self.wait_for(f"{case} stopped")

    def check_broken(self, case):
        def dump_once_settled():
            started = time.monotonic()
            report = self.dump("-o", saved)
            self.session.note(f"{case}: the dump took {time.monotonic() - started:.2f} s")
            return report if report["findings"][0].get("waited", 0) >= 1 else None

        saved = self.session.folder / case
        self.wait_for(f"{case} broken")
        if case == "ddp_stopped":  # only now: the others' earlier steps need its proxy thread
            os.kill(int(self.server.fact(f"{self.name} pids").split()[1]), signal.SIGSTOP)
        report = self.session.until(f"a lasting wait in {case}", dump_once_settled)
        check_culprit(self.session, case, report, None if case == "ddp_stopped" else saved)
        looks = [s["report"]["look"] for s in report["states"] if s["activity"] == "collective"]
        self.session.check("gpu" not in looks, f"{case}: a waiting rank was attached to")


def check_culprit(session, case, report, folder):
    kind, culprit, marker, words = CASES[case]
    finding = report["findings"][0]
    session.equal((finding["kind"], finding["ranks"]), (kind, [culprit]), f"{case}: {finding}")
    screen = finding["summary"]
    if folder:
        screen = "\n".join(session.cli("show", folder).splitlines()[:SCREEN_LINES])
    session.contains(screen, words, f"the first screen of {case}")
    if case == "ddp_input":
        session.contains(screen, "all-reduce in the backward pass after jobs.py", "DDP's line")
    if marker:
        session.contains(screen, location("jobs.py", marker), f"the first screen of {case}")


def check_after_timeout(session, job):
    """The rank that waits times out, and a launcher then ends all that are left."""
    pids = job.server.fact("timeout pids").split()

    def has_ended(pid):
        tasks = list(Path(f"/proc/{pid}/task").iterdir())
        return len(tasks) == 1 and ") Z " in Path(f"/proc/{pid}/stat").read_text()

    job.server.wait_for(".*Watchdog caught collective operation timeout.*")
    session.until("the end of the rank that NCCL aborts", lambda: has_ended(pids[1]))
    job.tell("end")
    session.until("the job's end", lambda: all(map(has_ended, pids)))
    check_culprit(session, "timeout", session.json("show", job.folder), job.folder)


@test(
    slow=True,
    alone=True,
    timeout=150,
    cases={
        "groups": (["skip", "pipeline"], ["checkpoint", "gloo", "new_group", "pipeline", "skip"]),
        "models": (
            ["ddp_input", "fsdp_queue", "graph"],
            ["ddp_input", "fsdp_queue", "graph", "all_to_all", "ddp_stopped", "ddp_kernel"],
        ),
    },
)
def in_turn(session, healthy, cases):
    """One job is healthy in each of its shapes, and then goes through one hang after another."""
    job = Ranks(session.start("jobs.py"), "shared", 4, cases)
    job.wait_for("shared ready")
    session.wait_for_turn()
    for case in healthy:
        job.check_healthy(case)
    for case in cases:
        job.tell("break", case)
        job.check_broken(case)
        if case != cases[-1]:
            job.tell("release", case)
            job.wait_for(f"{case} recovered")


@test(slow=True, alone=True, timeout=150)
def fatal(session):
    server = session.start("jobs.py")
    jobs = {case: Ranks(server, case, size, [case]) for case, size in FATAL.items()}
    for case, job in jobs.items():
        job.wait_for(f"{case} ready")
    session.wait_for_turn()
    for case, job in jobs.items():
        job.tell("break", case)
    timed_out = jobs.pop("timeout")
    for case, job in jobs.items():
        job.check_broken(case)
        job.tell("end")
    check_after_timeout(session, timed_out)


def check_odd_rank(session, report, kind, running, others_running):
    finding = check_finding(session, report, kind)
    session.equal((finding.get("ranks"), finding.get("others")), ([1], [0]), "the two sides")
    session.contains(finding.get("running"), running, "what rank 1 runs")
    session.contains(finding.get("others_running"), others_running, "what rank 0 runs")


@test(
    slow=True,
    alone=True,
    cases={
        "absent": ("absent", "straggler", "", "AllReduce"),
        "stuck": ("stuck", "straggler", "await_sequence", "AllReduce"),
        "mismatch": ("mismatch", "collective-mismatch", "Broadcast", "Reduce"),
    },
)
def nccl(session, bug, *expected):
    ranks = [start_rank(session, rank, "ranks.py", bug) for rank in range(2)]
    for rank in ranks:
        rank.wait_for("paused")
    session.wait_for_turn()
    for rank in ranks:
        rank.send()
        rank.wait_for("ready")
    saved = session.folder / f"nccl-{bug}"
    launcher = ["--via", "env"] if bug == "absent" else []

    def dump_once_settled():
        report = session.json("dump", "--all", *launcher, "-o", saved)
        return report if report["findings"][0].get("waited", 0) >= 1 else None

    report = session.until("a lasting wait", dump_once_settled)
    check_odd_rank(session, report, *expected)
    check_odd_rank(session, session.json("show", saved), *expected)
    session.cli("show", saved)
    first, second = (rank["collective_launches"] for rank in report["ranks"])
    session.equal(first - second, int(bug == "absent"), "how many collectives rank 1 is behind")
    if bug == "stuck":
        check_finding(session, report["states"][0]["report"], "spin-wait")
