"""The reader, against what the interpreter itself says."""

import ctypes
import faulthandler
import os
import sys
import tempfile
import threading
import unittest

import probe
from probe import define, dump, frames_from, functions, python_frames, thread_of

libc = ctypes.CDLL(None)


class Frames(probe.Case):
    def check(self, *threads):
        snapshot = dump()
        for thread in threads:
            self.assertEqual(
                python_frames(thread_of(snapshot, thread.native_id)),
                frames_from(sys._current_frames()[thread.ident]),
            )
        self.assertEqual(snapshot.get("notes"), None)
        return snapshot

    @unittest.skipUnless("LAYOUT" in os.environ, "no headers")
    def test_offsets_are_those_of_the_headers(self):
        self.assertEqual(ctypes.CDLL(os.environ["LAYOUT"]).layout_mismatches(), 0)

    def test_every_kind_of_frame(self):
        class Built:
            def __init__(self, wait):
                self.value = [x for x in self.produce(wait)]  # noqa: C416

            def produce(self, wait):
                try:
                    raise ValueError
                except ValueError:
                    yield sorted([1], key=lambda _: wait())

        async def task(wait):
            for _ in range(100):  # so that the interpreter specializes the call
                Built(int)
            for argument in [int] * 100 + [wait]:
                Built(argument)

        def run(wait):
            self.assertRaises(StopIteration, task(wait).send, None)

        self.check(self.park(run), self.park(run))

    def test_lines_far_apart_and_out_of_order(self):
        filler = "    x = [" + "wait, " * 400 + "]\n"
        threads = []
        for gap in 0, 1, 2, 3, 63, 127, 128, 300, 70000:
            space = "\n" * gap
            for body in (
                f"{filler}{space}    wait()",
                f"    (lambda _: wait())({space}1)",
                f"    for _ in (wait() for _ in{space} 'a'):{space}\n        pass",
            ):
                threads.append(self.park(define(f"def f(wait):\n{body}", "far.py")["f"]))
        self.check(*threads)

    def test_names_and_paths_of_any_width(self):
        class Path(str):
            pass

        names = {
            "café": "/dönnées/é.py",
            "訓練": "/数据/训练.py",
            "𠀀": "/🚀.py",
            "f": Path("/é.py"),
        }
        threads = []
        for name, path in names.items():
            function = define(f"def {name}(wait): wait()", "x")[name]
            function.__code__ = function.__code__.replace(co_filename=path)
            threads.append(self.park(function))
        self.check(*threads)

    def test_a_path_that_is_not_text_or_is_endless(self):
        stray = self.park(define("def f(wait): wait()", os.fsdecode(b"/a\xff.py"))["f"])
        long = self.park(define("def f(wait): wait()", "x" * 5000)["f"])
        snapshot = dump()
        self.assertEqual(python_frames(thread_of(snapshot, stray.native_id))[1][1], "/a\ufffd.py")
        self.assertEqual(python_frames(thread_of(snapshot, long.native_id))[1][1], "x" * 1024)

    def test_more_than_a_hundred_threads(self):
        snapshot = self.check(*[self.park(lambda wait: wait()) for _ in range(150)])
        self.assertEqual(snapshot["python_stacks"].count("most recent call first"), 151)
        self.assertEqual(len(snapshot["threads"]), 151)

    def recurse(self, depth):
        def descend(wait, left=depth):
            descend(wait, left - 1) if left else wait()

        self.addCleanup(sys.setrecursionlimit, sys.getrecursionlimit())
        sys.setrecursionlimit(depth + 100)
        self.addCleanup(threading.stack_size, threading.stack_size(64 << 20))
        return self.park(descend)

    def test_deep_recursion_keeps_both_ends(self):
        thread = self.recurse(3000)
        whole = frames_from(sys._current_frames()[thread.ident])
        found = thread_of(dump(native=True), thread.native_id)
        self.assertEqual(python_frames(found), whole[:192] + whole[-64:])
        self.assertEqual(sum(frame["skipped"] for frame in found["frames"]), len(whole) - 256)

    def test_endless_recursion_is_cut_with_a_note(self):
        thread = self.recurse(9000)
        snapshot = dump()
        self.assertEqual(functions(thread_of(snapshot, thread.native_id))[:2], ["wait", "descend"])
        self.assertIn(f"thread {thread.native_id} is too deep", snapshot["notes"][0])

    def test_the_text_is_faulthandlers(self):
        thread = self.park(lambda wait: wait())
        if not probe.HAS_GIL:
            self.skipTest("faulthandler shows one thread")
        with tempfile.TemporaryFile("w+") as file:
            faulthandler.dump_traceback(file)
            file.seek(0)
            theirs = file.read().split("\n\n")[0].splitlines()
        ours = dump()["python_stacks"].split("\n\n")
        self.assertEqual(ours[0].splitlines()[1:], theirs[1:])
        self.assertTrue(
            ours[0].startswith(f"Thread 0x{thread.ident:016x} (most recent call first):\n")
        )
        self.assertIn("in test_the_text_is_faulthandlers\n", ours[-1])

    def test_a_long_text_keeps_the_main_thread(self):
        source = "def deep(wait, n=90): deep(wait, n - 1) if n else wait()"
        for _ in range(10):
            self.park(define(source, "x" * 400)["deep"])
        text = dump()["python_stacks"]
        self.assertTrue(text.startswith("[cut short at 256 KiB]\n\nThread 0x"))
        self.assertIn("in test_a_long_text_keeps_the_main_thread\n", text)
        self.assertLess(len(text), 257 << 10)


