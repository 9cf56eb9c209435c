"""One model for HLO and MLIR: a module holds regions, and a region holds ops.

A module is a view of its text. Only a reader assigns to these objects; a pass edits the text and gets a new module.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from importlib import import_module
from itertools import islice
from types import MappingProxyType
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

from .dialect import Dialect
from .errors import Diagnostic, PassLensError
from .lines import Lines

Language = Literal["hlo", "mlir"]
Index = tuple[int, ...]

LANGUAGE_TITLES: Mapping[Language, str] = {"hlo": "XLA HLO", "mlir": "MLIR"}
Kind = TypeVar("Kind", bound="Module")

ARGUMENT = "argument"  # the kind of an MLIR block argument


class Use(NamedTuple):
    """An operand: the op that defines it, and the path written after `#` (a tuple element or a result number)."""

    name: str
    pick: Index = ()


class Frame(NamedTuple):
    """A place in the user's source."""

    file: str
    line: int
    column: int = 0
    function: str = ""


class Edit(NamedTuple):
    """Replace `module.text[start:end]` by `text`."""

    start: int
    end: int
    text: str


class Op:
    """An HLO instruction, an MLIR operation or an MLIR block argument. Ops compare by identity."""

    # Most ops have none of these, and a class default costs a 100,000-op module nothing.
    picks: tuple[Index, ...] = ()  # one per operand, or empty if no operand has a `#`
    regions: tuple[Region, ...] = ()  # nested MLIR regions; see Module.bodies for called ones
    literal: str = ""  # a constant's value, or the number of a parameter or block argument

    def __init__(
        self, label: str, kind: str, type: str, operands: tuple[str, ...], region: Region, start: int, end: int
    ) -> None:
        self.name = label  # unique in the module: the label, or `kind@nth`
        self.label = label  # as written, without `%`; empty if the op has no name
        self.kind = kind
        self.type = type  # the result type as text; empty if there is none or it is unknown
        self.operands = operands  # names; one that the module lacks is an undefined operand
        self.region = region
        self.start = start  # offsets in region.text; Module.span gives those in the module's text
        self.end = end

    @cached_property
    def attributes(self) -> Mapping[str, str]:
        """Each attribute's value as written."""
        return self.region.read_attributes(self)

    @cached_property
    def types(self) -> tuple[str, ...]:
        """One type per result. An HLO instruction has one result, which may be a tuple."""
        return (self.type,) if self.type else ()

    @property
    def uses(self) -> tuple[Use, ...]:
        return tuple(map(Use, self.operands, self.picks) if self.picks else map(Use, self.operands))

    @property
    def text(self) -> str:
        return self.region.text[self.start : self.end]

    def __repr__(self) -> str:
        return f"<Op {self.name} = {self.kind}>"


class Region:
    """An HLO computation or an MLIR region (its blocks in text order)."""

    parent: Op | None = None  # the MLIR op that holds it
    keyword: str = ""  # the word that introduces it there, such as `else`
    arguments: tuple[Op, ...] = ()  # MLIR block arguments, which are not among `ops`
    # The types written beside the operands that ops quoted by themselves, as in an error message, take from outside.
    inputs: Mapping[Use, str] = MappingProxyType({})

    def __init__(self, name: str, text: str) -> None:
        self.name = name  # unique in the module
        self.text = text  # what its ops' offsets refer to

    @cached_property
    def ops(self) -> tuple[Op, ...]:
        """In text order. A reader assigns this, or a subclass parses on demand."""
        return ()

    @property
    def op_count(self) -> int:
        return len(self.ops)

    @property
    def root(self) -> Op | None:
        """The op whose value the region gives: `ROOT`, or else the last."""
        return self.ops[-1] if self.ops else None

    @cached_property
    def by_name(self) -> Mapping[str, Op]:
        return {op.name: op for op in (*self.arguments, *self.ops)}

    def read_attributes(self, op: Op) -> Mapping[str, str]:
        return {}

    def __repr__(self) -> str:
        return f"<Region {self.name}>"


