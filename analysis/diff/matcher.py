"""Pairs the ops of two dataflow graphs by their structure, in near-linear time.

Ops whose hash is unique on both sides are paired, and each pair spreads to its neighbours.
"""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import chain, compress, filterfalse, islice
from operator import itemgetter
from typing import NamedTuple

from ...ir import Op
from .flow import Flow, family
from .hashes import Hashes

Key = Callable[[Op], Hashable]  # None keeps an op out of a round
Parts = tuple[tuple[Key, Key], ...]
BothHashes = tuple[Hashes, Hashes]

_MOST_CANDIDATES = 64  # looked at to break one tie, which keeps symmetric graphs linear
_ENOUGH_CANDIDATES = 6


class Keys(NamedTuple):
    old: Key
    new: Key
    parts: Parts = ()  # quicker keys, on each of which two ops agree if they agree on this one


class Pairs:
    """Partners, one to one. The modules can share ops, so each direction has a table of its own."""

    def __init__(self) -> None:
        self.forward: dict[Op, Op] = {}
        self.backward: dict[Op, Op] = {}
        self.uncertain: set[Op] = set()  # of the new module

    def add(self, old: Op, new: Op, certain: bool = True) -> None:
        self.forward[old], self.backward[new] = new, old
        if not certain:
            self.uncertain.add(new)


class Unpaired:
    """Those of some old and new ops that still lack a partner, in their order."""

    def __init__(self, pairs: Pairs, olds: list[Op], news: list[Op]) -> None:
        self._forward, self._backward = pairs.forward, pairs.backward
        self._ops, self._pairs_seen = (olds, news), len(pairs.forward)

    def __call__(self) -> tuple[list[Op], list[Op]]:
        if self._pairs_seen != len(self._forward):
            self._pairs_seen = len(self._forward)
            self._ops = _without(self._ops[0], self._forward), _without(self._ops[1], self._backward)
        return self._ops


