"""Runs tests side by side, each under a time limit and all under one budget."""

import collections
import contextlib
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

from .session import Failure, Session, Skip

SHOWN_FAILURES = 3
SLOW_WORKERS = 8
SHORTEST_USEFUL_SECONDS = 2


def run_limited(session, limit, body, *arguments):
    """Calls `body`, and leaves what went wrong in session.failures. Only Skip escapes."""
    session.limit_time(limit)
    try:
        body(session, *arguments)
    except Skip:
        raise
    except Exception as problem:
        session.note(traceback.format_exc())
        frames = traceback.extract_tb(problem.__traceback__)
        place = f"{frames[-1].name}:{frames[-1].lineno}"
        message = str(problem) if isinstance(problem, Failure) else f"{problem!r} in {place}"
        session.check(session.timed_out, message)
    finally:
        session.close()


class Runner:
    def __init__(self, stage, budget, long=False):
        self.stage = stage
        self.long = long
        self.started = time.monotonic()
        self.deadline = self.started + budget
        self.outcomes = collections.defaultdict(list)
        self._lock = threading.Lock()
        self._gpu = threading.Lock()
        self._sessions = []

    def say(self, text):
        with self._lock, (self.stage / "results" / "summary.txt").open("a") as summary:
            print(text, flush=True)
            print(text, file=summary)

    def run_one(self, test):
        def seconds_left():
            return max(0, min(test.timeout, self.deadline - time.monotonic()))

        def take_turn():
            nonlocal started
            waited_since = time.monotonic()
            turn.enter_context(self._gpu)
            started += time.monotonic() - waited_since
            return seconds_left()

        started = time.monotonic()
        with contextlib.ExitStack() as turn:
            if test.alone and not test.slow:
                take_turn()
            if seconds_left() < SHORTEST_USEFUL_SECONDS:
                self.outcomes["not run"].append(test.name)
                return
            session = Session(self.stage, test.name, take_turn, self.long)
            self._sessions.append(session)
            try:
                run_limited(session, seconds_left(), test.body, *test.arguments)
                outcome, remarks = ("FAILED" if session.failures else "passed"), session.failures
            except Skip as reason:
                outcome, remarks = "skipped", [str(reason)]
        self.outcomes[outcome].append(test.name)
        heading = f"{outcome:7} {time.monotonic() - started:5.1f} s  {test.name}"
        self.say("\n        ".join([heading, *(text[:600] for text in remarks[:SHOWN_FAILURES])]))

    def run(self, tests, jobs):
        """Returns whether every test ran and none failed."""
        # Framework tests spend most of their time importing, so they have workers of their own.
        with (
            ThreadPoolExecutor(jobs) as quick,
            ThreadPoolExecutor(SLOW_WORKERS) as slow,
            ThreadPoolExecutor(len(tests)) as alone,
        ):
            try:
                with self._gpu:
                    last = [alone.submit(self.run_one, test) for test in tests if test.alone]
                    shared = [(slow if t.slow else quick, t) for t in tests if not t.alone]
                    for task in [pool.submit(self.run_one, test) for pool, test in shared]:
                        task.result()
                for task in last:
                    task.result()
            except KeyboardInterrupt:
                self.deadline = 0
                for session in self._sessions:
                    session.abort()
        self.summarize()
        return not self.outcomes["FAILED"] and not self.outcomes["not run"]

    def summarize(self):
        counts = ", ".join(f"{len(names)} {outcome}" for outcome, names in self.outcomes.items())
        for outcome in ("FAILED", "skipped", "not run"):
            if names := self.outcomes.get(outcome):
                self.say(f"{outcome}: {' '.join(sorted(names))}")
        self.say(f"{counts} in {time.monotonic() - self.started:.0f} s")
