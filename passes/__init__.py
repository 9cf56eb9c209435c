"""The passes. `task-partition` is the file or folder `task_partition` here, and nothing else need know of it."""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

from ..ir import PassLensError, Source, Trace
from ..ir.source import NoModule
from ._base import NO_PROGRAM, REGISTRY, Candidate, Duty, FollowUp, Offer, Pass, option, refusal
from ._breakdowns import Costs
from ._context import Context, Progress
from ._engine import calling, execute, findings_by, finished, overview_by, reject
from ._finding import SEVERITIES, Finding, Gain, Severity, Skipped
from ._options import Option, as_text, configure, options_of
from ._overview import TOPICS, Breakdown, Contribution, Figure, Missing, Share
from ._translated import as_read_by

__all__ = [
    "NO_PROGRAM",
    "SEVERITIES",
    "TOPICS",
    "Breakdown",
    "Candidate",
    "Context",
    "Contribution",
    "Costs",
    "Figure",
    "Finding",
    "FollowUp",
    "Gain",
    "Missing",
    "Offer",
    "Option",
    "Pass",
    "Progress",
    "Severity",
    "Share",
    "Skipped",
    "all_passes",
    "as_text",
    "calling",
    "configure",
    "describe",
    "execute",
    "find_pass",
    "findings_by",
    "finished",
    "option",
    "options_of",
    "overview_by",
    "pass_for",
    "pass_of",
    "refusal",
    "reject",
    "run_pass",
    "run_without_module",
    "why_not",
]


@cache
def _built_in() -> list[str]:
    return [found.name for found in pkgutil.iter_modules(__path__) if not found.name.startswith("_")]


@cache
def _import_built_in() -> None:
    for name in _built_in():
        import_module(f".{name}", __name__)


def all_passes() -> list[type[Pass[Any]]]:
    _import_built_in()
    return [REGISTRY[name] for name in sorted(REGISTRY)]


def find_pass(name: str) -> type[Pass[Any]]:
    if (file := name.replace("-", "_")) in _built_in():
        import_module(f".{file}", __name__)
    if name not in REGISTRY:
        known = ", ".join(pass_type.name for pass_type in all_passes())
        raise PassLensError(f"There is no pass {name}. The passes are: {known}.")
    return REGISTRY[name]


def describe(pass_type: type[Pass[Any]]) -> str:
    return (pass_type.__doc__ or "").strip().partition("\n")[0]


def pass_for(duty: Duty) -> type[Pass[Any]]:
    return next(each for each in all_passes() if each.duty == duty)


def pass_of(trace: Trace) -> Pass[Any]:
    """The pass that made this trace, with the options that it had."""
    return configure(find_pass(trace.name), trace.options)


def why_not(pass_type: type[Pass[Any]], context: Context) -> str:
    """Why the pass does not apply to what is open, or ""."""
    with calling(pass_type):
        return refusal(pass_type, context.module) or pass_type.why_not(as_read_by(pass_type, context))


def run_pass(name: str, context: Context, options: Mapping[str, object] | None = None) -> Trace:
    """For callers that have a pass's name. Those that have its class use `execute`, and get its typed detail."""
    return execute(configure(find_pass(name), options or {}), context)


def run_without_module(source: Source) -> Trace:
    """The first answer that any pass has for a source with no module, such as a lone profile."""
    for pass_type in all_passes():
        with calling(pass_type):
            if trace := (configured := pass_type()).run_without_module(source):
                return finished(configured, trace)
    raise NoModule(source)
