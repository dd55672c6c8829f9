"""The agent's reader of Python stacks, called on a thread that the interpreter does not know."""

import ctypes
import faulthandler
import os
import signal
import threading
import unittest

SIGNAL = signal.SIGRTMAX - 2
libc = ctypes.CDLL(None)
library = ctypes.CDLL(os.environ["BUILD_ROOT"] + "/tests/libpython_stacks.so")


def stacks(libc=libc):
    thread = ctypes.c_ulong()
    text = ctypes.c_char_p()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [SIGNAL])  # as on the agent's threads
    libc.pthread_create(ctypes.byref(thread), None, library.python_stacks, None)
    libc.pthread_join(thread, ctypes.byref(text))
    signal.pthread_sigmask(signal.SIG_SETMASK, before)
    return text.value and text.value.decode()


def in_parent():
    return stacks()


def in_child():
    return stacks()


class Stacks(unittest.TestCase):
    def opt_in(self):
        file = libc.memfd_create(b"warpspy-python", 1)
        faulthandler.register(SIGNAL, file=file, all_threads=True)
        self.addCleanup(os.close, file)
        self.addCleanup(faulthandler.unregister, SIGNAL)
        return file

    def park(self, function):
        parked, release = threading.Event(), threading.Event()
        thread = threading.Thread(target=function, args=(parked, release))
        thread.start()
        parked.wait()
        self.addCleanup(thread.join)
        self.addCleanup(release.set)

    def test_every_thread_is_shown_and_nothing_is_left_behind(self):
        def load_batches(parked, release):
            parked.set()
            release.wait()

        file = self.opt_in()
        self.park(load_batches)
        descriptors = os.listdir("/proc/self/fd")
        for _ in range(3):
            text = in_parent()
            self.assertEqual(text.count("in load_batches"), 1)
            self.assertEqual(text.count("in in_parent"), 1)
        self.assertEqual(os.fstat(file).st_size, 0)
        self.assertEqual(os.listdir("/proc/self/fd"), descriptors)

    def test_a_busy_interpreter_survives(self):
        def churn(parked, release):
            def descend(depth):
                return sum(descend(depth - 1) for _ in range(2)) if depth else 0

            parked.set()
            while not release.is_set():
                exec("descend(4)", {"descend": descend})

        self.opt_in()
        self.park(churn)
        for _ in range(300):
            text = stacks()
            self.assertEqual(text.count("in churn"), 1)
            self.assertEqual(text.count("most recent call first"), 2)

    def test_a_thread_that_keeps_the_lock_is_shown(self):
        def wait_in_c():
            return stacks(ctypes.PyDLL(None))

        self.opt_in()
        self.assertEqual(wait_in_c().count("in wait_in_c"), 1)

    def test_a_file_without_a_handler_does_not_kill_the_job(self):
        self.opt_in()
        faulthandler.unregister(SIGNAL)
        self.assertIsNone(stacks())

    def test_the_jobs_own_use_of_the_signal_is_left_alone(self):
        received = []
        signal.signal(SIGNAL, lambda *_: received.append(True))
        self.addCleanup(signal.signal, SIGNAL, signal.SIG_DFL)
        self.assertIsNone(stacks())
        self.assertEqual(received, [])

    def test_registering_twice_works(self):
        self.opt_in()
        self.opt_in()
        self.assertEqual(in_parent().count("in in_parent"), 1)

    def test_forked_processes_never_read_each_others_stacks(self):
        def only_own(read, other):
            texts = [read() for _ in range(200)]
            return all(
                text and text.count(read.__name__) == 1 and other.__name__ not in text
                for text in texts
            )

        self.opt_in()
        child = os.fork()
        if child == 0:
            os._exit(0 if only_own(in_child, in_parent) else 1)
        self.assertTrue(only_own(in_parent, in_child))
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_long_stacks_are_cut_short(self):
        scope = {}
        source = "def deep(a, b, n=90):\n deep(a, b, n - 1) if n else (a.set(), b.wait())"
        exec(compile(source, "x" * 400, "exec"), scope)
        self.opt_in()
        for _ in range(10):
            self.park(scope["deep"])
        text = stacks()
        self.assertTrue(text.endswith("[cut short at 256 KiB]\n"))
        self.assertLess(len(text), 257 << 10)


if __name__ == "__main__":
    unittest.main()
