"""What tests and benchmarks need: processes, the CLI, checks, and a record of all three."""

from .bundle import line_of
from .registry import test
from .session import Failure, Session, Skip

__all__ = ["Failure", "Session", "Skip", "line_of", "test"]
