"""What every rule is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, islice
from math import prod
from typing import NamedTuple

from ...analysis.cost import Roofline, Work
from ...analysis.loops import trip_count
from ...analysis.scopes import phase_of
from ...ir import Frame, Op, Step, Table
from ...ir.flow import CARRIED, Site, Value, flow_of
from ...ir.traversal import breadth_first, walk_tree
from ...ir.units import format_us
from ...ir.user_code import place
from .._context import Context
from .._finding import Finding, Gain, Severity, Skipped
from .._totals import Totals
from .matmuls import Matmul, matmuls_of

# These hand an array on without computing anything.
MOVES = frozenset(("bitcast", "reshape", "transpose", "copy", "broadcast", "slice", "dynamic-slice", "pad", CARRIED))
NOTICEABLE_SHARE = 0.1  # of a step's time, or of the peak
NOTICEABLE_US = 10

_FOR_A_CPU = " This was compiled for a CPU; the cost is one that a GPU would pay."
_MOST_HOPS = 50
_MOST_LISTED = 3


class Mistake(NamedTuple):
    """A finding, and its evidence: the steps lead from the cause to the symptom."""

    finding: Finding
    steps: Sequence[Step]
    table: Table | None = None


class Minor(NamedTuple):
    """A rule's pattern that is there, but costs too little for a finding."""

    words: str


Outcome = Mistake | Minor | Skipped


class Loop(NamedTuple):
    value: Value
    body: Site


