"""Buffer assignment as XLA does it, from a module alone."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy

from ...ir import Module, Op
from ...ir.buffer_assignment import Allocation
from ...ir.traversal import postorder
from ...ir.units import format_bytes, plural
from .heap import Request, aligned, best_heap, gapless_heap
from .merging import Buffer, Merging
from .plan import Block, MemoryPlan, count_once
from .reuse import Lenders
from .sharing import is_for_cpu
from .values import Dataflow, Report, Value

GPU_ALIGNMENT = 256
CPU_ALIGNMENT = 64


def simulate(module: Module, report: Report | None = None, offsets: bool = True) -> MemoryPlan:
    return Assigner(module, report).plan(offsets, report)


def peak_bytes(module: Module, report: Report | None = None) -> int:
    return simulate(module, report, offsets=False).peak_bytes


class Assigner:
    """All that comes before placing the temporaries, which plans with offsets and without have in common."""

    def __init__(self, module: Module, report: Report | None = None) -> None:
        self._flow = flow = Dataflow(module, report)
        self._merging = Merging(flow)
        self._allocations: list[Allocation] = []
        self._blocks: dict[Value, Block] = {}
        self._heap_orders: dict[int, str] = {}
        self._rank = _post_order(flow)
        self._notes = self._caveats()
        self._heaps = {space: self._chains(buffers) for space, buffers in sorted(self._allocate(report).items())}

    def plan(self, offsets: bool, report: Report | None = None) -> MemoryPlan:
        """Every value's allocation, offset and live range.

        The peak and the curves do not depend on offsets. Without them the work is linear, and `temp_bytes` has no gaps.
        """
        own = copy(self)
        own._allocations, own._blocks, own._heap_orders = [*self._allocations], {**self._blocks}, {}
        return own._filled(offsets, report)

    def _filled(self, offsets: bool, report: Report | None) -> MemoryPlan:
        for space, chains in self._heaps.items():
            self._fill_heap(space, chains, offsets, report)
        return MemoryPlan(
            self._flow.module,
            "simulated",
            [tick.op.name for tick in self._flow.ticks],
            dict(enumerate(self._allocations)),
            list(self._blocks.values()),
            copies=self._merging.copies,
            notes=self._notes,
            heap_orders=self._heap_orders,
            is_per_device=self._flow.shards is not None,
        )

    def _allocate(self, report: Report | None) -> dict[int, list[Buffer]]:
        """Give parameters, constants and outputs their allocations, and lend those out. The rest, by memory space."""
        lenders = Lenders(len(self._flow.ticks), self._merging.may_take_over)
        tenants: defaultdict[int, list[Block]] = defaultdict(list)
        left: defaultdict[int, list[Buffer]] = defaultdict(list)
        buffers = sorted(self._merging.buffers, key=self._turn_of)
        for done, buffer in enumerate(buffers):
            if report and not done % 4096:
                report("Assigning allocations", done, len(buffers))
            values = buffer.values
            values.sort(key=lambda value: (value.start, value.op.kind != "parameter"))
            space, is_table = values[0].shape.memory_space, values[0].shape.is_tuple
            if buffer.parameter or buffer.live_out or buffer.is_constant:
                number = len(self._allocations)
                parameter, index = buffer.parameter or (None, ())
                allocation = Allocation(
                    number, buffer.size, space, parameter, index, live_out=buffer.live_out, constant=buffer.is_constant
                )
                self._allocations.append(allocation)
                if buffer.live_out and not is_table:
                    lenders.offer(number, space, values)
                rule = "parameter" if buffer.parameter else allocation.role
                tenants[number] += self._add(values, number, 0, rule)
            elif not is_table and (lent := lenders.borrow(space, values, self._operand_homes(values))) is not None:
                blocks = self._add(values, lent, 0, "borrow")
                blocks[0].partner = tenants[lent][0]
                tenants[lent] += blocks
            else:
                left[space].append(buffer)
        for blocks in tenants.values():
            count_once(blocks)
        return left

    def _turn_of(self, buffer: Buffer) -> tuple[int, bool, int]:
        if len(values := buffer.values) == 1:
            return -values[0].size, not buffer.live_out, self._rank.get(values[0].op, 0)
        return -buffer.size, not buffer.live_out, min([self._rank.get(value.op, 0) for value in values])

    def _operand_homes(self, values: Sequence[Value]) -> list[int]:
        operands = (operand for value in values if not value.index for operand in self._operands(value))
        return [block.allocation for operand in operands if (block := self._blocks.get(operand))]

    def _operands(self, value: Value) -> Sequence[Value]:
        tick = self._flow.ticks[value.start]
        return tick.operands if tick.op is value.op else ()

    def _chains(self, buffers: Sequence[Buffer]) -> list[list[Value]]:
        """The values of each place in the heap: a merged buffer, or results that each take over an operand."""
        chains = []
        open_ends: dict[Value, list[Value]] = {}
        for buffer in sorted(buffers, key=lambda buffer: (buffer.values[0].start, buffer.values[0].index)):
            chain, value = list(buffer.values), buffer.values[0]
            if len(chain) == 1:
                for operand in self._operands(value):
                    dies = operand.end == value.start and operand in open_ends
                    if dies and self._merging.may_take_over(value, operand, directly=True):
                        self._merging.reasons[value] = "take-over", operand
                        chain = open_ends.pop(operand)
                        chain.append(value)
                        break
                open_ends[value] = chain
            if chain[0] is value:
                chains.append(chain)
        return sorted(chains, key=lambda chain: (self._rank.get(chain[0].op, 0), chain[0].index))

    def _fill_heap(self, space: int, chains: Sequence[Sequence[Value]], offsets: bool, report: Report | None) -> None:
        """Tuple tables take no part in the heap simulation: each has bytes of its own, after the heap."""
        arrays = [chain for chain in chains if not chain[0].shape.is_tuple]
        requests = [Request(max(v.size for v in chain), [(v.start, v.end) for v in chain]) for chain in arrays]
        alignment = CPU_ALIGNMENT if is_for_cpu(self._flow.module) else GPU_ALIGNMENT
        heap = best_heap(requests, alignment, report) if offsets else gapless_heap(requests)
        number, size = len(self._allocations), heap.size
        self._heap_orders[number] = heap.order
        for k, offset, gap in heap.placements:
            blocks = self._add(arrays[k], number, offset, "best-fit")
            blocks[0].gap = gap
            count_once(blocks)
        for chain in chains:
            if chain[0].shape.is_tuple:
                offset = aligned(size, alignment)
                count_once(self._add(chain, number, offset, "table"))
                size = offset + chain[0].size
        self._allocations.append(Allocation(number, size, space))

    def _add(self, values: Sequence[Value], allocation: int, offset: int, rule: str) -> list[Block]:
        blocks: list[Block] = []
        for value in values:
            block = self._blocks[value] = Block(
                value.op.name,
                value.index,
                value.size,
                start=value.start,
                end=value.end,
                allocation=allocation,
                offset=offset,
                is_table=value.shape.is_tuple,
                rule=rule,
            )
            if blocks:
                block.rule, other = self._merging.reasons[value]
                block.partner = self._blocks.get(other, blocks[0])
            blocks.append(block)
        return blocks

    def _caveats(self) -> list[str]:
        module, copies = self._flow.module, self._merging.copies
        notes = []
        if not module.is_scheduled:
            notes.append(
                "The module has no schedule yet, so this is an estimate for the order of its text. "
                "Fusion and scheduling can change it a great deal."
            )
        if copies:
            notes.append(
                f"Copy insertion has yet to add {plural(len(copies), 'copy', 'copies')} "
                f"({format_bytes(sum(each.size for each in copies))}), whose memory is counted here: "
                f"{max(copies, key=lambda each: each.size).reason}."
            )
        if shards := self._flow.shards:
            notes.append(
                "XLA has not partitioned the module yet, so its shapes are global, and the sizes here are one "
                f"device's. The text says how {plural(shards.written, 'array is', 'arrays are')} split; "
                f"{shards.inferred:,} more are estimated from their neighbours, and {shards.whole:,} counted whole."
            )
            notes += [f"The sharding of {op.name} was left out: {why}" for op, why in [*shards.unreadable.items()][:3]]
        padded = max(self._flow.values, key=lambda value: value.size - value.shape.byte_size)
        if padded.size > padded.shape.byte_size:
            notes.append(
                f"Sizes include the padding of tiles. {padded.name} has the most: it takes "
                f"{format_bytes(padded.size)} for {format_bytes(padded.shape.byte_size)} of data."
            )
        return notes


def _post_order(flow: Dataflow) -> dict[Op, int]:
    """Operands first, from each root: the order by which XLA breaks ties between buffers of one size."""
    regions = dict.fromkeys(tick.op.region for tick in reversed(flow.ticks))
    starts = (op for region in regions for op in (region.root or region.ops[-1], *reversed(region.ops)))
    return {op: rank for rank, op in enumerate(postorder(starts, flow.module.operands))}
