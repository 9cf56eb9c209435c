"""Inputs and outputs as two columns, as tall as their bytes, joined by the pairings so far."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....ir import Role
from ....ir.units import format_bytes
from ....passes.alias import SHARING, Aliasing, Buffer
from ....passes.alias.present import ROLES
from ...picture import HEIGHT, WIDTH, clip, drawing, element, label, tooltip
from ...shortening import Siblings
from .rows import Family, families, name_of

_TOP, _BAR = 30, 12
_LEFT, _RIGHT = 290, WIDTH - 290 - _BAR  # the left edges of the inputs' and the outputs' bars
_LINE, _GAP, _THINNEST, _TALLEST = 31, 5, 2.0, 130  # a row has two lines of text
_MOST_STRANDS, _MOST_TOTALS, _LONGEST_NAME = 6, 200, 42
_STATUS = {
    "existing": "aliased",
    "paired": "reuses",
    "if-donated": "if donated",
    "unpaired": "new memory",
    "wasted": "donation wasted",
    "left-over": "left over",
    "invalid": "invalid",
}


class _Row(NamedTuple):
    family: Family
    buffers: Sequence[Buffer]
    middle: float = 0
    height: float = 0

    @property
    def size(self) -> int:
        return sum(buffer.size for buffer in self.buffers)


def draw(aliasing: Aliasing) -> str:
    grouped = families(aliasing)
    inputs, outputs = _input_rows(grouped), _output_rows(grouped)
    scale = _scale(inputs, outputs)
    (inputs, left_end), (outputs, right_end) = _stacked(inputs, scale), _stacked(outputs, scale)
    siblings = Siblings(name_of(row.buffers)[0] for row in (*inputs, *outputs))
    sources = {buffer: row for row in inputs for buffer in row.buffers}
    ribbons = [_ribbon(sources[source], row, _LEFT + _BAR) for row in outputs if (source := row.family[0].input)]
    return drawing(
        WIDTH,
        max(left_end, right_end) + 2,
        *_heading(aliasing, _LEFT + _BAR),
        *ribbons,
        *(_input(row, siblings) for row in inputs),
        *(_output(row, siblings) for row in outputs),
    )


def _input_rows(grouped: Sequence[Family]) -> list[_Row]:
    rows, seen = [], set()
    for family in grouped:
        # An invalid header can name one input twice.
        buffers = [member.input for member in family if member.input and member.input not in seen]
        seen.update(buffers)
        if buffers:
            rows.append(_Row(family, buffers))
    return sorted(rows, key=lambda row: row.buffers[0].donor)


def _output_rows(grouped: Sequence[Family]) -> list[_Row]:
    rows = [_Row(family, [member.output for member in family if member.output]) for family in grouped]
    return sorted((row for row in rows if row.buffers), key=lambda row: row.buffers[0].index)


def _scale(*columns: Sequence[_Row]) -> float:
    """Pixels per byte: as many as let both columns fit the pane, or a fixed scale where they must scroll anyway."""
    largest = max((row.size for column in columns for row in column), default=0) or 1
    may_fit = all(len(column) * _LINE <= HEIGHT for column in columns)
    for tallest in range(_TALLEST, _LINE, -1) if may_fit else ():
        if all(_stacked(column, tallest / largest)[1] <= HEIGHT for column in columns):
            return tallest / largest
    return 1.5 * _LINE / largest


def _stacked(rows: Sequence[_Row], scale: float) -> tuple[list[_Row], float]:
    placed, top = [], float(_TOP)
    for row in rows:
        height = max(row.size * scale, _THINNEST)
        slot = max(height, _LINE)
        placed.append(row._replace(middle=top + slot / 2, height=height))
        top += slot + _GAP
    return placed, top


def _heading(aliasing: Aliasing, left: float) -> Iterator[str]:
    for text, buffers, x, anchor in (
        ("Inputs", aliasing.interface.inputs, _LEFT - 8, "end"),
        ("Outputs", aliasing.interface.outputs, _RIGHT + _BAR + 8, "start"),
    ):
        total = format_bytes(sum(buffer.size for buffer in buffers))
        yield label(f"{text} · {total}", x, 16, class_="muted", text_anchor=anchor)
    saved = possible = 0
    totals = []
    for k, entry in enumerate(aliasing.entries):
        if entry.state in SHARING:
            saved += entry.size
            possible += entry.size if entry.state == "if-donated" else 0
            totals.append((k, f"{format_bytes(saved)} saved" + (" if donated" if possible else "")))
    totals = totals[::-1][:: len(totals) // _MOST_TOTALS + 1][::-1]
    middle, starts = (left + _RIGHT) / 2, [*(k for k, _ in totals), None]
    yield label("nothing saved", middle, 16, class_="muted", text_anchor="middle", data_until=starts[0])
    for (k, text), until in zip(totals, starts[1:], strict=True):
        yield label(text, middle, 16, class_="strong", text_anchor="middle", data_from=k, data_until=until)


def _ribbon(source: _Row, target: _Row, left: float) -> str:
    """A family's ribbon is a few strands, so that it fills as its steps go by."""
    members, role = target.family, _role(target)
    count = max(1, min(len(members), _MOST_STRANDS, int(target.height // 4)))
    bend, strands = (left + _RIGHT) / 2, []
    for k in range(count):
        member = members[k * len(members) // count]
        a, b = (source.middle + source.height * (edge / count - 0.5) for edge in (k, k + 1))
        c, d = (target.middle + target.height * (edge / count - 0.5) for edge in (k, k + 1))
        outline = f"M{left},{a:.1f}C{bend},{a:.1f} {bend},{c:.1f} {_RIGHT},{c:.1f}"
        outline += f"V{d:.1f}C{bend},{d:.1f} {bend},{b:.1f} {left},{b:.1f}Z"
        style = f"tint-{role.colour}" + (" dashed" if member.state in ("if-donated", "invalid") else "")
        hint = tooltip(member.entry.message if member.entry else "")
        strands.append(element("path", hint, d=outline, class_=style, data_from=member.step, data_step=member.step))
    return "".join(strands)


def _name(row: _Row, siblings: Siblings) -> str:
    name, more = name_of(row.buffers)
    return siblings.shorten(name, _LONGEST_NAME - len(more)) + more


def _facts(row: _Row) -> str:
    return f"{format_bytes(row.size)} · {_shape(row)}"


def _input(row: _Row, siblings: Siblings) -> str:
    texts = [
        label(_name(row, siblings), _LEFT - 8, row.middle - 3, text_anchor="end"),
        label(_facts(row), _LEFT - 8, row.middle + 12, class_="muted", text_anchor="end"),
    ]
    is_alone = row.family[0].entry and not row.family[0].output
    return _node(row, _LEFT, texts) + (_status(row, _LEFT + _BAR + 6, row.middle + 4, "start") if is_alone else "")


def _output(row: _Row, siblings: Siblings) -> str:
    x = _RIGHT + _BAR + 8
    texts = [
        label(_name(row, siblings), x, row.middle - 3),
        label(_facts(row), x, row.middle + 12, class_="muted"),
    ]
    return _node(row, _RIGHT, texts) + _status(row, WIDTH - 2, row.middle + 12, "end")


def _node(row: _Row, x: float, texts: Sequence[str]) -> str:
    box = {"x": x, "y": row.middle - row.height / 2, "width": _BAR, "height": row.height, "rx": 2}
    first, bars = row.family[0], [element("rect", **box, class_="fill-grey")]
    if first.entry:
        bars.append(element("rect", **box, class_=f"fill-{_role(row).colour}", data_from=first.step))
    more = f"\nand {len(row.buffers) - 8:,} more" if len(row.buffers) > 8 else ""
    hint = tooltip("\n".join(map(str, row.buffers[:8])) + more)
    return element("g", hint, *bars, *texts, data_op=row.buffers[0].op or None)


def _status(row: _Row, x: float, y: float, anchor: str) -> str:
    first, role = row.family[0], _role(row)
    words = label(f"{role.badge} {_STATUS[role.key]}", x, y, class_=f"text-{role.colour}", text_anchor=anchor)
    hint = tooltip(first.entry.message if first.entry else "")
    return element("g", hint, words, data_from=first.step, data_step=first.step)


def _role(row: _Row) -> Role:
    entry = row.family[0].entry
    return ROLES[entry.state if entry else "unpaired"]


def _shape(row: _Row) -> str:
    shapes = {buffer.shape for buffer in row.buffers}
    return clip(str(row.buffers[0].shape), 18) if len(shapes) == 1 else f"{len(shapes):,} shapes"