class Module(ABC):
    """A program. `text` holds every byte that was read, so it is also the printed form."""

    language: ClassVar[Language]

    name: str
    attributes: Mapping[str, str]  # of the HLO header, or of the first MLIR `module`
    regions: tuple[Region, ...]  # all of them, nested ones too, in text order
    entry: Region  # the HLO entry computation, or the body of the main MLIR function
    partial: bool = False  # cut short or holding a `...`: a pass must not answer from it
    is_excerpt: bool = False  # only the ops that an error message quotes, which is partial and yet nobody's mistake

    def __init__(self, text: str, notes: Sequence[Diagnostic] = ()) -> None:
        self.text = text
        self.notes = tuple(notes)  # repairs made before reading
        self.lines = Lines(text)
        self._mentioned: dict[str, bool] = {}

    @abstractmethod
    def walk(self) -> Iterator[Op]:
        """Every written op, in text order. Block arguments are not ops."""

    @abstractmethod
    def find(self, name: str) -> Op | None:
        """The op or block argument of this name."""

    @abstractmethod
    def users(self, op: Op) -> Sequence[Op]:
        """The ops that have `op` as an operand, each once, in text order."""

    @abstractmethod
    def bodies(self, op: Op) -> Sequence[Region]:
        """The regions that `op` holds or calls."""

    @abstractmethod
    def frames(self, op: Op) -> Sequence[Frame]:
        """Where `op` comes from in the user's source, the most telling frame first."""

    @abstractmethod
    def _problems(self) -> Iterable[Diagnostic]:
        """What the reader could not read or resolve."""

    @abstractmethod
    def reread(self, text: str) -> Module:
        """Another text in this module's language."""

    @property
    def dialect(self) -> Dialect[Module]:
        """What is special about its language. It is made anew, since a cycle would keep a large module alive."""
        return _dialect_type(self.language)(self)

    def as_(self, kind: type[Kind]) -> Kind:
        """This module, for code that reads one language only."""
        if not isinstance(self, kind):
            titles = LANGUAGE_TITLES[self.language], LANGUAGE_TITLES[kind.language]
            raise PassLensError(
                f"{self.name} is {titles[0]}, and this needs {titles[1]}. {self.way_to(kind.language)}".strip()
            )
        return self

    def if_(self, kind: type[Kind]) -> Kind | None:
        """As `as_`, for code that has nothing to say of another language."""
        return self if isinstance(self, kind) else None

    def becomes(self, language: Language) -> bool:
        """Whether it is in this language, or its compiler goes on to it."""
        return self.language == language or bool(self.way_to(language))

    def as_excerpt(self) -> Module:
        """For a reader. What the quoted ops use or call is missing, and that is no problem to report."""
        self.partial = self.is_excerpt = True
        self.diagnostics = self.notes
        return self

    def mentions(self, *words: str) -> bool:
        """Whether the text has any of these, which is a quick test for what the module lacks. It is asked often."""
        for word in words:
            if word not in self._mentioned:
                self._mentioned[word] = word in self.text
            if self._mentioned[word]:
                return True
        return False

    def origin(self, op: Op) -> str:
        """The framework's name for `op`, such as `jit(step)/layer3/attention/mul` or `params['w']`."""
        return ""

    def way_to(self, language: Language | None) -> str:
        """How a user gets this same program in another language, or "" if it never becomes that."""
        return ""

    def span(self, op: Op) -> tuple[int, int]:
        """The op's offsets in `text`."""
        return op.start, op.end

    def line(self, op: Op) -> int:
        return self.lines.number(self.span(op)[0])

    def op(self, name: str) -> Op:
        found = self.find(name) or self.find(name.removeprefix("%")) or self._nth(name)
        if found is None:
            from difflib import get_close_matches

            near = get_close_matches(name, [op.name for op in self.walk() if op.name[:2] == name[:2]][:5000])
            hint = f" Did you mean {' or '.join(near)}?" if near else " `passlens info --ops` lists them."
            raise PassLensError(f"Module {self.name} has no op named {name}.{hint}")
        return found

    def _nth(self, name: str) -> Op | None:
        """`kind@nth` also finds an op that has a name of its own."""
        kind, _, nth = name.rpartition("@")
        if not (kind and nth.isdecimal() and len(nth) < 10):
            return None
        return next(islice((op for op in self.walk() if op.kind == kind), int(nth), None), None)

    def operands(self, op: Op) -> list[Op]:
        """The ops that define `op`'s operands, in order, without undefined ones."""
        local = op.region.by_name
        return [found for name in op.operands if (found := local.get(name) or self._captured(name))]

    def _captured(self, name: str) -> Op | None:
        return self.find(name)

    def region(self, name: str) -> Region | None:
        return self._regions_by_name.get(name)

    def callers(self, region: Region) -> Sequence[Op]:
        """The ops that hold or call `region`."""
        return self._callers.get(region, ())

    @property
    def export_warning(self) -> str:
        """Why the compiler could not take this text back as it is, or ""."""
        return "The module is partial." if self.partial else ""

    @property
    def op_count(self) -> int:
        return sum(region.op_count for region in self.regions)

    @cached_property
    def op_counts(self) -> Mapping[str, int]:
        return dict(Counter(op.kind for op in self.walk()).most_common())

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Repairs and problems, by line. Asking for them reads every op."""
        return tuple(sorted((*self.notes, *self._problems()), key=lambda found: (found.line, found.column)))

    def edited(self, edits: Iterable[Edit]) -> Module:
        """A new module with these edits, which must not overlap. Every other byte stays."""
        pieces, position = [], 0
        for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
            if start < position:
                raise ValueError(f"edits overlap at offset {start}")
            pieces += [self.text[position:start], text]
            position = end
        edited = "".join([*pieces, self.text[position:]])
        return self if edited == self.text else self.reread(edited)

    @cached_property
    def _regions_by_name(self) -> dict[str, Region]:
        return {region.name: region for region in self.regions}

    @cached_property
    def _callers(self) -> dict[Region, list[Op]]:
        callers: dict[Region, list[Op]] = {}
        for op in self.walk():
            for region in self.bodies(op):
                callers.setdefault(region, []).append(op)
        return callers

    def __repr__(self) -> str:
        return f"<Module {self.name} ({self.language})>"


@cache
def _dialect_type(language: Language) -> type[Dialect[Any]]:
    found: type[Dialect[Any]] = getattr(
        import_module(f".{language}.dialect", __package__), f"{language.title()}Dialect"
    )
    return found
