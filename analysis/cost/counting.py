"""Flops and bytes of each instruction, after XLA's HloCostAnalysis."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from math import log2, prod

from ...ir import Op
from ...ir.errors import InvalidModule
from ...ir.hlo import Computation, HloModule, operand_shapes, shape_of
from ...ir.hlo.attributes import fields, integers, string
from ...ir.hlo.computation import callees
from .collectives import COLLECTIVES, collective_work
from .forms import APPLIERS, form_of
from .matrix import DOTS, matrix_work
from .work import Size, Work, operand_sizes, size_of, size_of_shape

NO_OPS = frozenset(
    ("parameter", "constant", "tuple", "get-tuple-element", "bitcast", "partition-id", "replica-id", "opt-barrier")
)

_NO_KERNEL = NO_OPS | {"after-all", "add-dependency", "domain", "token", "while", "call"}
_NO_KERNEL_TARGETS = ("AllocateBuffer", "CreateBuffer", "Pin", "Unpin", "Sharding", "annotate_device_placement")
_MOVES = _NO_KERNEL.union(
    [
        "broadcast",
        "reshape",
        "transpose",
        "copy",
        "slice",
        "dynamic-slice",
        "dynamic-update-slice",
        "gather",
        "pad",
        "concatenate",
        "reverse",
        "shuffle",
        "iota",
        "bitcast-convert",
        "custom-call",
        "infeed",
        "outfeed",
    ]
)
_TRANSCENDENTAL = frozenset(
    [
        "exponential",
        "exponential-minus-one",
        "exp2",
        "log",
        "log-plus-one",
        "log2",
        "logistic",
        "power",
        "sqrt",
        "cbrt",
        "rsqrt",
        "tanh",
        "sine",
        "cosine",
        "tan",
        "sinh",
        "cosh",
        "asin",
        "acos",
        "asinh",
        "acosh",
        "atanh",
        "atan2",
        "erf",
        "rng",
    ]
)
_PICKERS = frozenset(("slice", "dynamic-slice", "gather", "broadcast"))
_UPDATERS = frozenset(("dynamic-update-slice", "scatter"))
_DEEPEST_FUSION = 50


def is_no_op(op: Op) -> bool:
    """XLA's GPU no-ops, among them a transpose that moves no data."""
    if op.kind != "transpose":
        return op.kind in NO_OPS
    operands, result, order = operand_shapes(op), shape_of(op), integers(op.attributes.get("dimensions", ""))
    if len(operands) != 1 or sorted(order) != sorted(result.minor_to_major) or sorted(order) != [*range(len(order))]:
        return False
    return tuple(order[axis] for axis in result.minor_to_major) == operands[0].minor_to_major


@dataclass
class _Tally:
    """The work of one kernel so far."""

    matrix_flops: float = 0
    matrix_rate: str = ""
    vector_flops: float = 0
    transcendentals: float = 0
    read: float = 0
    written: float = 0
    host: float = 0
    remarks: dict[str, None] = field(default_factory=dict)

    def reads(self, size: Size, share: float) -> None:
        self.read += size.device_bytes * share
        self.host += size.host_bytes * share
        if 0 < share < 1:
            self.remarks["reads only part of an operand"] = None

    def writes(self, size: Size, share: float) -> None:
        self.written += size.device_bytes * share
        self.host += size.host_bytes * share

    def work(self) -> Work:
        return Work(
            matrix_flops=self.matrix_flops,
            matrix_rate=self.matrix_rate,
            vector_flops=self.vector_flops,
            transcendentals=self.transcendentals,
            read_bytes=self.read,
            written_bytes=self.written,
            host_bytes=self.host,
            remark="; ".join([*self.remarks][:3]),
        )


def launches_kernel(op: Op) -> bool:
    target = string(op, "custom_call_target") if op.kind == "custom-call" else ""
    return op.kind not in _NO_KERNEL and not is_no_op(op) and target not in _NO_KERNEL_TARGETS


