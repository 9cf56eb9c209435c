"""When a result must be in an operand's memory, and when it may take that memory over."""

import re
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from ...ir import Index, Module, Op
from ...ir.hlo import Computation, HloModule, shape_of
from ...ir.hlo.attributes import integer, integers
from ...ir.hlo.computation import attribute_text
from ...ir.sharding import is_annotation
from ...ir.traversal import depth_first

ELEMENTWISE = frozenset(
    """abs acos acosh add and asin asinh atan2 atanh bitcast-convert cbrt ceil clamp compare complex convert cosh cosine
    count-leading-zeros divide erf exponential exponential-minus-one floor imag is-finite log log-plus-one logistic
    map maximum minimum mulhi multiply negate not or popcnt power real reduce-precision remainder round-nearest-afz
    round-nearest-even rsqrt select shift-left shift-right-arithmetic shift-right-logical sign sine sinh sqrt
    stochastic-convert subtract tan tanh xor""".split()  # noqa: SIM905
)
# Besides the elementwise ops, these may write over the operand of this number (None: over any).
_OVERWRITES = {"all-reduce": None, "cholesky": 0, "triangular-solve": 1}
_MAY_TAKE_OVER = ELEMENTWISE | {"fusion", "sort", *_OVERWRITES}
_RENAMES = ("bitcast", "reshape")
_UPDATES = (" dynamic-update-slice(", " scatter(", "output_to_operand_aliasing")
_DECLARED = re.compile(r"\{([\d,\s]*)\}\s*:\s*\(\s*(\d{1,9})\s*,\s*\{([\d,\s]*)\}\s*\)")


class InPlace(NamedTuple):
    output: Index
    operand: int
    operand_index: Index = ()


class Sharing:
    def __init__(self, module: HloModule) -> None:
        self._module = module
        self._gpu_rules = not is_for_cpu(module)
        self._passes_through = cache(partial(_passes_through, self._gpu_rules))

    def in_place(self, op: Op) -> Sequence[InPlace]:
        """The parts of `op`'s result that are updates of an operand."""
        if op.kind in ("fusion", "fusion-start"):
            prefix = (1,) if op.kind == "fusion-start" else ()
            return [*_declared(op), *(pair._replace(output=prefix + pair.output) for pair in self._fused_updates(op))]
        if op.kind in ("dynamic-update-slice", "set-dimension-size"):
            return [InPlace((), 0)]
        if op.kind == "ragged-all-to-all" or (op.kind == "collective-permute" and len(op.operands) == 4):
            return [InPlace((), 1)]
        if op.kind == "collective-permute-start" and len(op.operands) == 4:
            return [InPlace((1,), 1)]
        if op.kind in ("scatter", "all-reduce-start"):
            return [InPlace((k,), k) for k in range(len(shape_of(op).elements))] or [InPlace((), 0)]
        return _declared(op) if op.kind.startswith(("custom-call", "async")) else ()

    def may_take_over(self, op: Op, index: Index, operands: Sequence[int]) -> bool:
        """Whether the result at `index` can be written over a value that `op` reads last, as these operands."""
        if op.kind not in _MAY_TAKE_OVER:
            return is_annotation(op)
        operand, pick = op.region.by_name[op.operands[operands[0]]], op.picks[operands[0]] if op.picks else ()
        shape, operand_shape = shape_of(op).at(index), shape_of(operand).at(pick)
        if shape is None or operand_shape is None or not shape.is_array:
            return False
        if op.kind == "fusion":
            alike = (shape.element_count, shape.byte_size) == (operand_shape.element_count, operand_shape.byte_size)
            return (alike if self._gpu_rules else shape == operand_shape) and self._flows_through(op, index, operands)
        if shape != operand_shape:
            return False
        if op.kind == "sort":
            return list(operands) == [index[0] if index else 0]
        if op.kind in _OVERWRITES:
            return _OVERWRITES[op.kind] is None or list(operands) == [_OVERWRITES[op.kind]]
        return True

    def _body(self, op: Op) -> Computation | None:
        return next(iter(self._module.bodies(op)), None)

    def _fused_updates(self, op: Op) -> list[InPlace]:
        body = self._body(op)
        # Most fusions update nothing, and their text says so without being parsed.
        if body is None or not any(word in body.text for word in _UPDATES) or body.root is None:
            return []
        found = []
        for index, _ in shape_of(body.root).leaves():
            producer, inner = _through_tuples(body, body.root, index)
            while producer.kind in _RENAMES and (before := _operand(body, producer, 0, ()))[0].start < producer.start:
                producer, inner = before
            for output, number, operand_index in () if producer.kind == "fusion" else self.in_place(producer):
                source, source_index = _operand(body, producer, number, operand_index)
                # A chain of updates is one update.
                while source.kind in (*_RENAMES, "dynamic-update-slice"):
                    before = _operand(body, source, 0, ())
                    if before[0].start >= source.start:
                        break
                    source, source_index = before
                if output == inner and source in body.parameters:
                    found.append(InPlace(index, body.parameters.index(source), source_index))
        return found

    def _flows_through(self, op: Op, index: Index, operands: Sequence[int]) -> bool:
        # That emitter has read all of its input before it writes another output.
        reduces_first = self._gpu_rules and "kInput" in attribute_text(op) and op.attributes.get("kind") == "kInput"
        body = self._body(op)
        return body is not None and self._passes_through(self._module.twin(body), index, (*operands,), reduces_first)


