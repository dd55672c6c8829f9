"""Checks the agent's table of hooks against the toolkit's headers, which its build does not need.

Usage: hook_table.py COMPILER INCLUDE_FOLDER
"""

import os
import re
import subprocess
import sys
import unittest

COMPILER, INCLUDE = sys.argv[1:3]
# These name a stream and put nothing in its queue, or belong to graphics interoperation.
QUEUES_NOTHING = re.compile(
    r"cu(Stream(Get|Set|Is|Copy|Update)|Graphics|GreenCtx|Library|Coredump|Logs)"
)


def preprocess(text, *options):
    command = [COMPILER, "-E", "-P", "-I", os.environ["SOURCE_ROOT"], "-I", INCLUDE, *options, "-"]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def parameter_lists(pattern, text):
    return {
        name: [] if parameters.strip() == "void" else parameters.split(",")
        for name, parameters in re.findall(pattern, text)
    }


def read_rows():
    text = preprocess('#define HOOK(...) __VA_ARGS__;\n#include "agent/hooks/table.h"')
    return [[field.strip() for field in row.split(",")] for row in text.split(";")[:-1]]


def stream_position(parameters):
    streams = (at for at, text in enumerate(parameters) if re.match(r"\s*CUstream \w+", text))
    return str(next(streams, "NO_STREAM"))


ROWS = read_rows()
PROTOTYPE = r"CUresult\s+(cu\w+)\s*\(([^)]*)\)"
CURRENT = parameter_lists(PROTOTYPE, preprocess("#include <cuda.h>"))
EXPORTS = parameter_lists(
    PROTOTYPE, preprocess("#include <cuda.h>", "-D__CUDA_API_VERSION_INTERNAL")
)
RESOLVED = parameter_lists(
    r"PFN_(cu\w+)\)\s*\(([^)]*)\)",
    preprocess("#include <cudaTypedefs.h>", "-D__CUDA_API_VERSION_INTERNAL"),
)


def resolve(name, version, per_thread):
    """The parameters of what cuGetProcAddress gives."""
    forms = (re.fullmatch(rf"{name}_v(\d+)(_pt..)?", typedef) for typedef in RESOLVED)
    fitting = [
        form for form in forms if form and int(form[1]) <= version and (per_thread or not form[2])
    ]
    return RESOLVED[max(fitting, key=lambda form: (int(form[1]), bool(form[2])))[0]]


class HookTable(unittest.TestCase):
    def test_each_row_fits_its_export(self):
        self.assertGreater(len(ROWS), 100)
        for symbol, _, _, arity, _, stream, _ in ROWS:
            with self.subTest(symbol):
                self.assertEqual(len(EXPORTS[symbol]), int(arity))
                self.assertEqual(stream_position(EXPORTS[symbol]), stream)

    def test_each_row_fits_what_the_resolver_gives(self):
        for symbol, name, version, arity, _, stream, per_thread in ROWS:
            with self.subTest(symbol):
                parameters = resolve(name, int(version), per_thread == "true")
                self.assertEqual(len(parameters), int(arity))
                self.assertEqual(stream_position(parameters), stream)

    def test_every_twin_is_hooked(self):
        hooked = {row[0] for row in ROWS}
        twins = {symbol + suffix for symbol in hooked for suffix in ("_ptsz", "_ptds")}
        self.assertEqual(twins & EXPORTS.keys() - hooked, set())

    def test_every_call_that_queues_work_is_hooked(self):
        queueing = {
            symbol
            for symbol, parameters in CURRENT.items()
            if stream_position(parameters) != "NO_STREAM" and not QUEUES_NOTHING.match(symbol)
        }
        self.assertIn("cuLaunchKernel", queueing)
        self.assertEqual(queueing - {row[0] for row in ROWS}, set())


unittest.main(argv=sys.argv[:1])
