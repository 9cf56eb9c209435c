"""One function as Triton's passes see it."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from ...ir.kernel import whole_number
from ...ir.mlir import MlirModule, MlirOp, MlirRegion
from ...ir.traversal import walk_tree
from .detail import Stage, Tasks

TASK_ID = "async_task_id"
DOT = "ttng.warp_group_dot"
LOADS = ("tt.load", "tt.descriptor_load")
STORES = ("tt.store", "tt.descriptor_store")

_OLD_SPELLINGS = {"triton_gpu.": "ttg.", "triton_nvidia_gpu.": "ttng.", "tt.experimental_desc": "tt.desc"}
# Only passes that run after warp specialization make these.
_LATE_KINDS = {
    "ttg.async_copy_global_to_local",
    "ttg.async_wait",
    "ttng.async_tma_copy_global_to_local",
    "ttng.async_tma_copy_local_to_global",
    "ttng.warp_group_dot_wait",
    "ttng.dot_wait",
    "ttng.fence_async_shared",
    "ttng.init_barrier",
    "ttng.tensormap_create",
}
_NUMBER = re.compile(r"(?<![\w.])-?\d{1,18}\b")
_PARTITION_WARPS = re.compile(r"num_warps\((\d{1,9})\)")
_CAPABILITY = re.compile(r'"cuda:(\d{1,4})')


def kind_of(op: MlirOp) -> str:
    """The op's kind in today's spelling."""
    return _respelt(op.kind)


@lru_cache(maxsize=1024)
def _respelt(kind: str) -> str:
    for old, new in _OLD_SPELLINGS.items():
        if kind.startswith(old):
            return new + kind.removeprefix(old)
    return kind


def id_list(text: str) -> Tasks:
    """The ids of `array<i32: 1, 2>`, `dense<[1, 2]> : vector<2xi32>` or `1 : i32`."""
    return tuple(sorted(set(numbers_of(text))))


def numbers_of(text: str) -> list[int]:
    return [int(number) for number in _NUMBER.findall(text.partition(">")[0])]


def partition_warps(region: MlirRegion) -> int | None:
    found = _PARTITION_WARPS.search(region.heading)
    return int(found[1]) if found else None


def tasks_of(op: MlirOp) -> Tasks:
    """The ids that today's Triton reads, which the old `dense` spelling is not."""
    written = op.attributes.get(TASK_ID, "") if TASK_ID in op.own else ""
    return id_list(written) if written.startswith("array") else ()


def nested_ops(op: MlirOp) -> Iterator[MlirOp]:
    """Everything inside `op`, in text order, but for the insides of nested functions."""

    def inside(outer: MlirOp) -> list[MlirOp]:
        return [inner for region in outer.regions for inner in region.ops]

    return walk_tree(inside(op), lambda inner: () if inner.is_function else inside(inner))


class Kernel:
    def __init__(self, module: MlirModule, function: MlirOp) -> None:
        self.module, self.function = module, function
        self.name = function.regions[0].name
        self.ops = list(nested_ops(function))
        self.loops = self.of_kind("scf.for")
        self.dots = self.of_kind(DOT)
        self.loads = self.of_kind(*LOADS)
        self.stores = self.of_kind(*STORES)
        self.anchors = {op: tasks for op in self.ops if (tasks := tasks_of(op))}
        self.asking_loops = [loop for loop in self.loops if "tt.warp_specialize" in loop.attributes]

    def of_kind(self, *kinds: str) -> list[MlirOp]:
        return [op for op in self.ops if kind_of(op) in kinds]

    @property
    def else_blocks(self) -> list[MlirOp]:
        return [op for op in self.of_kind("scf.if") if len(op.regions) > 1]

    def definitions(self, op: MlirOp) -> list[MlirOp]:
        """The op or block argument behind each operand that is defined."""
        return [found for name in op.operands if (found := self.module.find(name))]

    def setting(self, key: str) -> str | None:
        """A `ttg.` attribute of the function, or else of the modules around it."""
        for holder in (self.function, *self.function.ancestors()):
            for prefix in ("ttg.", "triton_gpu."):
                if prefix + key in holder.attributes:
                    return holder.attributes[prefix + key]
        return None

    def warps(self, region: MlirRegion | None = None) -> int | None:
        while region and region.parent and region.parent is not self.function:
            if found := partition_warps(region):
                return found
            region = region.parent.region
        return whole_number(self.setting("num-warps"))

    @property
    def threads_per_warp(self) -> int:
        return whole_number(self.setting("threads-per-warp")) or 32

    @property
    def capability(self) -> int | None:
        found = _CAPABILITY.match(self.setting("target") or "")
        return int(found[1]) if found else whole_number(self.setting("compute-capability"))

    @cached_property
    def late_op(self) -> MlirOp | None:
        """An op which shows that the compiler is past warp specialization."""
        return next((op for op in self.ops if kind_of(op) in _LATE_KINDS), None)

    @cached_property
    def split_op(self) -> MlirOp | None:
        """An op which shows that the compiler has specialized, or is doing so."""
        split = self.of_kind("ttg.warp_specialize", "nvws.warp_group")
        return next(iter(split or (op for op in self.loops if "ttg.partition.stages" in op.attributes)), None)

    @cached_property
    def stage(self) -> Stage:
        if not self.module.is_triton:
            return "other"
        if self.split_op or (self.function.kind == "llvm.func" and self._has_extra_warps()):
            return "specialized"
        if self.late_op or self.function.kind == "llvm.func":
            return "final"
        on_gpu = any(kind_of(op).startswith(("ttg.", "ttng.")) for op in self.ops)
        return "ttgir" if on_gpu or self.setting("num-warps") else "ttir"

    def _has_extra_warps(self) -> bool:
        return (whole_number(self.setting("total-num-warps")) or 0) > (self.warps() or 0)
