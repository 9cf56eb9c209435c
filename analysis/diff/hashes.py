"""What an op is known by when its name is not."""

from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence

from ...ir import Op
from .flow import Flow

Keyed = Iterable[tuple[Op, Hashable]]  # each op with its own key


class Hashes:
    """An op's `up` hash covers all that it is computed from, and its `down` hash all that uses it.

    One edit spoils only one of the two for any other op. Each method is a key to pair by, and None keeps an op out.
    """

    def __init__(
        self,
        flow: Flow,
        ops: Sequence[Op],
        own: Callable[[Op], Hashable],
        partners: Mapping[Op, Op],
        common: Container[Hashable] | None = None,
    ) -> None:
        """`ops` are the unpaired ones, inputs first. Any other stands for its entry in `partners`, or else for itself.

        An op of one input whose own key is not among `common` is looked through, and there are then only `up` hashes.
        """
        self._flow, self._own = flow, own
        keys = [*map(own, ops)]
        self._skipped = (
            set() if common is None else {op for op, key in zip(ops, keys, strict=True) if key not in common}
        )
        start: dict[Op, Hashable] = dict.fromkeys(ops, 0)  # in a cycle, an op is asked for before it has its hash
        start.update(partners)
        self._down = _down_hashes(flow, zip(ops[::-1], keys[::-1], strict=True), start.copy()) if common is None else {}
        self._up = _up_hashes(flow, zip(ops, keys, strict=True), start, self._skipped)

    def parts_of(self, key: Callable[["Hashes", Op], Hashable]) -> list[Callable[[Op], Hashable]]:
        """The hashes that `key` holds, which are much quicker to look up than it is to build."""
        if key in (Hashes.both, Hashes.in_place, Hashes.both_if_connected):
            return [self._up.__getitem__, self._down.__getitem__]
        is_down = key in (Hashes.down_and_inputs, Hashes.down_in_place, Hashes.down_if_used)
        return [(self._down if is_down else self._up).__getitem__]

    def up(self, op: Op) -> Hashable:
        return self._up[op]

    def both(self, op: Op) -> Hashable:
        return self._up[op], self._down[op], self._flow.places[op.region]

    def in_place(self, op: Op) -> Hashable:
        """Tells equals apart by their region, by being its result, and by the plumbing that they feed."""
        flow, region = self._flow, op.region
        users = sorted([flow.signature[user] for user in flow.module.users(op)])
        return self.both(op), len(region.ops), op is region.root, *users

    def up_and_consumers(self, op: Op) -> Hashable:
        uses = 0
        for user, slot in self._flow.consumers[op]:
            uses += hash((self._own(user), slot)) ** 2
        return self._up[op], self._flow.places[op.region], op is op.region.root, uses

    def down_and_inputs(self, op: Op) -> Hashable:
        sources = self._flow.inputs[op]
        place = self._flow.places[op.region], op is op.region.root
        return (self._down[op], place, *map(self._own, sources)) if sources else None

    def up_in_place(self, op: Op) -> Hashable:
        return self._up[op], self._flow.places[op.region]

    def down_in_place(self, op: Op) -> Hashable:
        return (self._down[op], self._flow.places[op.region]) if self._flow.consumers[op] else None

    def up_if_computed(self, op: Op) -> Hashable:
        """Two constants have the same `up` without being related."""
        return self._up[op] if self._flow.inputs[op] and op not in self._skipped else None

    def down_if_used(self, op: Op) -> Hashable:
        return self._down[op] if self._flow.consumers[op] or op is self._flow.module.entry.root else None

    def both_if_connected(self, op: Op) -> Hashable:
        return (self._up[op], self._down[op]) if self._flow.inputs[op] or self._flow.consumers[op] else None


def _up_hashes(flow: Flow, keyed: Keyed, up: dict[Op, Hashable], skipped: Container[Op]) -> dict[Op, Hashable]:
    inputs, anchor = flow.inputs, flow.anchor
    known = up.get
    for op, key in keyed:
        sources = inputs[op]
        if op in skipped and len(sources) == 1:
            up[op] = known(sources[0], sources[0])
        else:
            up[op] = hash((key, anchor(op), *map(known, sources, sources)))
    return up


def _down_hashes(flow: Flow, keyed: Keyed, down: dict[Op, Hashable]) -> dict[Op, Hashable]:
    consumers, root = flow.consumers, flow.module.entry.root
    known = down.get
    for op, key in keyed:
        uses = 0  # a sum, since their order means nothing
        for user, slot in consumers[op]:
            uses += hash((known(user, user), slot)) ** 2
        down[op] = hash((key, op is root, uses))
    return down
