"""The line that a launch would be given."""

import ctypes
import gc
import os
import subprocess
import sys

import probe
from probe import define

site = probe.releasing.probe_site
LIBRARY = "/venv/lib/python3/site-packages/torch/nn.py"
GENERATED = "/tmp/torchinductor_root/ab/cab.py"


def through(*files, site=site):
    """A function that takes the site at the end of calls through those files, outermost first."""
    for file in reversed(files):
        site = define("def call(): return inner()", file, inner=site)["call"]
    return site


def alone(function):
    """Calls it on a thread that has no other Python frame."""
    result, libc, thread = [], ctypes.CDLL(None), ctypes.c_ulong()
    run = define("def run(): result.append(function())", LIBRARY, result=result, function=function)
    callback = ctypes.CFUNCTYPE(None)(run["run"])
    libc.pthread_create(ctypes.byref(thread), None, callback, None)
    libc.pthread_join(thread, None)
    return result[0]


class Sites(probe.Case):
    def test_each_line_has_its_own_with_or_without_the_gil(self):
        name = f"{self._testMethodName} {__file__}"
        for take in [site, probe.holding.probe_site] * 50:
            self.assertEqual(take().decode(), f"{name}:{sys._getframe().f_lineno}")
            self.assertEqual(take().decode(), f"{name}:{sys._getframe().f_lineno}")

    def test_the_users_frame_comes_before_a_generated_one_and_that_before_any(self):
        other = "/usr/lib/python3.12/other.py"
        for files, chosen in [
            (["outer.py", "模型.py", LIBRARY, other], "模型.py"),
            (["train.py", LIBRARY, "<string>", GENERATED, LIBRARY], "train.py"),
            ([LIBRARY, "<string>", GENERATED, LIBRARY], GENERATED),
            ([LIBRARY, other], other),
        ]:
            for _ in range(2):
                self.assertEqual(alone(through(*files)).decode(), f"call {chosen}:1")

    def test_a_thread_that_runs_no_python_has_none(self):
        libc, thread, result = ctypes.CDLL(None), ctypes.c_ulong(), ctypes.c_void_p(1)
        libc.pthread_create(ctypes.byref(thread), None, site, None)
        libc.pthread_join(thread, ctypes.byref(result))
        self.assertIsNone(result.value)

    def test_a_librarys_constructor_leaves_the_users_line(self):
        source = "class Layer:\n def __init__(self): self.site = site()"
        layer = define(source, LIBRARY, site=site)["Layer"]
        for _ in range(200):  # the interpreter comes to put a frame of its own between
            self.assertTrue(layer().site.endswith(b".py:%d" % sys._getframe().f_lineno))

    def test_freed_code_does_not_lend_its_line_to_the_next_at_its_address(self):
        addresses, before = set(), probe.releasing.probe_sites_stored()
        for turn in range(3000):
            name, folder, gap = (
                "fg"[turn % 2],
                ("site-packages", "site-packagez")[turn % 3 % 2],
                turn % 5,
            )
            file = f"/{folder}/{turn % 7}.py"
            scope = define(f"def {name}():" + "\n" * gap + "\n return site()", file, site=site)
            addresses.add(id(scope[name].__code__))
            found, here = scope.pop(name)().decode(), sys._getframe().f_lineno
            if not probe.HAS_GIL and turn % 100 == 0:  # nothing else frees code there
                gc.collect()
            mine = f"{self._testMethodName} {__file__}:{here}"
            self.assertEqual(found, f"{name} {file}:{gap + 2}" if "z" in folder else mine)
        if probe.HAS_GIL or sys.version_info >= (3, 14):  # free-threaded 3.13 never frees code
            self.assertLess(len(addresses), 1500)
        self.assertEqual(probe.releasing.probe_sites_stored() - before, 2 * 5 * 7 + 1)

    def test_an_unlimited_stack_which_puts_the_libraries_below_the_program(self):
        code = "import probe; print(probe.releasing.probe_site().decode())"
        shell = 'ulimit -s "$(ulimit -Hs)" && exec "$0" -B -c "$1"'
        command = ["sh", "-c", shell, sys.executable, code]
        output = subprocess.check_output(command, cwd=os.path.dirname(__file__))
        self.assertEqual(output, b"<module> <string>:1\n")

    def test_threads_that_share_a_function(self):
        results = []
        function = define("def f():\n a = site()\n return a, site()", "shared.py", site=site)["f"]
        for thread in [
            self.start(lambda: results.extend(function() for _ in range(500))) for _ in range(4)
        ]:
            thread.join()
        self.assertEqual(set(results), {(b"f shared.py:2", b"f shared.py:3")})
