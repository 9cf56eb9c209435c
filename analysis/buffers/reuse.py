"""Temporaries that borrow an output's or a donated parameter's allocation while it holds nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from .values import Value

_BUCKET_BITS = 6


class _Occupancy:
    """Which allocations are busy when.

    Time is cut into buckets, each with the lives that begin or end in it. Over those stands a segment tree, whose nodes
    are bit sets of allocations. A tree of single ticks would take gigabytes for tens of thousands of allocations.
    """

    def __init__(self, ticks: int) -> None:
        self._leaves = 1 << ((2 * ticks + 2) >> _BUCKET_BITS).bit_length()
        self._lives: list[list[tuple[int, int, int]]] = [[] for _ in range(self._leaves)]
        self._throughout = [0] * (2 * self._leaves)
        self._sometime = [0] * (2 * self._leaves)  # those of its buckets' lives
        self._marked: defaultdict[int, set[int]] = defaultdict(set)  # by allocation: its nodes in `_sometime`

    def add(self, value: Value, number: int) -> None:
        low, high = _span(value)
        first, last = low >> _BUCKET_BITS, high >> _BUCKET_BITS
        bit, marked = 1 << number, self._marked[number]
        for node in _covering(self._leaves + first + 1, self._leaves + last - 1):
            self._throughout[node] |= bit
        for bucket in {first, last}:
            self._lives[bucket].append((low, high, number))
            node = self._leaves + bucket
            while node and node not in marked:
                marked.add(node)
                self._sometime[node] |= bit
                node >>= 1

    def busy(self, value: Value) -> int:
        """All but those that `busy_at_its_ends` gives."""
        first, last = (self._leaves + (end >> _BUCKET_BITS) for end in _span(value))
        found = 0
        for node in _covering(first + 1, last - 1):
            found |= self._sometime[node]
        while first:
            found |= self._throughout[first]
            first >>= 1
        return found

    def busy_at_its_ends(self, value: Value) -> list[int]:
        low, high = _span(value)
        lives = (self._lives[bucket] for bucket in {low >> _BUCKET_BITS, high >> _BUCKET_BITS})
        return [number for each in lives for start, end, number in each if start <= high and end >= low]


def _span(value: Value) -> tuple[int, int]:
    """Tick t is 2t. The two end ticks are left out, since ranges that only touch may share."""
    inset = value.end > value.start
    return 2 * value.start + inset, 2 * value.end - inset


def _covering(low: int, high: int) -> Iterator[int]:
    high += 1
    while low < high:
        if low & 1:
            yield low
            low += 1
        if high & 1:
            high -= 1
            yield high
        low >>= 1
        high >>= 1


class Lenders:
    """The allocations that can be borrowed. They are added largest first, so each is large enough for what follows."""

    def __init__(self, ticks: int, may_take_over: Callable[[Value, Value], bool]) -> None:
        self._occupancy = _Occupancy(ticks)
        self._may_take_over = may_take_over
        self._allocations: list[int] = []
        self._numbers: dict[int, int] = {}  # by allocation: its bit
        self._in_space: defaultdict[int, int] = defaultdict(int)
        self._starting: dict[tuple[int, int], Value] = {}
        self._ending: dict[tuple[int, int], Value] = {}

    def offer(self, allocation: int, space: int, values: Sequence[Value]) -> None:
        self._numbers[allocation] = len(self._allocations)
        self._in_space[space] |= 1 << len(self._allocations)
        self._allocations.append(allocation)
        self._occupy(allocation, values)

    def borrow(self, space: int, values: Sequence[Value], preferred: Sequence[int]) -> int | None:
        """An allocation that is free for these values: an operand's if possible, else the smallest."""
        free, taken = self._in_space[space], set[int]()
        for value in values:
            if free := free and free ^ (free & self._occupancy.busy(value)):
                taken.update(self._occupancy.busy_at_its_ends(value))
        for number in self._candidates(free, preferred):
            allocation = self._allocations[number]
            if number not in taken and all(self._meets_safely(allocation, value) for value in values):
                self._occupy(allocation, values)
                return allocation
        return None

    def _candidates(self, free: int, preferred: Sequence[int]) -> Iterator[int]:
        numbers = (self._numbers[allocation] for allocation in preferred if allocation in self._numbers)
        yield from (number for number in numbers if free >> number & 1)
        while free:
            yield (last := free.bit_length() - 1)
            free ^= 1 << last

    def _meets_safely(self, allocation: int, value: Value) -> bool:
        before, after = self._ending.get((allocation, value.start)), self._starting.get((allocation, value.end))
        return (not before or self._may_take_over(value, before)) and (not after or self._may_take_over(after, value))

    def _occupy(self, allocation: int, values: Sequence[Value]) -> None:
        for value in values:
            self._occupancy.add(value, self._numbers[allocation])
            self._starting[allocation, value.start] = self._ending[allocation, value.end] = value
