"""XLA's heap simulation: offsets for temporaries by best fit, in two orders, of which the better is kept."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from ...ir.errors import InvalidModule
from .values import Report

_LARGEST_HEAP = 2**62


class Request(NamedTuple):
    size: int
    lifetimes: Sequence[tuple[int, int]]  # the first and last tick of each value in these bytes, by first tick

    def joined(self) -> list[tuple[int, int]]:
        spans = [self.lifetimes[0]]
        for first, last in self.lifetimes[1:]:
            if first <= spans[-1][1] + 1:
                spans[-1] = spans[-1][0], max(spans[-1][1], last)
            else:
                spans.append((first, last))
        return spans


class Placement(NamedTuple):
    request: int
    offset: int
    gap: int | None  # None at the top of the heap


class Heap(NamedTuple):
    size: int
    placements: Sequence[Placement]  # in the order in which they were made
    order: str = ""  # `spatial` or `temporal`


def best_heap(requests: Sequence[Request], alignment: int, report: Report | None = None) -> Heap:
    if sum(request.size + alignment for request in requests) > _LARGEST_HEAP:
        raise InvalidModule("The temporaries add up to more than 2^62 bytes, which no address space holds.")
    # XLA measures a duration in allocate and free events, not in instructions. A tick's allocations come first.
    ticks = [tick for request in requests for first, last in request.lifetimes for tick in (2 * first, 2 * last + 1)]
    clock = [0] * len(ticks)
    for time, event in enumerate(sorted(range(len(ticks)), key=ticks.__getitem__)):
        clock[event] = time
    starts = [0, *accumulate(2 * len(request.lifetimes) for request in requests)]  # of each request's events

    def spatial(k: int) -> tuple[int, int]:
        return -requests[k].size, clock[starts[k]] - clock[starts[k] + 1]

    def temporal(k: int) -> tuple[int, int]:
        return clock[starts[k]] - max(clock[starts[k] + 1 : starts[k + 1] : 2]), -requests[k].size

    def placed(order: Callable[[int], tuple[int, int]], limit: int) -> Heap | None:
        return _place(requests, sorted(range(len(requests)), key=order), order.__name__, alignment, limit, report)

    best = placed(spatial, _LARGEST_HEAP)
    assert best
    return (best.size > _most_live(requests) and placed(temporal, best.size - 1)) or best


def gapless_heap(requests: Sequence[Request]) -> Heap:
    """With no offsets chosen."""
    return Heap(_most_live(requests), [Placement(k, 0, None) for k in range(len(requests))])


def _most_live(requests: Sequence[Request]) -> int:
    """The least that any placement could need."""
    changes: Counter[int] = Counter()
    for request in requests:
        for first, last in request.joined():
            changes[first] += request.size
            changes[last + 1] -= request.size
    return max(accumulate(changes[tick] for tick in sorted(changes)), default=0)


def aligned(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def _place(
    requests: Sequence[Request], order: Sequence[int], name: str, alignment: int, limit: int, report: Report | None
) -> Heap | None:
    """None as soon as the heap passes `limit`."""
    from .gaps import Gaps  # numpy is slow to import, and most callers need no offsets

    units = [aligned(request.size, alignment) // alignment for request in requests]
    gaps = Gaps([request.joined() for request in requests], highest=sum(units))
    heap_size, placements = 0, []
    for done, k in enumerate(order):
        if report and not done % 1024:
            report(f"Placing temporaries in {name} order", done, len(order))
        bottom, gap = gaps.smallest(k, units[k]) if units[k] else (0, None)
        placements.append(Placement(k, bottom * alignment, gap and gap * alignment))
        heap_size = max(heap_size, bottom * alignment + requests[k].size)
        if heap_size > limit:
            return None
        if units[k]:
            gaps.take(k, bottom, bottom + units[k])
    return Heap(heap_size, placements, name)
