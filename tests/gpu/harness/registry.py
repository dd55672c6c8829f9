"""The list of tests, and choosing from it."""

import fnmatch
from collections.abc import Callable
from dataclasses import dataclass

TESTS = []
DEFAULT_SECONDS = 60  # while the frameworks start, making a context can take 20


@dataclass(frozen=True)
class Test:
    name: str
    body: Callable
    arguments: tuple
    slow: bool
    alone: bool
    timeout: float


def test(*, cases=None, slow=False, alone=False, timeout=None):
    """Registers a function of a Session as AREA.FUNCTION, where the file is test_AREA.py.

    `cases` maps a suffix for the name to more arguments. `slow` tests import a framework and start
    first. `alone` tests, or the cases that it lists, run last and have the GPU to themselves: the
    driver takes many times longer to stop a large grid while other processes have work, and
    neither cuda-gdb nor the driver's core dump takes turns with their agents. A test that is both
    calls Session.wait_for_turn() once its subjects have started.
    """

    def register(body):
        name = f"{body.__module__.rpartition('test_')[2]}.{body.__name__}"
        limit = timeout or DEFAULT_SECONDS
        for suffix, arguments in (cases or {"": ()}).items():
            full_name = f"{name}.{suffix}" if suffix else name
            is_alone = alone if isinstance(alone, bool) else suffix in alone
            TESTS.append(Test(full_name, body, arguments, slow, is_alone, limit))
        return body

    return register


def matches(candidate, pattern):
    if pattern in ("slow", "alone"):
        return getattr(candidate, pattern)
    return any(fnmatch.fnmatchcase(candidate.name, pattern + end) for end in ("", ".*"))


def select(wanted, unwanted):
    """The tests that a pattern in `wanted` (or all, if it is empty) and none in `unwanted` name."""
    for pattern in [*wanted, *unwanted]:
        if not any(matches(candidate, pattern) for candidate in TESTS):
            raise LookupError(f"no test matches {pattern!r}; see --list")
    return [
        candidate
        for candidate in TESTS
        if any(matches(candidate, pattern) for pattern in wanted or ["*"])
        and not any(matches(candidate, pattern) for pattern in unwanted)
    ]
