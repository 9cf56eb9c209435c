"""Transfers that the compute stream waits for, and instructions that a profile misses."""

from collections.abc import Callable, Iterator

from ...ir.hlo import HloModule
from ...ir.profiles import Profile
from ...ir.units import format_us, plural
from ...ir.user_code import UserCode
from .._context import Context
from .._finding import Finding, Gain, Severity, Skipped
from .._profile import own_profiles_only, profile_for, why_no_profile
from .causes import OTHER_COMPILATION
from .detail import Gap, LatencyDetail, TransferTime

SHORTEST_WAIT_US, SMALLEST_SHARE = 10, 0.05  # of a step, for all transfers of one kind together

_HARMLESS = "No trace can name such instructions, but XLA's strictest level refuses the profile for them."
_HIDE = "Give the transfer independent work to run beside, or make it smaller. `run schedule` tries other orders."


def find(context: Context, run: Callable[[bool], LatencyDetail]) -> Iterator[Finding | Skipped]:
    """`run` runs the pass, with the profile or without."""
    module = context.module.as_(HloModule)
    has_transfers = module.is_scheduled and module.mentions("-done(")
    if not module.is_scheduled:
        yield Skipped("exposed-transfer", "The module is not scheduled yet. Check the compiled one.")
    searched = own_profiles_only(context)
    profile = profile_for(searched)
    if profile and profile.match.is_mismatch:
        yield _mismatch(profile)
    if reason := _why_gaps_are_unchecked(profile) if profile else why_no_profile(searched):
        yield Skipped("profile-gap", reason)
    elif profile and profile.doubt:
        yield Skipped("profile-gap (same compilation)", profile.doubt)
    if has_transfers or not reason:
        detail = run(profile is not None and not profile.is_foreign)
        if has_transfers:
            yield from _unweighed(detail)
            yield from _exposed(detail, module, context.user_code)
        yield from () if reason else _gaps(detail, module, context.user_code)


def _mismatch(profile: Profile) -> Finding:
    return Finding(
        "profile-gap",
        "warning",
        (),
        profile.warning,
        provenance="measured",
        advice=OTHER_COMPILATION.cure,
        pass_name="latency",
        in_checklist=True,
        identities=("mismatch",),
    )


def _why_gaps_are_unchecked(profile: Profile) -> str:
    if profile.is_foreign:
        return f"{profile.name} is of another compilation."
    return "The trace is a CPU's, and only a GPU's scheduler reads a profile." if profile.device == "CPU" else ""


def _unweighed(detail: LatencyDetail) -> Iterator[Skipped]:
    if not detail.has_estimates and not all(transfer.is_measured for transfer in detail.transfers):
        reason = f"There are no rates for this card ({detail.card.stands_in_for})."
        yield Skipped("exposed-transfer (where the trace has no time)", reason)
    if loops := detail.unbounded_loops:
        reason = f"The trip count of {plural(len(loops), 'loop')}, such as {loops[0]}, is unknown."
        yield Skipped("exposed-transfer (past a loop's first round)", reason)


def _exposed(detail: LatencyDetail, module: HloModule, code: UserCode) -> Iterator[Finding]:
    by_kind: dict[str, list[TransferTime]] = {}
    for transfer in detail.exposed:
        by_kind.setdefault(transfer.kind, []).append(transfer)
    for kind, transfers in by_kind.items():
        wait, worst = sum(transfer.wait_us * transfer.runs for transfer in transfers), transfers[0]
        if wait < max(SHORTEST_WAIT_US, SMALLEST_SHARE * detail.step_us):
            continue
        is_measured = worst.is_measured
        message = (
            f"Compute waits {format_us(wait)} for {plural(len(transfers), f'{kind} transfer')}, "
            f"{wait / detail.step_us:.0%} of a step, by {'the profile' if is_measured else 'the roofline alone'}. "
            f"The longest wait is {format_us(worst.wait_us)}, for {worst.start}, which takes {format_us(worst.us)}."
        )
        subjects = tuple(name for transfer in transfers for name in (transfer.start, transfer.done))
        severity: Severity = "warning" if is_measured else "info"
        yield Finding(
            "exposed-transfer",
            severity,
            subjects,
            message,
            magnitude=wait,
            unit="us",
            source=code.nearest_line(module.op(worst.start)),
            advice=_HIDE,
            gain=Gain(us=wait, basis="at most, if every wait were hidden"),
            pass_name="latency",
            identities=(kind,),
        )


def _gaps(detail: LatencyDetail, module: HloModule, code: UserCode) -> Iterator[Finding]:
    by_cause: dict[str, list[Gap]] = {}
    for gap in sorted(detail.gaps, key=lambda gap: -gap.roofline_us):
        if gap.is_counted or not gap.cause.is_harmless:
            by_cause.setdefault("" if gap.cause.is_harmless else gap.cause.key, []).append(gap)
    for key, gaps in by_cause.items():
        which = gaps[0].name + (f" and {len(gaps) - 1:,} more" if gaps[1:] else "")
        why = f"{gaps[0].cause.reason} {gaps[0].cause.cure}" if key else _HARMLESS
        message = f"{detail.profile_name} misses {plural(len(gaps), 'instruction')} ({which}). {why}".strip()
        severity: Severity = "warning" if key and any(gap.is_counted for gap in gaps) else "info"
        subjects = tuple(gap.name for gap in gaps)
        yield Finding(
            "profile-gap",
            severity,
            subjects,
            message,
            provenance="measured",
            magnitude=len(gaps),
            source=code.nearest_line(module.op(gaps[0].name)),
            advice=gaps[0].cause.cure,
            pass_name="latency",
            identities=(key,),
        )
