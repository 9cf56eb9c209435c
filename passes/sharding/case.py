"""A survey of what is open, with the times of its collectives and the user's line for each."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from ...analysis.sharding.collectives import collectives_of, mentions_collectives
from ...analysis.sharding.conflicts import Conflict
from ...analysis.sharding.roles import consumers, producers
from ...analysis.sharding.stages import Unpartitioned, unpartitioned_stages
from ...analysis.sharding.survey import Exchange, Part, Survey
from ...analysis.sharding.tensors import Tensor, Tensors
from ...ir import Frame, Module, Provenance
from ...ir.hlo import HloModule
from ...ir.sharding import device_count
from .._context import Context, shared
from .._timing import structure_of
from .._totals import Totals


def is_sharded(module: Module) -> bool:
    return (
        device_count(module) > 1 or mentions_collectives(module) or module.mentions("devices=[", "mesh['", "sdy.mesh")
    )


def tensors_of(context: Context, stage: HloModule) -> Tensors:
    return Tensors(stage, replace(context, module=stage).user_code)


@shared
def survey_of(context: Context) -> Survey:
    module = context.module.as_(HloModule)
    context.report("Following the tensors")
    tensors, before = Tensors(module, context.user_code), None
    if is_sharded(module) and (stages := unpartitioned_stages(module, context.program, context.snapshot)):
        latest = stages[-1].module
        before = Unpartitioned(stages[0], stages[-1], tensors if latest is module else tensors_of(context, latest))
    collectives = collectives_of(structure_of(context)) if mentions_collectives(module) else []
    return Survey(tensors, collectives, before)


@dataclass(frozen=True, eq=False)
class Case:
    """The trace's detail."""

    context: Context
    survey: Survey

    @cached_property
    def totals(self) -> Totals:
        return Totals(self.context)

    def time_of(self, exchange: Exchange) -> tuple[float | None, Provenance]:
        """Of one run. The roofline knows no CPU."""
        op, setting = exchange.collective.op, self.totals.setting
        if setting and (op in setting.measured or op in setting.profiled):
            return setting.best_times[op], "measured"
        return setting.estimated.get(op) if setting and self.totals.has_rates else None, "simulated"

    def source_of(self, exchange: Exchange) -> Frame | None:
        """For a reshard, the line to change. For any other, the one that it serves."""
        found = self.line_of(exchange.parts[0]) if exchange.parts else None
        return found or self.context.user_code.nearest_line(exchange.collective.op)

    def line_of(self, part: Part) -> Frame | None:
        move, tensors = part.move, self.survey.tensors
        if part.purpose == "reshard" and move.conflict:
            before = move.conflict.placement.tensors
            candidates = (
                self.culprit(move.conflict),
                move.conflict.user,
                *move.conflict.user.users,
                move.conflict.value,
            )
            if found := next(filter(None, map(before.line, candidates)), None):
                return found
        serves_reader = part.purpose not in ("sums", "gradients", "by-hand")
        near = [*(consumers(move.arrival) if serves_reader else ()), move.arrival, *producers(move.source)]
        return next(filter(None, map(tensors.line, near)), None)

    def culprit(self, conflict: Conflict) -> Tensor:
        """Of two constraints, the one that disagrees with more lines, and else the later in the program.

        The backward pass, and a loop's next round, meet the same two the other way round, and must blame the same.
        """
        held, wanted = conflict.held_by, conflict.wanted_by
        if held is None or held.kind != "constraint":
            return wanted
        blame = [(self._disputes[line], self._positions.get(line, inf)) for line in _lines(conflict)]
        return held if blame[0] > blame[1] else wanted

    @cached_property
    def _positions(self) -> dict[Frame | None, float]:
        """Where each constraint's line first comes up."""
        tensors = self.survey.before.tensors if self.survey.before else self.survey.tensors
        constraints = (tensors.line(each) for each in tensors.all if each.kind == "constraint")
        return {line: k for k, line in enumerate(dict.fromkeys(constraints))}

    @cached_property
    def _disputes(self) -> Counter[Frame | None]:
        """With how many other lines each one disagrees."""
        conflicts = (part.move.conflict for part in self.survey.reshards)
        pairs = {frozenset(_lines(conflict)) for conflict in conflicts if conflict}
        return Counter(line for pair in pairs if len(pair) > 1 for line in pair if line)


def _lines(conflict: Conflict) -> tuple[Frame | None, Frame | None]:
    """Of the one that holds, and of the one that wants."""
    line = conflict.placement.tensors.line
    return line(conflict.held_by) if conflict.held_by else None, line(conflict.wanted_by)
