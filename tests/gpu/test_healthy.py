"""Programs that wait for later work finish, whatever looks at them meanwhile."""

import collections
import functools
import itertools
import json
import signal
import time

from .expectations import reports_in
from .harness import test
from .nccl import start_rank

KINDS = (
    "late_signal",
    "polling",
    "known_thread",
    "new_thread",
    "persistent",
    "deep_queue",
    "after_burst",
    "dependent_chain",
    "other_stream",
)
ON_ONE_QUEUE = ("destroyed_stream", "download_behind", "late_signal")
HOLD_MILLISECONDS = 3500
# Attaches without a pause can slow a job down a lot. One that is deadlocked stays so without them.
OBSERVED_SECONDS, PATIENCE_SECONDS = 12, 25
SIGNAL_SECONDS = 0.4
WATCHDOG = ["--watchdog", "500ms"]
SIGNAL = ["--signal", "USR2"]
ATTACH_LIMIT = 8


class Dumps:
    """Starts a dump of each job as soon as its last has ended, with each of `options` in turn."""

    def __init__(self, session, *options):
        self.session = session
        self.options = collections.defaultdict(lambda: itertools.cycle(options))
        self.clients = collections.defaultdict(list)

    def again(self, key, *target):
        clients = self.clients[key]
        if not clients or not clients[-1].running:
            arguments = [*target, *next(self.options[key])]
            clients.append(self.session.background("dump", "--json", *arguments))

    def __call__(self, jobs):
        for job in jobs:
            self.again(job.pid, "-p", job.pid)

    def reports(self, key):
        for client in self.clients[key]:
            client.ends_with(0)
        return [json.loads(client.output or "{}") for client in self.clients[key]]

    def looks(self, job):
        return [report.get("look") for report in self.reports(job.pid)]


class DumpsOfAll(Dumps):
    def __call__(self, jobs):
        self.again(None, "--all", "-o", self.session.scratch / f"all-{len(self.clients[None])}")

    @functools.cached_property
    def saved(self):
        self.reports(None)
        files = sorted(self.session.scratch.glob("all-*/*.warpspy"))
        return [self.session.json("show", path, quiet=True) for path in files]

    def looks(self, job):
        return [report["look"] for report in self.saved if report["pid"] == job.pid]


class Reports:
    """Leaves the looking to the agents, and signals them if they are to be."""

    def __init__(self, session, signalled):
        self.session = session
        self.next_signal = 0 if signalled else float("inf")

    def __call__(self, jobs):
        if time.monotonic() >= self.next_signal:
            self.next_signal = time.monotonic() + SIGNAL_SECONDS
            for job in jobs:
                job.signal(signal.SIGUSR2)

    def looks(self, job):
        files = [path for path in reports_in(self.session) if f"-{job.pid}-" in path.name]
        return [self.session.json("show", path, quiet=True)["look"] for path in files]


def observe(session, jobs, *observers):
    """Lets the paused jobs go, and observes them. Returns those of them, by name, that are done."""

    def unfinished():
        return [job for job in jobs.values() if job.running and "\ndone\n" not in job.output]

    for job in jobs.values():
        job.send()
    for job in jobs.values():
        job.wait_for("waiting")
    started = time.monotonic()
    while unfinished() and (elapsed := time.monotonic() - started) < PATIENCE_SECONDS:
        for observer in observers if elapsed < OBSERVED_SECONDS else ():
            observer(unfinished())
        time.sleep(0.02)
    done = {name: job for name, job in jobs.items() if "\ndone\n" in job.output}
    for name in jobs.keys() - done.keys():
        status = jobs[name].json("status", "--timeout", 2, status=None)
        evidence = {field: status.get(field) for field in ("debugger", "pacing", "calls", "error")}
        session.check(False, f"{name} did not finish: {evidence} {jobs[name].output[-300:]!r}")
    return done


def check_result(session, name, job):
    session.equal(job.fact("result"), "cudaSuccess", f"the result of {name}")
    session.equal(job.fact("ran"), job.fact("launched"), f"the kernels that {name} ran")


OBSERVERS = {
    "dump": (lambda session: Dumps(session, []), []),
    "dump_warps": (lambda session: Dumps(session, ["--warps"]), []),
    "dump_all": (lambda session: DumpsOfAll(session, []), []),
    "watchdog": (lambda session: Reports(session, signalled=False), WATCHDOG),
    "signal": (lambda session: Reports(session, signalled=True), SIGNAL),
}


@test(alone=True, timeout=60, cases=OBSERVERS)
def observed(session, make_observer, options):
    def start(kind, *more):
        arguments = ["--pause", kind, HOLD_MILLISECONDS]
        return session.start("healthy", *arguments, run=[*options, *more], label=kind)

    jobs = {kind: start(kind) for kind in KINDS}
    jobs["persistent and ignored"] = start("persistent", "--ignore", "await_later_work*")
    for job in jobs.values():
        job.wait_for("paused")
    observer = make_observer(session)
    done = observe(session, jobs, observer)
    looks = {name: observer.looks(job) for name, job in done.items()}
    session.note(f"looks: {looks}")
    if "late_signal" in done:
        session.contains(looks["late_signal"], "refused", "the looks at late_signal")
    for name, job in done.items():
        check_result(session, name, job)
        job.send()
    for job in done.values():
        job.ends_with(0)


@test(cases={kind: (kind,) for kind in KINDS})
def preloaded(session, kind):
    job = session.start("healthy", kind, 200)
    check_result(session, kind, job)
    session.equal(job.attaches(), 0, "the attaches")
    session.check("warpspy" not in job.output, f"the agent wrote in the log: {job.output!r}")
    job.release()


@test(alone=True, timeout=10, cases={kind: (kind,) for kind in ON_ONE_QUEUE})
def one_queue(session, kind):
    for agent in (False, True):
        settings = {"CUDA_DEVICE_MAX_CONNECTIONS": 1}
        job = session.start("healthy", kind, 200, agent=agent, env=settings)
        check_result(session, kind, job)
        job.release()


@test(slow=True, alone=True, timeout=90, cases={"observed": (True,), "preloaded": (False,)})
def pipeline(session, watched):
    options = [*WATCHDOG, *SIGNAL] * watched
    ranks = {f"rank {n}": start_rank(session, n, "pipeline.py", run=options) for n in range(2)}
    for rank in ranks.values():
        rank.wait_for("paused")
    session.wait_for_turn()
    dumps = Dumps(session, [], ["--warps"])
    observers = [dumps, DumpsOfAll(session, []), Reports(session, signalled=True)] * watched
    done = observe(session, ranks, *observers)
    for name, rank in done.items():
        session.equal(rank.fact("total"), rank.fact("wanted"), f"the total of {name}")
        if watched:
            looks = [look for observer in observers for look in observer.looks(rank)]
            session.note(f"looks at {name}: {looks}")
            session.contains(looks, "refused" if name == "rank 0" else "gpu", f"looks at {name}")
    for rank in done.values():
        rank.send()
    for rank in done.values():
        rank.ends_with(0)


@test(slow=True, timeout=90)
def watchdog_learns_of_long_kernels(session):
    job = session.start("healthy", "slow_kernels", 600, run=["--watchdog", "200ms"])
    check_result(session, "slow_kernels", job)
    attaches = job.attaches()
    session.check(attaches <= ATTACH_LIMIT, f"{attaches} attaches for 30 kernels")
    job.release()