class WorkCounter:
    """Counts for one module."""

    def __init__(self, module: HloModule) -> None:
        self.module = module
        self._nested: dict[Computation, tuple[_Tally, dict[str, float]]] = {}
        self._fusions: dict[Hashable, Work] = {}  # layers repeat, so most bodies have been counted before

    def of(self, op: Op, kind: str = "", result: Size | None = None) -> Work | None:
        """None if `op` launches nothing itself. An async start is counted as its inner `kind` with that `result`."""
        kind = kind or op.kind
        if kind in _NO_KERNEL or is_no_op(op) or kind.endswith(("-start", "-update", "-done")):
            return None
        if kind == "custom-call" and string(op, "custom_call_target") in _NO_KERNEL_TARGETS:
            return None
        result = result or size_of(op)
        if kind in COLLECTIVES:
            return collective_work(self.module, op, kind, result)
        if kind == "conditional":
            chooser = sum(size.bytes for size in operand_sizes(op)[:1])
            return Work(
                host_bytes=chooser, remark="its branch index goes to the host; the branches have their own rows"
            )
        if kind == "fusion":
            return self._of_fusion(op)
        tally = _Tally()
        self._count_alone(tally, op, kind, result)
        return tally.work()

    def _of_fusion(self, op: Op) -> Work:
        operand_sizes(op)  # refuses an undefined operand
        body = self._body(op)
        if (work := self._fusions.get(twin := self.module.twin(body))) is None:
            if (work := self._fusions.get(form := form_of(self.module, body))) is None:
                self._count_fusion(tally := _Tally(), body)
                work = tally.work()
            self._fusions[twin] = self._fusions[form] = work
        return work

    def _count_alone(self, tally: _Tally, op: Op, kind: str, result: Size) -> None:
        sizes = operand_sizes(op)
        self._count_flops(tally, op, kind, 1)
        if kind == "custom-call":
            result = _without_scratch(op, result)
            if not tally.remarks:
                tally.remarks["its flops are unknown, so this is a lower bound"] = None
        in_place = kind in _UPDATERS and len(sizes) > 1
        for size, share in zip(sizes, _operand_shares(kind, result, sizes, 1, in_place), strict=True):
            tally.reads(size, share)
        tally.writes(result, _updated_share(tally, kind, result, sizes) if in_place else 1)

    def _count_fusion(self, tally: _Tally, body: Computation) -> None:
        outputs = _outputs(body)
        in_place = {update for output in outputs if (update := _update_in_place(output))}
        for output in outputs:
            update, size = _update_in_place(output) if in_place else None, size_of(output)
            tally.writes(size, _updated_share(tally, update.kind, size, operand_sizes(update)) if update else 1)
        shares = self._walk(tally, body, in_place, 0)
        for parameter in body.parameters:
            tally.reads(size_of(parameter), shares[parameter.name])

    def _walk(self, tally: _Tally, body: Computation, in_place: set[Op], depth: int) -> dict[str, float]:
        """Count a fusion's flops from its root back, and give the share of each value that the result needs.

        A fusion computes only that share, so a slice of a large operand costs the slice.
        """
        shares: dict[str, float] = defaultdict(float, {body.root.name: 1} if body.root else {})
        for op in reversed(body.ops):
            share = shares[op.name] = min(shares[op.name], 1)
            kind = op.kind
            if not share or not op.operands:
                continue
            wanted: Sequence[float]
            if kind == "fusion":
                wanted = self._count_nested(tally, op, share, depth + 1)
            elif kind in _PICKERS or op in in_place:
                wanted = _operand_shares(kind, size_of(op), operand_sizes(op), share, op in in_place)
            else:
                wanted = [share] * len(op.operands)
            if kind not in _MOVES and kind != "fusion":
                self._count_flops(tally, op, kind, share)
            for name, part in zip(op.operands, wanted, strict=False):
                shares[name] += part
        return shares

    def _count_nested(self, tally: _Tally, op: Op, share: float, depth: int) -> list[float]:
        if depth > _DEEPEST_FUSION:
            raise InvalidModule(f"Fusion {op.name} calls itself, or fusions nest deeper than {_DEEPEST_FUSION}.")
        body = self._body(op)
        if body not in self._nested:
            inner = _Tally()
            self._nested[body] = inner, self._walk(inner, body, set(), depth)
        inner, shares = self._nested[body]
        tally.matrix_flops += inner.matrix_flops * share
        tally.matrix_rate = tally.matrix_rate or inner.matrix_rate
        tally.vector_flops += inner.vector_flops * share
        tally.transcendentals += inner.transcendentals * share
        tally.remarks |= inner.remarks
        return [shares[parameter.name] * share for parameter in body.parameters]

    def _count_flops(self, tally: _Tally, op: Op, kind: str, share: float) -> None:
        if kind in DOTS or kind in ("convolution", "custom-call"):
            if counted := matrix_work(op):
                tally.matrix_flops += counted.flops * share
                tally.matrix_rate = tally.matrix_rate or counted.rate
                tally.remarks[counted.remark] = None
        elif kind in _TRANSCENDENTAL:
            tally.transcendentals += size_of(op).elements * share
        elif kind in APPLIERS:
            each = sum(inner.kind not in _MOVES for body in self.module.bodies(op) for inner in body.ops)
            tally.vector_flops += each * _applications(op) * share
        elif kind in ("sort", "fft"):
            count = sum(size.elements for size in operand_sizes(op)[:1])
            lengths = integers(op.attributes.get("fft_length", ""))
            steps = 8 * prod(int(log2(max(n, 1))) for n in lengths) if lengths else (count - 1).bit_length()
            tally.vector_flops += count * steps * share
        elif kind not in _MOVES:
            tally.vector_flops += size_of(op).elements * share * (2 if kind == "fma" else 1)

    def _body(self, op: Op) -> Computation:
        bodies = self.module.bodies(op)
        if not bodies:
            named = ", ".join(callees(op)) or "no computation"
            raise InvalidModule(f"Fusion {op.name} calls {named}, which is not in the module, so its work is unknown.")
        return bodies[0]


