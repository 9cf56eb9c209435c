"""The ids and partitions that IR already has, coloured as they stand."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import cycle
from typing import NamedTuple

from ...ir import Colouring, Module, Role
from ...ir.kernel import whole_number
from ...ir.mlir import MlirModule, MlirOp, MlirRegion
from ...ir.trace import Colour
from .detail import Lane, Tasks
from .kernel import TASK_ID, id_list, kind_of, numbers_of, partition_warps

_SIGNS = (TASK_ID, "ttg.partition", "ttg.warp_specialize", "nvws.warp_group")
_COLOURS: tuple[Colour, ...] = ("green", "yellow", "sky", "red", "grey")
_WORK = {
    "MMA": ("_dot", "tt.dot", "_mma"),
    "loads": ("tt.load", "descriptor_load", "_gather", "global_to_local"),
    "stores": ("tt.store", "descriptor_store", "_scatter", "local_to_global", "tt.atomic"),
    "reductions": ("tt.reduce", "tt.scan"),
}


class _SplitRegion(NamedTuple):
    name: str
    warps: int | None = None
    registers: int | None = None


def existing_colouring(module: Module) -> Colouring | None:
    """None unless the module has task ids, partitions or warp-specialized regions."""
    tasks = existing_tasks(module)
    return colouring_of(tasks, lanes_of(tasks)) if tasks else None


def existing_tasks(opened: Module) -> dict[MlirOp, Tasks]:
    """By `async_task_id`, else by `ttg.partition`, else by the region around the op."""
    module = opened.if_(MlirModule)
    if module is None or not module.mentions(*_SIGNS):
        return {}
    of_region: dict[MlirRegion, Tasks] = {}
    tasks = {}
    for op in module.walk():
        around = of_region.get(op.region, ())
        splits = kind_of(op) in ("ttg.warp_specialize", "nvws.warp_group")
        # In the generic form, the partitions are the regions of an op inside the second region.
        first = 1 if op.kind == "ttg.warp_specialize.partitions" else 0
        for position, region in enumerate(op.regions, first):
            of_region[region] = (position,) if splits or first else around
        if found := id_list(op.attributes.get(TASK_ID) or op.attributes.get("ttg.partition", "")) or around:
            tasks[op] = found
    return tasks


def work_of(op: MlirOp) -> str:
    """The kind of heavy work that the op does, or ""."""
    return _work_of_kind(kind_of(op))


@lru_cache(maxsize=1024)
def _work_of_kind(kind: str) -> str:
    if kind.endswith((".return", "_wait")):
        return ""
    return next((work for work, signs in _WORK.items() if any(sign in kind for sign in signs)), "")


def lanes_of(tasks: Mapping[MlirOp, Tasks]) -> tuple[Lane, ...]:
    """A number is no role on Blackwell, so each is named by the work that it holds."""
    members: dict[int, list[MlirOp]] = {}
    for op in sorted(tasks, key=lambda op: op.start):
        for task in tasks[op]:
            members.setdefault(task, []).append(op)
    hopper = any(TASK_ID in op.own and TASK_ID in op.attributes for op in tasks)
    lanes, spare, split = [], cycle(_COLOURS), _split_regions(tasks)
    preferred: dict[str, Colour] = {"loads": "blue", "MMA": "orange"}
    for task, ops in sorted(members.items()):
        done = {work_of(op) for op in ops}
        work = [name for name in _WORK if name in done]
        main = work[0] if work else ""
        side = {"loads": "producer", "MMA": "consumer"}.get(main, "")
        title = ", ".join(work) or "other work"
        title = f"{side} ({title})" if hopper and side else title
        colour = preferred.pop(main, None) or next(spare)
        name, badge = f"{'task' if hopper else 'partition'} {task}", str(task)[:2]
        warps = registers = None
        if split and task < len(split):
            region, warps, registers = split[task]
            name, badge = (f"{name}, {region}", badge) if hopper else (region, str(task - 1)[:2] if task else "d")
        role = Role(f"group-{task}", f"{name if split and not hopper else name.capitalize()}: {title}", colour, badge)
        lanes.append(Lane(task, role, title, tuple(op.name for op in ops), name, warps=warps, registers=registers))
    return tuple(lanes)


def _split_regions(ops: Iterable[MlirOp]) -> list[_SplitRegion]:
    """The regions of the `ttg.warp_specialize` around these ops. Where there are several, what they agree on."""
    splits = {outer: None for op in ops for outer in op.ancestors() if kind_of(outer) == "ttg.warp_specialize"}
    described = [_regions_of(split) for split in splits]
    longest = max(described, key=len, default=[])
    return [
        region if all(region in other or at >= len(other) for other in described) else _SplitRegion(region.name)
        for at, region in enumerate(longest)
    ]


def _regions_of(split: MlirOp) -> list[_SplitRegion]:
    own = (holder.attributes.get("ttg.num-warps") for holder in split.ancestors())
    listed = numbers_of(split.attributes.get("partitionNumWarps", ""))  # the generic form's spelling
    warps = [whole_number(next(filter(None, own), None)), *(listed or map(partition_warps, split.regions[1:]))]
    # Triton gives the default group what the partitions leave, and writes that down only later.
    requested = (None, *numbers_of(split.attributes.get("requestedRegisters", "")))
    registers = dict(enumerate(numbers_of(split.attributes.get("actualRegisters", "")) or requested))
    names = ["default", *(f"partition{number}" for number in range(len(warps) - 1))]
    return [_SplitRegion(name, warps[at], registers.get(at)) for at, name in enumerate(names)]


def colouring_of(tasks: Mapping[MlirOp, Tasks], lanes: tuple[Lane, ...]) -> Colouring:
    by_task = {lane.task: lane for lane in lanes}
    roles: dict[Tasks, Role] = {}
    for shared in sorted(set(tasks.values()), key=lambda shared: (len(shared), shared)):
        if len(shared) == 1:
            roles[shared] = by_task[shared[0]].role
        elif all(by_task[task].title.startswith("consumer") for task in shared):
            taken = {role.colour for role in roles.values() if role.key != "consumers"}
            roles[shared] = Role("consumers", "Several consumers", "sky" if "orange" in taken else "orange", "C")
        else:
            both = any(by_task[task].title.startswith("producer") for task in shared)
            label = "Producer and consumer" if both else "Several groups"
            roles[shared] = Role("both" if both else "several", label, "purple", "PC" if both else "+")
    legend = tuple({role.key: role for role in roles.values()}.values())
    return Colouring("Warp groups in the IR", legend, {op.name: roles[shared].key for op, shared in tasks.items()})
