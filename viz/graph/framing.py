"""What to draw, as a token that fits in a URL."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass, fields, replace
from typing import Any

from ...ir import Module, Region

_LONGEST_TOKEN = 8000
_MOST_NAMES = 24


@dataclass(frozen=True)
class Framing:
    """Any name here may be stale. Its order of fields is the token's, so new ones go last."""

    region: str = ""  # "" is the entry
    around: str = ""  # the op whose neighbourhood is shown
    grouped: bool = False  # by scope, even if the region would fit
    group: tuple[str, ...] = ()  # the keys from the region down to a group
    opened: tuple[str, ...] = ()
    closed: tuple[str, ...] = ()  # ops that would be open by default
    pinned: str = ""  # an op that is drawn although it would be folded
    direction: str = ""  # held while ops open and close, so that the picture does not turn
    page: int = 0  # of the neighbours of `around`, or of the computations
    index: bool = False  # the computations that nothing calls

    @staticmethod
    def of(module: Module, region: Region) -> "Framing":
        return Framing("" if region is module.entry else region.name)

    @staticmethod
    def parse(token: str) -> "Framing":
        """A token that cannot be read is the default view."""
        try:
            values = json.loads(urlsafe_b64decode(token[:_LONGEST_TOKEN] + "==="))
        except (ValueError, RecursionError):
            return Framing()
        if not isinstance(values, list):
            return Framing()
        pairs = zip(fields(Framing), values, strict=False)
        return Framing(**{field.name: _checked(value, field.default) for field, value in pairs})

    @property
    def token(self) -> str:
        values = [value or 0 for value in vars(self).values()]
        while values and not values[-1]:
            values.pop()
        return urlsafe_b64encode(json.dumps(values, separators=(",", ":")).encode()).decode().rstrip("=")

    def opening(self, *names: str) -> "Framing":
        opened = (*(name for name in self.opened if name not in names), *names)[-_MOST_NAMES:]
        return replace(self, opened=opened, closed=tuple(name for name in self.closed if name not in names))

    def closing(self, name: str) -> "Framing":
        closed = (*(other for other in self.closed if other != name), name)[-_MOST_NAMES:]
        return replace(self, opened=tuple(other for other in self.opened if other != name), closed=closed)


def _checked(value: object, default: object) -> Any:
    if isinstance(value, list) and isinstance(default, tuple):
        return tuple(name for name in value if isinstance(name, str))[-_MOST_NAMES:]
    return value if type(value) is type(default) else default
