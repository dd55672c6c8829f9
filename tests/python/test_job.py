"""An unchanged job under the real agent, on the stand-in driver, dumped by the real command."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import unittest

import probe
from probe import BUILD

JOB = os.path.join(os.path.dirname(os.path.abspath(__file__)), "job.py")
DEADLOCK = os.path.join(os.path.dirname(JOB), "deadlock.py")


def line_of(comment, path=JOB):
    with open(path) as source:
        return next(number for number, line in enumerate(source, 1) if comment in line)


def by_line(snapshot, comment):
    """The threads whose innermost frame of the user's is at that comment."""

    def place(thread):
        return next(
            (
                (f["file"], f["line"])
                for f in thread["frames"]
                if f["origin"] == "user" and f["python"]
            ),
            None,
        )

    return [thread for thread in snapshot["threads"] if place(thread) == (JOB, line_of(comment))]


class Job(unittest.TestCase):
    def start(self, *command, workers="", status=0, **variables):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.environment = dict(os.environ, WARPSPY_DIR=folder.name)
        standin = f"{BUILD}/tests/standin"
        variables.update(
            LD_PRELOAD=f"{BUILD}/lib/libwarpspy.so",
            LD_LIBRARY_PATH=f"{standin}:{standin}/debugger",
            WORKERS=workers,
        )
        self.job = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**self.environment, **variables},
        )
        self.addCleanup(lambda: self.assertEqual(self.job.returncode, status))
        self.addCleanup(self.job.communicate, timeout=probe.PATIENCE)
        self.assertEqual(self.job.stdout.readline(), b"ready\n")

    def warpspy(self, *arguments):
        command = [f"{BUILD}/bin/warpspy", *arguments]
        return subprocess.run(command, env=self.environment, stdout=subprocess.PIPE).stdout

    def dump(self, ready):
        def attempt():
            file = self.warpspy("dump", "--pid", str(self.job.pid), "-o", "-")
            snapshot = json.loads(file.split(b"\n")[1])
            return ready(snapshot) and snapshot

        return probe.until(attempt)

    def check_own_threads(self):
        def others_wait(snapshot):
            waiting = by_line(snapshot, "the lock's line") + by_line(snapshot, "the sleep's line")
            return [thread["activity"] for thread in waiting] == ["python-lock", "sleep"]

        self.dump(others_wait)
        os.write(self.job.stdin.fileno(), b"x")
        snapshot = self.dump(lambda found: self.reading(found, "the main line"))
        self.assertTrue(others_wait(snapshot))
        (main,) = by_line(snapshot, "the main line")
        self.assertEqual((main["id"], main["holds_gil"]), (self.job.pid, probe.HAS_GIL))
        self.assertEqual((main["activity"], main["files"][0]["kind"]), ("read", "pipe"))
        self.assertIn(main["unwinding"], ("whole", "inferred"))
        self.assertEqual(probe.functions(main)[0], "read")
        self.assertEqual([t for t in snapshot["threads"] if t["name"].startswith("warpspy")], [])
        self.assertEqual((snapshot["stack_copies"], snapshot["objects"]), ([], []))

    def reading(self, snapshot, comment):
        return [thread for thread in by_line(snapshot, comment) if thread["activity"] == "read"]

    def test_threads_and_workers(self):
        self.start(
            sys.executable, "-B", "-W", "ignore", JOB, "hunter2", workers="fork spawn forkserver"
        )
        snapshot = self.dump(lambda found: len(self.reading(found, "the worker's line")) == 3)
        self.check_own_threads()
        parents = {child["pid"]: child["parent"] for child in snapshot["children"]}
        workers = by_line(snapshot, "the worker's line")
        self.assertEqual(
            [parents[w["process"]] == self.job.pid for w in workers], [True, True, False]
        )
        self.assertEqual({w["files"][0]["kind"] for w in workers}, {"socket"})
        self.assertEqual({probe.functions(w)[0] for w in workers}, {"read"})
        report = json.loads(self.warpspy("dump", "--pid", str(self.job.pid), "--json"))
        self.assertIn(
            f'  File "{JOB}", line {line_of("the main line")} in main\n', report["python_stacks"]
        )
        self.assertNotIn("hunter2", json.dumps(snapshot["children"]))
        self.assertNotIn("load_batch", report["python_stacks"])
        self.assertNotIn("stack_copies", report)

    def deadlock(self, kind):
        """The text of a dump, once it has a cause on the host."""
        self.start(sys.executable, "-B", DEADLOCK, kind, status=-signal.SIGKILL)
        self.addCleanup(self.job.kill)

        def attempt():
            text = self.warpspy("dump", "--pid", str(self.job.pid)).decode()
            return "[host-deadlock]" in text and text

        return probe.until(attempt)

    def test_a_lock_taken_twice(self):
        again, first = (line_of(comment, DEADLOCK) for comment in ("takes it again", "holds it"))
        text = self.deadlock("lock")
        self.assertIn(f"waiting for a lock, at write_log deadlock.py:{again}, and no other", text)
        self.assertIn(f"← lock deadlock.py:{first} ← <module>", text)

    # It takes a second, and nothing in it but the GIL depends on the version.
    @unittest.skipUnless(probe.HAS_GIL and "LIBPYTHON" not in os.environ, "once is enough")
    def test_a_host_function_that_needs_the_gil(self):
        text = self.deadlock("callback")
        self.assertIn("wait for each other, through a host function", text)
        self.assertIn(f"callback deadlock.py:{line_of('waits for it', DEADLOCK)}", text)
        self.assertIn("waiting for the GIL, which the main thread holds", text)

    @unittest.skipUnless("LIBPYTHON" in os.environ, "no shared library")
    def test_a_shared_libpython(self):
        self.start(
            f"{BUILD}/tests/python_embedder",
            os.environ["LIBPYTHON"],
            "-B",
            JOB,
            PYTHONHOME=sys.prefix,
        )
        self.check_own_threads()

    def test_a_job_that_is_not_dumpable(self):
        self.start(sys.executable, "-B", "-W", "ignore", JOB, "private", workers="fork")
        self.dump(lambda found: by_line(found, "the lock's line"))
        os.write(self.job.stdin.fileno(), b"x")
        snapshot = self.dump(lambda found: by_line(found, "the main line"))
        self.assertEqual(by_line(snapshot, "the main line")[0]["holds_gil"], probe.HAS_GIL)
        self.assertIn("child processes have no stacks", " ".join(snapshot["notes"]))
        if os.getuid() != 0:  # root owns the files under /proc either way
            self.assertIn("not dumpable", " ".join(snapshot["notes"]))
        self.assertEqual(len(snapshot["children"]), 1)
