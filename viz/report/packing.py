"""Keeping a report small: what repeats is stored once, and the bulk is compressed. embedded.js undoes both."""

import gzip
import json
from base64 import b64encode
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ..protocol import routes
from ..protocol.routes import Exchange

_BULKY = (
    routes.GRAPH,
    routes.OP,
    routes.TEXT,
    routes.DIFF,
    routes.TABLE,
    routes.OVERVIEW,
    routes.LISTING,
    routes.STAGES,
)
_as_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_atom_as_json = lru_cache(maxsize=4096, typed=True)(_as_json)
_line_as_json = lru_cache(maxsize=1 << 14)(_as_json)


def compressed(text: str) -> str:
    return b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


class Packed(NamedTuple):
    """An answer that is ready for the store. Of a bulky one, each field and each row is JSON already."""

    route: str
    asked: Any
    answer: Any
    is_bulky: bool


def packed(exchange: Exchange) -> Packed:
    route, asked, answer = exchange
    if route not in _BULKY:
        return Packed(route.name, asked, answer, False)
    row_as_json = _line_as_json if route == routes.TEXT else _as_json
    fields = {
        key: [*map(row_as_json, value)] if key == "rows" else _field_as_json(value) for key, value in answer.items()
    }
    return Packed(route.name, asked, fields, True)


def _field_as_json(value: Any) -> str:
    return _atom_as_json(value) if value is None or isinstance(value, int) else _as_json(value)


class Store:
    """JSON values, one a line, each known by its line. Runs share their ops, and snapshots most of their text."""

    def __init__(self) -> None:
        self._lines: dict[str, int] = {}

    def keep_answers(self, answers: Iterable[Packed]) -> tuple[list[tuple[str, Any, Any]], int]:
        """The small answers stay readable in the file. The others are listed on one line of the store."""
        plain, stored = [], []
        for route, asked, answer, is_bulky in answers:
            if is_bulky:
                stored.append((route, asked, self._keep_fields(answer)))
            else:
                plain.append((route, asked, answer))
        return plain, self._lines.setdefault(_as_json(stored), len(self._lines))

    def _keep_fields(self, fields: Mapping[str, Any]) -> dict[str, int | list[int]]:
        lines, keep = self._lines, self._lines.setdefault
        return {
            key: [keep(row, len(lines)) for row in value] if key == "rows" else keep(value, len(lines))
            for key, value in fields.items()
        }

    def text(self) -> str:
        return "\n".join(self._lines)
