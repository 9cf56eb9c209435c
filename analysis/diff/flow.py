"""A module as pure dataflow, which is what survives fusing, inlining and renaming."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, count
from typing import Generic, TypeVar

from ...ir import ARGUMENT, Index, Module, Op, Region
from ...ir.dialect import Dialect
from ...ir.hlo.attributes import integer
from ...ir.traversal import postorder

Value = tuple[Op, Index]  # an op, and the element or result that is picked from it
ELEMENT = "get-tuple-element"

_MOST_HOPS = 200  # through plumbing, since broken input can hold a cycle
_MANY_SIGNATURES = 5000
_SEE_THROUGH = ("fusion", "call")

_T = TypeVar("_T")


class _Memo(dict[Op, _T], Generic[_T]):
    def __init__(self, compute: Callable[[Op], _T]) -> None:
        self._compute = compute

    def __missing__(self, op: Op) -> _T:
        value = self[op] = self._compute(op)
        return value


class _Signatures(dict[Op, int]):
    """Once many have been asked for, a region takes all of its own from its twin."""

    def __init__(self, dialect: Dialect[Module]) -> None:
        self._signature, self._twin = dialect.signature, dialect.twin

    def __missing__(self, op: Op) -> int:
        if len(self) > _MANY_SIGNATURES and (twin := self._twin(op.region)) is not op.region:
            self.update(zip(op.region.ops, [*map(self.__getitem__, twin.ops)], strict=True))
        else:
            self[op] = self._signature(op)
        return self[op]


class Flow:
    """Fusions, calls, their parameters and result tuples, and get-tuple-elements are plumbing: edges pass through.

    Everything is worked out on demand, since most passes leave most ops alone.
    """

    def __init__(self, module: Module) -> None:
        self.module = module
        self.dialect = module.dialect
        self.signature: Mapping[Op, int] = _Signatures(self.dialect)
        self.hint: Mapping[Op, object] = _Memo(self.dialect.hint)
        self._plumbing: dict[Op, Value | None] = {}
        self._unplumbed = set(() if self.dialect.nests_regions else module.regions)

    @cached_property
    def by_name(self) -> Mapping[str, Op]:
        """Ops and block arguments, in text order."""
        return {op.name: op for region in self.module.regions for op in region.arguments + region.ops}

    @cached_property
    def bodies(self) -> Mapping[Op, Sequence[Region]]:
        return self.dialect.all_bodies()

    @cached_property
    def holder(self) -> Mapping[Region, Op]:
        """The op that holds a region, or is its only caller."""
        holders: dict[Region, Op | None] = {}
        for op, regions in self.bodies.items():
            for region in regions:
                holders[region] = None if region in holders else op
        return {region: op for region, op in holders.items() if op and region is not self.module.entry}

    @cached_property
    def places(self) -> Mapping[Region, object]:
        """For each region, the kind of op that holds it and which of that op's regions it is."""
        held = {region: (op.kind, k) for op, regions in self.bodies.items() for k, region in enumerate(regions)}
        return {region: held.get(region) for region in self.module.regions}

    @cached_property
    def plumbing(self) -> Mapping[Op, Value | None]:
        """Each such op with the value that it stands for; None for a result tuple, which stands for several."""
        for region in [*self._unplumbed]:
            self._plumb(region)
        return self._plumbing

    def is_plumbing(self, op: Op) -> bool:
        if op.region in self._unplumbed:
            self._plumb(op.region)
        return op in self._plumbing

    def _plumb(self, region: Region) -> None:
        """A region at a time, since a small edit is followed through few."""
        found, holder, bodies = self._plumbing, self.holder, self.bodies
        arguments: dict[str, Value | None] = {}
        if (caller := holder.get(region)) and caller.kind in _SEE_THROUGH and (root := region.root):
            arguments = dict(zip(map(str, count()), self.uses(caller), strict=False))
            if root.kind == "tuple":
                found[root] = None
        for op in region.ops:
            kind = op.kind
            if kind == "parameter":
                if argument := arguments.get(op.literal):
                    found[op] = argument
            elif kind in _SEE_THROUGH:
                for body in bodies.get(op, ()):
                    if holder.get(body) is op and (root := body.root):
                        found[op] = root, ()
            elif kind == ELEMENT and op.operands and (source := self.uses(op)[0]):
                found[op] = source[0], (*source[1], integer(op, "index"))
        self._unplumbed.discard(region)

    def uses(self, op: Op) -> list[Value | None]:
        """The operands as written; None for one that is not defined."""
        sources = map(self.by_name.get, op.operands)
        if not op.picks:
            return [(source, ()) if source else None for source in sources]
        return [(source, pick) if source else None for source, pick in zip(sources, op.picks, strict=False)]

    def resolve(self, value: Value) -> Value:
        """The op that really computes the value."""
        op, pick = value
        plumbing, unplumbed = self._plumbing, self._unplumbed
        for _ in range(_MOST_HOPS):
            if op.region in unplumbed:
                self._plumb(op.region)
            if op not in plumbing:
                break
            if (source := plumbing[op]) is not None:
                op, pick = source[0], source[1] + pick
            elif pick and 0 <= pick[0] < len(op.operands) and (found := self.by_name.get(op.operands[pick[0]])):
                op, pick = found, (op.picks[pick[0]] if op.picks else ()) + pick[1:]
            else:
                break
        return op, pick

    def inputs_of(self, op: Op) -> list[Op]:
        """What computes its operands, then the edges that stand for nesting."""
        sources = [self.resolve(value)[0] for value in self.uses(op) if value]
        if self.dialect.nests_regions:
            # What has no result is tied to its place, as an argument is; other ops move freely.
            if op.region.parent and (op.kind == ARGUMENT or not op.label):
                sources.append(op.region.parent)
        elif op in self.bodies:
            sources += [self.resolve((region.root, ()))[0] for region in self.bodies[op] if region.root]
        return sources

    @cached_property
    def inputs(self) -> Mapping[Op, Sequence[Op]]:
        """Those of each op that is no plumbing."""
        plumbing, bodies, nests = self.plumbing, self.bodies, self.dialect.nests_regions
        source_of = {**self.by_name, **{op.name: self.resolve((op, ()))[0] for op in plumbing}}.get
        inputs = {
            op: self.inputs_of(op)
            if nests or op.picks or op in bodies
            else [*filter(None, map(source_of, op.operands))]
            for op in self.by_name.values()
            if plumbing.get(op) is None
        }
        # A result tuple takes part only where something uses it whole.
        for op in {op for op, value in plumbing.items() if value is None}.difference(
            chain.from_iterable(inputs.values())
        ):
            del inputs[op]
        return inputs

    @cached_property
    def consumers(self) -> Mapping[Op, Sequence[tuple[Op, int]]]:
        """The reverse of `inputs`, with the position among the consumer's inputs."""
        found: dict[Op, list[tuple[Op, int]]] = {op: [] for op in self.inputs}
        for op, sources in self.inputs.items():
            for slot, source in enumerate(sources):
                if source in found:
                    found[source].append((op, slot))
        return found

    def in_order(self, ops: Iterable[Op]) -> list[Op]:
        """Inputs first, and otherwise as given. A cycle is cut anywhere."""
        given, inputs = [*ops], self.inputs
        waiting, ordered = set(given), []
        for op in given:
            if op not in waiting:
                continue
            if waiting.isdisjoint(inputs[op]):  # as most are, in the order of the text
                waiting.remove(op)
                ordered.append(op)
            else:
                reached = [*postorder([op], lambda each: filter(waiting.__contains__, inputs[each]))]
                waiting.difference_update(reached)
                ordered += reached
        return ordered

    def outline(self, op: Op) -> int:
        """What is left of a signature when types and attributes may change."""
        if op.kind in ("parameter", ARGUMENT):
            return hash((op.kind, op.literal, op.region is self.module.entry))
        return hash(op.kind)

    @cached_property
    def anchor(self) -> Callable[[Op], object]:
        """What tells apart ops that their signature and inputs do not: which function or branch they belong to."""
        if self.dialect.nests_regions:
            return _branch_of
        return {op for op in self.module.entry.ops if op.kind == "parameter"}.__contains__

    def is_fused(self, region: Region) -> bool:
        return region in self.holder and self.holder[region].kind == "fusion"


def _branch_of(op: Op) -> object:
    parent = op.region.parent
    return parent and (op.kind == ARGUMENT or not op.label) and parent.regions.index(op.region)


def family(name: str) -> str:
    """A name without its last number, which the copies of an op share."""
    stem = name.rstrip("0123456789")
    return stem[:-1] if stem != name and stem.endswith((".", "_")) else stem
