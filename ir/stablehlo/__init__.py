"""StableHLO written as HLO, so that a question about an XLA program has one answer in both languages.

Every command asks whether it has StableHLO, so the MLIR reader and the writer are imported only for a module in MLIR.
"""

from ..hlo import HloModule
from ..model import Module, Op
from .translation import Translation

__all__ = ["Translation", "as_hlo", "is_stablehlo", "original_name", "written"]

_MARKS = ("stablehlo.", "mhlo.", "jax.buffer_donor", "jax.result_info", "tf.aliasing_output")


def is_stablehlo(module: Module) -> bool:
    if module.language != "mlir":
        return False
    from ..mlir import MlirModule

    return bool(module.as_(MlirModule).functions) and module.mentions(*_MARKS)


def as_hlo(module: Module) -> HloModule:
    """HLO is itself. A translation is for analysis: it lacks what no analysis reads, such as large constants."""
    if not is_stablehlo(module):
        return module.as_(HloModule)
    from ..mlir import MlirModule
    from .writer import translate

    return translate(module.as_(MlirModule))


def written(module: Module) -> Module:
    """What the user gave: the module itself, unless it is a translation."""
    return module.source if isinstance(module, Translation) else module


def original_name(module: Module, op: Op) -> str:
    """Its name in what the user gave."""
    return module.originals.get(op.name, op).name if isinstance(module, Translation) else op.name