def _passes_through(gpu_rules: bool, body: Computation, index: Index, operands: Index, reduces_first: bool) -> bool:
    """Whether each element of these operands is read only to compute the same element of this output."""
    if body.root is None or max(operands) >= len(body.parameters):
        return False
    output = _through_tuples(body, body.root, index)[0]
    sorts = gpu_rules and output.kind == "sort"

    def readers(inner: Op) -> list[Op]:
        users = () if sorts and inner is output else body.users.get(inner.name, ())
        unharmed = (user for user in users if not (reduces_first and user.kind == "reduce"))
        return [user for user in unharmed if not (user is body.root and user.kind == "tuple")]

    seen = set()
    for inner in depth_first([body.parameters[k] for k in operands], readers):
        keeps_places = inner.kind in ELEMENTWISE or (gpu_rules and inner.kind == "bitcast")
        if not (keeps_places or inner.kind == "parameter" or (sorts and inner is output)):
            return False
        seen.add(inner)
    if sorts and any(body.by_name.get(name) in seen for k, name in enumerate(output.operands) if k != (*index, 0)[0]):
        return False
    reached = sum(body.by_name.get(name) in seen for name in body.root.operands) if body.root.kind == "tuple" else 1
    return output in seen and (gpu_rules or reached == 1)


def is_for_cpu(module: Module) -> bool:
    """A module does not name its backend, but each backend's passes leave their marks. Without any, it is a GPU's."""
    on_gpu = "fingerprint_before_lhs" in module.attributes.get("frontend_attributes", "")
    return not on_gpu and module.mentions("outer_dimension_partitions", "xla_cpu_")


def _declared(op: Op) -> list[InPlace]:
    if "output_to_operand_aliasing" not in attribute_text(op):
        return []
    entries = _DECLARED.findall(op.attributes.get("output_to_operand_aliasing", ""))
    return [InPlace(integers(output), int(number), integers(index)) for output, number, index in entries]


def _operand(body: Computation, op: Op, number: int, index: Index) -> tuple[Op, Index]:
    """What makes this part of an operand; `op` itself where broken text has no such operand."""
    if number >= len(op.operands) or op.operands[number] not in body.by_name:
        return op, index
    name, pick = op.uses[number]
    return _through_tuples(body, body.by_name[name], pick + index)


def _through_tuples(body: Computation, op: Op, index: Index) -> tuple[Op, Index]:
    """The instruction that really makes this part of `op`."""
    for _ in body.ops:  # bounded, since broken text can hold a cycle
        if op.kind == "tuple" and index and index[0] < len(op.operands):
            use, index = op.uses[index[0]], index[1:]
        elif op.kind == "get-tuple-element" and op.operands:
            use, index = op.uses[0], (integer(op, "index"), *index)
        else:
            break
        if use.name not in body.by_name:
            break
        op, index = body.by_name[use.name], use.pick + index
    return op, index
