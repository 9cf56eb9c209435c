"""What is wrong with a module that could be read: references that lead nowhere or in circles, and bad shapes."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping

from ..errors import PassLensError
from ..model import Op
from ..traversal import find_cycle
from .computation import Computation, callees
from .scan import HloProblem
from .shapes import parse_shape


def find_problems(
    offsets: Mapping[Computation, int], twin_of: Callable[[Computation], Computation]
) -> Iterator[HloProblem]:
    """`offsets` has each computation, in text order, with its place in the module's text."""
    names = {region.name for region in offsets}
    earlier: set[str] = set()
    good_types = {""}
    faultless: set[Computation] = set()
    calls_forward = False
    for region, base in offsets.items():
        if (twin := twin_of(region)) not in faultless:
            faultless.add(twin)
            for problem in _problems_in(region, base, names, good_types):
                faultless.discard(twin)
                yield problem
            calls_forward |= any(name in names for name in set().union(*region.calls.values()) - earlier)
        earlier.add(region.name)
    if calls_forward:
        yield from _recursion(offsets)


def _problems_in(region: Computation, base: int, names: Container[str], good_types: set[str]) -> Iterator[HloProblem]:
    for offset, severity, message in region.body.problems:
        yield HloProblem(base + offset, severity, message)
    defined: set[str] = set()
    out_of_order, calls = [], region.calls
    for op in region.ops:
        if not defined.issuperset(op.operands):
            out_of_order.append(op)
        defined.add(op.name)
        if op.type not in good_types:
            yield from _bad_shape(op, base, good_types)
        for name in calls.get(op, ()):
            if name not in names:
                yield _unresolved(op, base, name, f"{op.name} calls {name}, which is not in the module")
    if out_of_order:
        yield from _bad_operands(region, base, out_of_order)


def _bad_shape(op: Op, base: int, good_types: set[str]) -> Iterator[HloProblem]:
    try:
        parse_shape(op.type)
        good_types.add(op.type)
    except PassLensError as error:
        yield HloProblem(base + op.start + max(0, op.text.find(op.type)), "error", str(error).removesuffix("."))


def _bad_operands(region: Computation, base: int, suspects: Iterable[Op]) -> Iterator[HloProblem]:
    known, uses_forward = region.by_name, False
    inputs = {use.name for use in region.inputs}
    for op in suspects:
        for name in dict.fromkeys(op.operands):
            if name in inputs:
                message = f"{name} is defined elsewhere, and is taken as an input of the shape written beside it"
                yield _unresolved(op, base, name, message)._replace(severity="note")
            elif name not in known:
                yield _unresolved(op, base, name, f"{op.name} uses {name}, which {region.name} does not define")
            else:
                uses_forward |= known[name].start >= op.start
    if uses_forward and (cycle := find_cycle((op.name, name) for op in region.ops for name in op.operands)):
        yield HloProblem(base + known[cycle[0]].start, "error", f"{cycle[0]} depends on itself: {_path(cycle)}")


def _recursion(offsets: Mapping[Computation, int]) -> Iterator[HloProblem]:
    calls = {
        (region.name, name): base + op.start
        for region, base in offsets.items()
        for op in region.ops
        for name in callees(op)
    }
    if cycle := find_cycle(calls):
        place = calls[cycle[0], cycle[1 % len(cycle)]]
        yield HloProblem(place, "error", f"{cycle[0]} calls itself: {_path(cycle)}")


def _path(cycle: list[str]) -> str:
    return " -> ".join([*cycle[:6], *["..."] * (len(cycle) > 6), cycle[0]])


def _unresolved(op: Op, base: int, name: str, message: str) -> HloProblem:
    text = op.text
    written = re.compile(rf"(?<![\w.\-])%?{re.escape(name)}(?![\w.\-\[(])").search(text, text.find(f"{op.kind}(") + 1)
    return HloProblem(base + op.start + (written.start() if written else 0), "error", message)
