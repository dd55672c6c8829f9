"""One test's processes, files and checks. Its own thread calls everything but abort()."""

import json
import math
import os
import shlex
import subprocess
import sys
import threading
import time
from pathlib import Path

from . import threads
from .bundle import find_tool, make_folder
from .process import Failure, Job, Process, Puppet

TRANSCRIPT_CHARACTERS = 12_000
RETRY_SECONDS = 0.05
KILL_SECONDS = 10


class Skip(Exception):
    """Ends a test for which this machine lacks something."""


class Session:
    def __init__(self, stage, name, take_turn=None, long=False):
        self.stage = stage
        self.folder = make_folder(stage / "results" / name)
        self.sockets = make_folder(stage / "sockets" / name, 0o700)
        self.scratch = make_folder(stage / "scratch" / name)
        self.warpspy = stage / "bin" / "warpspy"
        self.long = long  # whether to repeat things more often than a quick run can
        self.failures = []
        self.waiting_for = "nothing"
        self._started = time.monotonic()
        self._processes = []
        self._files = set()
        self._aborted = False
        self._take_turn = take_turn
        self._timer = None
        self.deadline = math.inf  # by time.monotonic()
        self.timed_out = False
        self._lock = threading.Lock()

    # Records and checks

    def note(self, text):
        with (self.folder / "transcript.txt").open("a") as transcript:
            print(f"[{time.monotonic() - self._started:7.3f}] {text}", file=transcript)

    def new_file(self, stem, suffix, folder=None):
        name, number = stem + suffix, 1
        while name in self._files:
            number += 1
            name = f"{stem}-{number}{suffix}"
        self._files.add(name)
        return (folder or self.folder) / name

    def check(self, condition, message):
        """Records a failure and carries on, so that one run shows everything that is wrong."""
        if not condition:
            self.note(f"FAILED: {message}")
            self.failures.append(message)
        return bool(condition)

    def equal(self, actual, expected, what):
        return self.check(actual == expected, f"{what} is {actual!r:.300}, not {expected!r:.300}")

    def contains(self, whole, part, what):
        return self.check(part in (whole or ""), f"no {part!r} in {what}: {whole!r:.300}")

    def until(self, what, condition):
        """Returns the first true result of `condition`; the test's time limit is the deadline."""
        while not self._aborted:
            if result := condition():
                self.note(f"saw {what}")
                return result
            self.waiting_for = what
            time.sleep(RETRY_SECONDS)
        raise Failure(f"never saw {what}")

    def tool(self, name):
        if path := find_tool(name):
            return path
        raise Skip(f"needs {name}")

    # Time

    def limit_time(self, seconds):
        """Aborts the test that long from now, in place of any earlier limit. None means never."""

        def expire():
            self.timed_out = True
            self.check(False, f"timed out after {seconds:.0f} s, waiting for {self.waiting_for}")
            self.abort()

        if self._timer:
            self._timer.cancel()
        self.deadline = math.inf if seconds is None else time.monotonic() + seconds
        if seconds is not None:
            self._timer = threading.Timer(seconds, expire)
            self._timer.daemon = True
            self._timer.start()

    def wait_for_turn(self):
        """Waits until no other test uses the GPU, and starts the time limit anew."""
        self.limit_time(None)
        self.limit_time(self._take_turn())
        self.note("has the GPU to itself")

    # Processes

    def environment(self, extra=None):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("WARPSPY_", "XDG_", "PYTHONPATH", "CUDA_SCALE_"))
        }
        return inherited | {
            "HOME": str(self.stage / "home"),
            "USER": "nobody",
            "PYTHONUNBUFFERED": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            "OMP_NUM_THREADS": "1",
            "TORCHINDUCTOR_CACHE_DIR": str(self.stage / "home" / "inductor"),
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "WARPSPY_DIR": str(self.sockets),
            "WARPSPY_REPORT_DIR": str(self.folder),
            **{name: str(value) for name, value in (extra or {}).items()},
        }

    def spawn(self, label, command, *, kind=Process, confine=(), env=None, **options):
        """Starts `command` through `confine` with those options or, given None, as we are."""
        command = [str(word) for word in command]
        if "output" not in options:
            options["output"] = self.new_file(label, ".txt")
        if not options.pop("quiet", False):
            settings = [f"{name}={value}" for name, value in (env or {}).items()]
            self.note("$ " + shlex.join(settings + command).replace(f"{self.stage}/", ""))
        if confine is not None:
            command = [str(self.stage / "bin" / "confine"), *confine, *command]
        options.setdefault("cwd", self.stage / "examples")
        with self._lock:
            if self._aborted:
                raise Failure("the test was stopped")
            process = kind(self, label, command, env=self.environment(env), **options)
            self._processes.append(process)
        return process

    def start(self, program, *arguments, run=(), agent=True, under=(), label=None, **options):
        """Starts an example or a subject: under `warpspy run` with the options `run`, or bare."""
        command = [sys.executable, program] if program.endswith(".py") else [f"./{program}"]
        if agent:
            command = [self.warpspy, "run", *run, "--", *command]
        label = (label or Path(program).stem) + ("" if agent else "-bare")
        options.setdefault("kind", Job)
        return self.spawn(label, [*under, *command, *arguments], **options)

    def hang(self, program, *arguments, **options):
        """Starts a subject and waits until it has issued the work that hangs."""
        job = self.start(program, *arguments, **options)
        job.wait_for("ready")
        return job

    def puppet(self, *commands, **options):
        """Starts subjects/puppet.cu, and has it carry out `commands`."""
        job = self.hang("puppet", kind=Puppet, **options)
        job.do(*commands)
        return job

    def background(self, *arguments, **options):
        label = str(arguments[0])
        errors = self.new_file(label, ".errors", self.scratch)
        options.setdefault("cwd", self.folder)
        return self.spawn(label, [self.warpspy, *arguments], errors=errors, **options)

    def cli(self, *arguments, status=0, quiet=False, **options):
        """Runs a command to its end, and returns its output. With `status` None, any will do."""
        output = self.new_file("cli", ".out", self.scratch)
        errors = output.with_suffix(".errors")
        process = self.spawn(
            f"warpspy {arguments[0]}",
            [self.warpspy, *arguments],
            output=output,
            errors=errors,
            cwd=self.folder,
            quiet=quiet,
            **options,
        )
        process.child.stdin.close()
        ended = process.wait()
        text, complaints = process.output, errors.read_text(errors="replace")
        if not quiet:
            shown = compact(text)[:TRANSCRIPT_CHARACTERS]
            self.note(f"status {ended}\n{shown}\n{complaints}".rstrip())
        if status is not None and ended != status:
            said = complaints or compact(text)
            raise Failure(f"{process.label} ended with {ended}, not {status}: {said[:300]!r}")
        return text

    def json(self, command, *arguments, **options):
        return json.loads(self.cli(command, "--json", *arguments, **options))

    # The end

    def describe_survivors(self):
        for process in [process for process in self._processes if process.running]:
            self.note(f"threads of {process.label} {threads.describe(process.pid)}")
            if isinstance(process, Job):
                status = subprocess.run(
                    [self.stage / "bin" / "confine", self.warpspy, "status", "--json"]
                    + ["-p", str(process.pid), "--timeout", "1"],
                    env=self.environment(),
                    capture_output=True,
                    text=True,
                    errors="replace",
                    timeout=KILL_SECONDS,
                )
                self.note(f"status of {process.label}: {compact(status.stdout)} {status.stderr}")

    def abort(self):
        """Kills every process, after noting where each was if the test has failed. Any thread."""
        with self._lock:
            if self._aborted:
                return
            self._aborted = True
            try:
                if self.failures:
                    self.describe_survivors()
            except subprocess.TimeoutExpired as late:
                self.note(str(late))
            for process in self._processes:
                process.kill()

    def close(self):
        self.limit_time(None)
        self.abort()
        for process in self._processes:
            process.child.stdin.close()
            try:
                process.child.wait(KILL_SECONDS)
            except subprocess.TimeoutExpired:
                self.check(False, f"{process.label} survived SIGKILL")


def compact(text):
    try:
        return json.dumps(json.loads(text))
    except ValueError:
        return text
