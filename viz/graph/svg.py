"""A laid-out scene as SVG. Its colours and fonts come from graph.css."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import hypot, log10

from ..picture import element, label, tooltip
from .geometry import (
    BOW,
    LINE,
    NAME_SIZE,
    PADDING,
    TOGGLE,
    Box,
    Layout,
    Pair,
    Point,
    is_one_line,
    rest_of_line,
    text_width,
    texts_of,
)
from .labels import listed
from .scene import Arrow, Item, Scene

_HEAD = 6  # the length of an arrowhead
_FAR = 100


def scene_markup(scene: Scene, layout: Layout, classes: Mapping[str, str] | None = None) -> str:
    """Clusters, then arrows, then nodes, so that each lies on the one before. `classes` adds to an item's own."""
    nodes = {
        key: _node(key, item, layout.boxes[key], (classes or {}).get(key, "")) for key, item in scene.items.items()
    }
    clusters = [nodes.pop(key) for key, item in scene.items.items() if item.type == "cluster"]
    arrows = [_arrow(pair, arrow, layout) for pair, arrow in scene.arrows.items()]
    return "".join((*clusters, *arrows, *nodes.values()))


def title_of(item: Item) -> str:
    folded = ["folded in:", *listed(list(item.folded.values()))] if item.folded else []
    return "\n".join((item.title or item.name, *folded))


def free_curve(pair: Pair, layout: Layout) -> list[Point]:
    """A curve between the facing sides of two boxes, which takes no notice of other nodes."""
    source, target, direction = layout.boxes[pair[0]], layout.boxes[pair[1]], layout.direction
    (x0, y0), (x1, y1) = source.centre, target.centre
    apart_across = abs(x1 - x0) > (source.width + target.width) / 2
    apart_down = abs(y1 - y0) > (source.height + target.height) / 2
    # A long way along the flow bows out to one side, where it crosses fewer nodes.
    if direction == "TB" and abs(y1 - y0) > _FAR and abs(x1 - x0) < abs(y1 - y0):
        side = 1 if x1 >= x0 else -1
        x0, x1 = x0 + side * source.width / 2, x1 + side * target.width / 2
        bow = side * (max(side * x0, side * x1) + min(BOW, abs(y1 - y0) / 4))
        bow = min(max(bow, 0), layout.width)
        return [(x0, y0), (bow, y0), (bow, y1), (x1, y1)]
    if apart_down and not (direction == "LR" and apart_across):
        sign = 1 if y1 > y0 else -1
        y0, y1 = y0 + sign * source.height / 2, y1 - sign * target.height / 2
        return [(x0, y0), (x0, (y0 + y1) / 2), (x1, (y0 + y1) / 2), (x1, y1)]
    sign = 1 if x1 > x0 else -1
    x0, x1 = x0 + sign * source.width / 2, x1 - sign * target.width / 2
    return [(x0, y0), ((x0 + x1) / 2, y0), ((x0 + x1) / 2, y1), (x1, y1)]


def curve_markup(points: Sequence[Point], width: float | None = None) -> str:
    """The path, which stops short of its end, and the arrowhead that finishes it."""
    x, y = points[-1]
    before = next((point for point in points[-2::-1] if hypot(x - point[0], y - point[1]) > 2), (x, y - 1))
    length = hypot(x - before[0], y - before[1])
    dx, dy = (x - before[0]) / length * _HEAD, (y - before[1]) / length * _HEAD
    (control_x, control_y), base = points[-2], (x - dx, y - dy)
    control = (control_x, control_y) if hypot(x - control_x, y - control_y) > _HEAD else base
    spread = 0.42 + (width or 0) / 14
    head = [(x, y), (base[0] - dy * spread, base[1] + dx * spread), (base[0] + dy * spread, base[1] - dx * spread)]
    path = f"M{_points(points[:1])}C{_points([*points[1:-2], control, base])}"
    return element("path", d=path, stroke_width=width) + element("polygon", points=_points(head))


_curve_again = lru_cache(maxsize=4096)(curve_markup)  # drawings of one outline have the same curves


def _node(key: str, item: Item, box: Box, extra: str) -> str:
    name, tag, note, detail, place = texts_of(item)
    x, y, width, height = (round(value, 1) for value in box)
    is_small = not detail and not is_one_line(item)
    corner = 9 if item.type == "stub" or "parameter" in item.classes else 4
    baseline = y + (13.5 if is_small else 15)
    parts = [element("rect", class_="box", x=x, y=y, width=width, height=height, rx=corner)]
    parts.append(label(name, x + PADDING, baseline, class_="name"))
    after_name = x + PADDING + text_width(f"{name} ", NAME_SIZE)
    if is_one_line(item):
        after_tag = after_name + text_width(tag and f"{tag} ", NAME_SIZE)
        parts.append(label(rest_of_line(item), after_tag, baseline, class_="detail"))
    else:
        last = baseline + LINE * (1 + bool(note))
        parts += [label(note, x + PADDING, baseline + LINE, class_="alias")] if note else []
        parts.append(label(detail, x + PADDING, last, class_="detail"))
        parts += [label(place, x + width - PADDING, last, class_="place")] if place else []
    if tag:
        parts.append(label(tag, after_name, baseline, class_="count" if item.count > 1 else "folded"))
    if item.count > 1:
        parts.append(element("path", class_="stack", d=_stack(x, y, width, height)))
    parts.append(tooltip(title_of(item)))
    if item.open:
        parts.append(_toggle(x + width - TOGGLE - 5, baseline - 9.3, item.closes))
    words = ["node", item.type, *item.classes, "openable" * bool(item.open), "small" * is_small, extra]
    return element("g", *parts, class_=" ".join(filter(None, words)), data_node=key, data_op=item.op or None)


def _stack(x: float, y: float, width: float, height: float) -> str:
    """The corners of two more cards behind a box."""
    return "".join(
        f"M{x + shift + 3:.1f},{y + height + shift:.1f}h{width - 7:.1f}q4,0 4,-4v{7 - height:.1f}" for shift in (2.5, 5)
    )


def _toggle(x: float, y: float, closes: bool) -> str:
    sign = f"M{x + 2.5:.1f},{y + 5.5:.1f}h6" + ("" if closes else "m-3,-3v6")
    square = element("rect", x=x, y=y, width=TOGGLE, height=TOGGLE, rx=2)
    return element("g", square, element("path", d=sign), class_="toggle")


def _arrow(pair: Pair, arrow: Arrow, layout: Layout) -> str:
    points = layout.curves.get(pair) or free_curve(pair, layout)
    is_near = layout.direction == "rows" and hypot(points[0][0] - points[-1][0], points[0][1] - points[-1][1]) < 40
    words = ["edge", arrow.kind, "" if pair in layout.curves or is_near else "cut"]
    width = round(1 + min(2.0, log10(arrow.count) * 0.7), 1) if arrow.count > 1 and not arrow.minor else None
    title = tooltip(f"{arrow.count:,} operands") if arrow.count > 1 else ""
    classes = " ".join(filter(None, words))
    return element(
        "g", _curve_again(tuple(points), width), title, class_=classes, data_source=pair[0], data_target=pair[1]
    )


def _points(points: Sequence[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
