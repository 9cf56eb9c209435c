"""Triton's `doTaskIdPropagate`: ids flow from the ops that have them to the values that those use."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import repeat
from operator import itemgetter

from ...ir import Step
from ...ir.kernel import whole_number
from ...ir.mlir import MlirOp, MlirRegion
from ...ir.traversal import breadth_first
from .detail import Tasks, role_of
from .kernel import Kernel
from .wording import ids, named, with_kind

Value = tuple[str, int]  # an op's name and a result number
Holder = Value | MlirOp  # an op holds what it passes to its operands

_CONTROL = ("scf.for", "scf.if", "scf.yield", "tt.return")
_SUPPORTED_REGIONS = ("scf.for", "scf.if", "tt.reduce")

_Arrival = tuple[Holder, int, MlirOp]  # what gets which task id, and through which op


def unsupported(kernel: Kernel) -> tuple[MlirOp, str] | None:
    """The first op at which Triton's own propagation aborts, and what it is."""
    for op in kernel.ops:
        if op.kind == "scf.for" and _trips(kernel, op) == 0:
            return op, "a loop that never runs"
        if any(inner.results for region in _dead_branches(kernel, op) for inner in region.ops):
            return op, "a branch that a constant condition rules out"
        if op.regions and op.kind not in _SUPPORTED_REGIONS:
            return op, op.kind
        if op.kind in ("cf.cond_br", "cf.switch") or (op.is_call and op.operands):
            return op, op.kind
    return None


class Propagation:
    """`tasks` has every op's ids afterwards, and `steps` one entry for each op that gained some."""

    def __init__(self, kernel: Kernel, anchors: Mapping[MlirOp, Tasks]) -> None:
        self.kernel, self.anchors = kernel, anchors
        self.tasks = dict(anchors)
        self._held: dict[Holder, dict[int, MlirOp]] = defaultdict(dict)  # each id, and the op that first asked for it
        self._passes_to: dict[Holder, list[tuple[Holder, MlirOp]]] = defaultdict(list)
        self._because: dict[MlirOp, str] = {}
        dead: set[MlirRegion] = set()
        for op in kernel.ops:
            dead.update(op.regions if op.region in dead else _dead_branches(kernel, op))
            if op.region not in dead or op.kind == "scf.yield":  # MLIR follows the yield of a dead branch all the same
                self._connect(op)
        self._spread()
        self._label()
        # Ids flow from uses to definitions, which is backwards through the text.
        gained = [op for op in reversed(kernel.ops) if self.tasks.get(op) != anchors.get(op)]
        self.steps = [self._step(op) for op in gained]

    def _connect(self, op: MlirOp) -> None:
        holder = op.region.parent
        if op.kind not in _CONTROL:
            if op not in self.anchors:
                self._link(_results(op), [op] * op.result_count, op)
            for operand in _operands(op):
                self._passes_to[op].append((operand, op))
            for outer in op.ancestors():
                for control in _operands(outer)[: {"scf.for": 3, "scf.if": 1}.get(outer.kind, 0)]:
                    self._passes_to[op].append((control, outer))
        if op.kind == "scf.for" and op.regions:
            self._connect_loop(op)
        elif holder and (holder.kind, op.kind) in (("scf.if", "scf.yield"), ("tt.reduce", "tt.reduce.return")):
            self._link(_results(holder), _operands(op), holder)

    def _connect_loop(self, loop: MlirOp) -> None:
        body, trips = loop.regions[0], _trips(self.kernel, loop)
        carried = [(argument.name, 0) for argument in body.arguments[1:]]
        initial = _operands(loop)[3:]
        yielded = _operands(body.ops[-1]) if body.ops and body.ops[-1].kind == "scf.yield" else []
        self._link(carried, initial, loop)
        self._link(_results(loop), yielded, loop)
        if trips is None:
            self._link(_results(loop), initial, loop)
        if trips != 1:
            self._link(carried, yielded, loop)

    def _link(self, sources: Iterable[Holder], targets: Iterable[Holder], through: MlirOp) -> None:
        for source, target in zip(sources, targets, strict=False):
            self._passes_to[source].append((target, through))

    def _spread(self) -> None:
        def onwards(arrival: _Arrival) -> list[_Arrival]:
            holder, task, _ = arrival
            return [(target, task, through) for target, through in self._passes_to.get(holder, ())]

        starts: list[_Arrival] = [(op, task, op) for op, tasks in self.anchors.items() for task in tasks]
        for holder, task, through in breadth_first(starts, onwards, key=itemgetter(0, 1)):
            self._held[holder][task] = through

    def _label(self) -> None:
        for op in sorted(self.kernel.ops, key=lambda op: (op.end, -op.start)):  # nested ops come first
            if op in self.tasks and op.kind != "arith.constant":
                continue
            values = _results(op) or _operands(op)
            wanted = {task: asker for value in values for task, asker in self._held.get(value, {}).items()}
            if not wanted:
                continue
            self.tasks[op] = tuple(sorted(wanted))
            self._because[op] = _needed_by(wanted) if op.results else "it has no result, so it takes its operands' ids"
            for outer in op.ancestors():
                if outer is self.kernel.function:
                    break
                self.tasks[outer] = tuple(sorted({*self.tasks.get(outer, ()), *wanted}))
                self._because[outer] = "it holds ops of those tasks"

    def _step(self, op: MlirOp) -> Step:
        tasks = self.tasks[op]
        message = f"{with_kind(op)} gets task ids {ids(tasks)}: {self._because[op]}."
        return Step("propagate", "applied", (op.name,), message, {op.name: role_of(tasks)})


def _needed_by(wanted: Mapping[int, MlirOp]) -> str:
    askers: dict[MlirOp, list[int]] = {}
    for task in sorted(wanted):
        askers.setdefault(wanted[task], []).append(task)
    return " and ".join(f"{named(asker)} needs it in {tasks}" for asker, tasks in askers.items())


def _results(op: MlirOp) -> list[Value]:
    return [(op.name, number) for number in range(op.result_count)]


def _operands(op: MlirOp) -> list[Value]:
    return [(name, pick[0] if pick else 0) for name, pick in zip(op.operands, op.picks or repeat(()), strict=False)]


def _constant(kernel: Kernel, name: str) -> int | None:
    op = kernel.module.find(name)
    if op is None or op.kind != "arith.constant":
        return None
    return {"true": 1, "false": 0}.get(op.literal, whole_number(op.literal))


def _dead_branches(kernel: Kernel, op: MlirOp) -> tuple[MlirRegion, ...]:
    condition = _constant(kernel, op.operands[0]) if op.kind == "scf.if" and op.operands else None
    return () if condition is None else op.regions[1:] if condition else op.regions[:1]


def _trips(kernel: Kernel, loop: MlirOp) -> int | None:
    """How often the loop runs, if its bounds are constants."""
    if len(loop.operands) < 3:
        return None
    lower, upper, step = (_constant(kernel, name) for name in loop.operands[:3])
    if lower is None or upper is None or not step:
        return None
    return max(0, -((lower - upper) // step))
