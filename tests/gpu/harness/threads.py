"""Where a process's threads are, for the transcript of a failed test.

A debugger would try to attach to CUDA too, which hangs on a job that is stuck in an attach. So a
blocked thread's stack is searched for addresses of code. Some of those are left from earlier calls.
"""

import contextlib
import os
import struct
from pathlib import Path

FIELDS = ("comm", "wchan", "syscall")
STACK_BYTES = 8192
ADDRESS_LIMIT = 40


def code_ranges(process):
    """Yields the start and end of each, its file's name, and the address at which that begins."""
    bases = {}
    for line in (process / "maps").read_text().splitlines():
        span, access, _, _, _, *path = line.split(maxsplit=5)
        start, end = (int(address, 16) for address in span.split("-"))
        if path:
            base = bases.setdefault(path[0], start)
            if "x" in access:
                yield start, end, Path(path[0]).name, base


def code_on_stack(process, syscall):
    stack, instruction = (int(word, 16) for word in syscall.split()[-2:])
    with (process / "mem").open("rb", buffering=0) as memory:
        words = os.pread(memory.fileno(), STACK_BYTES, stack)
    ranges = list(code_ranges(process))
    return [
        f"{name}+{address - base:#x}"
        for (address,) in [(instruction,), *struct.iter_unpack("Q", words)]
        for start, end, name, base in ranges
        if start <= address < end
    ][:ADDRESS_LIMIT]


def describe(pid):
    process = Path(f"/proc/{pid}")
    lines = []
    for task in sorted((process / "task").glob("*")):
        with contextlib.suppress(OSError, IndexError, ValueError, struct.error):
            lines.append(f"  {task.name} {(task / 'stat').read_text().split(') ')[1][0]}")
            for field in FIELDS:
                lines[-1] += f" {(task / field).read_text().strip()}"
            lines.append("    " + " ".join(code_on_stack(process, (task / "syscall").read_text())))
    return f"(id, state, {', '.join(FIELDS)}; code on the stack)\n" + "\n".join(lines)
