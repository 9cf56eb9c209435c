"""An HLO module over its text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import cast

from ..errors import Diagnostic, PassLensError
from ..model import Edit, Frame, Module, Op, Region
from ..units import plural
from .computation import Computation, attribute_text, callees
from .frames import FrameTables
from .problems import find_problems
from .scan import STRING, HloProblem, split_commas, unquote, without_comments
from .splitter import Layout, split
from .twins import Twins

ELIDED = "{...}"  # the literal of a constant whose value the printer left out

_ORIGIN = re.compile(rf"op_name=({STRING})")
_LAYOUT_OR_SPACE = re.compile(r"\{[^{}]*+\}|\s++")
_MOST_PROBLEMS = 1000


class HloModule(Module):
    """Reading splits the text into computations; each is parsed when it is asked for."""

    language = "hlo"
    regions: tuple[Computation, ...]
    entry: Computation

    def __init__(self, text: str, notes: Sequence[Diagnostic] = ()) -> None:
        super().__init__(text, notes)
        layout = split(text, share=True)
        homes = _homes(layout)
        if homes is None:
            # Names then depend on the whole module, so these computations cannot be shared with another.
            layout = split(text, share=False)
            homes = _name_uniquely(layout)
        if not homes:
            first = layout.problems or [p for region, _ in layout.computations for p in region.body.problems]
            cause = f"\n{self.lines.diagnostic(*first[0])}" if first else ""
            raise PassLensError(
                f"No HLO instruction could be read. Give the module from its `HloModule` line on.{cause}"
            )
        self._layout, self._homes, self._offsets = layout, homes, dict(layout.computations)
        self.regions = tuple(self._offsets)
        self.entry = layout.entry or self.regions[-1]
        self.name = layout.name or self.entry.name
        self.attributes = {key: text[start:end] for key, _, start, end in layout.header}
        if layout.entry is None and not layout.partial and self._lacks_its_entry():
            message = "the ENTRY computation is missing: the module is cut short (partial)"
            layout.problems.append(HloProblem(len(text.rstrip()), "error", message))
            layout.partial = True
        self.partial = layout.partial

    def walk(self) -> Iterator[Op]:
        for region in self.regions:
            yield from region.ops

    def find(self, name: str) -> Op | None:
        home = self._homes.get(name)
        return home.by_name.get(name) if home else None

    def homes_naming(self, wanted: str) -> Iterator[Computation]:
        """The computation of each op whose name holds this lower-case text. Nothing is parsed."""
        (names, homes), line, position = self._name_index, 0, 0
        while "\n" not in wanted and (found := names.find(wanted, position)) >= 0 and line < len(homes):
            line += names.count("\n", position, found)
            yield homes[line]
            line, position = line + 1, names.index("\n", found) + 1

    def users(self, op: Op) -> Sequence[Op]:
        return cast(Computation, op.region).users.get(op.name, ())

    def bodies(self, op: Op) -> Sequence[Computation]:
        return [cast(Computation, region) for name in callees(op) if (region := self.region(name))]

    def twin(self, computation: Computation) -> Computation:
        """The same for all computations that differ only in names and metadata, so that one alone need be parsed."""
        return self._twins.of(computation)

    def callers(self, region: Region) -> Sequence[Op]:
        return () if region is self.entry else super().callers(region)

    def frames(self, op: Op) -> Sequence[Frame]:
        return self._frame_tables.frames(op)

    def origin(self, op: Op) -> str:
        found = _ORIGIN.search(attribute_text(op))
        return unquote(found[1]) if found else ""

    def span(self, op: Op) -> tuple[int, int]:
        offset = self._offsets[cast(Computation, op.region)]
        return offset + op.start, offset + op.end

    def reread(self, text: str) -> HloModule:
        return HloModule(text)

    @property
    def has_inline_computations(self) -> bool:
        return self._layout.has_inline

    @property
    def is_scheduled(self) -> bool:
        return self.attributes.get("is_scheduled") == "true"

    @cached_property
    def op_counts(self) -> Mapping[str, int]:
        counts: Counter[str] = Counter()
        for twin, times in Counter(self._twins.of_all()).items():
            counts.update({kind: each * times for kind, each in Counter([op.kind for op in twin.ops]).items()})
        return dict(counts.most_common())

    @property
    def export_warning(self) -> str:
        elided = self.text.count(f"constant({ELIDED})")
        if not elided:
            return super().export_warning
        return (
            f"The dump left out the value of {plural(elided, 'constant')}, written `constant({ELIDED})`. "
            "XLA would make up values; dump with --xla_dump_large_constants to keep them."
        )

    def header_edits(self, changes: Mapping[str, str | None]) -> list[Edit]:
        """Edits that set header attributes, or remove those given as None. New ones go where XLA prints them."""
        layout = self._layout
        present = {attribute.key: attribute for attribute in layout.header}
        edits, added = [], ""
        for key, value in changes.items():
            if old := present.get(key):
                edits.append(Edit(old.start, old.end, "") if value is None else Edit(old.value_start, old.end, value))
            elif value is not None:
                added += f", {key}={value}"
        if added and layout.name_end is None:
            edits.append(Edit(0, 0, f"HloModule {self.name}{added}\n\n"))
        elif added:
            earlier = [present[key].end for key in ("is_scheduled", "input_output_alias") if key in present]
            position = max([layout.name_end or 0, *earlier])
            edits.append(Edit(position, position, added))
        return edits

    def _captured(self, name: str) -> None:
        return None

    def _lacks_its_entry(self) -> bool:
        """Where none is marked, the last computation is the entry only if it has the shapes that the header gives."""
        parameters, arrow, result = self.attributes.get("entry_computation_layout", "")[1:-1].partition("->")
        if not arrow or self.entry.root is None:
            return bool(arrow)
        declared = [*split_commas(without_comments(parameters).strip()[1:-1]), result]
        written = [op.type for op in (*self.entry.parameters, self.entry.root)]
        if len(declared) != len(written):
            return True
        return any(own and _bare(own) != _bare(shape) for own, shape in zip(written, declared, strict=True))

    @cached_property
    def _name_index(self) -> tuple[str, list[Computation]]:
        return "\n".join([*self._homes, ""]).lower(), [*self._homes.values()]

    @cached_property
    def _twins(self) -> Twins:
        return Twins(self._offsets)

    @cached_property
    def _frame_tables(self) -> FrameTables:
        return FrameTables(self._layout.tables)

    def _problems(self) -> Iterator[Diagnostic]:
        for count, problem in enumerate(chain(self._layout.problems, find_problems(self._offsets, self.twin))):
            if count == _MOST_PROBLEMS:
                yield self.lines.diagnostic(problem.offset, "note", "more problems follow, and are not listed")
                return
            yield self.lines.diagnostic(*problem)


def _bare(shape: str) -> str:
    return _LAYOUT_OR_SPACE.sub("", without_comments(shape))


def _homes(layout: Layout) -> dict[str, Computation] | None:
    """Each name's computation, or None unless every op and computation has a name of its own."""
    regions = [region for region, _ in layout.computations]
    homes = {label: region for region in regions for label in region.labels}
    unique = len(homes) == sum(len(region.labels) for region in regions) and "" not in homes
    return homes if unique and len({region.name for region in regions}) == len(regions) else None


