"""All that the inspector shows of one op."""

from ...analysis.explain import explain
from ...analysis.extract import can_extract
from ...ir import ARGUMENT, Op
from ...ir.user_code import place
from ...passes import all_passes
from ..picture import clip
from ..protocol import answers
from .findings import source_of
from .wording import Wording

_MOST_NEIGHBOURS = 60
_MOST_FRAMES = 4
_LONGEST_VALUE = 4000


def describe_op(op: Op, wording: Wording) -> answers.OpInModule:
    if op not in wording.described:
        wording.described[op] = _described(op, wording)
    return wording.described[op]


def _described(op: Op, wording: Wording) -> answers.OpInModule:
    module, code = wording.module, wording.code
    operands = [_operand(name, wording) for name in op.operands[:_MOST_NEIGHBOURS]]
    users = module.users(op)
    return {
        **wording.brief(op),
        "type": clip(op.type, _LONGEST_VALUE),
        "region": op.region.name,
        "line": module.line(op),
        "origin": clip(module.origin(op), _LONGEST_VALUE),
        "attributes": [(key, clip(value, _LONGEST_VALUE)) for key, value in _attributes(op)],
        "operands": {"total": len(op.operands), "shown": operands},
        "users": {"total": len(users), "shown": [wording.brief(user) for user in users[:_MOST_NEIGHBOURS]]},
        "bodies": [(body.name, body.root.name, body.op_count) for body in module.bodies(op) if body.root],
        "frames": [
            {"place": f"{place(frame)} {frame.function}".strip(), "code": code.excerpt(frame)}
            for frame in (code.stack(op) or module.frames(op))[:_MOST_FRAMES]
        ],
        "source": source_of(code.nearest_line(op)),
        "explanations": explain(module, op),
        "editable": op.kind != ARGUMENT,
        "extractable": can_extract(module),
        "offers": [
            {"title": offer.title, "pass": each.name, "options": dict(offer.options)}
            for each in all_passes()
            if each.accepts(module) and (offer := each.offer(module, op))
        ],
    }


def _attributes(op: Op) -> list[tuple[str, str]]:
    value = [("value", op.literal)] if op.literal and op.kind not in ("parameter", ARGUMENT) else []
    return [*value, *op.attributes.items()]


def _operand(name: str, wording: Wording) -> answers.Brief:
    op = wording.module.find(name)
    return wording.brief(op) if op else {"name": name, "userName": "", "place": "", "kind": "", "type": ""}
