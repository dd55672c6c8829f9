"""Where a process's threads are, for the transcript of a failed test.

A debugger would try to attach to CUDA too, which hangs on a job that is stuck in an attach. So a
blocked thread's stack is searched for addresses of code. Some of those are left from earlier calls.
"""

import bisect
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


def name_code(ranges, address):
    """FILE+OFFSET, or None for an address that is no code. The ranges are in order."""
    index = bisect.bisect(ranges, (address + 1,))
    if index == 0:
        return None
    _, end, name, base = ranges[index - 1]
    return f"{name}+{address - base:#x}" if address < end else None


def code_on_stack(process, ranges, syscall):
    stack, instruction = (int(word, 16) for word in syscall.split()[-2:])
    with (process / "mem").open("rb", buffering=0) as memory:
        words = os.pread(memory.fileno(), STACK_BYTES, stack)
    addresses = [instruction, *(word for (word,) in struct.iter_unpack("Q", words))]
    return [name for address in addresses if (name := name_code(ranges, address))][:ADDRESS_LIMIT]


def describe(pid):
    process = Path(f"/proc/{pid}")
    lines, ranges = [], []
    with contextlib.suppress(OSError, ValueError):
        ranges = list(code_ranges(process))
    for task in sorted((process / "task").glob("*")):
        with contextlib.suppress(OSError, IndexError, ValueError, struct.error):
            lines.append(f"  {task.name} {(task / 'stat').read_text().split(') ')[1][0]}")
            for field in FIELDS:
                lines[-1] += f" {(task / field).read_text().strip()}"
            code = code_on_stack(process, ranges, (task / "syscall").read_text())
            lines.append("    " + " ".join(code))
    return f"(id, state, {', '.join(FIELDS)}; code on the stack)\n" + "\n".join(lines)
