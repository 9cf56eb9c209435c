"""Making every loop end, whatever the inputs."""

import json

from ...ir import Edit, Op
from ...ir.hlo import HloModule, shape_of
from ...ir.hlo.attributes import backend_config
from ...ir.hlo.computation import callees
from ..loops import trip_count
from .inputs import LOOP_ROUNDS

MOST_ROUNDS = 100

_COUNTED = """passlens_zero.{n} = s32[] constant(0)
  passlens_start.{n} = {both} tuple({start}, passlens_zero.{n})
  passlens_loop.{n} = {both} while(passlens_start.{n}), condition={{
    both = {both} parameter(0)
    state = {state} get-tuple-element(both), index=0
    round = s32[] get-tuple-element(both), index=1
    most = s32[] constant({most})
    is_early = pred[] compare(round, most), direction=LT
    goes_on = pred[] call(state), to_apply={condition}
    ROOT test = pred[] and(goes_on, is_early)
  }}, body={{
    both = {both} parameter(0)
    state = {state} get-tuple-element(both), index=0
    round = s32[] get-tuple-element(both), index=1
    one = s32[] constant(1)
    next_round = s32[] add(round, one)
    next_state = {state} call(state), to_apply={body}
    ROOT next = {both} tuple(next_state, next_round)
  }}
  {name} = {state} get-tuple-element(passlens_loop.{n}), index=0"""


def open_loops(module: HloModule) -> list[Op]:
    """Those whose rounds depend on data."""
    if not module.mentions("while("):
        return []
    loops = (op for op in module.walk() if op.kind == "while" and len(callees(op)) == 2 and op.operands)
    return [op for op in loops if trip_count(module, op) is None]


def with_ending_loops(module: HloModule) -> str:
    """A scheduled module cannot take new instructions, but XLA's runtime obeys a trip count without testing it.

    So there an open loop runs `LOOP_ROUNDS` times. Elsewhere it keeps its test, and stops after `MOST_ROUNDS`.
    """
    edits = []
    for number, loop in enumerate(open_loops(module)):
        text = _with_trip_count(loop) if module.is_scheduled else _with_counter(loop, number)
        edits.append(Edit(*module.span(loop), text))
    return module.edited(edits).text


def _with_trip_count(loop: Op) -> str:
    config = json.dumps({**backend_config(loop), "known_trip_count": {"n": str(LOOP_ROUNDS)}})
    old = loop.attributes.get("backend_config")
    return loop.text.replace(old, config) if old else f"{loop.text}, backend_config={config}"


def _with_counter(loop: Op, number: int) -> str:
    (condition, body), state, start = callees(loop), shape_of(loop).text(), loop.uses[0]
    return _COUNTED.format(
        n=number,
        name=("ROOT " if loop is loop.region.root else "") + loop.label,
        start="#".join(map(str, (loop.region.by_name[start.name].label, *start.pick))),
        state=state,
        both=f"({state}, s32[])",
        condition=condition,
        body=body,
        most=MOST_ROUNDS,
    )
