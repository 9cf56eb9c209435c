"""All that the server holds: sources, modules and runs, in bounded caches that are filled again on demand."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

from ..ir import File, PassLensError, Source, Trace
from ..ir.inputs import open_attachments, open_files, open_path
from ..ir.inputs.archives import unpack
from ..ir.samples import find_sample
from ..passes import Context
from ..review.lessons import all_lessons
from ..review.resolver import Resolver, run_view
from ..review.saved import Review, review_at
from ..review.view import Revision, View
from ..viz.stage import Stage
from . import uploads
from .cache import ByteCache
from .copies import Change, Copies, Place
from .jobs import BackgroundJob
from .launch import LAUNCH

PATH_PREFIX = "path:"
# A large module is hundreds of thousands of live objects, which the default thresholds rescan again and again.
COLLECTION_THRESHOLDS = 50_000, 20, 20

_GIB = 1 << 30
# Rough weights: a parsed module per byte of its text, a step, and a run's pictures and cached drawings.
_MODULE_BYTES_PER_BYTE = 10
_STEP_BYTES = 1000
_RUN_BYTES = 8 << 20
_FILE_BYTES = 2000
# These bound the number of small inputs that are kept, as `_RUN_BYTES` does that of runs: to 128.
_CONTEXT_BYTES, _SOURCE_BYTES = 8 << 20, 2 << 20
_WORTH_COLLECTING = _GIB // 4


class StagedRun:
    """A pass on a module, running or finished. `version` grows whenever there is more to show."""

    def __init__(self, view: View, context: Context) -> None:
        self.job: BackgroundJob[Trace] | None = None
        if view.pass_name:
            self.job = BackgroundJob(context, partial(run_view, view))
        self.context = context
        self._shown: Trace | None = None
        self._staged: tuple[int, Stage] | None = None
        self._lock = Lock()

    def staged(self, refresh: bool = False) -> tuple[int, Stage]:
        """The version and its stage. They move on when asked to, so that one page's answers agree with each other."""
        with self._lock:
            trace = (self.job.value or self.job.so_far) if self.job else None
            if self._staged is None or (trace is not self._shown and (refresh or (self.job and self.job.value))):
                version = self._staged[0] + 1 if self._staged else 0
                self._shown = trace
                self._staged = version, Stage(self.context, trace)
            return self._staged

    def weight(self) -> int:
        steps = len(self._shown.steps) if self._shown else 0
        return steps * _STEP_BYTES + _RUN_BYTES


