"""Where every byte lives: XLA's own buffer assignment where a dump has it, and otherwise our model of it."""

from ...ir import Module, Program
from .plan import Block, Holding, MemoryPlan, NeededCopy
from .recorded import recorded
from .simulated import Assigner, peak_bytes, simulate
from .values import Report

__all__ = [
    "Assigner",
    "Block",
    "Holding",
    "MemoryPlan",
    "NeededCopy",
    "memory_of",
    "peak_bytes",
    "recorded",
    "simulate",
]


def memory_of(module: Module, program: Program | None = None, report: Report | None = None) -> MemoryPlan:
    """Recorded if `module` is the final one of a program whose files hold the assignment, and else simulated."""
    is_final = program is not None and program.final.load().text == module.text
    return (recorded(module, program, report) if is_final else None) or simulate(module, report)
