"""How often a command looks for garbage. By default, Python rescans a large module's objects again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from ..ir import Module

_LEAVE_NO_GARBAGE = ("info", "diff", "graph")  # all that they read is in use until they end
_ALLOCATIONS = 50_000
_ALLOCATIONS_PER_OP = 80  # about what two steps of a dump keep alive


@contextmanager
def collecting_for(command: str) -> Iterator[None]:
    gc.set_threshold(0 if command in _LEAVE_NO_GARBAGE else _ALLOCATIONS, 20, 20)
    try:
        yield
    finally:
        gc.freeze()  # the process is about to end, and collecting a large module first would only take time
        gc.set_threshold(_ALLOCATIONS, 20, 20)


def collect_between_snapshots_like(module: Module) -> None:
    """Going through a dump, the only garbage is the snapshots that were left behind."""
    if (allocations := _ALLOCATIONS_PER_OP * module.op_count) > 10 * _ALLOCATIONS:
        gc.set_threshold(allocations, 0, 0)