class Case:
    """The program under examination."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.module = context.module
        self.flow = flow_of(context.module)
        self.totals = Totals(context)
        self._trips: dict[Site, int | None] = {}

    @cached_property
    def is_compiled(self) -> bool:
        """Whether its ops are the kernels that run."""
        hlo = self.flow.hlo
        return bool(hlo and (hlo.is_scheduled or " fusion(" in hlo.text))

    @cached_property
    def matmuls(self) -> list[Matmul]:
        return [*matmuls_of(self.flow)]

    @cached_property
    def loops(self) -> list[Loop]:
        loops = self.flow.find("while") if self.mentions("while") else ()
        return [Loop(loop, body) for loop in loops for body in self.flow.bodies(loop.op, loop.site)[-1:]]

    @cached_property
    def step_us(self) -> float:
        """Before fusion only the matmuls' time can be told, which is a lower bound."""
        whole = self.totals.step_us if self.is_compiled else None
        if whole and (setting := self.totals.setting) and setting.is_on_cpu:
            # The costs that are weighed against it are a GPU's, and would vanish beside a CPU's measured step.
            whole = sum(setting.estimates[op].us * setting.structure.runs[op.region] for op in self.totals.kernel_us)
        return whole or sum(self.us(matmul) for matmul in self.matmuls)

    def operands(self, matmul: Matmul) -> list[Value]:
        return self.flow.inputs(matmul.value)[:2]

    def us(self, matmul: Matmul) -> float:
        """Its time in one step."""
        return (self.measured(matmul.value) or self.estimate(matmul.work())) * self.runs(matmul.value.site)

    def is_noticeable(self, us: float, share: float = NOTICEABLE_SHARE) -> bool:
        return us >= NOTICEABLE_US and us >= share * self.step_us

    def too_brief(self, rule: str, seen: str, us: float) -> Minor | Skipped:
        """For what was `seen` and is not noticeable. Without the device's rates, that is only known of another."""
        seen = seen.removesuffix(_FOR_A_CPU)
        cost = f"about {format_us(us)} of {format_us(max(self.step_us, us))} (simulated), too little for a finding"
        if self.totals.has_rates:
            return Minor(f"{seen} That costs {cost}.")
        device = "a CPU" if self.totals.is_for_cpu else "this card"
        return Skipped(rule, f"{seen} Its cost on {device} cannot be told. On a GPU that we know it is {cost}.")

    def mentions(self, *words: str) -> bool:
        """The quick test with which each rule begins."""
        return self.module.mentions(*words)

    def line(self, *values: Value | None) -> Frame | None:
        """The user's line for the first of these that has one. An op of a library's function has its caller's."""
        code, known = self.context.user_code, [value for value in values if value]
        near = (op for value in known for op in (value.op, *_callers(value, "call")))
        far = (op for value in known for op in _callers(value))
        return next(filter(None, map(code.line, chain(near, far))), None)

    def first_use(self, value: Value) -> Value | None:
        """The nearest op that computes with it, on a line of the user's if there is any."""
        reached = breadth_first(self.flow.users(value), self.flow.users)
        uses = [each for each in islice(reached, _MOST_HOPS) if self.flow.kind(each) not in (CARRIED, "while", "copy")]
        return next((each for each in uses if self.context.user_code.line(each.op)), next(iter(uses), None))

    def behind(self, value: Value, kinds: frozenset[str] = MOVES) -> list[Value]:
        """The value and those that it was handed on from, the earliest last."""
        flow = self.flow
        earlier = walk_tree([value], lambda each: flow.inputs(each)[:1] if flow.kind(each) in kinds else ())
        return [*islice(earlier, _MOST_HOPS)]

    def argument(self, value: Value) -> str:
        """The user's name for the argument that this is, or is a piece or a cast of, or else ""."""
        start = self.behind(value, MOVES | {"convert", "all-gather", "all-gather-start", "all-gather-done"})[-1]
        if self.flow.kind(start) != "parameter":
            return ""
        return self.context.user_names.argument(start.op).replace("\\'", "'") or start.op.label or start.op.name

    def is_backward(self, value: Value) -> bool:
        ops = (value.op, *_callers(value))
        return any(phase_of(self.module, op) == "backward" for op in ops)

    def subjects(self, values: Iterable[Value]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.flow.kernel(value).name for value in values))

    def trips(self, body: Site) -> int | None:
        """A loop's rounds each time it runs, where the program says."""
        if body not in self._trips:
            hlo = self.flow.hlo
            self._trips[body] = trip_count(hlo, body.caller) if hlo and body.caller else self._counted(body)
        return self._trips[body]

    def runs(self, site: Site) -> int:
        """In one step. A loop of unknown length counts once."""
        return prod(1 if (trips := self.trips(body)) is None else trips for body in site.loops)

    def estimate(self, work: Work) -> float:
        return Roofline(self.totals.card).estimate(work).us

    def measured(self, value: Value) -> float | None:
        """One run of its kernel, by the profile."""
        setting, kernel = self.totals.setting, self.flow.kernel(value)
        if setting is None or setting.is_on_cpu:
            return None
        wrapper = setting.structure.wrappers.get(kernel)
        ops = [kernel, *([wrapper.start] if wrapper and wrapper.start else [])]
        return next((times[op] for times in (setting.measured, setting.profiled) for op in ops if op in times), None)

    def time_gain(self, us: float, basis: str, is_measured: bool) -> Gain:
        if not (is_measured or self.totals.has_rates):
            return Gain()
        source = "the profile's times" if is_measured else f"the roofline of an {self.totals.card.name}"
        return Gain(us=us, basis=f"{basis}, from {source}")

    def on_a_gpu(self, severity: Severity, message: str) -> tuple[Severity, str]:
        """For a mistake that costs a CPU little or nothing."""
        if self.totals.is_for_cpu:
            return "info", message + _FOR_A_CPU
        return severity, message

    def _counted(self, body: Site) -> int | None:
        """As JAX writes `scan` and `fori_loop`: a counter goes up by one from a constant to a constant."""
        flow = self.flow
        condition = flow.bodies(body.caller, body.parent)[0] if body.caller and body.parent else body
        test = flow.returned(condition, ())
        if not test or flow.kind(test) != "compare" or " LT" not in test.op.text or len(flow.inputs(test)) != 2:
            return None
        counter, bound = flow.inputs(test)
        following = flow.returned(body, counter.element) if flow.kind(counter) == CARRIED else None
        if not following or flow.kind(following) != "add" or counter not in flow.inputs(following):
            return None
        first, last = (flow.integer(self.behind(value)[-1]) for value in (counter, bound))
        steps_by_one = 1 in map(flow.integer, flow.inputs(following))
        return max(last - first, 0) if steps_by_one and first is not None and last is not None else None


def _callers(value: Value, kind: str = "") -> list[Op]:
    return [site.caller for site in value.site.outwards() if site.caller and kind in ("", site.kind)]


def at(frame: Frame | None) -> str:
    """` at train.py:41`, for the end of a phrase."""
    return f" at {place(frame)}" if frame else ""


def where(frame: Frame | None) -> str:
    return place(frame) if frame else ""


def listed(names: Iterable[str]) -> str:
    """`a`, `a and b`, `a, b, c and 9 more`."""
    distinct = [*dict.fromkeys(filter(None, names))]
    if len(distinct) > _MOST_LISTED + 1:
        distinct[_MOST_LISTED:] = [f"{len(distinct) - _MOST_LISTED:,} more"]
    return " and ".join(filter(None, (", ".join(distinct[:-1]), *distinct[-1:])))


def identities(frame: Frame | None, *traits: object) -> tuple[tuple[object, ...], ...]:
    """A line's number changes with any edit above it, so its function stands in for it."""
    return (frame and frame.function, *traits), traits, ()


def same_line(frame: Frame | None) -> tuple[str, int] | None:
    return frame and (frame.file, frame.line)
