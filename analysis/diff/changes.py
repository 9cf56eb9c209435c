"""From pairs to the lists of added, removed, changed and moved ops."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from itertools import chain, groupby, pairwise
from operator import attrgetter

from ...ir import ARGUMENT, Op, Region
from ...ir.dialect import Clause
from ...ir.differences import clip
from ...ir.traversal import breadth_first
from .flow import ELEMENT, Flow, Value
from .pairing import Pairing
from .result import Change, Diff
from .wording import header_differences, sentence

_WITHOUT_PLACE = ("parameter", "constant", "arith.constant", "llvm.mlir.constant", ELEMENT)
_MOST_ON_EDGE = 8  # ops that may be put on one edge before its consumer counts as changed


class Changes:
    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self.old, self.new = pairing.old, pairing.new
        self.inserted: dict[Op, str] = {}  # added ops that lie on an old edge, with where
        self.bypassed: dict[Op, str] = {}
        self._renamed = {y.name: x.name for y, x in pairing.backward.items() if x is not y and x.name != y.name}
        self._unpaired_old, self._unpaired_new = pairing.unpaired()
        # An op whose text is the same still means something else if it uses one of these names.
        self._unsettled = {*self._renamed, *(op.name for op in self._unpaired_new)}

    def diff(self) -> Diff:
        pairing, old, new = self.pairing, self.old, self.new
        backward = pairing.backward
        changed, moved = self._changed_and_moved()
        added = [*self._added(_not_respelt(self._unpaired_new, new, backward, old))]
        removed = [self._removed(op) for op in _not_respelt(self._unpaired_old, old, pairing.forward, new)]
        return Diff(
            added=added,
            removed=removed,
            changed=changed,
            moved=moved,
            header=[*header_differences(old.module, new.module), *self._reordered()],
            renamed=self._renamed,
            cloned={clone.name: original.name for clone, original in pairing.clones.items()},
            uncertain=frozenset(op.name for op in pairing.uncertain),
            kept="\n".join([op.name for op in backward]),
        )

    def _changed_and_moved(self) -> tuple[list[Change], list[Change]]:
        pairing = self.pairing
        backward, regions = pairing.backward, pairing.regions
        unsettled = self._unsettled
        roots, text_tells = self._new_roots(), self.new.dialect.has_stable_names
        changed, moved, moves = [], [], cache(self._move)
        touched_regions = [region for region in self.new.module.regions if not self._is_untouched(region, roots)]
        for op in chain.from_iterable(region.arguments + region.ops for region in touched_regions):
            was = backward.get(op)
            if was is None:
                continue
            certain = op not in pairing.uncertain
            if regions.get(was.region) is not op.region and op.kind != ARGUMENT:
                detail, aspects = moves(was.region, op.region)
                moved.append(Change(op.name, op.kind, detail, aspects, certain))
            is_same_text = text_tells and was.end - was.start == op.end - op.start and was.text == op.text
            clauses = [] if is_same_text and unsettled.isdisjoint(op.operands) else self._differences(was, op)
            if op in roots:
                clauses.append(("root", roots[op]))
            if clauses and op.kind != ARGUMENT:
                touched = tuple(dict.fromkeys(aspect for aspect, _ in clauses))
                changed.append(Change(op.name, op.kind, sentence(clauses), touched, certain))
        return changed, moved

    def _is_untouched(self, region: Region, roots: Mapping[Op, str]) -> bool:
        was = self.old.module.region(region.name)
        if was is None or self.pairing.regions.get(was) is not region or region.root in roots:
            return False
        are_partners = was.ops == tuple(map(self.pairing.backward.get, region.ops))
        return are_partners and self.new.dialect.reads_alike(was, region)

    def _differences(self, was: Op, op: Op) -> list[Clause]:
        old, new = self.old, self.new
        same = old.signature[was] == new.signature[op]
        clauses = [] if same else old.dialect.differences(was, new.module, op)
        if was.picks != op.picks or tuple(map(self._new_names.get, was.operands, was.operands)) != op.operands:
            clauses += [("operand", words) for words in self._operand_differences(was, op)]
        if new.dialect.nests_regions:
            return clauses + self._argument_differences(was, op)
        if was in old.bodies or op in new.bodies or self._has_control_edges:
            clauses += [("attribute", words) for words in self._edge_differences(was, op)]
        return clauses

    @cached_property
    def _new_names(self) -> Mapping[str, str | None]:
        """The names that mean something else now, each with the present name of its old op, if that lives on."""
        gone = (op.name for op in self._unpaired_old)
        return dict.fromkeys(chain(self._unsettled, gone)) | {was: now for now, was in self._renamed.items()}

    @cached_property
    def _has_control_edges(self) -> bool:
        return self.old.dialect.has_control_edges or self.new.dialect.has_control_edges

    def _operand_differences(self, was: Op, op: Op) -> Iterator[str]:
        if len(was.operands) != len(op.operands):
            yield f"operands {len(was.operands)} → {len(op.operands)}"
            return
        for slot, (x, y) in enumerate(zip(self.old.uses(was), self.new.uses(op), strict=True)):
            if x and y:
                if not self._same_edge(x, y, op.name):
                    again = "another " if _written(x) == _written(y) else ""
                    yield f"operand {slot} {_written(x)} → {again}{_written(y)}"
            elif x or y:
                yield f"operand {slot} {was.operands[slot]} → {op.operands[slot]}"

    def _same_edge(self, x: Value, y: Value, consumer: str) -> bool:
        """An op put on an edge, taken off it or replaced on it does not also change the op at the edge's end."""
        pairing = self.pairing
        if pairing.same_value(x, y) or self._is_replaced(x, y):
            return True
        if path := _path(self.new, y, pairing.backward, lambda value: pairing.same_value(x, value)):
            self.inserted.update(dict.fromkeys(path[:-1], f"between {path[-1].name} and {consumer}"))
        elif path := _path(self.old, x, pairing.forward, lambda value: pairing.same_value(value, y)):
            self.bypassed.update(dict.fromkeys(path[:-1], f"{consumer} now uses {_written(y)} directly"))
        return bool(path)

    def _is_replaced(self, x: Value, y: Value) -> bool:
        """Whether a removed op gave way to an added one with the same operands."""
        (was, old_pick), (op, new_pick) = self.old.resolve(x), self.new.resolve(y)
        if was in self.pairing.forward or op in self.pairing.backward or old_pick != new_pick:
            return False
        if not 0 < len(was.operands) == len(op.operands) < _MOST_ON_EDGE:
            return False
        sources = zip(self.old.uses(was), self.new.uses(op), strict=True)
        return all(before and after and self.pairing.same_value(before, after) for before, after in sources)

    def _edge_differences(self, was: Op, op: Op) -> Iterator[str]:
        """Calls and control edges, which are written as attributes."""
        before, after = self.old.bodies.get(was, ()), self.new.bodies.get(op, ())
        if [self.pairing.regions.get(region) for region in before] != list(after):
            called, calls = self.old.dialect.callees(was), self.new.dialect.callees(op)
            if called != calls:
                yield f"calls {clip(', '.join(called)) or 'nothing'} → {clip(', '.join(calls)) or 'nothing'}"
        waited, waits = _control_inputs(self.old, was), _control_inputs(self.new, op)
        if set(map(self.pairing.forward.get, waited)) != set(waits):
            old, new = (clip(", ".join(each.name for each in ops)) or "none" for ops in (waited, waits))
            yield f"control-predecessors {old} → {new}"

    def _argument_differences(self, was: Op, op: Op) -> list[Clause]:
        """A block argument is no op, so its holder answers for it."""
        before, after = ([[*region.arguments] for region in each.regions] for each in (was, op))
        if list(map(len, before)) != list(map(len, after)):
            return [("attribute", f"block arguments {list(map(len, before))} → {list(map(len, after))}")]
        return [
            (aspect, f"argument {y.name}: {words}")
            for olds, news in zip(before, after, strict=True)
            for x, y in zip(olds, news, strict=True)
            if self.old.signature[x] != self.new.signature[y]
            for aspect, words in self.old.dialect.differences(x, self.new.module, y)
        ]

    def _new_roots(self) -> dict[Op, str]:
        found = {}
        for x, y in () if self.new.dialect.nests_regions else self.pairing.regions.items():
            if x.root and y.root and not self._same_edge((x.root, ()), (y.root, ()), f"the result of {y.name}"):
                found[y.root] = f"now the root of {y.name}, in place of {x.root.name}"
        return found

    def _move(self, old: Region, new: Region) -> tuple[str, tuple[str, ...]]:
        source, target = _place(self.old, old), _place(self.new, new)
        was_fused, is_fused = self.old.is_fused(old), self.new.is_fused(new)
        aspects = ("fused",) if is_fused else ("unfused",) if was_fused else ()
        if old is self.old.module.entry or (is_fused and not was_fused):
            return f"moved into {target}.", aspects
        if new is self.new.module.entry or (was_fused and not is_fused):
            return f"moved out of {source}.", aspects
        return f"moved from {source} to {target}.", aspects

    def _added(self, ops: list[Op]) -> Iterator[Change]:
        clones, uncertain = self.pairing.clones, self.pairing.uncertain
        for region, members in groupby(ops, attrgetter("region")):
            inside = _inside(self.new, region)
            for op in members:
                words = f"inserted {self.inserted[op]}" if op in self.inserted else "new"
                if original := clones.get(op):
                    words = f"a clone of {original.name}"
                yield Change(op.name, op.kind, f"{words}{inside}.", (), op not in uncertain)

    def _removed(self, op: Op) -> Change:
        reason = f"; {self.bypassed[op]}" if op in self.bypassed else ""
        return Change(op.name, op.kind, f"removed{_inside(self.old, op.region, 'from')}{reason}.")

    def _reordered(self) -> Iterator[str]:
        """Inside a fusion, order never means anything."""
        old, new, forward = self.old, self.new, self.pairing.forward
        if not (old.dialect.is_ordered and new.dialect.is_ordered):
            return
        # Which of two equal ops was kept is a guess, so their places say nothing.
        doubtful = {old.signature[op] for op in self._unpaired_old} | {new.signature[op] for op in self._unpaired_new}
        names = []
        for x, y in self.pairing.regions.items():
            if x is not y and not new.is_fused(y):
                ops = [op for op in x.ops if op.kind not in _WITHOUT_PLACE]
                partners = [forward.get(op) for op in ops if not doubtful or old.signature[op] not in doubtful]
                starts = [op.start for op in partners if op and op.region is y and op not in self.pairing.uncertain]
                names += [y.name] if any(first > second for first, second in pairwise(starts)) else []
        if names:
            yield f"The order of ops changed in {clip(', '.join(names))}."


