"""Brackets, strings and comments in MLIR text."""

import re
from collections.abc import Iterator

from ..errors import PassLensError
from ..limits import MAX_BRACKET_DEPTH

STRING = r'"(?:[^"\\\n]++|\\.)*+"'
# Taking the rest of the line for an unclosed string keeps each quote from being scanned twice.
LOOSE_STRING = rf"{STRING}?"
COMMENT = r"//[^\n]*+"
NAME = r"[\w$.\-]++"
DOTTED = r"[A-Za-z_][\w$]*+(?:\.[\w$]++)++"
SYMBOL = rf"@(?:{NAME}|{STRING})"
RESULT = rf"%{NAME}(?::\d{{1,6}}+)?+"
NO_BRACKET = r"->|<=|(?<=\s)>="
SPLIT = r"//[ ]-----(?://|[ \t\r]*+(?:\n|\Z))"

_ELISION = re.compile(rf"{LOOSE_STRING}|(\.\.\.|…)")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


def _shallow_group(depth: int) -> str:
    inner = f"|{_shallow_group(depth - 1)}" if depth else ""
    return rf'[(\[{{<](?:[^\n"()\[\]{{}}<>/\-]++|{NO_BRACKET}|-|/(?!/)|{STRING}{inner})*+[)\]}}>]'


# Nearly every bracket closes on its line and holds few levels, and one match then skips it.
GROUP = _shallow_group(7)
ASSIGNMENT = rf'{RESULT}(?:\s*+,\s*+{RESULT}){{0,999}}+\s*+=\s*+(?:{DOTTED}|"{DOTTED}"\()'

_GROUP = re.compile(GROUP)
_BRACKET = re.compile(
    rf"{LOOSE_STRING}|(?P<stop>^{SPLIT}|^[ \t]*+{ASSIGNMENT})|{COMMENT}|{NO_BRACKET}|(?P<bracket>[(\[{{<>}}\])])",
    re.MULTILINE,
)
# A region is one long run of blanks in its op's own text, and is stepped over at once.
_OPAQUE = re.compile(rf"  ++|(?P<string>{LOOSE_STRING})|{NO_BRACKET}|(?P<group>[(\[{{<])")
_COMMENT = re.compile(rf"{LOOSE_STRING}|({COMMENT})")


class Unbalanced(Exception):
    """A bracket at `offset` has no partner. Reading can go on at `resume`."""

    def __init__(self, offset: int, message: str, resume: int) -> None:
        super().__init__(message)
        self.offset, self.message, self.resume = offset, message, resume


def require_depth(depth: int) -> None:
    if depth > MAX_BRACKET_DEPTH:
        raise PassLensError(f"Brackets nest deeper than the limit of {MAX_BRACKET_DEPTH} (nesting depth of brackets).")


def skip_group(text: str, position: int) -> int:
    """The offset after the bracket that closes the one at `position`."""
    shallow = _GROUP.match(text, position)
    return shallow.end() if shallow else match_brackets(text, position)


def match_brackets(text: str, position: int) -> int:
    """As `skip_group`, and also checks that each bracket is closed by its own kind."""
    expected: list[str] = []
    resume = len(text)
    for token in _BRACKET.finditer(text, position):
        if token.lastgroup == "stop":  # one unclosed bracket must not swallow the ops after it
            resume = token.start() - 1
            break
        if token.lastgroup != "bracket":
            continue
        bracket = token[0]
        if bracket in _CLOSERS:
            expected.append(_CLOSERS[bracket])
            require_depth(len(expected))
        elif not expected:
            continue
        elif bracket == expected[-1]:
            expected.pop()
            if not expected:
                return token.end()
        elif bracket != ">":
            closes_region = bracket == "}" and "}" not in expected and _starts_line(text, token.start())
            if closes_region:
                resume = token.start()
                break
            line_end = text.find("\n", token.end())
            message = f"expected '{expected[-1]}', found '{bracket}'"
            raise Unbalanced(token.start(), message, len(text) if line_end < 0 else line_end)
    raise Unbalanced(position, f"this '{text[position]}' is never closed", resume)


def _starts_line(text: str, position: int) -> bool:
    return not text[text.rfind("\n", 0, position) + 1 : position].strip()


def without_comments(text: str) -> str:
    """The text with spaces in place of its comments, so that offsets stay."""
    if "//" not in text:
        return text
    return _COMMENT.sub(lambda found: " " * len(found[0]) if found[1] else found[0], text)


def find_elision(text: str) -> int | None:
    """The offset of a `...` that stands for text left out."""
    return next((found.start() for found in _ELISION.finditer(text) if found[1]), None)


def outline(text: str) -> str:
    """The text with `_` for whatever its brackets and strings hold, so that a search sees the top level alone."""
    pieces, position, search_from = [], 0, 0
    while token := _OPAQUE.search(text, search_from):
        start, search_from = token.span()
        if token.lastgroup == "group":
            try:
                search_from = skip_group(text, start)
            except Unbalanced:
                search_from = len(text)
        if token.lastgroup and search_from - start > 2:
            pieces += [text[position : start + 1], "_" * (search_from - start - 2)]
            position = search_from - 1
    return "".join(pieces) + text[position:]


def comma_spans(text: str) -> Iterator[tuple[int, int]]:
    """The stripped, non-empty spans between top-level commas."""
    start = 0
    for piece in outline(text).split(","):
        if stripped := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            yield first, first + len(stripped)
        start += len(piece) + 1


def split_commas(text: str) -> list[str]:
    return [text[start:end] for start, end in comma_spans(text)]
