"""Balanced brackets, strings and comments in HLO text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import PassLensError, Severity
from ..limits import MAX_BRACKET_DEPTH

NAME = r"[A-Za-z_0-9][\w.\-]*+"
# It never starts at an escaped quote, or a search would scan a line of those once for each.
STRING = r'"(?<!\\")(?:[^"\\\n]++|\\.)*+"'
# A block comment ends with its line at the latest, unless it is closed before the next one opens.
COMMENT = r"//[^\n]*+|/\*(?:[^*/]++|\*(?!/)|/(?!\*))*+\*/"
GAP = rf"(?:\s++|{COMMENT})*+"  # what may stand between any two tokens
SPACE = re.compile(GAP)
ELLIPSIS = re.compile(r"[\[(<]?(?:\.\.\.|…)")

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
NEXT_INSTRUCTION = rf"\n[ \t]*+(?:ROOT[ \t]++)?%?{NAME}[ \t]++=[ \t]++(?:\(|[a-z]\w*+\[)"
# The header's `origin_recovery_table` holds whole modules as strings.
_QUOTED_MODULE = r'"(?<!\\")\s*+HloModule (?:[^"\\]++|\\[\s\S])*+"'
_BRACKET = re.compile(
    rf"{_QUOTED_MODULE}|{STRING}|{COMMENT}|(?P<bracket>[(\[{{}}\])])|(?P<instruction>{NEXT_INSTRUCTION})"
)
_SEPARATOR = re.compile(rf"{STRING}|{COMMENT}|[(\[{{}}\]),]")
_COMMENT = re.compile(COMMENT)
INLINE_COMPUTATION = re.compile(rf"\{{{GAP}(?:ROOT\b{GAP})?%?{NAME}{GAP}={GAP}(?:\(|[a-z][\w\-]*+{GAP}[(\[])")
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {b"n": b"\n", b"t": b"\t", b"r": b"\r"}


class HloProblem(NamedTuple):
    offset: int
    severity: Severity
    message: str


class Unreadable(Exception):
    """Text at `offset` is not what the grammar expects. The reader reports it and goes on."""

    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset
        self.message = message


def skip_space(text: str, position: int) -> int:
    found = SPACE.match(text, position)
    return found.end() if found else position


def line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def skip_brackets(text: str, position: int) -> int:
    """The offset after the bracket that closes the one at `position`."""
    opened: list[int] = []
    search_from = position
    while token := _BRACKET.search(text, search_from):
        search_from = token.end()
        if token.lastgroup == "instruction":
            # Stopping here keeps one unclosed bracket from swallowing the rest of the module.
            if not INLINE_COMPUTATION.match(text, opened[-1]):
                break
            search_from = token.start() + 1
        elif token.lastgroup == "bracket":
            bracket = token[0]
            if bracket in _CLOSERS:
                opened.append(token.start())
                if len(opened) > MAX_BRACKET_DEPTH:
                    raise too_deep()
            elif bracket != (wanted := _CLOSERS[text[opened.pop()]]):
                raise Unreadable(token.start(), f"expected '{wanted}', found '{bracket}'")
            elif not opened:
                return token.end()
    raise Unreadable(position, f"this '{text[position]}' is never closed")


def too_deep() -> PassLensError:
    return PassLensError(f"Brackets nest deeper than the limit of {MAX_BRACKET_DEPTH} (nesting depth of brackets).")


def comma_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The spans between the commas that no bracket, string or comment holds."""
    depth = 0
    for token in _SEPARATOR.finditer(text, start, end):
        mark = token[0]
        if mark == "," and depth == 0:
            yield start, token.start()
            start = token.end()
        elif mark in ("(", "[", "{"):
            depth += 1
        elif mark in (")", "]", "}"):
            depth -= 1
    yield start, end


def split_commas(text: str) -> list[str]:
    """The stripped, non-empty pieces between top-level commas."""
    return [piece for start, end in comma_spans(text, 0, len(text)) if (piece := text[start:end].strip())]


def without_comments(text: str) -> str:
    """For text with no strings in it, such as a shape."""
    return _COMMENT.sub("", text) if "/" in text else text


def unquote(text: str) -> str:
    """The value of a C-escaped string. Text without quotes is returned as it is."""
    if len(text) < 2 or text[0] != '"' or text[-1] != '"':
        return text
    if "\\" not in (plain := text[1:-1].replace("\\'", "'")):  # as in `params[\'w\']`
        return plain
    return _ESCAPE.sub(_unescape, text[1:-1].encode(errors="replace")).decode(errors="replace")


def _unescape(escape: re.Match[bytes]) -> bytes:
    code = escape[1]
    if len(code) == 3:
        return bytes([int(code[1:], 16) if code.startswith(b"x") else int(code, 8)])
    return _ESCAPED.get(code, code)
