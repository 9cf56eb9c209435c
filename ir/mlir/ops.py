"""MLIR's ops, block arguments and regions. Types and attributes are read when they are asked for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ..hlo.scan import unquote
from ..model import ARGUMENT, Op, Region
from .result_types import result_types
from .scan import STRING, SYMBOL, comma_spans, outline, without_comments

REGION_MARK = "§"  # stands for a region in an op's own text
MODULE = "builtin.module"

_LOCATION = re.compile(r"loc\((?<![\w.$%@#!]loc\()_*+\)")
_ALIASED_LOCATION = re.compile(r" (loc\(#\w++\))")
_DICTIONARY = re.compile(r"=\s*+\{_*+\}|\{_*+\}|<(?<=[\s)]<)_++>")
_ENTRY = re.compile(rf"({STRING}|[^\s=]++)\s*+=?\s*+")
_SYMBOL = re.compile(rf"\s*+(?:\w++\s++)*+({SYMBOL})")


class WrittenAttribute(NamedTuple):
    """An attribute, with its offsets in the op's own text."""

    key: str
    value: str  # empty for a unit attribute
    start: int
    end: int


class MlirOp(Op):
    region: MlirRegion
    regions: tuple[MlirRegion, ...] = ()
    results: tuple[tuple[str, int], ...] = ()  # each name left of the `=`, and how many results it stands for
    generic = False  # written as `"name"(operands)`

    def __init__(self, label: str, kind: str, region: MlirRegion, start: int, after_kind: int) -> None:
        # Op's constructor would assign `type`, which is costly and seldom needed.
        self.name = self.label = label
        self.kind = kind
        self.operands = ()
        self.region = region
        self.start = start
        self.after_kind = self.end = after_kind

    @property
    def result_count(self) -> int:
        return sum(count for _, count in self.results)

    @cached_property
    def own(self) -> str:
        """The text from `after_kind` on, with regions and comments blanked out so that offsets stay."""
        text, pieces, position = self.region.text, [], self.after_kind
        for region in self.regions:
            pieces += [without_comments(text[position : region.start]), REGION_MARK.ljust(region.end - region.start)]
            position = region.end
        return "".join(pieces) + without_comments(text[position : self.end])

    @cached_property
    def outline(self) -> str:
        return outline(self.own)

    @cached_property
    def location_span(self) -> tuple[int, int]:
        """Where `loc(...)` is in `own`; an empty span at the end if there is none."""
        start = self.own.find("loc(")
        if start > 0 and (usual := _ALIASED_LOCATION.fullmatch(self.own, start - 1)):
            return usual.span(1)
        found = _LOCATION.search(self.outline) if start >= 0 else None
        return found.span() if found else (len(self.own), len(self.own))

    @property
    def location(self) -> str:
        return self.own[slice(*self.location_span)]

    def dictionaries(self) -> Iterator[tuple[int, int]]:
        """The spans in `own` of the op's properties and attribute dictionaries, braces included."""
        for found in _DICTIONARY.finditer(self.outline) if "{" in self.own else ():
            start, end = found.span()
            if found[0][0] == "{":
                yield start, end
            elif self.own.startswith("<{", start):
                yield start + 1, end - 1

    def entries(self, dictionary: tuple[int, int]) -> Iterator[WrittenAttribute]:
        base = dictionary[0] + 1
        inside = self.own[base : dictionary[1] - 1]
        for start, end in comma_spans(inside):
            if key := _ENTRY.match(inside, start, end):
                yield WrittenAttribute(unquote(key[1]), inside[key.end() : end], base + start, base + end)

    @cached_property
    def types(self) -> tuple[str, ...]:
        """One per result; an unknown one is empty."""
        end = self.location_span[0]
        return result_types(self.kind, self.own[:end], self.outline[:end], self.result_count, self.generic)

    @cached_property
    def type(self) -> str:  # type: ignore[override]
        if len(self.types) == 1:
            return self.types[0]
        return f"({', '.join(one or '?' for one in self.types)})" if any(self.types) else ""

    @cached_property
    def literal(self) -> str:  # type: ignore[override]
        if not self.kind.endswith("constant"):
            return ""
        if self.generic:
            value = self.attributes.get("value", "")
        else:
            start = next((end for start, end in self.dictionaries() if not self.own[:start].strip()), 0)
            value = self.own[start : self.location_span[0]].strip()
            if value.startswith("("):
                value = value[1 : outline(value).find(")")]
        return value[: len(outline(value).partition(":")[0].partition("{")[0])].strip()

    @cached_property
    def symbol(self) -> str:
        """The `@name` that the op defines or calls, without the `@`."""
        if self.generic:
            return unquote(self.attributes.get("sym_name") or self.attributes.get("callee", "").removeprefix("@"))
        found = _SYMBOL.match(self.region.text, self.after_kind, self.end)
        return unquote(found[1][1:]) if found else ""

    @property
    def is_function(self) -> bool:
        return self.kind.rpartition(".")[2] == "func"

    @property
    def is_call(self) -> bool:
        return self.kind.rpartition(".")[2] in ("call", "pure_call")

    def ancestors(self) -> Iterator[MlirOp]:
        """The ops around this one, innermost first."""
        parent = self.region.parent
        while parent:
            yield parent
            parent = parent.region.parent


class Argument(MlirOp):
    """A block argument. Its text is `%name: type`, or `%name` alone where the op's syntax implies the type."""

    def __init__(self, label: str, region: MlirRegion, start: int, end: int, position: int, block: str = "") -> None:
        super().__init__(label, ARGUMENT, region, start, start + 1 + len(label))
        self.end = end
        self.results = ((label, 1),)
        self.position = position
        self.literal = str(position)
        self.block = block  # the label of its block, if that is written

    @cached_property
    def types(self) -> tuple[str, ...]:
        written = super().types
        return written if any(written) else (self.region.implied_types[self.position],)


class MlirRegion(Region):
    parent: MlirOp | None = None
    arguments: tuple[Argument, ...] = ()
    ops: tuple[MlirOp, ...] = ()
    keyword = ""  # what introduces it in its op's syntax, such as `else`, `default` or `partition0`
    heading = ""  # the op's text between the previous region, or the op's name, and this region

    def __init__(self, text: str, parent: MlirOp | None, start: int) -> None:
        super().__init__("", text)
        self.parent = parent
        self.start = self.end = start  # braces included

    def read_attributes(self, op: Op) -> Mapping[str, str]:
        assert isinstance(op, MlirOp)
        return {entry.key: entry.value for dictionary in op.dictionaries() for entry in op.entries(dictionary)}

    @cached_property
    def implied_types(self) -> tuple[str, ...]:
        """The arguments' types where the syntax of a loop leaves them out."""
        holder, count = self.parent, len(self.arguments)
        if holder is None:
            return ("",) * count
        if holder.kind == "scf.while":
            inputs = holder.outline.partition("->")[0]
            return result_types("", holder.own[: len(inputs)], inputs, count, False)
        written = re.search(r":\s*+(\w++)", holder.outline.partition(REGION_MARK)[0])
        induction_variables = (written[1] if written else "index",) * (count - holder.result_count)
        return (*induction_variables, *holder.types)
