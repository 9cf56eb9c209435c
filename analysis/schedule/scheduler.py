"""XLA's latency-hiding scheduler with the GPU's settings. It fills a computation backwards, from its end."""

import math
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import compress, repeat
from operator import attrgetter, eq, ne
from typing import NamedTuple

from ...ir import Op, PassLensError, Region, Use
from ...ir.hlo.attributes import fields
from ...ir.hlo.computation import attribute_text
from ..cost.work import operand_sizes, size_of
from .estimators import Estimator, on_p2p_stream
from .pressure import Pressure
from .structure import Structure, Transfer

# XLA compares every ready node at every step, which is quadratic. We compare the best few of each class.
WINDOW = 48

_AT_ONCE = frozenset(("parameter", "constant", "get-tuple-element", "bitcast", "broadcast", "iota"))


class Limits(NamedTuple):
    collectives: int = 1  # xla_gpu_experimental_parallel_collective_overlap_limit
    memory_bytes: float = math.inf


class Decision(NamedTuple):
    op: Op
    rule: str  # the one that settled the choice, `only-ready`, or `at-once`
    rival: Op | None  # the last candidate to lose
    time: float  # counted back from the end
    stall: float
    blocked: Op | None  # a done that was ready, and had no free slot


@dataclass(eq=False, slots=True)
class _Node:
    op: Op
    position: int
    cost: float
    slot: str = ""  # the resource that a done takes and its start returns
    is_start: bool = False
    is_done: bool = False
    is_delayed: bool = False
    uses_done: bool = False
    depth: float = 0  # the most transfer latency on any path from the inputs
    edges: list[tuple["_Node", float]] = field(default_factory=list)  # to its predecessors
    waiting_for: int = 0  # successors that are not placed yet
    ready: float = 0
    is_placed: bool = False


def _rank(node: _Node) -> tuple[bool, float, int]:
    return not node.is_delayed, node.depth, node.position


def schedule(structure: Structure, region: Region, estimator: Estimator, limits: Limits) -> Iterator[Decision]:
    """In the order of the decisions: the last instruction comes first."""
    return _Scheduler(structure, region, estimator, limits).run()


class _Scheduler:
    def __init__(self, structure: Structure, region: Region, estimator: Estimator, limits: Limits) -> None:
        self.region = region
        self.limits = limits
        self.nodes = _graph(structure, region, estimator)
        self.has_delayed = any(node.is_delayed for node in self.nodes)
        self.pressure = Pressure(structure)
        self.now = 0.0
        self.taken: Counter[str] = Counter()
        self.at_once: list[_Node] = []
        self.dones: dict[str, list[_Node]] = defaultdict(list)  # by slot; this and the next two are sorted by rank
        self.starts: list[_Node] = []
        self.others: list[_Node] = []
        self.pending: list[tuple[float, float, int, _Node]] = []  # a heap of those whose ready time is yet to come

    def run(self) -> Iterator[Decision]:
        for node in self.nodes:
            if not node.waiting_for:
                self._release(node)
        for _ in self.nodes:
            blocked = next((dones[-1].op for slot, dones in self.dones.items() if dones and self._is_full(slot)), None)
            node, rule, rival = (self.at_once.pop(), "at-once", None) if self.at_once else self._choose()
            stall = max(node.ready - self.now, 0)
            if node.op.start >= 0:  # else it stands for a `%name#2`
                yield Decision(node.op, rule, rival, self.now + stall, stall, blocked)
            self._place(node)

    def _is_full(self, slot: str) -> bool:
        slots = {"collective": self.limits.collectives, "compute": 2, "memcpy": math.inf}.get(slot, 4)
        return bool(slot) and self.taken[slot] >= slots

    def _choose(self) -> tuple[_Node, str, Op | None]:
        candidates = [*self.others[-WINDOW:], *self.starts[-WINDOW:]]
        candidates += [node for *_, node in self.pending[:WINDOW] if not node.is_done]
        for slot, dones in self.dones.items():
            candidates += [] if self._is_full(slot) else dones[-WINDOW:]
        candidates = candidates or [node for *_, node in self.pending if not node.is_done]
        if not candidates:
            stuck = next(dones[-1] for dones in self.dones.values() if dones)
            raise PassLensError(
                f"{self.region.name} cannot be scheduled: {stuck.op.name} needs a {stuck.slot} slot, and the transfers "
                "that hold them all depend on it. Allow more at once with the option overlap_limit."
            )
        settled, last_losers = "only-ready", []
        for rule, key in self._rules(candidates):
            if len(candidates) == 1:
                break
            scores = list(map(key, candidates))
            best = max(scores)
            if scores.count(best) < len(scores):
                settled, last_losers = rule, [*compress(candidates, map(ne, scores, repeat(best)))]
                candidates[:] = compress(candidates, map(eq, scores, repeat(best)))
        return candidates[0], settled, max(last_losers, key=_rank).op if last_losers else None

    def _rules(self, left: Sequence[_Node]) -> Iterator[tuple[str, Callable[[_Node], float]]]:
        """Each rule keeps the candidates that score highest; `left` holds those kept so far."""
        now, used, limit = self.now, self.pressure.used, self.limits.memory_bytes
        if self.has_delayed:
            yield "forced", lambda node: not node.is_delayed
        if used >= limit:
            yield "over-memory-limit", lambda node: -self.pressure.change(node.op)[0]
        if used > limit / 2:
            yield "memory-limit", lambda node: used + self.pressure.change(node.op)[1] <= limit
        yield "done-first", attrgetter("is_done")
        yield "less-stall", lambda node: now - node.ready if node.ready > now else 0
        wanted = {slot for slot, dones in self.dones.items() if dones and self._is_full(slot)}
        yield "start-can-wait", lambda node: not node.is_start or node.depth > 0 or node.slot in wanted
        yield "free-a-slot", lambda node: node.is_start and node.slot in wanted
        yield "async-depth", attrgetter("depth")
        if self.pending:
            gap = self.pending[0][0] - now
            # A start never wins by this rule, but loses to a closer fit.
            closest = min((abs(gap - node.cost) for node in left if not node.is_start), default=math.inf)
            yield "best-fit", lambda node: abs(gap - node.cost) <= closest
        yield "unlock-done", attrgetter("uses_done")
        yield "more-ready", lambda node: [earlier.waiting_for for earlier, _ in node.edges].count(1)
        if used > limit / 2:
            yield "less-memory", lambda node: self.pressure.change(node.op)[0] < 0
        yield "original-order", attrgetter("position")

    def _place(self, node: _Node) -> None:
        node.is_placed = True
        queue = self._queue(node)
        if (place := bisect_left(queue, _rank(node), key=_rank)) < len(queue) and queue[place] is node:
            del queue[place]
        self.taken[node.slot] += node.is_done - node.is_start
        self.pressure.place(node.op)
        time = max(self.now, node.ready)
        self.now = time + node.cost
        while self.pending and self.pending[0][0] <= self.now:
            due = heappop(self.pending)[-1]
            if not due.is_placed and not due.is_done:
                insort(self._queue(due), due, key=_rank)
        for earlier, latency in node.edges:
            earlier.ready = max(earlier.ready, time + latency)
            earlier.waiting_for -= 1
            if not earlier.waiting_for:
                self._release(earlier)

    def _release(self, node: _Node) -> None:
        if node.op.kind in _AT_ONCE:
            self.at_once.append(node)
            return
        if node.ready > self.now:
            heappush(self.pending, (node.ready, -node.depth, -node.position, node))
        if node.ready <= self.now or node.is_done:
            insort(self._queue(node), node, key=_rank)

    def _queue(self, node: _Node) -> list[_Node]:
        return self.dones[node.slot] if node.is_done else self.starts if node.is_start else self.others


