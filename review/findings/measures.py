"""A compilation's peak, its exchanges and its time, each with the ops that make it up."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from ...analysis.attribution import NO_SOURCE, charged_line
from ...analysis.buffers import MemoryPlan
from ...analysis.sharding.collectives import Collective, collectives_of, mentions_collectives
from ...ir import Frame, Op, Provenance
from ...ir.stablehlo import Translation, original_name
from ...ir.traversal import breadth_first
from ...ir.units import format_bytes
from ...passes import Context, Finding
from ...passes._timing import structure_of

_MOST_READERS = 20


class Item(NamedTuple):
    op: Op
    amount: float
    key: Hashable  # by which it is known in another compilation, where names and line numbers differ
    words: str = ""  # `all-gather of 256 MiB`


class Measure(NamedTuple):
    total: float
    items: Sequence[Item]
    provenance: Provenance


def peak_of(plan: MemoryPlan) -> Measure:
    module = plan.module
    items = [
        Item(op, held.size, (module.origin(op), held.size), f"value of {format_bytes(held.size)}")
        for held in plan.held_at(plan.peak_tick)
        if (op := plan.owner(held.block))
    ]
    return Measure(plan.peak_bytes, items, plan.provenance)


class LineCost(NamedTuple):
    """All that one line of the user's, or one argument, accounts for."""

    label: str  # `train.py:41` or `argument x`
    line: Frame | None
    amount: float
    largest: Op


def largest_part(context: Context, items: Iterable[Item]) -> LineCost | None:
    parts: dict[object, LineCost] = {}
    for item in sorted(items, key=lambda item: -item.amount):
        label, line = charged_line(context.module, context.user_code, item.op)
        key = (label, line and line.file) if label != NO_SOURCE else item.op
        label = named(context, item.op) if label == NO_SOURCE else label
        so_far = parts.get(key, LineCost(label, line, 0, item.op))
        parts[key] = so_far._replace(amount=so_far.amount + item.amount)
    return max(parts.values(), key=lambda part: part.amount, default=None)


def named(context: Context, op: Op) -> str:
    """StableHLO's names are mostly numbers, which are no names without their sign."""
    return "%" * isinstance(context.module, Translation) + original_name(context.module, op)


def collectives_in(context: Context) -> list[Collective]:
    return collectives_of(structure_of(context)) if mentions_collectives(context.module) else []


def exchanges_of(context: Context) -> Measure:
    items = [
        Item(each.op, each.sent * each.runs, (each.kind, each.bytes), f"{each.kind} of {format_bytes(each.bytes)}")
        for each in collectives_in(context)
    ]
    return Measure(sum(item.amount for item in items), items, "simulated")


def line_for(context: Context, op: Op, findings: Iterable[Finding]) -> Frame | None:
    """A finding about the op knows its cause. Else it is the op's own line, or that of the first to read it."""
    name, code = original_name(context.module, op), context.user_code
    causes = (finding.source for finding in findings if name in finding.subjects)
    readers = map(code.line, islice(breadth_first([op], context.module.users), _MOST_READERS))
    return next(filter(None, causes), None) or code.nearest_line(op) or next(filter(None, readers), None)
