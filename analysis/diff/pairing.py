"""Finds each op's partner: by name where names last, by dataflow, and at last for the plumbing."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from itertools import chain

from ...ir import ARGUMENT, Op, Region
from .flow import Flow, Value, family
from .matcher import Matcher, Pairs, Unpaired

_SMALL_EDIT = 100  # added ops
_MOST_ORIGINALS = 64


class Pairing(Pairs):
    def __init__(self, old: Flow, new: Flow, by_name: bool, uses_first: bool = False) -> None:
        super().__init__()
        self.old, self.new = old, new
        self.namesakes = self.clashes = 0
        self.unpaired = Unpaired(self, [*old.by_name.values()], [*new.by_name.values()])
        if by_name:
            self._pair_namesakes()
        if self._remains() and self._has_a_kind_left():
            Matcher(old, new, self, uses_first).run()
        self.regions = self._pair_regions()
        if self._remains():
            self._pair_plumbing()

    def _remains(self) -> bool:
        return len(self.forward) < min(len(self.old.by_name), len(self.new.by_name))

    def _has_a_kind_left(self) -> bool:
        """On both sides, since partners are of one kind."""
        olds, news = self.unpaired()
        return not {op.kind for op in olds}.isdisjoint(op.kind for op in news)

    def _pair_namesakes(self) -> None:
        """Within one compilation XLA keeps an instruction's name for as long as it keeps the instruction."""
        find = self.old.by_name.get
        forward, backward = self.forward, self.backward
        for name, new in self.new.by_name.items():
            if (old := find(name)) and "@" not in name:
                if old.kind == new.kind:
                    forward[old], backward[new] = new, old
                else:
                    self.clashes += 1
        self.namesakes = len(forward) + self.clashes

    def _pair_regions(self) -> dict[Region, Region]:
        """Old to new: the entries, the bodies of paired ops, and then those that share the most ops."""
        old, new = self.old, self.new
        found = {old.dialect.outermost: new.dialect.outermost}
        taken = set(found.values())
        shared = Counter((x.region, y.region) for x, y in self.forward.items())
        held = [
            pair
            for op, regions in old.bodies.items()
            if op in self.forward
            for pair in zip(regions, new.bodies.get(self.forward[op], ()), strict=False)
        ]
        held.sort(key=lambda pair: -shared[pair])
        others = (pair for pair, _ in shared.most_common() if pair[0] not in found and self._are_alike(*pair))
        for x, y in chain(held, others):
            if x not in found and y not in taken:
                found[x] = y
                taken.add(y)
        return found

    def _are_alike(self, old: Region, new: Region) -> bool:
        x, y = self.old.holder.get(old), self.new.holder.get(new)
        return x is None or y is None or x.kind == y.kind

    def _pair_plumbing(self) -> None:
        """Holders follow their regions. Other ops are paired within paired regions, by what they stand for."""
        old, new, regions = self.old, self.new, self.regions
        for x, y in regions.items():
            self._offer(old.holder.get(x), new.holder.get(y))
        for key in (self._by_value, self._by_position):
            waiting: dict[Hashable, list[Op]] = {}
            olds, news = self.unpaired()
            olds = [op for op in olds if op.region in regions]
            wanted = {(regions[op.region], op.kind) for op in olds}
            for op in reversed([op for op in news if (op.region, op.kind) in wanted]):
                if (found := key(new, op, self.backward.get)) is not None:
                    waiting.setdefault((op.region, op.kind, found), []).append(op)
            for op in olds:
                if equals := waiting.get((regions[op.region], op.kind, key(old, op, lambda op: op))):
                    partner = equals.pop()
                    self.add(op, partner)
                    self._pair_bodies(op, partner)

    def _pair_bodies(self, old: Op, new: Op) -> None:
        """A fusion that holds nothing but plumbing has no other way to find its body's partner."""
        for x, y in zip(self.old.bodies.get(old, ()), self.new.bodies.get(new, ()), strict=False):
            if x not in self.regions and not any(op in self.backward for op in y.ops):
                self.regions[x] = y
                for pair in zip(x.ops, y.ops, strict=False):
                    self._offer(*pair)

    def _offer(self, old: Op | None, new: Op | None) -> None:
        if old and new and old.kind == new.kind and old not in self.forward and new not in self.backward:
            self.add(old, new)

    @staticmethod
    def _by_value(flow: Flow, op: Op, as_old: Callable[[Op], Op | None]) -> Hashable:
        if not flow.is_plumbing(op):
            return None
        source, pick = flow.resolve((op, ()))
        return (as_old(source) or source, pick, op.literal, op is op.region.root) if source is not op else None

    @staticmethod
    def _by_position(flow: Flow, op: Op, as_old: Callable[[Op], Op | None]) -> Hashable:
        if op.kind in ("parameter", ARGUMENT):
            return op.literal, op.type
        return "root" if op is op.region.root else None

    @cached_property
    def clones(self) -> Mapping[Op, Op]:
        """Added ops that repeat an old op in another region, as fusing and inlining make them."""
        new = self.new
        added = self.unpaired()[1]
        if not any(op.region is not new.module.entry or op.name.endswith(("clone", "remat")) for op in added):
            return {}
        added = [op for op in added if not new.is_plumbing(op)]
        if not self._may_repeat(added):
            return {}
        numbers, originals = _number_values(self.old)
        known = {op: numbers.get(was) for op, was in self.backward.items()}
        inputs, signature, anchor = new.inputs, new.signature, new.anchor
        found, inherited = {}, set(self.regions.values())
        choices: dict[Hashable, list[Op]] = {}  # a constant has thousands of clones
        for op in new.in_order(added):
            number = known[op] = hash((signature[op], anchor(op), *map(known.get, inputs[op])))
            if original := self._named_original(op):
                found[op] = original
            elif number in originals:
                case = number, family(op.name), new.hint[op], op.region in inherited and op.region
                if case not in choices:
                    choices[case] = self._originals(op, originals[number][:_MOST_ORIGINALS])
                if choices[case]:
                    found[op] = choices[case][0]
                if len(choices[case]) > 1:
                    self.uncertain.add(op)
        return found

    def _may_repeat(self, added: list[Op]) -> bool:
        """A look one edge deep, which spares a small edit the numbering of the whole module."""
        old, new = self.old, self.new
        if len(added) > _SMALL_EDIT or any(map(self._named_original, added)):
            return True

        def as_it_was(op: Op) -> int:
            return old.signature[self.backward[op]] if op in self.backward else new.signature[op]

        kinds = {op.kind for op in added}
        signatures = {new.signature[op] for op in added}
        wanted = {(new.signature[op], *map(as_it_was, new.inputs_of(op))) for op in added}
        equals = (op for op in old.by_name.values() if op.kind in kinds and old.signature[op] in signatures)
        return any((old.signature[op], *(old.signature[x] for x in old.inputs_of(op))) in wanted for op in equals)

    def _named_original(self, clone: Op) -> Op | None:
        """Before fusing, XLA ends each name with `.0`, so that a clone's name still tells its original."""
        stem = family(clone.name)
        original = self.old.by_name.get(f"{stem}.0") if self.new.dialect.has_stable_names else None
        if original is None or clone.kind == "parameter" or self.regions.get(original.region) is clone.region:
            return None
        same = self.old.signature[original] == self.new.signature[clone] and stem[-1:].isdecimal()
        return original if same and self.old.hint[original] == self.new.hint[clone] else None

    def _originals(self, clone: Op, equals: list[Op]) -> list[Op]:
        """The likeliest of the old ops that compute the same."""
        old, new, kin = self.old, self.new, equals
        if "clone" not in clone.name and "remat" not in clone.name:
            equals, stem = [op for op in equals if self.regions.get(op.region) is not clone.region], family(clone.name)
            kin = [op for op in equals if op.name.startswith(stem) and stem in (op.name, family(op.name))]
        hint = new.hint[clone]
        kin = [op for op in kin or equals if old.hint[op] == hint] or kin
        # Any two zeros are equal, so a leaf needs its name or its origin as a witness.
        return kin or (equals if new.inputs[clone] else [])

    def same_value(self, old: Value, new: Value) -> bool:
        if self.forward.get(old[0]) is new[0] and old[1] == new[1]:
            return True
        (x, old_pick), (y, new_pick) = self.old.resolve(old), self.new.resolve(new)
        return old_pick == new_pick and (self.forward.get(x) is y or self.clones.get(y) is x)

    def renumbers(self) -> bool:
        """Whether a name went to another op while its own op lives on under a third: names are then no identity."""
        find = self.new.by_name.get
        return any(old.name != new.name and find(old.name) in self.backward for old, new in self.forward.items())


def _number_values(flow: Flow) -> tuple[dict[Op, int], dict[int, list[Op]]]:
    """Equal numbers for ops that compute the same."""
    numbers: dict[Op, int] = {}
    ops: dict[int, list[Op]] = {}
    inputs, signature, anchor = flow.inputs, flow.signature, flow.anchor
    for op in flow.in_order(inputs):
        number = numbers[op] = hash((signature[op], anchor(op), *map(numbers.get, inputs[op])))
        ops.setdefault(number, []).append(op)
    return numbers, ops
