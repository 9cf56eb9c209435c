"""What a report holds of one run: all that its notes and findings point at, and the rest up to a bound."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

from ...analysis.diff import follow
from ...ir.second_core import on_two_cores
from ..protocol import routes
from ..protocol.answers import Drawing
from ..protocol.routes import Exchange
from ..protocol.sizes import PAGE_LINES, PAGE_ROWS, PAGE_STEPS
from ..stage import Stage
from ..stage.answers import ask
from .packing import Packed, packed

Item = TypeVar("Item")
Track = dict[int | None, str]  # one op's name in each snapshot that has it


class Spot(NamedTuple):
    """A place that a note, a finding or the opening view points at."""

    step: int | None = None
    op: str = ""
    graph: str = ""
    followed: bool = True  # whether the op stays selected from snapshot to snapshot


class Bounds(NamedTuple):
    markup: int  # once its drawings have this many characters, no other is begun
    ops: int
    pages: int  # of text, and of diff


class _Part(NamedTuple):
    answers: list[Packed]
    markup: int  # characters of a snapshot's drawings


# What is pointed at is held whatever these say. Drawings take most of a report's bytes, and of its time.
MOST_SNAPSHOTS = 150
MOST_SNAPSHOT_MARKUP = 8_000_000
_MOST_PARTS_ALONE = 12
_MOST_DRAWINGS = 24
_MOST_TABLE_PAGES = 20
_MODULE = Bounds(markup=500_000, ops=2500, pages=25)
_SNAPSHOT_POINTED_AT = Bounds(markup=50_000, ops=300, pages=25)
_OTHER_SNAPSHOT = Bounds(markup=0, ops=10, pages=10)


class Contents:
    def __init__(self, stage: Stage, spots: Iterable[Spot]) -> None:
        self._stage = stage
        self.answers: list[Packed] = []
        self._snapshot_markup = 0
        self._spots: dict[int | None, list[Spot]] = {None: []}
        for spot in dict.fromkeys(spots):
            self._spots.setdefault(stage.snapshot_step_at(spot.step), []).append(spot)
        snapshot_steps = [index for index, step in enumerate(stage.steps) if step.snapshot is not None]
        self.snapshot_steps = [
            snapshot_step
            for k, snapshot_step in enumerate(snapshot_steps)
            if k < MOST_SNAPSHOTS or snapshot_step in self._spots
        ]
        self.tracks = [
            self._track(snapshot_step, name, snapshot_steps)
            for snapshot_step, here in self._spots.items()
            for name in dict.fromkeys(spot.op for spot in here if spot.followed)
            if snapshot_steps and stage.module(snapshot_step).find(name)
        ]

    def part(self, snapshot_step: int | None) -> _Part:
        """The answers about one snapshot, or about the run and its module."""
        if snapshot_step is None:
            return _Part([*map(packed, chain(self._about_the_run(), self._answers_about(None, _MODULE)))], 0)
        bounds = _SNAPSHOT_POINTED_AT if snapshot_step in self._spots else _OTHER_SNAPSHOT
        answers = list(self._answers_about(snapshot_step, bounds))
        markup = sum(len(each.answer["svg"]) for each in answers if each.route == routes.GRAPH)
        return _Part([*map(packed, answers)], markup)

    def add(self, snapshot_step: int | None, part: _Part) -> None:
        if part.markup and not self._is_drawn(snapshot_step):  # made ahead, before the room ran out
            part = self.part(snapshot_step)
        self._snapshot_markup += part.markup
        self.answers += part.answers

    def _about_the_run(self) -> Iterator[Exchange]:
        stage, head = self._stage, self._stage.head()
        yield routes.RUN.request({"restart": True}).answered({"status": "done", "version": 0, "head": head})
        yield ask(stage, routes.PICTURES.request({}))
        for page in range(_pages(len(stage.steps), PAGE_STEPS)):
            yield ask(stage, routes.STEPS.request({"page": page}))
        for index in range(len(head["tables"])):
            for page in range(min(_pages(len(stage.table(index).rows), PAGE_ROWS), _MOST_TABLE_PAGES)):
                yield ask(stage, routes.TABLE.request({"index": index, "page": page}))

    def _is_drawn(self, snapshot_step: int | None) -> bool:
        return snapshot_step in self._spots or self._snapshot_markup < MOST_SNAPSHOT_MARKUP

    def _track(self, origin: int | None, name: str, snapshot_steps: Sequence[int]) -> Track:
        """Passes rename ops and reuse their names, so it goes by structure, outwards from where it was last seen."""
        stage, track = self._stage, {origin: name}
        start = stage.snapshot_index(origin)
        if start is None:
            return track
        places = sorted(
            ((stage.snapshot_index(f), f) for f in (None, *snapshot_steps)), key=lambda place: place[0] or 0
        )
        known = [(index, snapshot_step) for index, snapshot_step in places if index is not None]
        for way in ([p for p in known if p[0] >= start], [p for p in reversed(known) if p[0] < start]):
            seen_as, seen_in = name, start
            for index, snapshot_step in way:
                if (found := follow(stage.program, seen_as, seen_in, index)) is None:
                    break
                track[snapshot_step], seen_as, seen_in = found, found, index
        return track

    def _answers_about(self, snapshot_step: int | None, bounds: Bounds) -> Iterator[Exchange]:
        stage, module, spots = self._stage, self._stage.module(snapshot_step), self._spots.get(snapshot_step, [])

        def present(*groups: Iterable[str]) -> list[str]:
            return [name for name in dict.fromkeys(chain(*groups)) if module.find(name)]

        if snapshot_step is None:
            subjects = [name for step in stage.steps if step.snapshot is None for name in step.subjects[:1]]
        else:
            subjects = list(stage.steps[snapshot_step].subjects[: bounds.ops])
        # With no op selected, a step shows its first subject.
        pinned = present(spot.op or self._subject_of(spot.step) for spot in spots)
        required = present(pinned, (track[snapshot_step] for track in self.tracks if snapshot_step in track))
        views = [spot.graph for spot in spots if spot.graph]
        drawings: dict[str, Drawing] = {}
        if self._is_drawn(snapshot_step):
            drawings = self._drawings(snapshot_step, views, pinned, present(required, subjects), bounds.markup)
        for view, drawing in drawings.items():
            yield routes.GRAPH.request({"snapshotStep": snapshot_step, "view": view}).answered(drawing)
        drawn = (node["op"] for drawing in drawings.values() for node in drawing["nodes"].values() if node["op"])
        others = chain(present(subjects), drawn, (op.name for op in module.walk()))
        names = _bounded(required, others, bounds.ops)
        yield from (ask(stage, routes.OP.request({"snapshotStep": snapshot_step, "name": name})) for name in names)
        yield from self._text_answers(snapshot_step, required, names, bounds.pages)
        for page in range(min(_pages(stage.diff(snapshot_step, 0)["total"], PAGE_LINES), bounds.pages)):
            yield ask(stage, routes.DIFF.request({"snapshotStep": snapshot_step, "page": page}))

    def _subject_of(self, step: int | None) -> str:
        steps = self._stage.steps
        return next(iter(steps[step].subjects), "") if step is not None and 0 <= step < len(steps) else ""

    def _drawings(
        self, snapshot_step: int | None, views: Sequence[str], pinned: Sequence[str], wanted: Sequence[str], most: int
    ) -> dict[str, Drawing]:
        """By view, the opening one first."""
        drawings = {view: self._stage.drawing(snapshot_step, view, "") for view in ("", *views)}

        def draw_around(name: str) -> None:
            drawing = self._stage.drawing(snapshot_step, "", name)
            drawings.setdefault(drawing["view"], drawing)

        for name in pinned:
            if not any(node["op"] == name for each in drawings.values() for node in each["nodes"].values()):
                draw_around(name)
        for name in wanted:
            if _has_room(drawings, most) and not any(name in each["homes"] for each in drawings.values()):
                draw_around(name)
        for node in drawings[views[0] if views else ""]["nodes"].values():
            if node["open"] and _has_room(drawings, most):
                drawings[node["open"]] = self._stage.drawing(snapshot_step, node["open"], "")
        return drawings

    def _text_answers(
        self, snapshot_step: int | None, required: Sequence[str], names: Sequence[str], most: int
    ) -> Iterator[Exchange]:
        stage = self._stage
        modules = {"": stage.module(snapshot_step)}
        if snapshot_step is None and stage.trace and stage.trace.after.text != stage.trace.before.text:
            modules["after"] = stage.trace.after
        for side, module in modules.items():
            page_of = {name: (module.line(op) - 1) // PAGE_LINES for name in names if (op := module.find(name))}
            opening = stage.text(snapshot_step, side, 0)["start"] // PAGE_LINES
            needed = [0, opening, *(page_of[name] for name in required if name in page_of)]
            for page in _bounded(needed, chain(page_of.values(), range(_pages(len(module.lines), PAGE_LINES))), most):
                yield ask(stage, routes.TEXT.request({"snapshotStep": snapshot_step, "page": page, "side": side}))


def fill(runs: Sequence[Contents]) -> None:
    jobs = [(contents, step) for contents in runs for step in (None, *contents.snapshot_steps)]
    parts = on_two_cores(lambda job: job[0].part(job[1]), jobs, is_long=len(jobs) > _MOST_PARTS_ALONE)
    for (contents, step), part in zip(jobs, parts, strict=True):
        contents.add(step, part)


def _markup_of(drawings: Mapping[str, Drawing]) -> int:
    return sum(len(drawing["svg"]) for drawing in drawings.values())


def _has_room(drawings: Mapping[str, Drawing], most_markup: int) -> bool:
    return len(drawings) < _MOST_DRAWINGS and _markup_of(drawings) < most_markup


def _pages(rows: int, rows_a_page: int) -> int:
    """An empty list has one page too, which says so."""
    return max(-(-rows // rows_a_page), 1)


def _bounded(required: Iterable[Item], others: Iterable[Item], most: int) -> list[Item]:
    """All that are required, then others while there are fewer than `most`. Each once."""
    chosen = dict.fromkeys(required)
    for item in others:
        if len(chosen) >= most:
            break
        chosen.setdefault(item)
    return list(chosen)