class Workspace(Resolver):
    def __init__(self) -> None:
        self.uploads = uploads.Uploads(16 * _GIB)
        self._copies = Copies()
        self._sources: ByteCache[Source] = ByteCache(_GIB // 4, _weigh_source)
        # Runs and jobs share their module with its context, so it is weighed there, and they go when that does.
        self._contexts: ByteCache[Context] = ByteCache(_GIB, _weigh_context, self._release)
        self._runs: ByteCache[StagedRun] = ByteCache(_GIB, StagedRun.weight)
        self._jobs: ByteCache[BackgroundJob[Any]] = ByteCache(_GIB, lambda job: _RUN_BYTES)
        self._uncollected = 0

    def _release(self, evicted: list[Context]) -> None:
        modules = {context.module for context in evicted}
        self._runs.drop_if(lambda run: run.context.module in modules)
        self._jobs.drop_if(lambda job: job.context.module in modules)
        self._uncollected += sum(map(_weigh_context, evicted))
        if self._uncollected > _WORTH_COLLECTING:
            # Ops and regions refer to each other, and the collector hardly ever looks at objects as old as these.
            self._uncollected = 0
            del modules, evicted[:]
            gc.collect()

    def source(self, reference: str, revision: Revision = ()) -> Source:
        if reference.startswith(uploads.PREFIX):
            return self._sources.get(reference, self.uploads.get(reference).open)
        if not reference.startswith(PATH_PREFIX):
            return self._sources.get(reference, lambda: open_path(path_of(reference), beside=False))
        place, digest = self._pin(reference, revision, is_opened=True)

        def read() -> Source:
            copied = self._copies.get(place, digest)
            return replace(open_files(copied.files, place.path.name, is_folder=copied.is_folder), beside=copied.beside)

        return self._sources.get((place, digest), read)

    def files(self, reference: str, revision: Revision = ()) -> Sequence[File]:
        if reference.startswith(uploads.PREFIX):
            return list(unpack(self.uploads.get(reference).files))
        if not reference.startswith(PATH_PREFIX):
            return open_attachments(path_of(reference))
        return unpack(self._copies.get(*self._pin(reference, revision, is_opened=False)).files, skip_damaged=True)

    def name_of(self, reference: str) -> str:
        if reference.startswith(uploads.PREFIX):
            return self.uploads.get(reference).name
        return Path(reference.partition(":")[2]).name

    def title_of(self, reference: str, among: Sequence[str]) -> str:
        """Its name, with its folder. Namesakes get as many folders as tell them apart, and uploads a number."""
        name = self.name_of(reference)
        namesakes = [each for each in among if self.name_of(each) == name]
        if not reference.startswith(PATH_PREFIX):
            return f"{name} ({namesakes.index(reference) + 1})" if len(namesakes) > 1 else name
        own = Path(reference.removeprefix(PATH_PREFIX)).parts
        others = [Path(each.partition(":")[2]).parts for each in namesakes if each != reference]
        depths = (depth for depth in range(2, len(own)) if all(other[-depth:] != own[-depth:] for other in others))
        return str(Path(*own[-next(depths, len(own)) :]))

    def context(self, view: View) -> Context:
        return self._contexts.get(view.inputs, lambda: Resolver.context(self, view))

    def trace(self, view: View) -> Trace:
        job = self.run(view, restart=True).job
        if job is None:
            raise PassLensError("No pass is chosen.")
        return job.result()

    def run(self, view: View, restart: bool = False) -> StagedRun:
        """With `restart`, a run that failed or was cancelled starts again."""
        key = replace(view, lesson="")
        context, found = self.context(key), self._runs.peek(key)  # which also keeps a watched module from eviction
        if restart and found and found.job and found.job.error:
            self._runs.drop(key)
        return self._runs.get(key, lambda: StagedRun(key, context))

    def job(
        self, name: str, view: View, work: Callable[[Context], Any], kind: type[BackgroundJob[Any]] = BackgroundJob
    ) -> BackgroundJob[Any]:
        """Other background work on a view. Work that its visitors had left starts again."""
        key = name, replace(view, lesson="")
        if (found := self._jobs.peek(key)) and found.status == "cancelled":
            self._jobs.drop(key)
        return self._jobs.get(key, lambda: kind(self.context(view), work))

    def revised(self, view: View, earlier: View | None = None) -> View:
        """The view with each path pinned: as it or the earlier view has it, or else as it is on disk now."""
        pins = dict((*(earlier.revision if earlier else ()), *view.revision))
        if view.against.startswith(PATH_PREFIX) and (review := review_at(path_of(view.against))):
            view = view.with_other_run(self.adopt(review).view)
        paths = _paths(view).items()
        return replace(view, revision=tuple((r, pins.get(r) or self._copies.take_or_recall(p)) for r, p in paths))

    def reopened(self, view: View, reference: str) -> View:
        """The view with this reference as it is on disk now, since the user has just named it."""
        if place := _paths(view).get(reference):
            return replace(view, revision=(*view.revision, (reference, self._copies.take(place))))
        return view

    def changes(self, view: View) -> dict[str, Change]:
        """Those of the view's paths that are no longer on disk as it shows them."""
        pins = dict(view.revision)
        found = {reference: self._copies.change(place, pins[reference]) for reference, place in _paths(view).items()}
        return {reference: change for reference, change in found.items() if change is not None}

    def _pin(self, reference: str, revision: Revision, is_opened: bool) -> tuple[Place, str]:
        """A note's view may name a path that the page's own view does not pin."""
        place = _place(reference, is_opened)
        return place, dict(revision).get(reference) or self._copies.latest(place)

    def adopt(self, review: Review) -> Review:
        """The review, with its inputs as uploads."""
        return review.renamed({reference: self.uploads.add(each) for reference, each in review.inputs.items()})


@cache
def workspace() -> Workspace:
    return Workspace()


def reference_to(path: str | Path) -> str:
    """A path that was given at launch, typed in, or named by a lesson."""
    text = str(path)
    return text if text.startswith("sample:") else PATH_PREFIX + str(Path(text).expanduser().absolute())


def path_of(reference: str) -> Path:
    """The one place where a reference becomes a path, and so the one place that says which paths may be opened."""
    if reference.startswith("sample:"):
        return find_sample(reference.removeprefix("sample:")).path
    if not reference.startswith(PATH_PREFIX) or "\0" in reference:
        raise PassLensError(
            f"The link names '{reference[:200]}', which is no sample, path or upload. Open your input from the menu."
        )
    path = Path(reference.removeprefix(PATH_PREFIX)).absolute()
    if LAUNCH.is_shared and not _is_given(path):
        raise PassLensError(
            "This server is shared, so it opens only the paths given at launch, and uploads. Upload the file instead."
        )
    return path


def _is_given(path: Path) -> bool:
    with suppress(OSError, RuntimeError):  # a loop of links
        return any(path.resolve().is_relative_to(root.resolve()) for root in _given_roots())
    return False


def _given_roots() -> Iterator[Path]:
    """The lessons' come last, since finding them reads every lesson file."""
    yield from (*LAUNCH.paths, *LAUNCH.attached)
    yield from (Path(each.source) for each in all_lessons(LAUNCH.lessons) if not each.source.startswith("sample:"))


def _paths(view: View) -> dict[str, Place]:
    named = (reference for reference in view.references if reference.startswith(PATH_PREFIX))
    return {reference: _place(reference, reference in (view.source, view.against)) for reference in named}


def _place(reference: str, is_opened: bool) -> Place:
    return Place(path_of(reference), with_beside=is_opened and not LAUNCH.is_shared)


def _weigh_source(source: Source) -> int:
    # Files are read on demand, but a log is kept whole once it has been split into snapshots.
    return len(source.files) * _FILE_BYTES + max((file.size for file in source.files), default=0) + _SOURCE_BYTES


def _weigh_context(context: Context) -> int:
    other = _weigh_context(context.against) if context.against else 0
    return len(context.module.text) * _MODULE_BYTES_PER_BYTE + other + _CONTEXT_BYTES
