"""Each snapshot against the one before it, remembered so that a second question is quick."""

from collections import Counter, OrderedDict
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from threading import Lock
from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

from ...ir import ARGUMENT, PassLensError, Program, Snapshot
from ...ir.dumps import Stage
from ...ir.dumps.patch import DiffSide
from ...ir.second_core import on_two_cores
from .flow import Flow
from .modules import diff_flows
from .result import Diff

_MOST_BYTES = 256 * 2**20
_BYTES_PER_RECORD = 300
_LONG_STEP_BYTES = 2 * 2**20
_MOST_AHEAD = 16


class StepResult(NamedTuple):
    """A snapshot's counts and its diff against the one before."""

    diff: Diff
    op_counts: Mapping[str, int]
    problem: str = ""  # why the snapshot, or the one before, could not be read


class _Cache:
    """The most recently used results, up to a total size. They go when their snapshot does."""

    def __init__(self) -> None:
        self._results: WeakKeyDictionary[Snapshot, StepResult] = WeakKeyDictionary()
        self._sizes: OrderedDict[ref[Snapshot], int] = OrderedDict()
        self._total = 0
        self._lock = Lock()

    def get(self, snapshot: Snapshot) -> StepResult | None:
        with self._lock:
            if (found := self._results.get(snapshot)) is not None:
                self._sizes.move_to_end(ref(snapshot))
            return found

    def put(self, snapshot: Snapshot, result: StepResult) -> None:
        diff = result.diff
        size = len(diff.kept) + _BYTES_PER_RECORD * (diff.size + len(diff.renamed) + len(diff.cloned) + 10)
        with self._lock:
            self._total += size - self._sizes.pop(ref(snapshot), 0)
            self._results[snapshot], self._sizes[ref(snapshot)] = result, size
            while self._total > _MOST_BYTES and len(self._sizes) > 1:
                oldest, freed = self._sizes.popitem(last=False)
                self._total -= freed
                if alive := oldest():
                    del self._results[alive]


_cache = _Cache()


class Stepper:
    """Diffs neighbouring snapshots in either direction, holding no more than the last two."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._flows: dict[int, Flow] = {}

    def result(self, index: int) -> StepResult:
        snapshot = self.program.snapshot(index)
        result = _cache.get(snapshot)
        if result is None:
            result = self._compute(index)
            _cache.put(snapshot, result)
        return result

    def results(self, indices: Sequence[int]) -> Iterator[StepResult]:
        snapshots = [self.program.snapshots[index] for index in indices]
        unknown = [each for each in snapshots if _cache.get(each) is None]
        is_long = any(isinstance(each, Stage) and each.file and each.file.size > _LONG_STEP_BYTES for each in unknown)
        for snapshot, result in zip(snapshots, on_two_cores(self.result, indices, is_long=is_long), strict=True):
            _cache.put(snapshot, result)  # it may be the fork's
            yield result

    def results_back_from(self, index: int) -> Generator[StepResult, None, None]:
        """Down to snapshot 1, and never far ahead of a caller who may stop."""
        for first in range(index, 0, -_MOST_AHEAD):
            yield from self.results(range(first, max(first - _MOST_AHEAD, 0), -1))

    def flow(self, index: int) -> Flow:
        if index not in self._flows:
            self._flows = {at: flow for at, flow in self._flows.items() if abs(at - index) == 1}
            snapshot = self.program.snapshots[index]
            module = snapshot.load()
            if module.partial and len(self.program.snapshots) > 1 and not isinstance(snapshot, DiffSide):
                raise PassLensError(
                    f"{snapshot.label} is cut short, so what it lacks is unknown. Dump again, and let the compile end."
                )
            same = (flow for flow in self._flows.values() if flow.module.text == module.text)
            self._flows[index] = next(same, None) or Flow(module)
        return self._flows[index]

    def _compute(self, index: int) -> StepResult:
        counts: Mapping[str, int] = {}
        try:
            new = self.flow(index)
            counts = Counter([op.kind for op in new.by_name.values() if op.kind != ARGUMENT])
            old = self.flow(index - 1) if index else new
            return StepResult(diff_flows(old, new), counts)
        except PassLensError as error:
            # A compiler that crashes leaves half a file, and the rest of its dump is what the user came for.
            cause = str(error).partition("\n")[0]
            return StepResult(Diff(), counts, f"The snapshot before cannot be compared: {cause}" if counts else cause)


def step_results(program: Program) -> Iterator[tuple[Snapshot, StepResult]]:
    return zip(program.snapshots, Stepper(program).results(range(len(program.snapshots))), strict=True)


def step_diff(program: Program, index: int) -> Diff:
    """The snapshot against the one before; empty for the first."""
    result = Stepper(program).result(index)
    if result.problem:
        raise PassLensError(result.problem)
    # A copy, so that the name maps which the caller unfolds are not kept too.
    return replace(result.diff)


def follow(program: Program, name: str, start: int, end: int) -> str | None:
    """An op's name in another snapshot, or None if it is not there. Backwards, a clone leads to its original."""
    stepper = Stepper(program)
    current: str | None = name
    for index in range(start + 1, end + 1) if start < end else range(start, end, -1):
        diff = replace(stepper.result(index).diff)
        if current is not None:
            current = diff.forward.get(current) if start < end else diff.backward.get(current, diff.cloned.get(current))
        if current is None:
            break
    return current