def _graph(structure: Structure, region: Region, estimator: Estimator) -> list[_Node]:
    nodes: dict[Op | Use, _Node] = {}

    def add(key: Op | Use, op: Op, earlier_nodes: Sequence[_Node]) -> _Node:
        node = nodes[key] = _Node(op, len(nodes), estimator.cost(op))
        if transfer := structure.transfers.get(op):
            node.is_start, node.is_done = op is transfer.start, op is transfer.done
            node.slot = _slot(structure, transfer)
        for earlier in dict.fromkeys(earlier_nodes):
            latency = estimator.latency(earlier.op, op)
            node.edges.append((earlier, latency))
            earlier.waiting_for += 1
            node.uses_done |= earlier.is_done and earlier.op.name in op.operands
            node.depth = max(node.depth, earlier.depth + (latency if node.is_done else 0))
        return node

    def defining(use: Use) -> _Node:
        whole = nodes[region.by_name[use.name]]
        if not use.pick:
            return whole
        # XLA holds `%name#2` as an instruction. Its extra edge delays the producer, and that decides real orders.
        return nodes.get(use) or add(use, Op("", "get-tuple-element", "", (), region, -1, -1), [whole])

    for op in region.ops:
        operands = set(op.operands)
        controls = [nodes[earlier] for earlier in structure.predecessors[op] if earlier.name not in operands]
        node = add(op, op, [*map(defining, op.uses), *controls])
        node.is_delayed = '"force_earliest_schedule":true' in attribute_text(op)
    return list(nodes.values())


def _slot(structure: Structure, transfer: Transfer) -> str:
    """Half a pair, in a pipelined loop, takes none: nothing in this computation would return it."""
    start, wrapped = transfer.start, transfer.wrapped
    if start is None or transfer.done is None:
        return ""
    if on_p2p_stream(start):
        return "p2p"
    if transfer.inner in ("send", "recv"):
        pipeline = fields(start.attributes.get("frontend_attributes", "")).get("_xla_send_recv_pipeline")
        return f"{transfer.inner} {int(pipeline == '1')}"
    if transfer.is_collective:
        return "collective"
    return "memcpy" if wrapped and _is_slice_copy(structure, wrapped) else "compute"


def _is_slice_copy(structure: Structure, op: Op) -> bool:
    """A fusion that copies a slice within the device, for which XLA has streams without limit."""
    on_device = not any(size.host_bytes for size in (size_of(op), *operand_sizes(op)))
    arrays = {inner.kind for body in structure.module.bodies(op) for inner in body.ops if size_of(inner).elements > 1}
    slices = {"dynamic-slice", "dynamic-update-slice"}
    return op.kind == "fusion" and on_device and bool(arrays & slices) and arrays <= {*slices, "parameter", "bitcast"}
