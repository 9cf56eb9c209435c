"""Positions from Graphviz, which runs in a child process under a time limit."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from queue import LifoQueue
from typing import Any, NamedTuple

from ...device.worker import Worker, WorkerCrash, WorkerError
from .framing import Framing
from .geometry import BOW, CANVAS, Box, Layout, Pair, Point, size_of
from .ranks import Plan, plan_layout
from .rows import lay_out_in_rows
from .scene import READS_AT_ONCE, Arrow, ArrowKind, Item, ItemType, Scene
from .strips import fill_strips, without_strips

TIME_LIMIT = 6.0  # seconds
MARGIN = 10

# Last in, first out: the second child starts only when two layouts overlap.
_idle: LifoQueue[Worker] = LifoQueue()
for _ in range(2):
    _idle.put(Worker(f"{__package__}.engine"))


def warm_up() -> None:
    """Start the layout process now, so that the first picture does not wait for it."""
    worker = _idle.get()
    try:
        worker.start()
    finally:
        _idle.put(worker)


def run_graphviz(source: str, format: str, timeout: float) -> bytes:
    worker = _idle.get()
    try:
        with suppress(WorkerCrash):  # it may have been killed from outside, so a new child gets one more try
            return bytes(worker.call("render", source, format, timeout=timeout))
        return bytes(worker.call("render", source, format, timeout=timeout))
    finally:
        _idle.put(worker)


def lay_out(scene: Scene) -> Layout:
    """An overview that is too tall to be seen at once gets nodes of one line, if more of it then shows."""
    layout = _by_graphviz(scene)
    if not scene.view.grouped or layout.direction != "TB" or layout.height <= CANVAS[1]:
        return layout
    if len(scene.items) > READS_AT_ONCE or not any(item.type == "group" for item in scene.items.values()):
        return layout
    items = {key: replace(item, is_flat=bool(item.detail) and not item.note) for key, item in scene.items.items()}
    flat = _by_graphviz(replace(scene, items=items, view=replace(scene.view, direction="TB")))
    if flat.direction != "TB" or _share_in_view(flat) <= _share_in_view(layout):
        return layout
    scene.items = items
    return flat


def _share_in_view(layout: Layout) -> float:
    return min(1, CANVAS[0] / layout.width) * min(1, CANVAS[1] / layout.height)


def _by_graphviz(scene: Scene) -> Layout:
    """If Graphviz fails, the nodes are set in rows, and the caption says so."""
    if scene.is_list or not scene.arrows:
        return lay_out_in_rows(scene)
    try:
        placed = _placed(_Outline.of(without_strips(scene)))
    except WorkerError as error:
        scene.caption += f" (in plain rows, because Graphviz gave no layout: {error})"
        return lay_out_in_rows(scene)
    layout = replace(placed, boxes={**placed.boxes}, curves={**placed.curves})
    fill_strips(scene, layout)
    return layout


class _Outline(NamedTuple):
    """All that a layout depends on. A model's layers, and a dump's snapshots, often have one outline."""

    direction: str
    centre: str
    items: tuple[tuple[str, ItemType, str, bool, tuple[float, float]], ...]
    arrows: tuple[tuple[Pair, ArrowKind, bool], ...]

    @staticmethod
    def of(scene: Scene) -> "_Outline":
        items = tuple((key, item.type, item.parent, item.is_flat, size_of(item)) for key, item in scene.items.items())
        arrows = tuple((pair, arrow.kind, arrow.minor) for pair, arrow in scene.arrows.items())
        return _Outline(scene.view.direction, scene.homes.get(scene.view.around, ""), items, arrows)

    def scene(self) -> Scene:
        return Scene(
            Framing(around=self.centre, direction=self.direction),
            items={key: Item(type, "", parent=at, is_flat=flat, size=size) for key, type, at, flat, size in self.items},
            arrows={pair: Arrow(kind, minor=minor) for pair, kind, minor in self.arrows},
            homes={self.centre: self.centre},
        )


@lru_cache(maxsize=64)
def _placed(outline: _Outline) -> Layout:
    from .dot import layout_source

    scene = outline.scene()
    plan = plan_layout(scene)
    return _read(json.loads(run_graphviz(layout_source(scene, plan), "json0", TIME_LIMIT)), scene, plan)


def _read(result: dict[str, Any], scene: Scene, plan: Plan) -> Layout:
    left, bottom, right, top = map(float, result["bb"].split(","))

    if len(plan.edges) < len(scene.arrows) and plan.direction == "TB":
        left, right = left - BOW * 0.75, right + BOW * 0.75

    def point(text: str) -> Point:
        x, y = text.split(",")
        return float(x) - left + MARGIN, top - float(y) + MARGIN

    layout = Layout(right - left + 2 * MARGIN, top - bottom + 2 * MARGIN, {}, plan.direction)
    for found in result["objects"]:
        if found["name"].startswith("cluster_"):
            x0, y0, x1, y1 = map(float, found["bb"].split(","))
            layout.boxes[found["name"].removeprefix("cluster_")] = Box(*point(f"{x0},{y1}"), x1 - x0, y1 - y0)
        else:
            (x, y), width, height = point(found["pos"]), float(found["width"]) * 72, float(found["height"]) * 72
            layout.boxes[found["name"]] = Box(x - width / 2, y - height / 2, width, height)
    for found in result.get("edges", ()):
        source, target = found["id"].split()
        points = [point(text) for text in found.get("pos", "").partition(";")[0].split()]
        if len(points) >= 4:
            layout.curves[source, target] = points[::-1] if scene.arrows[source, target].kind == "back" else points
    return layout
