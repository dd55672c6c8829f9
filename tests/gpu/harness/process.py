"""A child process in a group of its own, whose output goes to a file."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

POLL_SECONDS = 0.005


class Failure(Exception):
    """Ends a test that cannot go on."""


class Process:
    def __init__(self, session, label, command, *, output, errors=None, **options):
        self.session = session
        self.label = label
        self.output_path = output
        with contextlib.ExitStack() as files:
            self.child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=files.enter_context(output.open("ab")),
                stderr=files.enter_context(errors.open("ab")) if errors else subprocess.STDOUT,
                start_new_session=True,
                **options,
            )
        self.pid = self.child.pid

    @property
    def output(self):
        return self.output_path.read_text(errors="replace")

    @property
    def running(self):
        return self.child.poll() is None

    def wait_for(self, pattern):
        """Waits for a line of output that `pattern` matches from end to end."""
        self.session.waiting_for = f"{pattern!r} from {self.label}"
        while True:
            running = self.running
            if match := re.search(f"^(?:{pattern})$", self.output, re.MULTILINE):
                self.session.note(f"{self.label} printed {match[0][:200]!r}")
                return match
            if not running:
                raise Failure(
                    f"{self.label} ended with {self.child.returncode} before {pattern!r}: "
                    f"{self.output[-300:]!r}"
                )
            time.sleep(POLL_SECONDS)

    def fact(self, name):
        """The value of a line "name: value", as a number if it is one."""
        text = self.wait_for(f"{name}: (.*)(?=\\n)")[1]
        try:
            return int(text, 0)
        except ValueError:
            return text

    def send(self, data=b"\n"):
        self.session.note(f"to {self.label}: {data[:2000]!r}")
        with contextlib.suppress(BrokenPipeError):
            os.write(self.child.stdin.fileno(), data)

    def wait(self):
        self.session.waiting_for = f"{self.label} to end"
        return self.child.wait()

    def ends_with(self, status=0):
        ended = self.wait()
        self.session.note(f"{self.label} ended with {ended}")
        self.session.check(
            ended == status,
            f"{self.label} ended with {ended}, not {status}: {self.output[-300:]!r}",
        )

    def release(self):
        """Lets a hanging example go, and checks that it ends well."""
        self.send()
        self.ends_with(0)

    def signal(self, number):
        self.session.note(f"signal {number} to {self.label}")
        self.child.send_signal(number)

    def kill(self):
        if self.child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)

    def proc_status(self):
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}

    def resident_mebibytes(self):
        return int(self.proc_status()["VmRSS"][0]) / 1024

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.pid}/fd"))


class Job(Process):
    """A subject, and the commands that address its agent."""

    def text(self, command, *arguments, **options):
        return self.session.cli(command, "-p", self.pid, *arguments, **options)

    def json(self, command, *arguments, **options):
        return self.session.json(command, "-p", self.pid, *arguments, **options)

    def background(self, command, *arguments):
        return self.session.background(command, "-p", self.pid, *arguments)

    def dump(self, *arguments, name=None, look="gpu"):
        """Saves a snapshot in the test's folder, and returns its report, which must go as far as
        `look`."""
        self.snapshot = self.session.new_file(name or self.label, ".warpspy")
        report = self.json("dump", "-o", self.snapshot, *arguments)
        if report["look"] != look or (look == "gpu" and report.get("unavailable")):
            evidence = [report.get(field) for field in ("look", "unavailable", "calls", "streams")]
            raise Failure(f"the dump gave no {look} look: {evidence}")
        return report

    def attaches(self):
        return self.json("status", quiet=True)["debugger"]["attaches"]

    def wait_for_status(self, what, condition):
        """Waits for the agent to exist and for its status to meet `condition`."""

        def status():
            if not self.running:
                raise Failure(f"{self.label} ended with {self.child.returncode} before {what}")
            found = json.loads(self.text("status", "--json", status=None, quiet=True) or "{}")
            return found if "state" in found and condition(found) else None

        return self.session.until(what, status)

    def wait_for_state(self, state):
        return self.wait_for_status(f"state {state}", lambda status: status["state"] == state)


class Puppet(Job):
    commands_sent = 0

    def begin(self, command):
        self.commands_sent += 1
        self.send(f"{command}\n".encode())

    def settle(self):
        self.wait_for(f"done {self.commands_sent}")

    def do(self, *commands):
        for command in commands:
            self.begin(command)
            self.settle()

    def exits_cleanly(self):
        self.begin("exit")
        self.ends_with(0)
