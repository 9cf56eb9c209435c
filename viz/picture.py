"""A pass's own pictures: a Plotly figure, an SVG drawing or grids, which follow the stepper and the selection.

Grids (`Grids` in viz/protocol/answers.py) are tensors given by their bases, from which the browser works out who
holds the element under the pointer.
In a figure, a point whose `customdata` begins `[op name, step index]` (either may be None) shares the selection.
So does an annotation whose `name` is an op's, if it has `captureevents`.
In a drawing, these attributes on any element are kept up by the browser:

    data-op="name"    a click selects the op; the element has class `selected` while it is
    data-step="3"     a click goes to that step; the element has class `current` while it is
    data-from="3"     shown from that step on
    data-until="5"    shown before that step only
    data-about="a b"  with those two: selecting one of these ops shows the element, as it is at its last step

A drawing is scaled to its pane, but never so far that its text is under 11 px, so keep it within `WIDTH`.
Colour drawings with classes, never with values, so that they follow the theme: `fill-C`, `tint-C` (a pale fill
with a coloured outline), `stroke-C` and `text-C` for each Colour C, and `muted`, `strong`, `mono`, `dashed`,
`frame` (a neutral box) and `rule` (a neutral line).
"""

import html
import re
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args

from ..ir import Provenance
from ..ir.trace import Colour
from .protocol.answers import Grids

# Okabe and Ito's colours, which stay apart for colour-blind readers, and a sequential scale.
PALETTE: dict[Colour, str] = {
    "blue": "#0072b2",
    "orange": "#e69f00",
    "green": "#009e73",
    "purple": "#cc79a7",
    "sky": "#56b4e9",
    "yellow": "#d4c61c",
    "red": "#d55e00",
    "grey": "#8a919c",
    "heat1": "#f2dc9b",
    "heat2": "#f5b75f",
    "heat3": "#ea8739",
    "heat4": "#cf512b",
    "heat5": "#9c1f38",
}

WIDTH, HEIGHT = 780, 400  # of a drawing that needs no scrolling on a laptop
CHARACTER = 7.0  # a letter's average width in a drawing, in the widest usual font

_NEEDS_CARE = re.compile(r"[^ !#-%(-;=?-~]")  # all but printable ASCII that is no markup
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Picture:
    """One of `svg`, `figure` and `grids`. It fills the main view, of about 1000 by 480 pixels on a laptop."""

    title: str  # two or three words, for its tab
    provenance: tuple[Provenance, ...]  # of the numbers in it
    svg: str = ""
    figure: Any = None  # a plotly Figure, or its dict; the page sets its fonts, background and grid colours
    caption: str = ""
    table: str = ""  # the title of the run's table that holds its numbers, if that is not its own title
    grids: Grids | None = None


def picture_problem(picture: object) -> str:
    """What is wrong with a picture that a pass gave, or ""."""
    if not isinstance(picture, Picture):
        return f"pictures() must give Picture, not {type(picture).__name__}"
    if bool(picture.svg) + (picture.figure is not None) + (picture.grids is not None) != 1:
        return f"the picture {picture.title!r} needs either svg or figure or grids"
    if isinstance(picture.provenance, str) or not set(picture.provenance) <= set(get_args(Provenance)):
        return f"the provenance of the picture {picture.title!r} must be a tuple of recorded, measured or simulated"
    return ""


def escape(text: object) -> str:
    """Users' text for an SVG attribute or text node."""
    plain = str(text)
    return html.escape(_NOT_XML.sub("\ufffd", plain)) if _NEEDS_CARE.search(plain) else plain


def plot_text(text: object) -> str:
    """Users' text for a Plotly label or hover text, which would otherwise read tags and `%{...}` in it."""
    return html.escape(str(text), quote=False).replace("%{", "%\u200b{")


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def element(tag: str, *children: str, **attributes: object) -> str:
    """An SVG element. Children are markup; `class_` and `data_op` become `class` and `data-op`; None is left out."""
    written = "".join([_attribute(key, value) for key, value in attributes.items() if value is not None])
    return f"<{tag}{written}>{''.join(children)}</{tag}>"


def _attribute(key: str, value: object) -> str:
    shown = round(value, 2) if isinstance(value, float) else value if type(value) is int else escape(value)
    return f' {_attribute_name(key)}="{shown}"'


@cache
def _attribute_name(key: str) -> str:
    return key.rstrip("_").replace("_", "-")


def label(text: object, x: float, y: float, **attributes: object) -> str:
    return element("text", escape(text), x=x, y=y, **attributes)


def tooltip(text: object) -> str:
    return element("title", escape(text))


def drawing(width: float, height: float, *children: str) -> str:
    box = f"0 0 {width:.0f} {height:.0f}"
    return element("svg", *children, xmlns="http://www.w3.org/2000/svg", viewBox=box, width=width, height=height)
