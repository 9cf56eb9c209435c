"""The fast reader, for computations laid out as XLA prints them: one instruction a line, indented by two."""

import re
from functools import lru_cache
from sys import intern

from ..model import Op, Region
from .instructions import LITERAL_KINDS, Instruction, read_instruction
from .scan import INLINE_COMPUTATION, STRING, HloProblem, Unreadable

# Spelt-out classes match about twice as fast as \w and \s.
_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.\-]*+"
_LABEL = re.compile(rf"\n  (?:ROOT )?%?({_NAME}) = .*+(?<![{{,(=])")
_OPERAND = rf"(?:/\*index=[0-9]++\*/)?%?{_NAME}(?:#[0-9]{{1,9}})*+"
_SHAPE = r"[a-z][a-z0-9]*+\[[^ \n\]]*+\][^ \n]*+|\((?:[^()\n]++|\((?:[^()\n]++|\([^()\n]*+\))*+\))*+\)"
# Groups: ROOT, name, shape, opcode, then plain operands or a literal. A line for the general reader has only two.
_LINE = re.compile(
    rf"\n  (ROOT )?%?({_NAME}) = (?:({_SHAPE}) ([a-z][a-z0-9_\-]*+)"
    rf'\((?:({_OPERAND}(?:, {_OPERAND})*+)|([^()"\n]*+))\)()(?=, |\n))?.*+'
)
_INDEX_COMMENT = re.compile(r"/\*index=[0-9]++\*/")
_NESTED_INSTRUCTION = re.compile(r"[a-z]\((?:[^()\n]*?, )?(?:[a-z]\w*+\[[^ \n]*+ )?[a-z][\w\-]*+\(")
_SHAPE_OF_A_CALLEE = re.compile(r" = (?:call|conditional|map)\(")
_STRING = re.compile(STRING)
_ELLIPSIS = re.compile(r"\.\.\.(?!\}|\")")
_AS_PARENTHESES = bytes.maketrans(b"[{]}", b"(())")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'()[]{}"\n'))
_DEEPEST = 32
_LONGEST_KEPT = 4096  # brackets and quotes, which most fusions have alike
_INDENT = len("\n  ")


def printed_labels(text: str, opening: int) -> list[str] | None:
    """The names in a computation whose brace is at `opening`; None if anything in it needs the general reader."""
    labels = _LABEL.findall(text, opening)
    newlines = _balanced_lines(text.encode(errors="replace").translate(_AS_PARENTHESES, _NOT_STRUCTURE))
    if not labels or (len(labels) != newlines and len(labels) != newlines - text.count("\n\n")):
        return None
    if _has_ellipsis(text) and _has_ellipsis(_without_strings(text)):
        return None
    if _needs_more_than_its_lines(text, opening, len(labels)):
        return None
    # Whether the result can be read must be known now, since a module without it is partial.
    root = _LINE.match(text, max(text.rfind("\n  ROOT "), 0) or text.rfind("\n", 0, len(text) - 2))
    return labels if root and root[4] else None


def _has_ellipsis(text: str) -> bool:
    return "…" in text or _ELLIPSIS.search(text) is not None


def _without_strings(text: str) -> str:
    """An origin can look like anything: `jvp(jit(f))` like a nested instruction, and `...ij,jk` like a cut."""
    return _STRING.sub('""', text)


def _needs_more_than_its_lines(text: str, opening: int, lines: int) -> bool:
    """People write instructions inside operands and attributes, and leave out shapes. They seldom write metadata."""
    if ", metadata={" in text and text.count(" = ") == lines:
        return False
    patterns = (_NESTED_INSTRUCTION, INLINE_COMPUTATION, _SHAPE_OF_A_CALLEE)
    body = _without_strings(text[opening + 1 :])
    return any(pattern.search(body) for pattern in patterns)


def _balanced_lines(structure: bytes) -> int:
    """The lines between the title and the closing brace, or -1 if brackets or quotes are not balanced."""
    return _count_balanced(structure) if len(structure) > _LONGEST_KEPT else _count_balanced_again(structure)


def _count_balanced(structure: bytes) -> int:
    """Each round takes out the innermost pairs, so this also bounds the depth."""
    if structure.count(b'"') % 2:
        return -1
    rest = structure.translate(None, b'"\n')
    for _ in range(_DEEPEST):
        rest = rest.replace(b"()", b"")
        if not rest:
            return structure.count(b"\n") - 1
    return -1


_count_balanced_again = lru_cache(maxsize=1024)(_count_balanced)


def read_printed(region: Region) -> tuple[list[Op], Op | None, list[HloProblem]]:
    """The ops, the one marked ROOT, and the lines that could not be read."""
    ops: list[Op] = []
    problems: list[HloProblem] = []
    root = None
    for line in _LINE.finditer(region.text):
        is_root, label, type, kind, operands, literal, _ = line.groups()
        start, end = line.span()
        if kind is None or (literal and kind not in LITERAL_KINDS):
            op = _read_unusual(region, start + _INDENT, end, problems)
            if op is None:
                continue
        else:
            op = Instruction(label, intern(kind), intern(type), (), region, start + _INDENT, end)
            op.tail = line.end(7)
            if kind in LITERAL_KINDS:
                op.literal = operands or literal
            elif operands and ("#" in operands or "/" in operands):
                _set_picked_operands(op, operands)
            elif operands:
                op.operands = tuple(operands.replace("%", "").split(", "))
        ops.append(op)
        if is_root:
            root = op
    return ops, root, problems


def _set_picked_operands(op: Op, written: str) -> None:
    uses = [use.split("#") for use in _INDEX_COMMENT.sub("", written).replace("%", "").split(", ")]
    op.operands = tuple([use[0] for use in uses])
    if "#" in written:
        op.picks = tuple([tuple(map(int, use[1:])) for use in uses])


def _read_unusual(region: Region, start: int, end: int, problems: list[HloProblem]) -> Op | None:
    try:
        parsed = read_instruction(region.text, start, region)
    except Unreadable as error:
        problems.append(HloProblem(min(error.offset, end), "error", error.message))
        return None
    problems += parsed.problems
    return parsed.ops[-1]
