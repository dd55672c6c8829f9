"""What is left of a Python job. None of it depends on the version of Python."""

import glob
import json
import os
import subprocess
import sys
import tempfile
import time
import unittest

import probe
from probe import BUILD

START = """\
import ctypes, multiprocessing, os, subprocess, sys, time
libc = ctypes.CDLL(None)
assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
"""

SLEEPER = """\
def prepare():
    os.read(0, 1)
def doze():
    time.sleep(600)
prepare()
doze()
"""

# As PyTorch: the loss is filled with ones, and a thread of that name launches the rest.
BACKWARD = """\
import _thread, functools, operator, threading
cuda = ctypes.CDLL("libcuda.so.1")
context, module, kernel = (ctypes.c_void_p() for _ in range(3))
def launch(blocks):
    return cuda.cuLaunchKernel, (kernel, blocks, 1, 1, 32, 1, 1, 0, None, None, None)
def on_thread(name, *calls):
    done = threading.Event()
    steps = [(libc.prctl, (15, name)), (cuda.cuCtxSetCurrent, (context,)), *calls, (done.set, ())]
    bound = [functools.partial(function, *arguments) for function, arguments in steps]
    _thread.start_new_thread(list, (map(operator.methodcaller("__call__"), bound),))
    done.wait()
def hook():
    cuda.cuLaunchKernel(*launch(3)[1])
def train():
    cuda.cuLaunchKernel(*launch(1)[1])
    on_thread(b"pt_autograd_0", launch(2), (hook, ()), launch(4))
    on_thread(b"other", launch(5))
assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0
assert cuda.cuModuleLoadData(ctypes.byref(module), b".entry quick() { ret; }") == 0
assert cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"quick") == 0
train()
sys.exit(1)
"""

CHECK = "b'sh', b'-c', b'test $0$X = ab', b'a', None"
ENDS = [
    "os._exit(0)",
    "libc._Exit(0)",
    "libc.quick_exit(0)",
    "os.execvp('true', ['true'])",
    "os.execve('/bin/true', ['true'], {})",
    "os.execve(os.open('/bin/true', os.O_RDONLY), ['true'], {})",
    f"os.putenv('X', 'b'); libc.execl(b'/bin/sh', {CHECK})",
    f"os.putenv('X', 'b'); libc.execlp(b'sh', {CHECK})",
    f"libc.execle(b'/bin/sh', {CHECK}, (ctypes.c_char_p * 2)(b'X=b'))",
]


@unittest.skipIf("LAYOUT" in os.environ, "the system's Python runs this")
class Record(unittest.TestCase):
    def start(self, code):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name
        script = os.path.join(self.folder, "train.py")
        with open(script, "w") as file:
            file.write(START + code)
        standin = f"{BUILD}/tests/standin"
        environment = dict(
            os.environ,
            WARPSPY_DIR=self.folder,
            LD_PRELOAD=f"{BUILD}/lib/libwarpspy.so",
            LD_LIBRARY_PATH=f"{standin}:{standin}/debugger",
        )
        job = subprocess.Popen([sys.executable, script], stdin=subprocess.PIPE, env=environment)
        self.addCleanup(job.communicate)
        self.addCleanup(job.kill)
        return job

    def show(self, *arguments):
        command = [f"{BUILD}/bin/warpspy", "show", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def files(self, suffix=""):
        return glob.glob(f"{self.folder}/warpspy-*{suffix}")

    def await_saved(self, place):
        deadline = time.monotonic() + probe.PATIENCE
        while not any(place in self.show(path) for path in self.files(".stall")):
            self.assertLess(time.monotonic(), deadline, f"{place} was not saved")
            time.sleep(0.5)

    def test_a_killed_sleeper_shows_its_last_line(self):
        job = self.start(SLEEPER)
        self.await_saved("prepare train.py:5")
        os.write(job.stdin.fileno(), b"\n")
        self.await_saved("doze train.py:7")
        job.kill()
        job.wait()
        first, verdict, *_ = self.show(self.folder).splitlines()
        self.assertIn("train.py: ended (killed", first)
        self.assertIn("the main thread was last seen sleeping, at doze train.py:7", verdict)

    def test_a_backward_pass_has_the_line_that_began_it(self):
        self.assertEqual(self.start(BACKWARD).wait(probe.PATIENCE), 1)
        launches = json.loads(self.show("--json", self.folder))["launches"]
        sites = {launch["grid"][0]: launch.get("site", {}) for launch in launches}
        found = [(sites[n].get("function"), sites[n].get("backward", False)) for n in range(1, 6)]
        train, backward = ("train", False), ("train", True)
        self.assertEqual(found, [train, backward, ("hook", False), backward, (None, False)])
        self.assertIn("the backward pass after train train.py:18", self.show(self.folder))

    def test_clean_ends_leave_nothing(self):
        for end in ENDS:
            with self.subTest(end):
                self.assertEqual(self.start(f"{end}\nos._exit(9)").wait(probe.PATIENCE), 0)
                self.assertEqual(self.files(), [])

    def test_the_ends_of_children_are_not_its_own(self):
        job = self.start(
            "subprocess.run(['true'])\n"
            "worker = multiprocessing.get_context('fork').Process(target=int)\n"
            "worker.start(); worker.join()\n"
            "libc.execlp(b'no-such-program', b'x', None)\n"
            "sys.exit(5)"
        )
        self.assertEqual(job.wait(probe.PATIENCE), 5)
        self.assertIn("ended (exit status 5)", self.show(self.folder))
