"""The free addresses during a buffer's life, found without looking at the buffers that are far from it in time."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import groupby

import numpy as np

_BITS_PER_BAND = 6  # lifetimes within a factor of 64 of each other are searched together


class Gaps:
    """Lifetimes are banded by length and sorted by start, so those that can overlap one form a window in each band."""

    def __init__(self, lifetimes: Sequence[Sequence[tuple[int, int]]], highest: int) -> None:
        self._lifetimes = lifetimes
        rows = sorted(
            ((last - first).bit_length() // _BITS_PER_BAND, first, last, k)
            for k, spans in enumerate(lifetimes)
            for first, last in spans
        )
        self._firsts = [first for _, first, _, _ in rows]
        self._rows_of: list[list[tuple[int, int]]] = [[] for _ in lifetimes]
        for row, (_, _, last, k) in enumerate(rows):
            self._rows_of[k].append((row, last))
        self._bands: list[tuple[int, int, int]] = []  # its rows, from and to, and its longest lifetime
        for _, members in groupby(rows, key=lambda row: row[0]):
            lengths = [last - first for _, first, last, _ in members]
            start = self._bands[-1][1] if self._bands else 0
            self._bands.append((start, start + len(lengths), max(lengths)))
        self._lasts = np.full(len(rows), -1, np.int32)  # -1 until it is placed, so that it overlaps nothing
        # Narrow numbers sort twice as fast.
        bits = 32 if highest < 2**31 else 64
        self._unsigned = np.dtype(f"uint{bits}")
        self._bottoms, self._tops, self._floor = (np.zeros(count, f"int{bits}") for count in (len(rows), len(rows), 1))

    def take(self, k: int, bottom: int, top: int) -> None:
        for row, last in self._rows_of[k]:
            self._lasts[row], self._bottoms[row], self._tops[row] = last, bottom, top

    def smallest(self, k: int, size: int) -> tuple[int, int | None]:
        """The offset and size of the smallest gap that fits, the lowest of equals; or the top, and None."""
        all_bottoms, all_tops = [self._floor], [self._floor]
        for first, last in self._lifetimes[k]:
            for start, end, longest in self._bands:
                low = bisect_left(self._firsts, first - longest, start, end)
                high = bisect_right(self._firsts, last, low, end)
                if low < high:
                    overlaps = self._lasts[low:high] >= first
                    all_bottoms.append(self._bottoms[low:high][overlaps])
                    all_tops.append(self._tops[low:high][overlaps])
        # With bottoms and tops sorted apart, a gap lies wherever the next bottom is above the top before it.
        bottoms, tops = np.concatenate(all_bottoms), np.concatenate(all_tops)
        bottoms.sort()
        tops.sort()
        spare = bottoms[1:] - tops[:-1] - size
        # As unsigned numbers, the gaps that are too small come after all that fit.
        if len(spare) and spare[best := spare.view(self._unsigned).argmin()] >= 0:
            return int(tops[best]), int(spare[best]) + size
        return int(tops[-1]), None
