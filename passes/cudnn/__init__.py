"""XLA's cuDNN fusion compiler, with every plan shown."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from ...analysis.cudnn import can_try
from ...ir import Module, Op, Trace
from .._base import Candidate, FollowUp, Offer, Pass, option
from .._context import Context
from .._engine import execute
from .._finding import Finding, Skipped
from . import findings, fixes
from .result import CudnnResult, Evidence, PlannedOp
from .rules import RULE_TITLES

__all__ = ["Cudnn", "CudnnResult", "Evidence", "PlannedOp"]


@dataclass(frozen=True)
class Cudnn(Pass[CudnnResult]):
    """Lower cuDNN fusions and convolutions to cuDNN graphs, and compare every execution plan."""

    name = "cudnn"
    language = "hlo"
    finding_rules = ("slow-plan",)
    question = "Does each cuDNN fusion and convolution use its fastest plan?"
    main_view = "picture"
    rule_titles = RULE_TITLES

    op: str = option("", "Try these ops alone, by name: dots, convolutions, Triton GEMM fusions or cuBLAS calls.")
    pin: str = option("", "Use these plans, as fusion=plan,fusion=plan.")
    max_plans: int = option(0, "Take only the first so many plans; 0 takes all. XLA's own cap is 5.", minimum=0)
    deterministic: bool = option(False, "Never choose a plan that cuDNN notes as nondeterministic.")
    measure: bool = option(True, "Build, check and time the plans, if this machine has a GPU.")
    time_limit: float = option(60.0, "Seconds that building or running one plan may take.", minimum=0.1)
    ask_xla: bool = option(True, "Where JAX has a GPU, run a pinned plan with the real XLA beside the unpinned one.")
    keep: bool = option(False, "Also make and check a file of autotune results, which keeps the pins in your program.")

    def run(self, context: Context) -> Trace[CudnnResult]:
        from .run import CudnnRun

        return CudnnRun(self, context).trace()

    @classmethod
    def why_not(cls, context: Context) -> str:
        if context.module.mentions("__cudnn$fusion", "__cudnn$conv"):
            return ""
        return "The module has no cuDNN fusion or convolution. Select a matmul to try it in cuDNN."

    @classmethod
    def report_options(cls, context: Context) -> Mapping[str, object] | None:
        # A report is made of what is at hand, so it never starts minutes of timing on a GPU.
        return {"measure": False}

    @classmethod
    def offer(cls, module: Module, op: Op) -> Offer | None:
        return Offer("Try in cuDNN", {"op": op.name}) if can_try(module, op) else None

    def findings(self, context: Context) -> Iterable[Finding | Skipped]:
        return () if self.why_not(context) else findings.find(execute(replace(self, measure=False), context).detail)

    def follow_ups(self, trace: Trace[CudnnResult]) -> Iterable[FollowUp]:
        if trace.result.get("xla") and not self.keep:
            yield FollowUp("Keep in my program", self.name, {**trace.options, "keep": True})

    def fixes(self, trace: Trace[CudnnResult]) -> Iterable[Candidate]:
        return fixes.candidates(trace)
