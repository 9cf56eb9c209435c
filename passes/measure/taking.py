"""Where a measurement comes from: this machine, or a file that was attached."""

from collections.abc import Sequence

from ...analysis.buffers.sharing import is_for_cpu
from ...device.xla.client import connect
from ...device.xla.flags import recorded_flags
from ...device.xla.measuring import Measurer
from ...device.xla.targets import CPU_NAME
from ...ir import Op
from ...ir.hlo import HloModule
from ...ir.profiles import Compilation
from ...ir.profiles.measurement import Measurement, is_measurement, read_measurement
from ...ir.stored_files import head_of
from .._context import Context
from .._timing import structure_of

_UNOPTIMISED = (
    "The module is not optimised to the end, so each op was compiled and timed alone. XLA would fuse many of them: "
    "measure a dump's final module for the kernels that really run."
)
_FOREIGN = (
    "The module was compiled for a GPU and ran on the CPU, where each op was compiled again and timed alone. "
    "These times say nothing of the card's."
)


def attached_measurements(context: Context) -> list[Measurement]:
    """Those of the open module, the last attached first."""
    files = [file for file in reversed(context.attachments) if is_measurement(head_of(file))]
    compilation = Compilation(context.module.as_(HloModule))
    read = (read_measurement(file.name, file.read()) for file in files)
    return [each for each in read if compilation.of_measurement(each).verdict == "same"]


def take(context: Context, chosen: Sequence[Op], seed: int, on_cpu: bool) -> Measurement:
    module, structure = context.module.as_(HloModule), structure_of(context)
    labels = [snapshot.label for snapshot in context.program.snapshots] if context.program else []
    for_cpu = is_for_cpu(module) or any(".cpu_" in label for label in labels)
    xla = connect(context.report, context.cancel, with_gpu=not (on_cpu or for_cpu))
    for_gpu = not for_cpu and module.mentions("fingerprint_before_lhs", "operation_queue_id")
    is_foreign = for_gpu and xla.about.platform == CPU_NAME
    flags, left_out = recorded_flags(xla, context.program)
    notes = [*xla.caveats, *left_out, *[_FOREIGN] * is_foreign, *[_UNOPTIMISED] * (not module.is_scheduled)]
    stands = module.is_scheduled and not is_foreign
    return Measurer(xla, structure, flags, seed=seed, stands=stands, report=context.report).measure(chosen, notes)