def _applications(op: Op) -> int:
    """How often `op` runs the computation that it applies."""
    counts = [size.elements for size in operand_sizes(op)] or [0]
    results = next((leaf.element_count for _, leaf in shape_of(op).leaves()), 0)
    if op.kind == "reduce":
        return max(counts[0] - results, 0)
    if op.kind == "scatter":
        return counts[-1]
    if op.kind == "map":
        return results
    window = max(prod(integers(fields(op.attributes.get("window", "")).get("size", ""))), 1)
    return (window - 1) * results if op.kind == "reduce-window" else window * sum(counts[1:2])


def _operand_shares(kind: str, result: Size, sizes: Sequence[Size], share: float, in_place: bool) -> list[float]:
    shares = [share] * len(sizes)
    if kind in _PICKERS and sizes:
        shares[0] = min(share * result.elements / max(sizes[0].elements, 1), 1)
    elif in_place and kind == "dynamic-update-slice":
        shares[0] = 0
    elif in_place:
        for k in range(len(sizes) // 2):
            shares[k] = min(sizes[-1].elements / max(sizes[k].elements, 1), 1)
    return shares


def _updated_share(tally: _Tally, kind: str, result: Size, sizes: Sequence[Size]) -> float:
    tally.remarks["writes only its update, in place"] = None
    updates = sizes[1:2] if kind == "dynamic-update-slice" else sizes[len(sizes) // 2 + 1 :]
    return sum(size.elements for size in updates) / max(result.elements, 1)


def _outputs(body: Computation) -> list[Op]:
    root = body.root
    if root is None or root.kind != "tuple":
        return [root] if root else []
    return [body.by_name[name] for name in root.operands if name in body.by_name]


def _update_in_place(output: Op) -> Op | None:
    """The update of a parameter that a fusion's output is, if it is one."""
    update = _behind_bitcasts(output)
    if update.kind not in _UPDATERS or len(update.operands) < 2:
        return None
    target = update.region.by_name.get(update.operands[0])
    return update if target and _behind_bitcasts(target).kind == "parameter" else None


def _behind_bitcasts(op: Op) -> Op:
    while op.kind in ("bitcast", "reshape") and op.operands:
        operand = op.region.by_name.get(op.operands[0])
        if operand is None or operand.end >= op.end:  # only a cycle looks forwards
            break
        op = operand
    return op


def _without_scratch(op: Op, result: Size) -> Size:
    """A library call's last result is its workspace, which is reserved but hardly written."""
    elements = shape_of(op).elements
    if len(elements) < 2 or elements[-1].element_type not in ("s8", "u8") or len(elements[-1].dimensions) != 1:
        return result
    scratch = size_of_shape(elements[-1])
    return Size(*(whole - part for whole, part in zip(result, scratch, strict=True)))
