"""Checks the agent's table of hooks against NVIDIA's cuda.h, which its build does not need.

Usage: hook_table.py COMPILER INCLUDE_FOLDER
"""

import os
import re
import subprocess
import sys
import unittest

COMPILER, INCLUDE = sys.argv[1:3]
# The calls that take a stream and need no hook, by the reason. A new one must be added by name.
HARMLESS = {
    "only reads what the stream is": [
        "cuStreamGetAttribute",
        "cuStreamGetCtx",
        "cuStreamGetDevResource",
        "cuStreamGetDevice",
        "cuStreamGetFlags",
        "cuStreamGetGreenCtx",
        "cuStreamGetId",
        "cuStreamGetPriority",
    ],
    "sets hints for later work, and queues none": [
        "cuStreamCopyAttributes",
        "cuStreamSetAttribute",
    ],
    "concerns a capture, in which nothing runs": [
        "cuStreamGetCaptureInfo",
        "cuStreamIsCapturing",
        "cuStreamUpdateCaptureDependencies",
    ],
}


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
    streams = (
        at for at, text in enumerate(parameters) if re.match(r"\s*(const )?CUstream \w+", text)
    )
    return str(next(streams, "NO_STREAM"))


VERSION = int(preprocess("#include <cuda.h>\nCUDA_VERSION").split()[-1])
ROWS = [row for row in read_rows() if int(row[2]) <= VERSION]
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

    def test_every_call_that_takes_a_stream_is_hooked_or_harmless(self):
        harmless = {name for names in HARMLESS.values() for name in names}
        needed = {
            symbol
            for symbol, parameters in CURRENT.items()
            if stream_position(parameters) != "NO_STREAM" and symbol.split("_")[0] not in harmless
        }
        self.assertIn("cuLaunchKernel", needed)
        self.assertEqual(needed - {row[0] for row in ROWS}, set())
        self.assertEqual(harmless & {row[1] for row in ROWS}, set())


unittest.main(argv=sys.argv[:1])
