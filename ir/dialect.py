"""What differs between HLO and MLIR, as questions. Code that serves both asks `module.dialect`, never its language."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, TypeVar

if TYPE_CHECKING:
    from .model import Module, Op, Region

Own = TypeVar("Own", bound="Module", covariant=True)
Clause = tuple[str, str]  # an aspect of an op, and what happened to it


class Wiring(NamedTuple):
    """How values enter and leave the bodies of a fusion, call, loop or branch."""

    inlets: Sequence[tuple[int, Op]] = ()  # an operand's position, and the parameter that it becomes
    carried: Sequence[tuple[Op, Op]] = ()  # from one iteration to the next
    outlets: Sequence[Op] = ()


class Dialect(ABC, Generic[Own]):
    region_noun: ClassVar[str]
    top_regions_phrase: ClassVar[tuple[str, str]]  # a noun for `top_regions`, and what they have in common
    how_to_dump: ClassVar[str]
    # An op keeps its name from pass to pass, and its text says all about it. MLIR's printer renumbers and abbreviates.
    has_stable_names: ClassVar[bool]
    # Bodies are written inside their op and end in a terminator, where HLO calls them by name and marks a root.
    nests_regions: ClassVar[bool]

    def __init__(self, module: Own) -> None:
        self.module = module

    @property
    @abstractmethod
    def extension(self) -> str:
        """For a file that holds the module, without the dot."""

    @property
    @abstractmethod
    def is_ordered(self) -> bool:
        """Whether ops run in the order in which they are written."""

    @property
    @abstractmethod
    def outermost(self) -> Region:
        """The region that all others are reached from."""

    @abstractmethod
    def top_regions(self) -> list[Region]:
        """The entry, then the other functions, or the computations that the entry does not lead to."""

    @abstractmethod
    def regions_from(self, offset: int) -> Sequence[Region]:
        """In text order, at least all those that have an op at or after this offset."""

    @abstractmethod
    def caller_of(self, region: Region) -> Op | None:
        """The op that holds `region`, or the first that calls it."""

    @abstractmethod
    def callees(self, op: Op) -> Sequence[str]:
        """The names that `op` calls, defined or not."""

    def all_bodies(self) -> Mapping[Op, Sequence[Region]]:
        """`Module.bodies` of every op that has any."""
        return {op: op.regions for region in self.module.regions for op in region.ops if op.regions}

    @abstractmethod
    def missing_callees(self, op: Op) -> Sequence[str]:
        """Those of them that the module lacks."""

    @abstractmethod
    def wiring(self, op: Op, bodies: Sequence[Region]) -> Wiring:
        """Operands that are in no inlet go to the op itself, and without outlets its value comes from itself."""

    def inner_flows(self, region: Region) -> Sequence[tuple[Op, Op]]:
        """What feeds block arguments from within: yields and branches."""
        return ()

    def largest_result(self, op: Op) -> str:
        """The type of the largest array that it gives, where its language can tell; else all of its type."""
        return op.type

    @property
    def has_control_edges(self) -> bool:
        """Whether any op may have control predecessors."""
        return False

    def control_predecessors(self, op: Op) -> Sequence[str]:
        return ()

    def regions_naming(self, wanted: str) -> Iterable[Region]:
        """In text order, at least those in which an op's name or kind holds this lower-case text."""
        return self.module.regions

    def twin(self, region: Region) -> Region:
        """A region whose ops have the signatures of this one's, in their order. It is its own twin."""
        return region

    def reads_alike(self, region: Region, other: Region) -> bool:
        """Whether a glance shows the same ops under the same names, though their origins may differ."""
        return False

    @abstractmethod
    def signature(self, op: Op) -> int:
        """A hash of all that the op is, but for its name, operands, bodies and origin."""

    @abstractmethod
    def hint(self, op: Op) -> Hashable:
        """Where the op came from, which tells equal ops apart. It is false if nothing is known."""

    @abstractmethod
    def differences(self, op: Op, later: Module, partner: Op) -> list[Clause]:
        """What differs in its partner of a later module in this language, but for operands and bodies."""

    def settings(self) -> Mapping[str, str]:
        """The module's attributes, without those that differ from one compilation to the next."""
        return self.module.attributes
