"""The `tuple-thunk` pass: how XLA's GPU backend of 2019 wrote a tuple's table of pointers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ...analysis.buffers import memory_of
from ...analysis.buffers.slices import Slices
from ...device import cuda
from ...device.tuple_thunk import OK, Outcome, SimulatedStream, StreamRun, TupleThunk, run_all, run_on_cuda
from ...ir import Check, Column, PassLensError, Provenance, Step, Table, Trace
from ...ir.hlo.shapes import POINTER_BYTES
from ...ir.units import plural
from .._base import Candidate, Pass, option
from .._context import Context
from .._totals import Totals
from .selection import Pointee, TupleChoice, choices
from .steps import LEGEND, RULE_TITLES, refusal, steps_of

HISTORY = "A model of XLA's GPU backend of 2019: the tuple thunk was deleted in 2021."


class Execution(NamedTuple):
    choice: TupleChoice
    table: Pointee
    outcome: Outcome
    steps: range


class TupleThunkDetail(NamedTuple):
    refused: Sequence[tuple[TupleChoice, int]]  # with the step that says so
    executions: Sequence[Execution]
    bases: Mapping[int, int]
    device: str


@dataclass(frozen=True)
class TupleThunkPass(Pass[TupleThunkDetail]):
    """Step through the thunk that wrote a tuple's table of pointers in XLA's GPU backend of 2019."""

    name = "tuple-thunk"
    language = "hlo"
    question = "How did a tuple's table of pointers reach the GPU in 2019?"
    main_view = "picture"
    rule_titles = RULE_TITLES

    fail: Literal["none", "memcpy", "callback"] = option(
        "none", "Make the enqueue of the copy, or of the callback, fail."
    )
    stream: Literal["simulated", "cuda"] = option("simulated", "With cuda, run on the GPU with real addresses.")

    @classmethod
    def why_not(cls, context: Context) -> str:
        if Totals(context).is_for_cpu:
            return "The module was compiled for a CPU, and this thunk was the GPU backend's."
        return "" if context.module.mentions(" tuple(") else "The module has no tuple instruction."

    def run(self, context: Context) -> Trace[TupleThunkDetail]:
        if self.stream == "cuda" and (reason := cuda.why_unavailable()):
            raise PassLensError(f"stream=cuda needs a GPU, but {reason}. Use stream=simulated.")
        plan = memory_of(context.module, context.program if context.is_final else None, context.report)
        found = choices(Slices(plan, context.report))
        chosen = [(choice, choice.table) for choice in found if choice.table]
        thunks = [
            TupleThunk(c.op.name, [e.block.slice for e in table.elements], table.block.slice) for c, table in chosen
        ]
        sizes = {b.allocation: plan.allocations[b.allocation].size for _, table in chosen for b in table.blocks()}
        context.report(f"Running {plural(len(thunks), 'thunk')}")
        if self.stream == "cuda":
            run = run_on_cuda(thunks, sizes, self.fail, context.cancel)
        else:
            run = run_all(thunks, sizes, self.fail, SimulatedStream())
        steps, refused = _refusals([choice for choice in found if not choice.table])
        executions = []
        for (choice, table), outcome in zip(chosen, run.outcomes, strict=True):
            first = len(steps)
            steps += steps_of(choice, table, outcome, bool(run.device))
            executions.append(Execution(choice, table, outcome, range(first, len(steps))))
        detail = TupleThunkDetail(refused, executions, run.bases, run.device)
        return Trace(
            context.module,
            context.module,
            steps,
            summary=_summary(len(found), run),
            result={"tuples": [_as_json(execution) for execution in executions]},
            provenance="measured" if run.device else "simulated",
            tables=_tables(detail, plan.provenance),
            legend=LEGEND,
            checks=_checks(run.outcomes),
            notes=_notes(run, plan.provenance),
            detail=detail,
        )

    def fixes(self, trace: Trace[TupleThunkDetail]) -> Iterator[Candidate]:
        # On a real stream the try would run on the GPU, which only the user may ask for.
        if _has_failed(trace) and self.stream == "simulated":
            yield Candidate("Let both enqueues succeed", lambda tried: not _has_failed(tried), options={"fail": "none"})


def _has_failed(trace: Trace) -> bool:
    return any(step.verdict == "failed" for step in trace.steps)


def _refusals(refused: Sequence[TupleChoice]) -> tuple[list[Step], list[tuple[TupleChoice, int]]]:
    """Tuples inside fusions can number thousands, and share one step."""
    nested = [choice for choice in refused if choice.rule == "nested"]
    steps = [refusal(choice) for choice in nested[:1]]
    if len(nested) > 1:
        names = tuple(choice.op.name for choice in nested)
        message = f"{len(names):,} tuples get no thunk: they are inside fusions or reducers, or never run."
        steps = [Step("nested", "refused", names[:20], message, dict.fromkeys(names, "none"))]
    placed = [(choice, 0) for choice in nested]
    for choice in refused:
        if choice.rule != "nested":
            placed.append((choice, len(steps)))
            steps.append(refusal(choice))
    return steps, placed


def _summary(tuples: int, run: StreamRun) -> str:
    if not tuples:
        return "The module has no tuple instruction, so there is no thunk to run."
    failed = sum(outcome.status != OK for outcome in run.outcomes)
    text = f"In 2019, {len(run.outcomes):,} of {plural(tuples, 'tuple')} would get a thunk"
    if run.outcomes:
        text += f"; {f'{failed:,} failed' if failed else 'all ran'} on {run.device or 'a simulated stream'}"
    return f"{text}. Today's XLA emits none."


def _notes(run: StreamRun, slices: Provenance) -> list[str]:
    addresses = f"real, on {run.device}" if run.device else "simulated"
    if not run.outcomes:
        return [HISTORY, "To see a thunk run, open a module with a loop or a nested tuple, such as sample:tuple_thunk."]
    notes = [f"{HISTORY} The slices are {slices} and the addresses {addresses}; each thunk runs once, by itself."]
    if sum(outcome.status != OK for outcome in run.outcomes) > 1:
        notes.append("A real program would have stopped at the first error.")
    return notes


def _checks(outcomes: Sequence[Outcome]) -> list[Check]:
    frees = [len(outcome.freed_by) for outcome in outcomes if outcome.host_address is not None]
    equal = [outcome.read_back == outcome.pointers for outcome in outcomes if outcome.read_back is not None]
    checks = []
    if frees:
        message = f"{frees.count(1):,} of {plural(len(frees), 'host table')} freed exactly once."
        checks.append(Check("freed-once", set(frees) == {1}, message))
    if equal:
        message = f"{sum(equal):,} of {plural(len(equal), 'table')} read back as sent."
        checks.append(Check("read-back", all(equal), message))
    return checks


def _as_json(execution: Execution) -> dict[str, Any]:
    outcome = execution.outcome
    return {
        "name": execution.choice.op.name,
        "bytes": POINTER_BYTES * len(execution.table.elements),
        "pointers": outcome.pointers,
        "destination": outcome.destination,
        "status": outcome.status,
        "freed_by": outcome.freed_by,
        "read_back": outcome.read_back,
    }


def _tables(detail: TupleThunkDetail, slices: Provenance) -> list[Table]:
    step, op = Column("step", "step"), Column("tuple", "op")
    ran = [
        (steps[0], c.op.name, True, c.why, POINTER_BYTES * len(table.elements), ", ".join(o.freed_by), o.status)
        for c, table, o, steps in detail.executions
    ]
    refused = [(at, choice.op.name, False, choice.why, None, None, None) for choice, at in reversed(detail.refused)]
    pointers = [
        (steps[k + 1], choice.op.name, k, target.block.op, *target.block.slice, f"{address:#x}")
        for choice, table, outcome, steps in detail.executions
        for k, (target, address) in enumerate(zip(table.elements, outcome.pointers, strict=False))
    ]
    about = Column("thunk"), Column("why"), Column("bytes", "bytes"), Column("freed by"), Column("status")
    where = Column("allocation", "count", slices), Column("offset", "count", slices), Column("bytes", "bytes", slices)
    return [
        Table("Tuples", (step, op, *about), [*ran, *refused]),
        Table(
            "Pointers",
            (step, op, Column("element", "count"), Column("points at", "op"), *where, Column("address")),
            pointers,
        ),
    ]
