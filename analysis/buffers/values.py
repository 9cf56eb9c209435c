"""Values and their live ranges: which instructions define memory, which only pass it on, and until when."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import NamedTuple

from ...ir import Index, Module, Op, PassLensError
from ...ir.buffer_assignment import format_position
from ...ir.errors import InvalidModule
from ...ir.hlo import Computation, HloModule, Shape, shape_of
from ...ir.hlo.attributes import integer
from ...ir.traversal import walk_indexed
from .shards import shard_values
from .sharing import Sharing
from .sizes import stored_bytes

MOST_VALUES = 3_000_000  # a computation is followed at each call, and calls of calls can double without end

_FORWARDS_OPERAND = frozenset(("bitcast", "add-dependency", "domain", "opt-barrier", "all-reduce-done"))
_DONE_PICKS = {"copy-done": (0,), "send-done": (2,)}  # any other done gives its start's {1}
_OPERAND_SLOTS = {"copy-start": 1, "send": 0}  # any other start keeps its operands in {0}

Report = Callable[[str, int, int], None]


class Value:
    """Memory that one position defines. A tuple's value is its table, and `elements` are what that points at."""

    __slots__ = ("elements", "end", "index", "op", "same", "shape", "size", "start")

    def __init__(self, op: Op, index: Index, shape: Shape, tick: int) -> None:
        self.op, self.index, self.shape, self.size = op, index, shape, stored_bytes(shape)
        self.start = self.end = tick
        self.elements: Sequence[Value] = ()
        self.same: Value | None = None  # a loop's element that turns out never to change is its initial value

    @property
    def name(self) -> str:
        return format_position((self.op.name, self.index))

    def resolved(self) -> Value:
        value = self
        while value.same:
            value = value.same
        return value

    def at(self, index: Index) -> Value | None:
        value = self
        for k in index:
            if not 0 <= k < len(value.elements):
                return None
            value = value.elements[k]
        return value

    def walk(self) -> Iterator[tuple[Index, Value]]:
        return ((index, value.resolved()) for index, value in walk_indexed(self, lambda value: value.elements))


class Bond(NamedTuple):
    """`later` must be in the memory of `earlier`."""

    earlier: Value
    later: Value
    rule: str  # `in-place`, `loop` (into and around it), `loop-result` or `branch`


class Tick(NamedTuple):
    op: Op
    operands: Sequence[Value]
    result: Value
    outer: int  # the place in the entry computation of the instruction that it runs under


# A computation's walk yields each computation that it calls, and is sent back that one's result.
Walk = Generator[tuple[Computation, Sequence[Value] | None], Value, Value]