def _not_respelt(unpaired: list[Op], flow: Flow, paired: Mapping[Op, Op], other: Flow) -> list[Op]:
    """A get-tuple-element that the other module writes as `%x#2` is only another spelling."""
    ops = [op for op in unpaired if op.kind != ARGUMENT]
    if any(op.kind == ELEMENT for op in ops) and any(op.picks for op in other.by_name.values()):
        picked = {value for op in other.by_name.values() if op.picks for value in other.uses(op) if value and value[1]}
        wanted = {(op, pick[:length]) for op, pick in picked for length in range(1, len(pick) + 1)}
        return [op for op in ops if op.kind != ELEMENT or _element(flow, op, paired) not in wanted]
    return ops


def _element(flow: Flow, op: Op, paired: Mapping[Op, Op]) -> Value | None:
    pick: tuple[int, ...] = ()
    while op.kind == ELEMENT and op not in paired and (source := flow.plumbing.get(op)) and len(pick) < _MOST_ON_EDGE:
        op, pick = source[0], source[1] + pick
    return (paired[op], pick) if op in paired else None


def _path(flow: Flow, start: Value, paired: Mapping[Op, Op], is_end: Callable[[Value], bool]) -> list[Op]:
    """Unpaired ops that lead from `start` back to the wanted value, and then that value's op. Empty if none do."""

    def onwards(reached: tuple[Value, tuple[Op, ...]]) -> list[tuple[Value, tuple[Op, ...]]]:
        op, path = flow.resolve(reached[0])[0], reached[1]
        # Only a chain counts: behind an op with several operands, a new subgraph may reach the value by chance.
        is_chain = not path or len(op.operands) == len(path[0].operands) == 1
        if op in paired or not is_chain or max(len(path), len(op.operands)) >= _MOST_ON_EDGE:
            return []
        return [(source, (*path, op)) for source in flow.uses(op) if source]

    reached = breadth_first(first, onwards) if (first := onwards((start, ()))) else ()
    return next(([*path, value[0]] for value, path in reached if is_end(value)), [])


def _control_inputs(flow: Flow, op: Op) -> list[Op]:
    return [found for name in flow.dialect.control_predecessors(op) if (found := flow.by_name.get(name))]


def _written(value: Value) -> str:
    return value[0].name + "".join(f"#{index}" for index in value[1])


def _place(flow: Flow, region: Region) -> str:
    return f"fusion {flow.holder[region].name}" if flow.is_fused(region) else region.name


def _inside(flow: Flow, region: Region, word: str = "in") -> str:
    return "" if region is flow.module.entry else f" {word} {_place(flow, region)}"