def _name_uniquely(layout: Layout) -> dict[str, Computation]:
    """An op that shares its name becomes `kind@nth`, unless it is the entry computation's."""
    regions = [region for region, _ in layout.computations]
    entry = layout.entry or regions[-1]
    written = Counter(op.label for region in regions for op in region.ops)
    seen_kinds: Counter[str] = Counter()
    seen_regions: set[str] = set()
    for position, (region, base) in enumerate(layout.computations):
        if region.name in seen_regions:
            start = base + (region.ops[0].start if region.ops else 0)
            layout.problems.append(HloProblem(start, "error", f"computation {region.name} is defined twice"))
            region.name = f"{region.name}@{position}"
        seen_regions.add(region.name)
        renamed: dict[str, str] = {}
        for op in region.ops:
            known_as = op.name
            if known_as in renamed:
                layout.problems.append(HloProblem(base + op.start, "error", f"{known_as} is defined twice"))
            if not op.label or (written[op.label] > 1 and (region is not entry or known_as in renamed)):
                op.name = f"{op.kind}@{seen_kinds[op.kind]}"
            seen_kinds[op.kind] += 1
            renamed.setdefault(known_as, op.name)
        for op in region.ops:
            op.operands = tuple(renamed.get(name, name) for name in op.operands)
    return {op.name: region for region in regions for op in region.ops}
