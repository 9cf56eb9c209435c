"""Twins are computations that differ only in their names and metadata, as a model's layers do.

They are told from their text, in a third of the time that parsing takes. What holds of one holds of all.
"""

import re
from collections.abc import Hashable, Mapping
from itertools import count

from ..model import Region
from ..second_core import on_two_cores
from .computation import Computation

_METADATA = re.compile(r", metadata=\{[^}]*+\}")
_REFERENCE = re.compile(r"%([A-Za-z0-9_.\-]++)")
_MOST_OPS = 2000  # a larger computation is hardly ever repeated
_BATCH = 500
_DEEPEST = 8  # calls within calls


class Twins:
    def __init__(self, offsets: Mapping[Computation, int]) -> None:
        self._offsets = offsets
        self._by_name = {computation.name: computation for computation in offsets}
        self._by_pattern: dict[Hashable, Computation] = {}
        self._chosen: dict[Computation, Computation] = {}
        self._is_sound: dict[Computation, bool] = {}

    def of(self, computation: Computation, depth: int = 0) -> Computation:
        """The one that stands for it and all its twins, which may be itself. Their callees are twins too."""
        twin = self._chosen.get(computation)
        if twin is None:
            twin = computation
            if computation.is_printed and len(computation.labels) <= _MOST_OPS and depth < _DEEPEST:
                first = self._by_pattern.setdefault(self._pattern(computation, depth), computation)
                twin = first if first is computation or self._can_stand_in(first) else computation
            self._chosen[computation] = twin
        return twin

    def of_all(self) -> list[Computation]:
        """Each computation's, parsed. A second core can say which are alike, which leaves few to look at here."""
        regions = [*self._offsets]
        places = {region: place for place, region in enumerate(regions)}
        # From the end, so that the entry is parsed in this process and while the other works.
        batches = [regions[max(end - _BATCH, 0) : end] for end in range(len(regions), 0, -_BATCH)]

        def alike(batch: list[Computation]) -> list[int]:
            return [places[twin] if (twin := self.of(region)).ops else places[region] for region in batch]

        if len(self._chosen) < len(regions):
            for batch, found in zip(batches, on_two_cores(alike, batches, is_long=len(batches) > 4), strict=True):
                for region, place in zip(batch, found, strict=True):
                    self._chosen.setdefault(region, self.of(regions[place]))
        return [self._chosen[region] for region in regions]

    def _pattern(self, computation: Computation, depth: int) -> Hashable:
        pieces = _pieces(computation)
        names, labels = pieces[1::2], computation.labels
        meanings: list[Hashable] = [*map(dict(zip(labels, count())).get, names)]
        at = -1
        for _ in range(meanings.count(None)):
            at = meanings.index(None, at + 1)
            callee = self._by_name.get(names[at])
            is_earlier = callee and self._offsets[callee] < self._offsets[computation]
            meanings[at] = self.of(callee, depth + 1) if callee and is_earlier else names[at]
        return "%".join(pieces[::2]), len(labels), tuple(meanings)

    def _can_stand_in(self, first: Computation) -> bool:
        """Whether the pattern saw each of its names and operands, as it does where all are written with `%`."""
        if first not in self._is_sound:
            own = set(first.labels)
            seen = [name for name in _pieces(first)[1::2] if name in own]
            self._is_sound[first] = seen == [name for op in first.ops for name in (op.label, *op.operands)]
        return self._is_sound[first]


def without_metadata(computation: Region) -> str:
    """The instructions of a printed one."""
    return _METADATA.sub("", computation.text.partition("\n")[2])


def _pieces(computation: Computation) -> list[str]:
    """Text and names in turn."""
    return _REFERENCE.split(without_metadata(computation))
