"""The flow of values in HLO, before or after fusion."""

import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import cast

from ..errors import PassLensError
from ..hlo import Computation, HloModule, Shape, parse_shape
from ..hlo.attributes import integer, integers
from ..hlo.computation import attribute_text
from ..model import Index, Op, Region
from .model import NO_SHAPE, Contraction, Flow, Site, Value

_CALLS = ("calls=", "body=", "computation=", "computations=", "call(", "call-start(")
_OWN_FORMS = ("all-reduce", "copy", "send", "recv")
_RESULT = 1  # in the tuple of any other start
_BATCH, _SUMMED = (
    re.compile(rf'lhs_{axes}_dim\w++[\\"]*+\s*+[=:]\s*+[\[{{]([^\]}}]*+)') for axes in ("batch", "contracting")
)
_TARGET = re.compile(r'custom_call_target\s*+=\s*+"([^"]*+)"')
_PLACE = re.compile(r"(?:stack_frame_id|source_\w++)=\S*?(?=[\s}])")
_SCALAR = re.compile(r"-?\d{1,18}")


class HloFlow(Flow):
    def __init__(self, module: HloModule) -> None:
        super().__init__(module)
        self.hlo = module
        self._twin, self._text_has = module.twin, cache(_text_has)

    def kind_of(self, op: Op) -> str:
        return _unwrapped(op.kind)

    def shape(self, value: Value) -> Shape:
        index = value.element or ((_RESULT,) if _wraps(value.op.kind) else ())
        shape = _parsed(value.op.type).at(index) or NO_SHAPE
        return next((leaf for _, leaf in shape.leaves()), NO_SHAPE) if shape.is_tuple else shape

    def contraction(self, op: Op) -> Contraction | None:
        target = self.target(op)
        is_cublas = target.startswith("__cublas$") and ("gemm" in target or "matmul" in target.lower())
        if not (is_cublas or self.kind_of(op) == "dot"):
            return None
        # Reading all of a matmul's attributes would take longer than the rest of a rule.
        batch, summed = (pattern.search(attribute_text(op)) for pattern in (_BATCH, _SUMMED))
        return Contraction(integers(batch[1]) if batch else (), integers(summed[1]) if summed else (-1,) * is_cublas)

    def target(self, op: Op) -> str:
        found = _TARGET.search(attribute_text(op)) if self.kind_of(op) == "custom-call" else None
        return found[1] if found else ""

    def is_listed(self, constant: Op) -> bool:
        return True  # one value for all is a broadcast

    def integer(self, value: Value) -> int | None:
        return int(value.op.literal) if value.op.kind == "constant" and _SCALAR.fullmatch(value.op.literal) else None

    def expression(self, op: Op) -> Hashable:
        return tuple(_PLACE.findall(attribute_text(op)))

    def state(self, loop: Op) -> Sequence[Index]:
        return [index for index, leaf in _parsed(loop.type).leaves() if leaf.is_array]

    def first(self, state: Value) -> Value | None:
        found = _operand(state.op, state.site.parent, 0, state.element)
        return found and self.resolved(found)

    def returned(self, site: Site, index: Index) -> Value | None:
        return self.resolved(Value(site.region.root, site, index)) if site.region.root else None

    def _handed_from(self, value: Value) -> Value | None:
        op, site, index = value
        match self.kind_of(op):
            case "parameter" if site.caller and site.parent:
                return self._passed_in(value, site.caller, site.parent)
            case "get-tuple-element":
                return _operand(op, site, 0, (integer(op, "index"), *index))
            case "tuple" if index:
                return _operand(op, site, index[0], index[1:])
            case "opt-barrier" | "async-update":
                return _operand(op, site, 0, index)
            case "async-done":
                return _operand(op, site, 0, (_RESULT, *index))
            case "fusion" | "call" | "async-start":
                inner = index[1:] if _wraps(op.kind) else index
                return next((Value(at.region.root, at, inner) for at in self.bodies(op, site) if at.region.root), None)
        return None

    def _passed_in(self, parameter: Value, caller: Op, outer: Site) -> Value | None:
        op, site, index = parameter
        if site.kind == "while":
            return Value(caller, self.bodies(caller, outer)[-1], index)
        if site.kind == "conditional":
            return _operand(caller, outer, self.bodies(caller, outer).index(site) + 1, index)
        return _operand(caller, outer, int(op.literal), index) if _SCALAR.fullmatch(op.literal) else None

    def _written_operands(self, value: Value) -> Iterator[Value]:
        op, site, _ = value
        return filter(None, (_operand(op, site, number, ()) for number in range(len(op.operands))))

    def _may_hold(self, region: Region, kinds: tuple[str, ...]) -> bool:
        return self._text_has(self._twin(cast(Computation, region)), kinds)


def _text_has(computation: Computation, kinds: tuple[str, ...]) -> bool:
    return not computation.is_printed or any(map(computation.text.__contains__, _marks(kinds)))


@cache
def _marks(kinds: tuple[str, ...]) -> tuple[str, ...]:
    return *(f"{kind}{end}" for kind in kinds for end in ("(", "-start(")), *_CALLS


def _wraps(kind: str) -> bool:
    return kind.endswith("-start") and not kind.startswith(_OWN_FORMS)


@cache
def _unwrapped(kind: str) -> str:
    """`.as_text()` writes `fusion-start` and `fusion-done`, where a dump has an `async-start` that calls a fusion."""
    inner, _, end = kind.rpartition("-")
    if end not in ("start", "update", "done") or kind.startswith(_OWN_FORMS):
        return kind
    return inner if end == "start" and inner != "async" else f"async-{end}"


def _operand(op: Op, site: Site | None, number: int, index: Index) -> Value | None:
    found = op.region.by_name.get(op.operands[number]) if 0 <= number < len(op.operands) else None
    return Value(found, site, (op.picks[number] if op.picks else ()) + index) if found and site else None


def _parsed(text: str) -> Shape:
    try:
        return parse_shape(text)
    except PassLensError:
        return NO_SHAPE