class Waits(probe.Case):
    def test_native_and_python_frames_interleave(self):
        def compare(wait):
            callback = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: wait() or 0)
            libc.bsearch(b"a", b"a", 1, 1, callback)

        found = self.when(self.park(compare), "python-lock")
        order = ["wait", "<lambda>", "bsearch", "compare", "run", "_bootstrap"]
        self.assertEqual([name for name in functions(found) if name in order], order)
        self.assertIn(found["unwinding"], ("whole", "inferred"))
        self.assertNotIn("_PyEval_EvalFrameDefault", functions(found))
        users = [frame["function"] for frame in found["frames"] if frame["origin"] == "user"]
        self.assertEqual(users, ["wait", "<lambda>", "compare"])

    def test_a_join_names_its_thread(self):
        release = threading.Event()
        sleepers = [self.start(release.wait) for _ in range(3)]
        joiner = self.start(sleepers[1].join)
        self.addCleanup(release.set)
        self.assertEqual(self.when(joiner, "join")["target"], sleepers[1].native_id)

    @unittest.skipUnless(probe.HAS_GIL, "no GIL")
    def test_a_thread_that_keeps_the_gil_and_one_that_wants_it(self):
        stop = []

        def spin():
            while not stop:
                pass

        spinner = self.start(spin)
        self.addCleanup(stop.append, True)

        def attempt():
            snapshot = dump(library=probe.holding)
            return thread_of(snapshot, spinner.native_id)["activity"] == "gil" and snapshot

        snapshot = probe.until(attempt)
        holders = [thread["id"] for thread in snapshot["threads"] if thread["holds_gil"]]
        self.assertEqual(holders, [os.getpid()])
        self.assertEqual(thread_of(snapshot, spinner.native_id)["target"], os.getpid())
        self.assertEqual(functions(thread_of(snapshot, os.getpid()))[:2], ["dump", "attempt"])

    def test_nobody_holds_a_gil_that_is_free(self):
        # A thread that an earlier test has joined may still be on its way out.
        alone = probe.until(lambda: len(found := dump()["threads"]) == 1 and found)
        self.assertEqual([thread["holds_gil"] for thread in alone], [False])
