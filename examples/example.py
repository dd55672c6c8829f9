"""What the Python examples share: a way out of the hang, as in example.cuh."""

import os
import select
import signal
import stat
import sys
import threading
from collections.abc import Callable

LIMIT_SECONDS = 300
GRACE_SECONDS = 30


def expect(name: str, value: object) -> None:
    """Print a fact that a diagnosis should find."""
    print(f"{name}: {value}", flush=True)


def pause(prompt: str, hangs: bool = True) -> None:
    """Wait for a line of input, the end of a piped input, or the time limit.

    While nothing `hangs`, a pipe may take as long as it likes.
    """
    print(prompt, flush=True)
    piped = stat.S_ISFIFO(os.fstat(0).st_mode)
    ours = piped or (os.isatty(0) and os.tcgetpgrp(0) == os.getpgrp())
    limit = None if piped and not hangs else LIMIT_SECONDS
    while select.select([sys.stdin] if ours else [], [], [], limit)[0]:
        if os.read(0, 1) in (b"", b"\n"):
            return


def release_on_input(release: Callable[[], object] = lambda: os._exit(0)) -> None:
    """Print "ready", and call `release` on another thread when pause() would return."""

    def wait() -> None:
        pause("ready")
        release()

    signal.alarm(LIMIT_SECONDS + GRACE_SECONDS)
    threading.Thread(target=wait, daemon=True).start()
