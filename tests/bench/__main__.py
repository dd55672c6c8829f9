"""Runs the benchmarks, and prints a Markdown table. A missed target is not an error."""

import argparse
import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

from gpu.harness import Session, Skip, archive, bundle
from gpu.harness.runner import run_limited

from . import attached, comparison, dumps, stacks, standby, training, verdicts

WITHOUT_GPU = [standby.start, standby.hook]
WITH_GPU = [
    standby.launch,
    standby.memory,
    dumps.dump,
    attached.attached,
    dumps.pytorch,
    dumps.moving,
    stacks.stacks,
    training.training,
    training.faults,
    training.all_reduces,
]
ROWS = {row.__name__: row for row in WITHOUT_GPU + WITH_GPU + verdicts.ROWS}
ROW_SECONDS = 120


def describe_gpu():
    if tool := bundle.find_tool("nvidia-smi"):
        query = [tool, "--query-gpu=name,driver_version", "--format=csv,noheader"]
        answer = subprocess.run(query, capture_output=True, text=True)
        if answer.returncode == 0:
            return answer.stdout.splitlines()[0].replace(", ", ", driver ")
    return None


def parse_options():
    parser = argparse.ArgumentParser(prog="run bench", description=__doc__)
    add = parser.add_argument
    add(
        "rows",
        nargs="*",
        help=f"any of {', '.join(ROWS)} (default: the timed ones that can run here)",
    )
    add("--budget", type=float, default=math.inf, metavar="SECONDS", help="stop after this long")
    add(
        "--length",
        type=int,
        default=1,
        metavar="N",
        help="take N times as many samples, which narrows the intervals; 1 takes about two minutes",
    )
    add("--out", type=Path, default=bundle.ROOT / "results", metavar="FOLDER")
    options = parser.parse_intermixed_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    if options.length < 1:
        parser.error("--length must be at least 1")
    return options


def run_row(stage, name, length, limit):
    """Returns the row's comparisons and what went wrong."""
    session, found = Session(stage, name), []
    try:
        run_limited(session, limit, lambda _: found.extend(ROWS[name](session, length)))
    except Skip as reason:
        print(f"{name} is skipped: it {reason}", file=sys.stderr)
    return ([] if session.failures else found), [f"{name}: {text}" for text in session.failures]


def main():
    options, gpu = parse_options(), describe_gpu()
    names = options.rows or [row.__name__ for row in WITHOUT_GPU + WITH_GPU * bool(gpu)]
    machine = f"{gpu or 'No GPU'}, {os.cpu_count()} processors"
    deadline = time.monotonic() + options.budget
    lines = [f"{machine}. {comparison.LEGEND}", "", comparison.HEADER]
    comparisons, problems = [], []
    print("\n".join(lines), flush=True)
    with bundle.staged() as stage:
        for name in names:
            limit = min(ROW_SECONDS * options.length, deadline - time.monotonic())
            found, failures = run_row(stage, name, options.length, limit)
            comparisons += found
            problems += failures
            for row in found:
                lines.append(row.markdown())
                print(lines[-1], flush=True)
        print(*problems, sep="\n", file=sys.stderr)
        archive.pack(stage / "results", options.out / "bench.tar.xz")
    (options.out / "bench.md").write_text("\n".join(lines) + "\n")
    results = {"machine": machine, "rows": [row.json() for row in comparisons], "errors": problems}
    (options.out / "bench.json").write_text(json.dumps(results) + "\n")
    return 1 if problems else 0


sys.exit(main())
