"""What a diff says. It holds names and sentences only, so keeping one keeps no module alive."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple


class Change(NamedTuple):
    """One op. Its name is the one in the newer module, unless it was removed."""

    name: str
    kind: str
    detail: str  # a sentence
    aspects: tuple[str, ...] = ()  # shape, layout, type, operand, attribute, root; of a move: fused, unfused
    certain: bool = True


@dataclass(frozen=True, eq=False)
class Diff:
    """Each op has at most one partner in the other module. An op can be both changed and moved."""

    added: Sequence[Change] = ()
    removed: Sequence[Change] = ()
    changed: Sequence[Change] = ()
    moved: Sequence[Change] = ()  # into or out of a fusion, a loop or another region
    header: Sequence[str] = ()  # sentences on aliases, the schedule and other attributes of the module
    renamed: Mapping[str, str] = field(default_factory=dict)  # new name -> old name
    cloned: Mapping[str, str] = field(default_factory=dict)  # an added op -> the old op that it repeats
    uncertain: frozenset[str] = frozenset()  # new names whose partner, or original, is only the likeliest of several
    kept: str = ""  # the new names of all ops that have a partner, one a line: the most compact form

    def __reduce__(self) -> tuple[Callable[..., "Diff"], tuple[object, ...]]:
        """By column, since pickling a hundred thousand named tuples takes three times as long."""
        lists = self.added, self.removed, self.changed, self.moved
        rest = self.header, self.renamed, self.cloned, self.uncertain, self.kept
        return _from_columns, ([[*zip(*changes, strict=True)] for changes in lists], *rest)

    @property
    def size(self) -> int:
        return len(self.added) + len(self.removed) + len(self.changed) + len(self.moved)

    @property
    def is_empty(self) -> bool:
        return not self.size and not self.header

    @cached_property
    def backward(self) -> Mapping[str, str]:
        """New name -> old name, for every op that has a partner."""
        return {name: self.renamed.get(name, name) for name in self.kept.split("\n") if name}

    @cached_property
    def forward(self) -> Mapping[str, str]:
        """Old name -> new name, for every op that has a partner."""
        return {old: new for new, old in self.backward.items()}

    def summary(self) -> str:
        """Such as `2 added, 1 changed`."""
        parts = {"added": self.added, "removed": self.removed, "changed": self.changed, "moved": self.moved}
        return ", ".join(f"{len(ops):,} {word}" for word, ops in parts.items() if ops) or "no op changed"


def _from_columns(lists: Sequence[Sequence[Sequence[Any]]], *rest: Any) -> Diff:
    make = partial(tuple.__new__, Change)
    added, removed, changed, moved = ([*map(make, zip(*columns, strict=True))] for columns in lists)
    return Diff(added, removed, changed, moved, *rest)
