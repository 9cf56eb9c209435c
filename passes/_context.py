"""What a pass may ask for while it runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from threading import Event, RLock
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from ..analysis.user_names import UserNames
from ..ir import Cancelled, File, Module, Program, Provenance, Snapshot, Source, Trace
from ..ir.user_code import UserCode

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Progress(NamedTuple):
    message: str
    done: int = 0
    total: int = 0  # 0 if unknown
    so_far: Trace | None = None  # results to show while the rest are worked out


class _Memo(NamedTuple):
    module: Module | None
    latest: dict[object, tuple[object, Any]]  # by function: what it was asked, and what it answered
    locks: dict[object, RLock]


def shared(
    work: Callable[Concatenate[Context, Arguments], Result],
) -> Callable[Concatenate[Context, Arguments], Result]:
    """For costly work that several passes need. Its last answer is kept as long as a context of that module is."""

    @wraps(work)
    def remembered(context: Context, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        asked = context.source, context.program, context.snapshot, tuple(context.attachments), arguments, named
        _, latest, locks = context._memo
        if (known := latest.get(work)) is None or known[0] != asked:
            with locks.setdefault(work, RLock()):  # the app's jobs run side by side, and one of them is enough
                if (known := latest.get(work)) is None or known[0] != asked:
                    known = latest[work] = asked, work(context, *arguments, **named)
        return cast(Result, known[1])

    return remembered


@dataclass(frozen=True, eq=False)
class Context:
    """A module, and all else that is known about it."""

    module: Module
    source: Source | None = None
    program: Program | None = None
    snapshot: Snapshot | None = None  # None once a pass or an edit has changed the module
    attachments: Sequence[File] = ()  # profiles, recordings, logs and source files that the user named
    against: Context | None = None  # the other side of a comparison
    on_progress: Callable[[Progress], None] = lambda progress: None
    cancel: Event = field(default_factory=Event)
    text_provenance: Provenance = "recorded"  # simulated once one of our passes, or an edit, has written any of it
    is_final_by_default: bool = False  # nobody chose this snapshot, so `at_start` may leave it
    _give_way: Callable[[], None] = field(default=lambda: None, repr=False, kw_only=True)  # to more urgent work
    _memo: _Memo = field(default=_Memo(None, {}, {}), repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if self._memo.module is not self.module:  # `replace` hands it on, and it is of one module only
            object.__setattr__(self, "_memo", _Memo(self.module, {}, {}))

    @staticmethod
    def of(source: Source, module: str | None = None, at: str | int | None = None, *, final: bool = False) -> Context:
        """Without `at`, the snapshot is the program's start, or with `final` its last."""
        program = source.program(module)
        is_chosen = at not in (None, "")
        snapshot = program.snapshot(at) if is_chosen or final else program.start
        return Context(snapshot.load(), source, program, snapshot, is_final_by_default=final and not is_chosen)

    def at_start(self) -> Context:
        """Where a pass begins, for a context that was opened with `final`. A snapshot that was chosen stays."""
        if not (self.program and self.is_final_by_default and self.is_final):
            return self
        start = self.program.start
        return replace(self, module=start.load(), snapshot=start, is_final_by_default=False)

    def changed_to(self, module: Module, provenance: Provenance = "simulated") -> Context:
        """After a pass or an edit. The text stays the compiler's only while nothing else has had a hand in it."""
        if module is self.module:
            return self
        is_compilers = provenance == self.text_provenance == "recorded"
        return replace(self, module=module, snapshot=None, text_provenance="recorded" if is_compilers else "simulated")

    def quietly(self) -> Context:
        """For a run on the side, whose partial results must not show in place of the user's own."""
        return replace(self, on_progress=lambda progress: None)

    @property
    def is_final(self) -> bool:
        """Whether the module is the program's last, which its buffer assignment and thunks describe."""
        return self.program is not None and self.snapshot is self.program.final

    @property
    def offered_files(self) -> list[File]:
        """The files that came with the module, or lie next to it, without the user naming them."""
        return [*self.source.files, *self.source.beside] if self.source else []

    @property
    @shared
    def user_code(self) -> UserCode:
        own = self.program.files if self.program else ()
        as_written = self.program.snapshots[0].load if self.program and self.program.snapshots[1:] else None
        return UserCode(self.module, [*self.attachments, *own, *self.offered_files], as_written)

    @property
    @shared
    def user_names(self) -> UserNames:
        return UserNames(self.module, self.program.files if self.program else ())

    def report(self, message: str, done: int = 0, total: int = 0, so_far: Trace | None = None) -> None:
        """Show progress, and raise Cancelled if the user has stopped the run."""
        self._give_way()
        if self.cancel.is_set():
            raise Cancelled("The run was cancelled.")
        self.on_progress(Progress(message, done, total, so_far))
