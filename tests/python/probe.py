"""What the tests share. They run in each Python, from 3.9 on."""

import ctypes
import json
import os
import sys
import threading
import time
import unittest

BUILD = os.environ["BUILD_ROOT"]
PATIENCE = 60
HAS_GIL = getattr(sys, "_is_gil_enabled", lambda: True)()


def load(kind):
    library = kind(BUILD + "/tests/libpython_probe.so")
    library.probe_dump.restype = library.probe_site.restype = ctypes.c_char_p
    library.probe_tracebacks.restype = ctypes.c_char_p
    library.probe_dump_time.restype = ctypes.c_int64
    library.probe_site_time.restype = ctypes.c_double
    return library


releasing = load(ctypes.CDLL)
holding = load(ctypes.PyDLL)  # its calls keep the GIL


def dump(native=False, library=releasing):
    return json.loads(library.probe_dump(native))


def thread_of(snapshot, id):
    return next(thread for thread in snapshot["threads"] if thread["id"] == id)


def python_frames(thread):
    return [(f["function"], f["file"], f["line"]) for f in thread["frames"] if f["python"]]


def functions(thread):
    return [frame.get("function") for frame in thread["frames"]]


def frames_from(frame):
    """Python's own account, in the form of python_frames()."""
    frames = []
    while frame:
        frames.append((frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return frames


def define(source, file, **scope):
    exec(compile(source, file, "exec"), scope)
    return scope


def until(attempt):
    deadline = time.monotonic() + PATIENCE
    while not (result := attempt()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.002)
    return result


class Case(unittest.TestCase):
    maxDiff = None

    def start(self, function, *arguments):
        thread = threading.Thread(target=function, args=arguments, daemon=True)
        thread.start()
        self.addCleanup(thread.join)
        return thread

    def park(self, function):
        """Runs function(wait) on a thread, and returns once that is inside wait()."""
        lock, there = threading.Lock(), threading.Event()
        lock.acquire()

        def wait():
            there.set(), lock.acquire()

        thread = self.start(function, wait)
        self.addCleanup(lock.release)
        self.assertTrue(there.wait(PATIENCE))
        until(lambda: sys._current_frames()[thread.ident].f_code is wait.__code__)
        return thread

    def when(self, thread, activity):
        """The thread's record, once it has that activity."""

        def attempt():
            found = thread_of(dump(native=True), thread.native_id)
            return found["activity"] == activity and found

        return until(attempt)