class Matcher:
    def __init__(self, old: Flow, new: Flow, pairs: Pairs, uses_first: bool) -> None:
        self.old, self.new, self.pairs, self.uses_first = old, new, pairs, uses_first
        self._has_names = old.dialect.has_stable_names
        self._narrowed: dict[Parts, tuple[list[Op], list[Op]]] = {}
        left = old.in_order(filterfalse(pairs.forward.__contains__, old.inputs))
        right = new.in_order(filterfalse(pairs.backward.__contains__, new.inputs))
        self._unpaired = Unpaired(pairs, left, right)
        self._most_pairs = len(pairs.forward) + min(len(left), len(right))

    def run(self) -> None:
        """The phases, from the surest evidence to the weakest."""
        if not self._remains():
            return
        exact = Keys(self.old.signature.__getitem__, self.new.signature.__getitem__)
        hashes = self._hashes(exact)
        self._pair_by_whole_context(hashes)
        self._pair_beside_edits(hashes)
        self._pair_by_one_side(hashes)
        self._pair_repeated_blocks(hashes)
        self._pair_by_origin(hashes, exact)
        if self._remains():
            self._pair_past_new_ops(exact)
            self._pair_ties(_keys(hashes, Hashes.up_if_computed), exact)
        if self._remains():
            self._pair_edited()
        self._pair_ties(_keys(hashes, Hashes.up), exact)

    def _pair_by_whole_context(self, hashes: BothHashes) -> None:
        """Ops that are alone in all that they are computed from and all that they feed."""
        for key in (Hashes.both, Hashes.in_place):
            self._pair_unique(_keys(hashes, key), _keys(hashes, Hashes.both))

    def _pair_beside_edits(self, hashes: BothHashes) -> None:
        """Next to an edit, one side's hash can fit the wrong op, so the other side's neighbours must agree too."""
        rounds = [Hashes.up_and_consumers, Hashes.down_and_inputs, Hashes.up_in_place, Hashes.down_in_place]
        for key in reversed(rounds) if self.uses_first else rounds:
            keys = _keys(hashes, key)
            # These read all of an op's neighbours, and a wide tuple is asked for once by each of them.
            remembered = Keys(cache(keys.old), cache(keys.new), keys.parts)
            self._pair_unique(remembered, remembered)

    def _pair_by_one_side(self, hashes: BothHashes) -> None:
        """Ops that are alone in what they are computed from, or else in what they feed."""
        up = _keys(hashes, Hashes.up)
        self._pair_unique(up, up)
        self._spread_all(up)
        self._pair_unique(_keys(hashes, Hashes.down_if_used), up)
        self._pair_unique(up, up)

    def _pair_repeated_blocks(self, hashes: BothHashes) -> None:
        """Equal ops of which both sides have as many, such as a model's layers."""
        for key in (Hashes.in_place, Hashes.both):
            self._pair_ties(_keys(hashes, key), _keys(hashes, Hashes.both), only_even=True)
        self._spread_all(_keys(hashes, Hashes.up))

    def _pair_by_origin(self, hashes: BothHashes, exact: Keys) -> None:
        """Equal ops that only their place in the user's program tells apart, and the ties that this leaves."""
        up = _keys(hashes, Hashes.up)
        self._pair_unique(self._hinted(up), up)
        self._spread_all(exact)
        self._pair_unique(self._hinted(exact), exact)
        self._pair_ties(_keys(hashes, Hashes.up_if_computed), exact, only_even=True)

    def _pair_past_new_ops(self, exact: Keys) -> None:
        """Once more, as if the ops that have no like on the other side were not there."""
        left, right = self._unpaired()
        common = set(map(exact.old, left)) & set(map(exact.new, right))
        if common:
            self._pair_ties(_keys(self._hashes(exact, common), Hashes.up_if_computed), exact, only_even=True)

    def _pair_edited(self) -> None:
        """Ops of one kind whose types or attributes differ."""
        rough = Keys(self.old.outline, self.new.outline)
        hashes = self._hashes(rough)
        up = _keys(hashes, Hashes.up)
        self._pair_unique(_keys(hashes, Hashes.both_if_connected), up)
        self._spread_all(up)
        self._guess_edited(hashes, rough)

    def _guess_edited(self, hashes: BothHashes, rough: Keys) -> None:
        """What is left of them, each marked uncertain unless its origin agrees."""
        up = _keys(hashes, Hashes.up)
        if not self._has_names:
            self._pair_unique(Keys(_attributed, _attributed), up, guess=True)
        self._pair_unique(_keys(hashes, Hashes.down_if_used), up, guess=True)
        self._pair_unique(self._hinted(rough), up)
        self._spread_all(rough, guess=True)
        self._pair_unique(_keys(hashes, Hashes.up_if_computed), rough, guess=True)
        self._pair_ties(_keys(hashes, Hashes.both_if_connected), rough)

    def _remains(self) -> bool:
        return len(self.pairs.forward) < self._most_pairs

    def _hinted(self, keys: Keys) -> Keys:
        def with_hint(flow: Flow, key: Key) -> Key:
            return lambda op: (key(op), flow.hint[op]) if flow.hint[op] else None

        return Keys(with_hint(self.old, keys.old), with_hint(self.new, keys.new), keys.parts or (keys[:2],))

    def _hashes(self, own: Keys, common: Container[Hashable] | None = None) -> BothHashes:
        left, right = self._unpaired()
        old = Hashes(self.old, left, own.old, {}, common)
        return old, Hashes(self.new, right, own.new, self.pairs.backward, common)

    def _classes(self, keys: Keys) -> Iterator[tuple[list[Op], list[Op]]]:
        """The unpaired ops of both sides that share a key, consumers before their inputs."""
        if self._remains():
            left, right = self._candidates(keys.parts)
            olds = _grouped(reversed(left), keys.old)
            news = _grouped(reversed(right), keys.new) if olds else {}
            yield from ((ops, news[key]) for key, ops in olds.items() if key in news)

    def _candidates(self, parts: Parts) -> tuple[list[Op], list[Op]]:
        """The unpaired ops that share these keys with one on the other side. They only get fewer, so they are kept."""
        if not parts:
            return self._unpaired()
        if parts in self._narrowed:
            left, right = self._narrowed[parts]
            left, right = _without(left, self.pairs.forward), _without(right, self.pairs.backward)
        else:
            left, right = self._candidates(parts[:-1])
        found = self._narrowed[parts] = _agreeing(left, right, *parts[-1])
        return found

    def _pair_unique(self, keys: Keys, spread: Keys, guess: bool = False) -> None:
        found = [(olds[0], news[0]) for olds, news in self._classes(keys) if len(olds) == len(news) == 1]
        for old, new in found:
            self.pairs.add(old, new, not guess or self._hints_agree(old, new))
        self._spread(found, spread, guess)

    def _pair_ties(self, keys: Keys, spread: Keys, only_even: bool = False) -> None:
        """Among equals, choose one pair at a time and let it settle its neighbours before the next."""
        forward, backward = self.pairs.forward, self.pairs.backward
        for olds, news in self._classes(keys):
            olds = [op for op in olds if op not in forward]
            waiting = [op for op in reversed(news) if op not in backward]
            if only_even and len(olds) != len(waiting):
                continue
            members = set(waiting)
            in_step = not self._has_names and len(olds) == len(waiting)  # with no names, order is the identity
            for old in olds:
                while waiting and waiting[-1] in backward:
                    waiting.pop()
                if old in forward or not waiting:
                    continue
                near = chain(self._beside(old), islice(reversed(waiting), _MOST_CANDIDATES))
                new = self._fittest(old, (op for op in near if op in members and op not in backward))
                alone = len(olds) == 1 and bool(self.old.inputs[old] or self._hints_agree(old, new))
                self.pairs.add(old, new, alone or in_step or old.name == family(new.name))
                self._spread([(old, new)], spread)

    def _beside(self, old: Op) -> Iterator[Op]:
        """Where an op's partner is likeliest: under its own name, or using the partner of one of its inputs."""
        if not self._has_names:
            return
        if namesake := self.new.by_name.get(old.name):
            yield namesake
        partners = [
            partner for op in self.old.inputs[old][:_MOST_CANDIDATES] if (partner := self.pairs.forward.get(op))
        ]
        users = [self.new.consumers[op] for op in partners if op in self.new.consumers]
        if users:
            fewest = min(users, key=len)
            yield from (op for op, _ in fewest[:_MOST_CANDIDATES])

    def _fittest(self, old: Op, candidates: Iterable[Op]) -> Op:
        """The best of the first few whose inputs agree with the pairs made so far."""
        fits: dict[Op, tuple[bool, ...]] = {}
        agreeing = 0
        for op in candidates:
            fits[op] = self._fit(old, op)
            agreeing += fits[op][0]
            if agreeing == _ENOUGH_CANDIDATES or all(fits[op]):
                break
        return max(fits, key=fits.__getitem__)

    def _fit(self, old: Op, new: Op) -> tuple[bool, ...]:
        forward, backward = self.pairs.forward, self.pairs.backward
        inputs = islice(zip(self.old.inputs[old], self.new.inputs[new], strict=False), _MOST_CANDIDATES)
        agree = all(forward[x] is y if x in forward else y not in backward for x, y in inputs)
        used = bool(self.old.consumers[old]) == bool(self.new.consumers[new])
        holder = self.old.holder.get(old.region)
        stays = holder not in forward or forward[holder] is self.new.holder.get(new.region)
        kin = self._has_names and family(new.name) in (old.name, family(old.name))
        alike = (old is old.region.root) == (new is new.region.root), len(old.region.ops) == len(new.region.ops)
        return agree, used, stays, self.old.hint[old] == self.new.hint[new], kin, *alike

    def _hints_agree(self, old: Op, new: Op) -> bool:
        return bool(self.old.hint[old]) and self.old.hint[old] == self.new.hint[new]

    def _spread_all(self, keys: Keys, guess: bool = False) -> None:
        """From every pair that borders on an unpaired op."""
        if self._remains():
            old, forward, left = self.old, self.pairs.forward, self._unpaired()[0]
            sources = chain.from_iterable(map(old.inputs.__getitem__, left))
            users = map(itemgetter(0), chain.from_iterable(map(old.consumers.__getitem__, left)))
            border = dict.fromkeys(filter(forward.__contains__, chain(sources, users)))
            self._spread([(op, forward[op]) for op in border], keys, guess)

    def _spread(self, seeds: list[tuple[Op, Op]], keys: Keys, guess: bool = False) -> None:
        """An operand has one candidate and a consumer may have many, so all operands are followed first."""
        forward, backward, uncertain = self.pairs.forward, self.pairs.backward, self.pairs.uncertain
        old_inputs, old_consumers, new_consumers = self.old.inputs, self.old.consumers, self.new.consumers
        to_inputs, to_consumers = seeds[:], seeds[:]
        while to_inputs or to_consumers:
            if to_inputs:
                old, new = to_inputs.pop()
                if all(map(forward.__contains__, old_inputs.get(old, ()))):
                    continue
                neighbours = self._input_pairs(old, new, keys, look_past=not guess)
            else:
                old, new = to_consumers.pop()
                if not (olds := _lone_consumers(old_consumers.get(old, ()), forward, keys.old)):
                    continue
                news = _lone_consumers(new_consumers.get(new, ()), backward, keys.new)
                neighbours = ((op, partner) for key, op in olds.items() if op and (partner := news.get(key)))
            certain = new not in uncertain
            for pair in neighbours:
                if pair[0] not in forward and pair[1] not in backward:
                    self.pairs.add(*pair, certain and (not guess or self._hints_agree(*pair)))
                    to_inputs.append(pair)
                    to_consumers.append(pair)

    def _input_pairs(self, old: Op, new: Op, keys: Keys, look_past: bool) -> Iterator[tuple[Op, Op]]:
        forward, backward = self.pairs.forward, self.pairs.backward
        old_inputs, new_inputs = self.old.inputs, self.new.inputs
        old_key, new_key, _ = keys
        for x, y in zip(old_inputs.get(old, ()), new_inputs.get(new, ()), strict=False):
            if x in forward or y in backward or x not in old_inputs or y not in new_inputs:
                continue
            of_x, of_y = old_key(x), new_key(y)
            if of_x == of_y:
                if of_x is not None:
                    yield x, y
            elif look_past:  # an op may have been put on this edge, or taken off it
                for z in new_inputs[y][:4] if of_x is not None else ():
                    if z in new_inputs and z not in backward and new_key(z) == of_x:
                        yield x, z
                for z in old_inputs[x][:4] if of_y is not None else ():
                    if z in old_inputs and z not in forward and old_key(z) == of_y:
                        yield z, y


