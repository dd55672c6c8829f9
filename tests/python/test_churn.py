"""Reads of a job that makes and ends threads, frames and code objects as fast as it can."""

import collections
import re
import sys
import threading

import probe

READS = 1000  # in each of nine Pythons

# Two families of functions take turns at the same addresses, so a torn read would mix them.
SOURCE = """
def a1(): a2()
def a2(): a3()
def a3(): return sum(a4())
def a4(): yield 1
def b1(): b2()
def b2(): b3()
def b3(): return sum(b4())
def b4(): yield 1
def frames(stop):
    while not stop:
        a1()
        b1()
def code(stop):
    while not stop:
        exec(compile("a1()", "made_a", "exec"))
        exec(compile("b1()", "made_b", "exec"))
def threads(stop):
    while not stop:
        batch = [Thread(target=function) for function in (a1, b1, a1)]
        for thread in batch: thread.start()
        for thread in batch: thread.join()
"""
CALLERS = {
    "a1": {("frames", 12), ("<module>", "made_a"), ("run", None)},
    "b1": {("frames", 13), ("<module>", "made_b"), ("run", None)},
}


class Churn(probe.Case):
    def check(self, frames):
        self.assertIn(frames[-1][2], ("_bootstrap", "_run_module_as_main"), frames)
        for depth, (file, _, name) in enumerate(frames[:-1]):
            caller_file, line, caller = frames[depth + 1]
            if file == "churn.py" and name in CALLERS:
                ways = {(caller, int(line)), (caller, caller_file), (caller, None)}
                self.assertTrue(ways & CALLERS[name], frames)
            elif file == "churn.py" and name[1].isdigit():
                self.assertEqual(caller, f"{name[0]}{int(name[1]) - 1}", frames)

    def test_no_read_crashes_or_invents_a_call(self):
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1e-4)
        scope, stop = probe.define(SOURCE, "churn.py", Thread=threading.Thread), []
        busy = ["frames", "code", "threads"]
        for name in busy:
            self.start(scope[name], stop)
        text = probe.releasing.probe_tracebacks(READS).decode()
        stop.append(True)
        for stack in set(re.findall(r"first\):\n((?:  .*\n)+)", text)):
            self.check(re.findall(r'File "(.*)", line (.*) in (.*)', stack))
        seen = collections.Counter(re.findall(r" in (.*)", text))
        self.assertEqual(seen[self._testMethodName], READS)
        for name in busy:
            self.assertGreater(seen[name], READS / 2, name)
