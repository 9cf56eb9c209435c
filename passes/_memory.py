"""Which memory plan goes with what is open."""

from ..analysis.buffers import Assigner, MemoryPlan, recorded
from ._context import Context, shared


@shared
def recorded_plan(context: Context) -> MemoryPlan | None:
    """XLA's own assignment, which describes only a dump's final module."""
    return recorded(context.module, context.program, context.report) if context.is_final else None


@shared
def plan_for_sizes(context: Context) -> MemoryPlan:
    """XLA's, or else ours without offsets: placing the values takes long, and changes neither a size nor the peak."""
    return recorded_plan(context) or simulated_plan(context, offsets=False)


def simulated_plan(context: Context, offsets: bool) -> MemoryPlan:
    return _assigner(context).plan(offsets, context.report)


@shared
def _assigner(context: Context) -> Assigner:
    return Assigner(context.module, context.report)
