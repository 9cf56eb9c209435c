"""HLO shapes, their layouts and their sizes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import prod

from ..errors import InvalidModule, PassLensError
from ..limits import MAX_BRACKET_DEPTH
from ..model import Index, Op, Use
from ..traversal import walk_indexed
from .attributes import integers
from .scan import too_deep, without_comments

POINTER_BYTES = 8
HOST_MEMORY_SPACE = 5

_TOKEN = re.compile(r"\s*+(?:b?(\()|(\))|,|([a-z]\w*+)\s*+\[([^\[\]]*+)\](?:\s*+\{((?:[^{}]++|\{[^{}]*+\})*+)\})?)")
_DIMENSION = re.compile(r"\s*(?:(<=)?\s*(\d{1,19})|\?)\s*")
_BITS = re.compile(r"[a-z]+?(\d{1,3})")
_PROPERTY = re.compile(r"(?<![A-Z])([ES])\((\d{1,9})\)")


@dataclass(frozen=True)
class Shape:
    """An array, a token or a tuple. A tuple's `element_type` is `tuple`."""

    element_type: str
    dimensions: tuple[int, ...] = ()  # the bound of a dynamic one; 0 if it is unbounded
    dynamic: tuple[int, ...] = ()  # which dimensions are dynamic
    minor_to_major: tuple[int, ...] = ()  # row-major where no layout is written, as XLA's parser has it
    layout_details: str = ""  # what follows the colon: tiles, `E(4)`, `S(5)`
    elements: tuple[Shape, ...] = ()
    unbounded: tuple[int, ...] = ()  # which dimensions are `?`

    @cached_property
    def is_tuple(self) -> bool:
        return self.element_type == "tuple"

    @property
    def is_array(self) -> bool:
        return self.element_type not in ("tuple", "token", "opaque")

    @property
    def element_count(self) -> int:
        return prod(self.dimensions) if self.is_array else 0

    @property
    def element_bytes(self) -> int:
        """Whole bytes per element."""
        bits = _BITS.match(self.element_type)
        return (int(bits[1]) + 7) // 8 if bits else 1

    @cached_property
    def memory_space(self) -> int:
        return self._layout_property("S")

    @cached_property
    def byte_size(self) -> int:
        """XLA's default size: no tile padding, and a tuple is its table of pointers."""
        if self.is_tuple:
            return POINTER_BYTES * len(self.elements)
        if self.element_type == "opaque":
            return POINTER_BYTES
        packed_bits = self._layout_property("E")
        return (self.element_count * packed_bits + 7) // 8 if packed_bits else self.element_count * self.element_bytes

    @cached_property
    def array_bytes(self) -> int:
        """The bytes of all the arrays in it."""
        return sum(leaf.byte_size for _, leaf in self.leaves())

    def walk(self) -> Iterator[tuple[Index, Shape]]:
        """Itself and all that it holds, depth first and left to right."""
        return walk_indexed(self, lambda shape: shape.elements)

    def leaves(self) -> Iterator[tuple[Index, Shape]]:
        return ((index, shape) for index, shape in self.walk() if not shape.is_tuple)

    def at(self, index: Index) -> Shape | None:
        shape = self
        for k in index:
            if not 0 <= k < len(shape.elements):
                return None
            shape = shape.elements[k]
        return shape

    def text(self, layout: bool = True) -> str:
        if self.is_tuple:
            return f"({', '.join([element.text(layout) for element in self.elements])})"
        sizes = ",".join(
            "?" if k in self.unbounded else f"<={size}" if k in self.dynamic else str(size)
            for k, size in enumerate(self.dimensions)
        )
        order = ",".join(map(str, self.minor_to_major)) + (f":{self.layout_details}" if self.layout_details else "")
        return f"{self.element_type}[{sizes}]" + (f"{{{order}}}" if layout and order else "")

    def __str__(self) -> str:
        return self.text(layout=False)

    def _layout_property(self, letter: str) -> int:
        return next((int(value) for key, value in _PROPERTY.findall(self.layout_details) if key == letter), 0)


@lru_cache(maxsize=4096)
def parse_shape(text: str) -> Shape:
    """Raises PassLensError if `text` is not exactly one shape."""
    plain = without_comments(text).strip()
    open_tuples: list[list[Shape]] = [[]]
    position = 0
    while token := _TOKEN.match(plain, position):
        position = token.end()
        if token[1]:
            open_tuples.append([])
            if len(open_tuples) > MAX_BRACKET_DEPTH:
                raise too_deep()
        elif token[2]:
            if len(open_tuples) == 1:
                raise _not_a_shape(text)
            elements = tuple(open_tuples.pop())
            open_tuples[-1].append(Shape("tuple", elements=elements))
        elif token[3]:
            open_tuples[-1].append(_array(token[3], token[4], token[5]))
    if position < len(plain) or len(open_tuples) != 1 or len(open_tuples[0]) != 1:
        raise _not_a_shape(text)
    return open_tuples[0][0]


def shape_of(op: Op) -> Shape:
    try:
        return parse_shape(op.type)
    except PassLensError as error:
        cause = error if op.type else "it is written without one."
        raise InvalidModule(f"The shape of {op.name} is unknown: {cause}") from None


def result_shape(op: Op) -> Shape:
    """A library call's result without its scratch buffer."""
    shape = shape_of(op)
    return shape.elements[0] if shape.elements else shape


def operand_shapes(op: Op) -> list[Shape]:
    """One shape per operand, with `%name#2` resolved to that element."""
    return [_used_shape(op, use) for use in op.uses]


def _used_shape(op: Op, use: Use) -> Shape:
    operand = op.region.by_name.get(use.name)
    if operand is None:
        if use in op.region.inputs:
            return parse_shape(op.region.inputs[use])
        raise InvalidModule(f"{op.name} uses {use.name}, which {op.region.name} does not define.")
    shape = shape_of(operand).at(use.pick)
    if shape is None:
        raise InvalidModule(f"{op.name} uses element {list(use.pick)} of {use.name}, which has no such element.")
    return shape


@lru_cache(maxsize=4096)
def _array(element_type: str, sizes: str, layout: str | None) -> Shape:
    dimensions: list[int] = []
    dynamic, unbounded = [], []
    for k, size in enumerate(sizes.split(",") if sizes.strip() else ()):
        found = _DIMENSION.fullmatch(size)
        if not found:
            raise _not_a_shape(f"{element_type}[{sizes}]")
        dimensions.append(int(found[2] or 0))
        if found[1] or not found[2]:
            dynamic.append(k)
        if not found[2]:
            unbounded.append(k)
    order, _, details = (layout or "").partition(":")
    minor_to_major = integers(order) or tuple(reversed(range(len(dimensions))))
    return Shape(element_type, tuple(dimensions), tuple(dynamic), minor_to_major, details.strip(), (), tuple(unbounded))


def _not_a_shape(text: str) -> PassLensError:
    return InvalidModule(f"'{text[:80]}' is not a shape.")
