"""Runs the GPU suite."""

import argparse
import importlib
import sys
from pathlib import Path

from .harness import archive, bundle, registry
from .harness.runner import Runner

# The most basic areas come first, in case the budget runs out.
FIRST_AREAS = """dump healthy blocked pacing driver_tools lifecycle verdicts watchdog reports
    breakpoints control state variables faults"""


def parse_options():
    parser = argparse.ArgumentParser(prog="run test", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", help="areas, tests, glob patterns, `slow` or `alone` (default: all)")
    add("-x", "--except", dest="unwanted", action="append", default=[], metavar="PATTERN")
    add("-j", "--jobs", type=int, default=6, help="how many quick tests run at once")
    add("--budget", type=float, default=900, metavar="SECONDS", help="stop after this long")
    add("--out", type=Path, default=bundle.ROOT / "results", metavar="FOLDER")
    add("--long", action="store_true", help="dump each busy job five times as often")
    add("--list", action="store_true", help="only name the tests")
    return parser, parser.parse_intermixed_args()


def main():
    parser, options = parse_options()
    files = [f"test_{area}" for area in FIRST_AREAS.split()]
    for name in files + sorted(path.stem for path in Path(__file__).parent.glob("test_*.py")):
        importlib.import_module(f".{name}", __package__)
    try:
        tests = registry.select(options.patterns, options.unwanted)
    except LookupError as problem:
        parser.error(str(problem))
    if options.list:
        for test in tests:
            print(test.name + " (slow)" * test.slow + " (alone)" * test.alone)
        return 0
    with bundle.staged() as stage:
        passed = Runner(stage, options.budget, options.long).run(tests, options.jobs)
        archive.pack(stage / "results", options.out / "suite.tar.xz")
    return 0 if passed else 1


sys.exit(main())