def _keys(hashes: BothHashes, key: Callable[[Hashes, Op], Hashable]) -> Keys:
    old, new = hashes
    return Keys(partial(key, old), partial(key, new), (*zip(old.parts_of(key), new.parts_of(key), strict=True),))


def _without(ops: list[Op], paired: Mapping[Op, Op]) -> list[Op]:
    return [*filterfalse(paired.__contains__, ops)]


def _agreeing(left: list[Op], right: list[Op], old_key: Key, new_key: Key) -> tuple[list[Op], list[Op]]:
    """The ops of each side whose key the other side has too."""
    olds, news = [*map(old_key, left)], [*map(new_key, right)]
    is_common = set(olds).intersection(news).__contains__
    return [*compress(left, map(is_common, olds))], [*compress(right, map(is_common, news))]


def _attributed(op: Op) -> Hashable:
    """What is left where a pass has rebuilt all around an op, and the log has no locations."""
    return (op.kind, *op.attributes.items()) if op.operands and op.label and op.attributes else None


def _grouped(ops: Iterable[Op], key: Key) -> dict[Hashable, list[Op]]:
    groups: dict[Hashable, list[Op]] = {}
    for op in ops:
        groups.setdefault(key(op), []).append(op)
    groups.pop(None, None)
    return groups


def _lone_consumers(uses: Iterable[tuple[Op, int]], paired: Mapping[Op, Op], key: Key) -> dict[Hashable, Op | None]:
    """Each unpaired consumer by its key and operand position; None where several share them."""
    found: dict[Hashable, Op | None] = {}
    for op, slot in uses:
        if op not in paired and (own := key(op)) is not None:
            found[own, slot] = None if (own, slot) in found else op
    return found
