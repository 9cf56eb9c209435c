"""The collectives of a partitioned module: each once, with its size, its devices and how often it runs."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...ir import Module, Op
from ...ir.hlo.attributes import integers
from ...ir.sharding import Axis, Grid, Groups, device_count, parse_groups, place_on, size_along
from ..cost.collectives import COLLECTIVES, collective_work
from ..cost.work import operand_sizes, size_of
from ..schedule.structure import Structure

SUMS = ("all-reduce", "reduce-scatter", "collective-reduce")


@dataclass(frozen=True, eq=False)
class Collective:
    op: Op  # what runs: the collective, or the start or the fusion around it
    inner: Op  # what has its operands and attributes
    kind: str
    bytes: int  # of the result, on one device
    sent: float  # by one device in one run, on a ring
    runs: int  # in one step
    groups: Groups

    def groups_on(self, grid: Grid) -> Groups:
        """A permute lists pairs, and its axes are those on which some pair differs."""
        ends = integers(self.inner.attributes.get("source_target_pairs", ""))
        if not ends:
            return self.groups
        pairs = list(zip(ends[::2], ends[1::2], strict=False))
        finest = grid.refined([Axis(1, grid.devices)])
        axes = tuple(axis for axis in finest if any(place_on([axis], a) != place_on([axis], b) for a, b in pairs))
        return Groups(size_along(axes), axes)


def mentions_collectives(module: Module) -> bool:
    """A quick test, which spares a module of one device all the rest."""
    return module.mentions("replica_groups=", "source_target_pairs=", "channel_id=", " all-reduce(")


def collectives_of(structure: Structure) -> list[Collective]:
    """The entry's first."""
    module, found = structure.module, []
    for op, inner, kind in _running(structure) if mentions_collectives(module) else ():
        if kind == "recv" or inner.attributes.get("is_host_transfer") == "true":
            continue
        transfer = structure.transfers.get(op)
        result = size_of(transfer.done if transfer and transfer.done and inner is op else inner)
        size = sum(each.bytes for each in operand_sizes(inner)) if kind == "send" else result.bytes
        groups = parse_groups(inner.attributes.get("replica_groups", ""), device_count(module))
        sent = collective_work(module, inner, kind, result).link_bytes
        found.append(Collective(op, inner, kind, size, sent, structure.runs[op.region], groups))
    return found


def _running(structure: Structure) -> Iterator[tuple[Op, Op, str]]:
    for op in structure.ops():
        transfer = structure.transfers.get(op)
        if op in structure.wrappers or (transfer and op is not transfer.start):
            continue
        inner = transfer.wrapped or op if transfer else op
        if (kind := transfer.inner if transfer else op.kind) in COLLECTIVES:
            yield op, inner, kind
        elif kind == "fusion" and "kCustom" in inner.text:
            fused = (each for body in structure.module.bodies(inner) for each in body.ops)
            yield from ((op, each, each.kind) for each in fused if each.kind in COLLECTIVES)
