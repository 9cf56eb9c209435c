"""A computation: its own text, parsed when its ops are first asked for."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from threading import Lock
from typing import NamedTuple

from ..model import Op, Region
from .attributes import read_attributes
from .instructions import Instruction
from .printed import read_printed
from .scan import GAP, NAME, HloProblem, without_comments

CALL_KEYS = (
    *("calls", "to_apply", "condition", "body", "true_computation", "false_computation", "branch_computations"),
    *("select", "scatter", "called_computations"),
)
# Only a shortcut: these never call, so their attributes need no search.
_NEVER_CALLS = {
    *("parameter", "constant", "add", "multiply", "subtract", "divide", "broadcast", "convert", "bitcast", "reshape"),
    *("transpose", "slice", "select", "compare", "tuple", "get-tuple-element", "copy", "dot"),
}
_CALL = re.compile(rf"(?<![\w\-])(?:{'|'.join(CALL_KEYS)}){GAP}=")
_ONLY_CALL = re.compile(rf'[^"]*?, (?:calls|to_apply)=%?({NAME})(?:,|$)')
_CALLEE = re.compile(NAME)
_PARSING = Lock()


class Body(NamedTuple):
    ops: tuple[Op, ...]
    root: Op | None
    problems: Sequence[HloProblem]  # offsets are in the computation's text


class Computation(Region):
    """One in XLA's own layout holds only its own text, and is the same object in all live modules that have it."""

    _body: Body | None = None
    is_printed = True  # False if the general reader had to take it
    labels: Sequence[str] = ()  # the written names, which are known without parsing

    def adopt(self, body: Body, earlier: Mapping[str, Region]) -> None:
        """Take the ops that the general reader had to parse in order to find the computation's end."""
        self._body, self.is_printed = _with_types(body, earlier), False
        self.labels = [op.label for op in body.ops]

    @property
    def body(self) -> Body:
        if self._body is None:
            # Ops compare by identity, so two threads must never each get their own.
            with _PARSING:
                self._body = self._body or _with_types(self._parse_printed(), {})
        return self._body

    @cached_property
    def ops(self) -> tuple[Op, ...]:
        return self.body.ops

    @property
    def op_count(self) -> int:
        return len(self._body.ops if self._body else self.labels)

    @property
    def root(self) -> Op | None:
        return self.body.root

    @cached_property
    def parameters(self) -> tuple[Op, ...]:
        """By parameter number."""
        found = [op for op in self.ops if op.kind == "parameter"]
        return tuple(sorted(found, key=lambda op: (len(op.literal), op.literal)))

    @cached_property
    def users(self) -> Mapping[str, Sequence[Op]]:
        users: dict[str, list[Op]] = {}
        for op in self.ops:
            for name in op.operands:
                found = users.setdefault(name, [])
                if not found or found[-1] is not op:
                    found.append(op)
        return users

    @cached_property
    def calls(self) -> Mapping[Op, Sequence[str]]:
        """The ops that name other computations, with those names."""
        return {op: names for op in self.ops if op.kind not in _NEVER_CALLS and (names := callees(op))}

    def read_attributes(self, op: Op) -> Mapping[str, str]:
        return read_attributes(attribute_text(op))

    def _parse_printed(self) -> Body:
        ops, root, problems = read_printed(self)
        return Body(tuple(ops), root or (ops[-1] if ops else None), problems)


def _with_types(body: Body, earlier: Mapping[str, Region]) -> Body:
    """Works out the shapes that were left out."""
    if "" not in map(attrgetter("type"), body.ops):
        return body
    from .inference import inferred_type

    types: dict[str, str] = {}
    for op in body.ops:
        if not op.type:
            operands = [types.get(use.name) or op.region.inputs.get(use, "") for use in op.uses]
            roots = [earlier[name].root for name in callees(op) if name in earlier]
            op.type = inferred_type(op, operands, [root.type for root in roots if root])
        types[op.name] = op.type
    return body


def attribute_text(op: Op) -> str:
    """All that follows the operands, as written, but with a name for each computation that is written there."""
    instruction: Instruction = op  # type: ignore[assignment]  # `cast` is a call, and this runs for every op
    return instruction.named_tail or op.region.text[instruction.tail : op.end]


def callees(op: Op) -> Sequence[str]:
    """The computations that `op` names, in the order of CALL_KEYS: a loop's condition comes before its body."""
    if op.kind in _NEVER_CALLS:
        return ()
    tail = attribute_text(op)
    if op.kind in ("fusion", "reduce") and (only := _ONLY_CALL.match(tail)):
        return (only[1],)
    if not _CALL.search(tail):
        return ()
    values = [op.attributes[key] for key in CALL_KEYS if key in op.attributes]
    return [name for value in values for name in _CALLEE.findall(without_comments(value))]
