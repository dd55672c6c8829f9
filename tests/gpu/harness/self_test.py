"""A run on a GPU is worth something only if the harness can fail, time out and clean up."""

import contextlib
import io
import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from . import threads
from .registry import Test
from .runner import Runner


class HarnessTest(unittest.TestCase):
    def setUp(self):
        self.stage = Path(tempfile.mkdtemp(dir="/tmp"))
        self.addCleanup(shutil.rmtree, self.stage)
        self.stage.chmod(0o755)
        for part in ("bin", "examples", "results"):
            (self.stage / part).mkdir()
        shutil.copy(os.environ["CONFINE"], self.stage / "bin")

    def run_test(self, body, timeout=60, budget=60):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            passed = Runner(self.stage, budget).run(
                [Test("a.b", body, (), False, False, timeout)], 1
            )
        return passed, printed.getvalue()

    def test_subjects_run_unprivileged_under_a_filter(self):
        def body(session):
            shell = session.spawn("sh", ["sh", "-c", "echo user: $(id -u); read line"])
            self.assertNotEqual(shell.fact("user"), 0)
            self.assertEqual(shell.proc_status()["Seccomp"], ["2"])
            shell.release()

        passed, printed = self.run_test(body)
        self.assertTrue(passed, printed)

    def test_every_failed_check_is_shown(self):
        def body(session):
            session.equal(1, 2, "the first")
            session.spawn("false", ["false"]).wait_for("ready")

        passed, printed = self.run_test(body)
        self.assertFalse(passed)
        self.assertIn("the first is 1, not 2", printed)
        self.assertIn("false ended with 1 before 'ready'", printed)

    def test_a_timeout_kills_the_subject_and_says_what_was_awaited(self):
        subjects = []

        def body(session):
            subjects.append(session.spawn("sleep", ["sleep", "600"]))
            subjects[0].wait_for("ready")

        passed, printed = self.run_test(body, timeout=2)
        self.assertFalse(passed)
        self.assertIn("waiting for 'ready' from sleep", printed)
        self.assertFalse(subjects[0].running)

    def test_a_blocked_thread_shows_the_code_on_its_stack(self):
        sleeper = subprocess.Popen(["sleep", "600"])
        self.addCleanup(sleeper.wait)
        self.addCleanup(sleeper.kill)
        try:
            Path(f"/proc/{sleeper.pid}/syscall").read_text()
        except OSError as refusal:
            self.skipTest(str(refusal))
        deadline = time.monotonic() + 60
        while not re.search(r"libc\S*\+0x.* sleep\+0x", threads.describe(sleeper.pid)):
            self.assertLess(time.monotonic(), deadline, threads.describe(sleeper.pid))
            time.sleep(0.01)

    def test_tests_that_need_the_gpu_alone_come_last(self):
        order = []

        def slow_and_alone(session):
            order.append("starts")
            session.wait_for_turn()
            order.append("alone")

        def shared(session):
            session.until("the slow test's start", lambda: order)
            order.append("shared")

        tests = [
            Test("a.quick", lambda session: order.append("alone"), (), False, True, 60),
            Test("a.slow", slow_and_alone, (), True, True, 60),
            Test("a.shared", shared, (), False, False, 60),
        ]
        with contextlib.redirect_stdout(io.StringIO()):
            self.assertTrue(Runner(self.stage, 60).run(tests, 1))
        self.assertEqual(order, ["starts", "shared", "alone", "alone"])

    def test_a_spent_budget_is_no_pass(self):
        passed, printed = self.run_test(lambda session: None, budget=0)
        self.assertFalse(passed)
        self.assertIn("not run: a.b", printed)