class Dataflow:
    """One walk over the flattened schedule: a called computation comes before the instruction that calls it."""

    def __init__(self, module: Module, report: Report | None = None) -> None:
        self.module = module.as_(HloModule)
        self.sharing = Sharing(self.module)
        self.ticks: list[Tick] = []
        self.bonds: list[Bond] = []
        self.parameters: dict[int, Value] = {}
        self._report = report
        self._outer = 0
        self._defined: list[Value] = []
        self._inside_async: dict[Value, Sequence[Value]] = {}
        self.result = self._run()
        self.values = [value for value in self._defined if not value.same]
        self.shards = shard_values(self)
        self._report = None  # it may outlive the job that it was made in

    def _run(self) -> Value:
        entry = self.module.entry
        stack = {entry: self._computation(entry, None)}
        result: Value | None = None
        while stack:
            walk = stack[next(reversed(stack))]
            try:
                callee, arguments = walk.send(result) if result else next(walk)
            except StopIteration as finished:
                stack.popitem()
                result = finished.value
                continue
            if callee in stack:
                raise InvalidModule(f"Computation {callee.name} calls itself, so it has no schedule.")
            stack[callee], result = self._computation(callee, arguments), None
        assert result
        return result

    def _computation(self, computation: Computation, arguments: Sequence[Value] | None) -> Walk:
        root, ticks = computation.root, self.ticks
        if root is None:
            raise InvalidModule(f"Computation {computation.name} is empty.")
        held: dict[str, Value] = {}
        for place, op in enumerate(computation.ops):
            if arguments is None:
                self._outer = place
            operands = self._operands(op, held)
            if op.kind == "while":
                result = yield from self._loop(op, operands)
            elif op.kind == "conditional":
                result = yield from self._conditional(op, operands)
            elif op.kind == "call":
                result = yield self._bodies(op, 1)[0], operands
            elif op.kind.endswith("-start") or op.kind == "send":
                result = yield from self._start(op, operands)
            elif op.kind == "parameter":
                result = self._parameter(op, arguments)
            else:
                result = self._plain(op, operands)
            held[op.name] = result
            self._keep(result)
            ticks.append(Tick(op, operands, result, self._outer))
            if not len(ticks) % 4096:
                self._checkpoint()
        self._keep(held[root.name])
        return held[root.name]

    def _checkpoint(self) -> None:
        if len(self.ticks) + len(self._defined) > MOST_VALUES:
            raise PassLensError(
                f"With its calls expanded, {self.module.name} has over {MOST_VALUES:,} values. Extract a part."
            )
        if self._report:
            self._report("Following values", self._outer, len(self.module.entry.ops))

    def _operands(self, op: Op, held: dict[str, Value]) -> list[Value]:
        try:
            found = [held[name] for name in op.operands]
        except KeyError as missing:
            name = missing.args[0]
            where = "defines only later" if name in op.region.by_name else "does not define"
            raise InvalidModule(f"{op.name} uses {name}, which {op.region.name} {where}.") from None
        for k, pick in enumerate(op.picks):
            found[k] = self._pick(op, found[k], pick)
        return found

    def _pick(self, op: Op, value: Value, index: Index) -> Value:
        picked = value.at(index)
        if picked is None:
            raise InvalidModule(f"{op.name} uses element {list(index)} of {value.name}, which has no such element.")
        value.end = max(value.end, len(self.ticks))
        return picked

    def _keep(self, *values: Value) -> None:
        """These values, and all that they point at, live until the current tick."""
        tick = len(self.ticks)
        for value in values:
            value.end = tick
            if value.elements:
                self._keep(*value.elements)

    def _define(self, op: Op, shape: Shape, index: Index = (), given: dict[Index, Value] | None = None) -> Value:
        """A new value at every index of `shape`, except those that are given."""
        if given and (held := given.get(index)):
            if held.elements and _node_count(held.shape) != _node_count(shape):
                raise InvalidModule(f"The shape of {op.name} does not match that of {held.name}.")
            return held
        value = Value(op, index, shape, len(self.ticks))
        self._defined.append(value)
        if shape.elements:
            value.elements = [self._define(op, inner, (*index, k), given) for k, inner in enumerate(shape.elements)]
        return value

    def _table(self, op: Op, index: Index, elements: Sequence[Value]) -> Value:
        shape = shape_of(op).at(index)
        if shape is None or not shape.is_tuple or len(shape.elements) != len(elements):
            raise InvalidModule(f"The shape of {op.name} is not a tuple of its {len(elements)} elements.")
        return self._define(op, shape, index, {(*index, k): element for k, element in enumerate(elements)})

    def _bodies(self, op: Op, count: int) -> Sequence[Computation]:
        bodies = self.module.bodies(op)
        if len(bodies) != count:
            raise InvalidModule(f"{op.name} ({op.kind}) needs {count} computations, and the module has {len(bodies)}.")
        return bodies

    def _parameter(self, op: Op, arguments: Sequence[Value] | None) -> Value:
        number = int(op.literal) if op.literal.isdecimal() and len(op.literal) < 10 else -1
        if number < 0 or (arguments is not None and number >= len(arguments)):
            raise InvalidModule(f"{op.name} is parameter({op.literal[:20]}), which its caller does not give.")
        if arguments is not None:
            return arguments[number]
        value = self.parameters[number] = self._define(op, shape_of(op))
        for _, inner in value.walk():
            inner.start = 0
        return value

    def _plain(self, op: Op, operands: Sequence[Value]) -> Value:
        kind = op.kind
        if kind == "tuple":
            return self._table(op, (), operands)
        if operands and kind == "get-tuple-element":
            return self._pick(op, operands[0], (integer(op, "index"),))
        self._keep(*operands)
        if operands:
            first = operands[0]
            if kind in _FORWARDS_OPERAND or kind == "async-update":
                return first
            if kind == "copy" and first.elements:
                return self._table(op, (), first.elements)
            if kind == "recv-done":
                return self._define(op, shape_of(op), given={(0,): self._pick(op, first, (0,))})
            if kind.endswith("-done") and first.elements:
                self._keep(*self._inside_async.pop(first, ()))
                return self._pick(op, first, _DONE_PICKS.get(kind, (1,)))
        return self._in_place(op, operands, self._define(op, shape_of(op)))

    def _in_place(self, op: Op, operands: Sequence[Value], result: Value) -> Value:
        for output, number, index in self.sharing.in_place(op):
            earlier = operands[number].at(index) if 0 <= number < len(operands) else None
            if earlier and (later := result.at(output)) and later.op is op:
                self.bonds.append(Bond(earlier, later, "in-place"))
        return result

    def _start(self, op: Op, operands: Sequence[Value]) -> Walk:
        shape, given = shape_of(op), dict[Index, Value]()
        if op.kind != "all-reduce-start" and shape.elements and operands:
            slot = _OPERAND_SLOTS.get(op.kind, 0)
            kept = shape.at((slot,))
            if kept and kept.is_tuple and len(kept.elements) == len(operands) and op.kind not in _OPERAND_SLOTS:
                given = {(slot, k): operand for k, operand in enumerate(operands)}
            else:
                given = {(slot,): operands[0]}
        first = len(self._defined)
        if op.kind in ("async-start", "call-start"):
            given[(1,)] = yield self._bodies(op, 1)[0], operands
        inside = self._defined[first:]
        self._keep(*operands)
        result = self._define(op, shape, given=given)
        self._inside_async[result] = inside
        return result if (1,) in given else self._in_place(op, operands, result)

    def _loop(self, op: Op, operands: Sequence[Value]) -> Walk:
        condition, body = self._bodies(op, 2)
        if len(operands) != 1 or len(body.parameters) != 1:
            raise InvalidModule(f"The loop {op.name} needs one operand, and a body with one parameter.")
        initial, shape = operands[0], shape_of(op)
        self._keep(initial)
        state = self._define(body.parameters[0], shape)
        yield condition, [state]
        updated = yield body, [state]
        carried = []
        for index, inside in list(state.walk()):
            before, after = self._matching(op, initial, index), self._matching(op, updated, index)
            if after is inside:
                inside.same = before
            else:
                carried.append((index, before, inside, after))
        unchanged = {index: value for index, value in state.walk() if value is not state.at(index)}
        result = self._define(op, shape, given=unchanged)
        for index, before, inside, after in carried:
            final = self._matching(op, result, index)
            self.bonds += Bond(before, inside, "loop"), Bond(inside, after, "loop"), Bond(inside, final, "loop-result")
        return result

    def _conditional(self, op: Op, operands: Sequence[Value]) -> Walk:
        results = []
        self._keep(*operands)
        for branch, operand in zip(self._bodies(op, max(1, len(operands) - 1)), operands[1:], strict=False):
            results.append((yield branch, [operand]))
        self._keep(*operands[:1])
        shape = shape_of(op)
        meeting = {index: {self._matching(op, each, index): None for each in results} for index, _ in shape.walk()}
        agreed = {index: next(iter(values)) for index, values in meeting.items() if len(values) == 1}
        result = self._define(op, shape, given=agreed)
        for index, value in result.walk():
            self.bonds += [Bond(each, value, "branch") for each in meeting[index] if each is not value]
        return result

    def _matching(self, op: Op, value: Value, index: Index) -> Value:
        found = value.at(index)
        if found is None:
            raise InvalidModule(f"The shape of {op.name} does not match that of {value.name}.")
        return found.resolved()


def _node_count(shape: Shape) -> int:
    return sum(1 for _ in shape.walk())
