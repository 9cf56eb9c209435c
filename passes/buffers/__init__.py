"""The `buffers` pass: XLA's buffer assignment, read from a dump or worked out from a module."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...analysis.buffers import MemoryPlan, memory_of, simulate
from ...analysis.buffers.sharing import is_for_cpu
from ...analysis.buffers.sources import SourceShare, peak_by_source
from ...ir import Agreement, Cancelled, PassLensError, Trace
from ...ir.hlo import HloModule
from ...ir.hlo.shapes import HOST_MEMORY_SPACE
from ...ir.units import format_bytes
from .._base import Pass, option, refusal
from .._context import Context
from .._finding import Finding, Skipped
from .._memory import recorded_plan, simulated_plan
from .._overview import Contribution
from .._verdict import seconds_option, with_verdict
from . import capacity, overview
from .steps import LEGEND, RULE_TITLES, steps_of
from .tables import colourings_of, tables_of

# Ours is said to agree with XLA's figure within either of these.
_TOLERANCE = 0.01
_NEGLIGIBLE_BYTES = 1024


class BuffersDetail(NamedTuple):
    plan: MemoryPlan
    at_peak: Sequence[SourceShare]
    baseline: tuple[str, MemoryPlan] | None  # what to draw the plan against, and its label


@dataclass(frozen=True)
class Buffers(Pass[BuffersDetail]):
    """Show where every byte lives: allocations, live ranges and the peak of memory."""

    name = "buffers"
    language = "hlo"
    reads_stablehlo = True
    finding_rules = ("large-copy", capacity.RULE)
    question = "What fills the memory at its peak?"
    main_view = "picture"
    rule_titles = RULE_TITLES

    simulate: bool = option(False, "Work the assignment out even where the dump holds XLA's own.")
    xla_seconds: float = seconds_option()

    def run(self, context: Context) -> Trace[BuffersDetail]:
        module = context.module
        context.report("Reading the buffer assignment")
        real = recorded_plan(context)
        if real and not self.simulate:
            plan, agreement = real, _check_our_model(context, real)
        else:
            plan = simulated_plan(context, offsets=True)
            agreement = _agreement(plan, real, with_offsets=True) if real else None
        context.report("Listing the placements")
        shares, steps = peak_by_source(plan, context.user_code), steps_of(plan)
        marks = {mark for step in steps for mark in step.marks.values()}
        trace = Trace(
            module,
            module,
            steps,
            summary=(
                f"Peak {format_bytes(plan.peak_bytes)}{' a device' if plan.is_per_device else ''} at {plan.peak_op}; "
                f"arguments {format_bytes(plan.argument_bytes)}, outputs {format_bytes(plan.output_bytes)}"
                + (f" ({format_bytes(plan.alias_bytes)} of them in the arguments)" if plan.alias_bytes else "")
                + f", temporaries {format_bytes(plan.temp_bytes)}."
            ),
            headline=(
                f"Memory peaks at {format_bytes(plan.peak_bytes)}{' a device' if plan.is_per_device else ''}, "
                f"with {format_bytes(plan.argument_bytes)} of arguments and {format_bytes(plan.temp_bytes)} "
                "of temporaries."
            ),
            result={
                "source": plan.provenance,
                "argument_bytes": plan.argument_bytes,
                "output_bytes": plan.output_bytes,
                "alias_bytes": plan.alias_bytes,
                "temp_bytes": plan.temp_bytes,
                "peak_bytes": plan.peak_bytes,
                "peak_op": plan.peak_op,
                "peak_by_line": [
                    {"file": share.frame.file, "line": share.frame.line, "bytes": share.size}
                    for share in shares
                    if share.frame
                ],
            },
            provenance=plan.provenance,
            tables=tables_of(plan, shares),
            legend=tuple(role for role in LEGEND if role.key in marks),
            colourings=colourings_of(plan, shares),
            notes=[*plan.notes, *_notes(plan)],
            agreement=agreement,
            detail=BuffersDetail(plan, shares, _baseline(context)),
        )
        return with_verdict(context, trace, self.xla_seconds, _ask_xla)

    @classmethod
    def report_options(cls, context: Context) -> Mapping[str, object]:
        return {}

    def overview(self, context: Context) -> Iterable[Contribution]:
        return overview.contributions(context)

    def findings(self, context: Context) -> Iterable[Finding | Skipped]:
        from . import copies  # it needs the diff and the timing models, which a run does not

        yield from copies.find(context)
        yield from capacity.find(context)


def _baseline(context: Context) -> tuple[str, MemoryPlan] | None:
    """The other side of a comparison; or, once a pass has changed a module with aliases, that module without them."""
    module, other = context.module, context.against
    if other and not refusal(Buffers, other.module):
        return "baseline", memory_of(other.module, other.program if other.is_final else None, context.report)
    is_changed = context.program and not context.snapshot
    if is_changed and "input_output_alias" in module.attributes:
        plain = module.edited(module.as_(HloModule).header_edits({"input_output_alias": None}))
        return "without aliases", simulate(plain, context.report, offsets=False)
    return None


def _notes(plan: MemoryPlan) -> list[str]:
    notes = [f"The assignment is damaged: for {block.name}, {problem}." for block, problem in plan.misplaced[:3]]
    if host := sum(each.size for each in plan.allocations.values() if each.space == HOST_MEMORY_SPACE):
        notes.append(
            f"As in XLA's own figures, the peak counts {format_bytes(host)} of host memory and the rest do not."
        )
    if is_for_cpu(plan.module):
        notes.append("On the CPU, XLA's own peak_memory_in_bytes leaves the temporaries out. This peak counts them.")
    return notes


def _check_our_model(context: Context, real: MemoryPlan) -> Agreement | None:
    try:
        ours = simulated_plan(context, offsets=False)
    except Cancelled:
        raise
    except PassLensError as error:
        return Agreement(False, f"The simulation cannot be compared with XLA's assignment: {error}")
    return _agreement(ours, real, with_offsets=False)


def _ask_xla(context: Context, trace: Trace[BuffersDetail], seconds: float) -> Agreement:
    from .asking import plan_of_xla

    real, compiler = plan_of_xla(context, seconds)
    is_scheduled = context.module.as_(HloModule).is_scheduled
    found = _agreement(trace.detail.plan, real, with_offsets=False)
    how = "as it stands" if is_scheduled else "after all its passes, which the simulation does not run"
    asked = f"XLA ({compiler}) has just compiled the module {how}: its peak is {format_bytes(real.peak_bytes)}."
    return found._replace(message=f"{found.message} {asked}")


def _agreement(ours: MemoryPlan, real: MemoryPlan, with_offsets: bool) -> Agreement:
    figures = {"peak": "peak_bytes", "arguments": "argument_bytes", "outputs": "output_bytes"}
    if with_offsets:
        figures["temporaries"] = "temp_bytes"
    pairs = {name: (getattr(ours, key), getattr(real, key)) for name, key in figures.items()}
    differing = {name: (a, b) for name, (a, b) in pairs.items() if a != b}
    differences = tuple(f"{name}: simulated {a:,} bytes, recorded {b:,}" for name, (a, b) in differing.items())
    *first, last = figures
    compared = f"The simulated {', '.join(first)} and {last}"
    if not differing:
        return Agreement(True, f"{compared} equal XLA's to the byte.")
    agrees = all(abs(a - b) <= max(b * _TOLERANCE, _NEGLIGIBLE_BYTES) for a, b in differing.values())
    furthest = max(abs(a - b) for a, b in differing.values())
    return Agreement(agrees, f"{compared} differ from XLA's by up to {format_bytes(furthest)}.", differences)
