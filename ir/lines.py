"""Offsets in a text as lines and columns."""

import re
from bisect import bisect_right
from functools import cached_property

from .errors import Diagnostic, Severity

_EXCERPT_REACH = 80


class Lines:
    """A text's lines, numbered from 1. The index is built on first use."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *map(re.Match.end, re.finditer("\n", self.text)), len(self.text) + 1]

    def __len__(self) -> int:
        return len(self._starts) - 1

    def number(self, offset: int) -> int:
        return min(bisect_right(self._starts, offset), len(self))

    def span(self, number: int) -> tuple[int, int]:
        """The offsets of a line, without its newline."""
        return self._starts[number - 1], self._starts[number] - 1

    def diagnostic(self, offset: int, severity: Severity, message: str) -> Diagnostic:
        number = self.number(offset)
        start, end = self.span(number)
        first = max(start, offset - _EXCERPT_REACH)
        excerpt = self.text[first : min(end, offset + _EXCERPT_REACH)].rstrip()
        return Diagnostic(number, offset - start + 1, severity, message, excerpt, offset - first + 1)
