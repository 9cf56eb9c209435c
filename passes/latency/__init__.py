"""Profile against estimate, and XLA's check of a profile's coverage."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from ...analysis.schedule.estimators import ProfileGuidedEstimator, format_units
from ...analysis.schedule.timeline import critical_path, play
from ...device.xla.client import has_jax
from ...ir import Download, Source, Step, Trace
from ...ir.hlo import HloModule
from ...ir.profiles import read_profiles, to_text
from ...ir.units import format_us
from .. import pass_for
from .._base import Candidate, FollowUp, option
from .._context import Context
from .._engine import execute
from .._finding import Finding, Skipped
from .._overview import Contribution
from .._profile import own_profiles_only, profile_for, why_no_profile
from .._timing import ESTIMATOR_TITLES, Playback, Setting, TimingPass
from . import findings, headline, overview
from .causes import Diagnosis
from .check import LEGEND, RULE_TITLES, AccuracyCheck
from .detail import Cause, Gap, LatencyDetail, Status, TimedOp, TransferTime
from .entries import rank, ranking
from .rows import make_rows, scope_times, transfer_times
from .tables import colourings, tables

__all__ = ["Cause", "Gap", "Latency", "LatencyDetail", "TimedOp", "TransferTime", "ranking"]


@dataclass(frozen=True)
class Latency(TimingPass[LatencyDetail]):
    """Compare a profile with an estimate, and see which instructions the profile misses and why."""

    name = "latency"
    reads_stablehlo = True
    finding_rules = ("exposed-transfer", "profile-gap")
    question = "Where does the time go, and what does my profile miss?"
    rule_titles = RULE_TITLES

    strict: bool = option(False, "Refuse a profile that misses anything, as PGLE_STRICTNESS_LEVEL_ERROR does.")
    cycles_per_us: int = option(1, "The fallback estimator's cycles per microsecond.", minimum=1, maximum=1_000_000)
    schedule_send_recvs: bool = option(True, "Give sends and receives their latency, as the GPU pipeline does.")
    aggregator: bool = option(True, "Count what is found and missing. Without that, XLA's check cannot run.")

    def run(self, context: Context) -> Trace[LatencyDetail]:
        setting = self.prepare(context)
        unmatched = [name for name in setting.selection.costs if not _is_in_module(setting, name)]
        context.report("Looking up the profile")
        check, status = self._check(setting, unmatched)
        context.report("Playing the schedule")
        playbacks, best = self._play(setting)
        rows = make_rows(setting, self.estimator, playbacks[0].timelines, best.timelines)
        detail = LatencyDetail(
            estimator=self.estimator,
            card=setting.card,
            profile_name=setting.profile.name if setting.profile else "",
            status=status,
            rows=rows,
            gaps=[*check.gaps.values()] if check else [],
            unmatched=unmatched,
            transfers=transfer_times(setting, best.timelines),
            scopes=scope_times(setting, context.user_code, rows),
            playbacks=playbacks,
            step_us=best.total,
            falls_back_to_sol=setting.falls_back_to_sol,
            unbounded_loops=[loop.name for loop in setting.structure.unbounded_loops],
        )
        result = {
            "status": status,
            "found": check.found if check else 0,
            "missing": check.missing if check else [],
            "rows": [_as_json(row, detail.has_estimates) for row in rows],
            "compilation": setting.profile.match.verdict if setting.profile else None,
        }
        notes = [*headline.notes(setting, detail)]
        notes += [why_no_profile(context)] if self.use_profile and setting.profile is None else []
        pbtxt = to_text(setting.profile).encode() if setting.profile else b""
        answer, steps = headline.answer(setting, detail, check), check.steps if check else _estimate_steps(detail)
        # The run is labelled as its headline is. Its steps and tables are our model's, unless they say otherwise.
        is_about_step = answer and status == "ok" and not setting.overrides
        return Trace(
            context.module,
            context.module,
            [step if step.provenance else replace(step, provenance="simulated") for step in steps],
            summary=" ".join(headline.summary(setting, detail, check)),
            headline=answer,
            provenance=overview.step_provenance(setting, best.timelines) if is_about_step else "simulated",
            result=result,
            tables=[
                replace(each, provenance=each.provenance or "simulated")
                for each in tables(detail, setting.selection.costs)
            ],
            legend=LEGEND if check else (),
            colourings=[*colourings(detail, *critical_path(setting.structure, best.timelines))],
            checks=[*headline.checklist(check, status)] if check and self.aggregator else (),
            notes=notes,
            downloads=[Download("profile.pbtxt", "The profile, as XLA reads it", pbtxt)] if pbtxt else (),
            detail=detail,
        )

    def run_without_module(self, source: Source) -> Trace:
        """A profile with no module has nothing to look up, but still gets its ranking."""
        profile = read_profiles(source.files)
        table, nothing = rank(profile), HloModule("HloModule profile\nENTRY e {\n  ROOT none = () tuple()\n}\n")
        measured = {name: timing.us_per_run for name, timing in profile.entries.items()}
        rows = [
            {"name": name, "profile_us": us, "measured_us": measured.get(str(name)), "estimate_us": None}
            for name, us, *_ in table.rows
        ]
        result = {"status": "ok", "found": 0, "missing": [], "rows": rows, "compilation": None}
        summary = f"{source.name} is a profile with no module, so here is its ranking."
        return Trace(nothing, nothing, (), summary, result, provenance="measured", tables=[table])

    @classmethod
    def report_options(cls, context: Context) -> Mapping[str, object] | None:
        return None if profile_for(context) is None else {}

    def overview(self, context: Context) -> Iterable[Contribution]:
        has_profile = profile_for(own_profiles_only(context)) is not None
        return overview.contributions(context, replace(self, use_profile=has_profile).prepare(context))

    def findings(self, context: Context) -> Iterable[Finding | Skipped]:
        return findings.find(context, lambda profiled: execute(replace(self, use_profile=profiled), context).detail)

    def fixes(self, trace: Trace[LatencyDetail]) -> Iterator[Candidate]:
        if trace.detail.status == "invalid-argument":
            yield Candidate("Accept a profile with gaps", _is_accepted, options={"strict": "false"})
        elif trace.detail.status == "failed-precondition":
            yield Candidate("Count the lookups", _is_accepted, options={"aggregator": "true"})

    def follow_ups(self, trace: Trace[LatencyDetail]) -> Iterator[FollowUp]:
        if not any(row.profile_us is not None for row in trace.detail.rows) and has_jax():
            yield FollowUp("Measure it on this machine", pass_for("measuring").name)

    def _check(self, setting: Setting, unmatched: list[str]) -> tuple[AccuracyCheck | None, Status]:
        if setting.profile is None:
            return None, "ok"
        guided = ProfileGuidedEstimator(
            setting.structure,
            setting.estimator(self.estimator, self.cycles_per_us),
            costs=setting.selection.costs,
            latencies=setting.latencies,
            cycles_per_us=self.cycles_per_us,
            schedule_send_recvs=self.schedule_send_recvs,
        )
        check = AccuracyCheck(setting, guided, self.estimator, Diagnosis(setting, setting.profile, unmatched))
        if not self.aggregator:
            message = "There is no aggregator to count lookups, so the check is a failed precondition."
            check.steps.append(Step("accuracy-check", "failed", (), message))
            return check, "failed-precondition"
        check.run()
        return check, check.conclude(self.strict)

    def _play(self, setting: Setting) -> tuple[list[Playback], Playback]:
        """The module's own order under each clock, and under the best one that is known."""
        structure, in_us = setting.structure, self.estimator == "roofline"
        estimated = play(structure, setting.estimator(self.estimator))
        playbacks = [setting.playback(f"Under {ESTIMATOR_TITLES[self.estimator]}", "simulated", estimated, in_us)]
        best = playbacks[0]
        if setting.profiled or not in_us:
            if setting.profiled:
                best = setting.playback("Under the profile", "measured", setting.play_best())
            else:
                best = setting.playback("Under the roofline", "simulated", setting.play_best())
            playbacks = [*playbacks, best] if setting.has_rates or not in_us else [best]
        if setting.overrides:
            playbacks.append(setting.playback("With your change", "simulated", setting.play_best(changed=True)))
        return playbacks, best


def _as_json(row: TimedOp, has_estimate: bool) -> dict[str, object]:
    estimate = row.estimate if has_estimate else None
    return {"name": row.name, "profile_us": row.profile_us, "measured_us": row.measured_us, "estimate_us": estimate}


def _is_accepted(trace: Trace[LatencyDetail]) -> bool:
    return trace.detail.status == "ok"


def _is_in_module(setting: Setting, name: str) -> bool:
    return setting.module.find(name) is not None or name in setting.structure.wrapped_names


def _estimate_steps(detail: LatencyDetail) -> list[Step]:
    """With no profile there are no lookups, and each estimate is a step."""
    shown = format_us if detail.estimator == "roofline" else format_units
    return [
        Step(
            "estimate",
            "info",
            (row.name,),
            f"{row.name}: {shown(row.estimate)}, since {row.arithmetic}.",
            provenance="simulated",
        )
        for row in detail.rows
        if row.is_plotted
    ]
