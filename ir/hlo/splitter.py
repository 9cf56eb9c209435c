"""Split HLO text into its header, its source tables and its computations."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from threading import Lock
from weakref import WeakSet

from ..model import Op, Use
from .attributes import Attribute, scan_attributes
from .computation import Body, Computation
from .inline import name_inline_computations
from .instructions import HEAD, read_instruction
from .printed import printed_labels
from .scan import ELLIPSIS, GAP, NAME, HloProblem, Unreadable, line_end, skip_brackets, skip_space

_HEADER = re.compile(rf"HloModule[ \t]++(?:(?=/[/*]){GAP})?((?:[^\s,/]++|/(?![/*]))*+)")
_TABLE = re.compile(r"(FileNames|FunctionNames|FileLocations|StackFrames)((?:\s++\d++ [\"{].*+)*+)(?!\S)")
_TITLE = re.compile(rf"(ENTRY(?=[\s/%]){GAP})?%?({NAME}){GAP}")
_OPENING = re.compile(r"\{(?![\d,]*+[:}]\S|[\d,]++[:}])")
_PRINTED_TITLE = re.compile(rf"\n\n(ENTRY )?%({NAME}) \(.*+(?<= \{{)")
_NEXT_COMPUTATION = re.compile(rf"(?:ENTRY\s++)?%?{NAME}[ \t]*+(?:\(.*->.*)?\{{[ \t\r]*+\n")
_CLOSING = re.compile(r"\n\}")  # twice as fast as str.find


@dataclass(eq=False)
class Layout:
    """Where the parts of a module are."""

    name: str = ""
    name_end: int | None = None  # None without an `HloModule` line
    header: list[Attribute] = field(default_factory=list)
    tables: dict[str, str] = field(default_factory=dict)
    computations: list[tuple[Computation, int]] = field(default_factory=list)  # each with its offset
    entry: Computation | None = None
    problems: list[HloProblem] = field(default_factory=list)
    partial: bool = False
    has_inline: bool = False  # a computation lies inside an instruction, and is listed before the one that holds it
    printed: dict[str, Computation] = field(default_factory=dict)  # by their text, for other modules to share


_alive: WeakSet[Layout] = WeakSet()
_ALIVE_LOCK = Lock()


def split(text: str, share: bool) -> Layout:
    if not share:
        return _Splitter(text, {}).run()
    known: dict[str, Computation] = {}
    with _ALIVE_LOCK:
        for other in _alive:
            known |= other.printed
    layout = _Splitter(text, known).run()
    with _ALIVE_LOCK:
        _alive.add(layout)
    return layout


class _Splitter:
    def __init__(self, text: str, known: Mapping[str, Computation]) -> None:
        self.text = text
        self.known = known
        self.layout = Layout()
        self.named: dict[str, Computation] = {}
        self.inline_stem = ""
        self.inline_numbers = count()
        self.failed_closing = -1 if "\r" not in text else len(text)  # no computation before this is as XLA prints it

    def run(self) -> Layout:
        position = skip_space(self.text, int(self.text.startswith("\ufeff")))
        was_unreadable = False
        while position < len(self.text):
            try:
                position = self._item(position)
                was_unreadable = False
            except Unreadable as error:
                if not was_unreadable:
                    self.layout.problems.append(HloProblem(error.offset, "error", error.message))
                was_unreadable = True
                position = line_end(self.text, max(position, error.offset))
                self.layout.partial |= self._is_end(position) and not self.layout.entry
            position = skip_space(self.text, position)
        return self.layout

    def _item(self, position: int) -> int:
        text, layout = self.text, self.layout
        if header := _HEADER.match(text, position):
            return self._header(header)
        if table := _TABLE.match(text, position):
            layout.tables[table[1]] = table[2]
            return table.end()
        if ELLIPSIS.match(text, position):
            return self._ellipsis(position, layout.problems)
        if HEAD.match(text, position):
            return self._general(f"loose.{len(layout.computations)}" if layout.computations else "main", position, None)
        title = _TITLE.match(text, position)
        opening = self._opening_brace(title.end()) if title else None
        if not title or opening is None:
            raise Unreadable(position, "expected a computation, such as `ENTRY main {`")
        end = self._computation(title, position, opening)
        # Most of a large module is a run of these, which need none of the tests above.
        while title := _PRINTED_TITLE.match(text, end):
            end = self._computation(title, end + 2, title.end() - 1)
        for attribute in scan_attributes(text, end):
            end = attribute.end
        return end

    def _computation(self, title: re.Match[str], start: int, opening: int) -> int:
        layout = self.layout
        end = self._printed(title[2], start, opening) or self._general(title[2], start, opening)
        if title[1]:
            if layout.entry:
                message = f"{layout.entry.name} is the ENTRY computation too; this later one is taken"
                layout.problems.append(HloProblem(start, "error", message))
            layout.entry = layout.computations[-1][0]
        return end

    def _header(self, header: re.Match[str]) -> int:
        layout = self.layout
        if layout.name_end is not None:
            message = "a second module starts here; only the first is read"
            layout.problems.append(HloProblem(header.start(), "warning", message))
            return len(self.text)
        layout.name, layout.name_end = header[1], header.end()
        for attribute in scan_attributes(self.text, header.end()):
            layout.header.append(attribute)
        return self._after_attributes(layout.header[-1].end if layout.header else header.end(), layout.problems)

    def _opening_brace(self, position: int) -> int | None:
        """Skip the signature, whose result may have a layout in braces."""
        text = self.text
        if text.startswith("(", position):
            end = line_end(self.text, position)
            if text.startswith(" {\n", end - 2):
                return end - 1
            position = skip_space(text, skip_brackets(text, position))
            if text.startswith("->", position):
                position = skip_space(text, position + 2)
                if text.startswith("(", position):
                    position = skip_brackets(text, position)
                opening = _OPENING.search(text, position, position + 1000)
                return opening.start() if opening else None
        return position if text.startswith("{", position) else None

    def _printed(self, name: str, start: int, opening: int) -> int | None:
        """Take a computation in XLA's own layout without parsing it."""
        if opening < self.failed_closing:
            return None
        closing = _CLOSING.search(self.text, opening)
        own_text = self.text[start : closing.end()] if closing else ""
        computation = self.known.get(own_text)
        if computation is None:
            labels = printed_labels(own_text, opening - start) if own_text.startswith("{\n", opening - start) else None
            if labels is None:
                # An indented module has many computations before one such brace, and is searched only once.
                self.failed_closing = closing.start() if closing else len(self.text)
                return None
            computation = Computation(name, own_text)
            computation.labels = labels
        self.layout.computations.append((computation, start))
        self.named[name] = self.layout.printed[computation.text] = computation
        return start + len(own_text)

    def _general(self, name: str, start: int, opening: int | None) -> int:
        """Read instructions one by one up to the closing brace. Loose instructions have no braces."""
        text = self.text
        computation = Computation(name, text)
        ops: list[Op] = []
        problems: list[HloProblem] = []
        operand_types: dict[Use, str] = {}
        root, closed, was_unreadable = None, False, False
        position = start if opening is None else opening + 1
        while (position := skip_space(text, position)) < len(text):
            if closed := text[position] == "}":
                position += 1
                break
            if _NEXT_COMPUTATION.match(text, position) or _HEADER.match(text, position):
                break
            if ELLIPSIS.match(text, position):
                position = self._ellipsis(position, problems)
                continue
            try:
                parsed = read_instruction(text, position, computation)
            except Unreadable as error:
                # The rest of a broken instruction is one problem, however many lines it has.
                if not was_unreadable or HEAD.match(text, position):
                    problems.append(HloProblem(error.offset, "error", error.message))
                was_unreadable = True
                lost_root = text.startswith("ROOT", position)
                position = line_end(self.text, position)
                self.layout.partial |= lost_root or self._is_end(position)
                continue
            ops += parsed.ops
            problems += parsed.problems
            if opening is None:
                operand_types |= parsed.operand_types
            for op in () if parsed.has_broken_attribute else parsed.ops:
                name_inline_computations(op, self._inline)
            root = ops[-1] if parsed.is_root else root
            was_unreadable = parsed.has_broken_attribute
            position = (
                line_end(self.text, ops[-1].end) if was_unreadable else self._after_attributes(ops[-1].end, problems)
            )
            self.layout.partial |= parsed.lacks_operands or (was_unreadable and self._is_end(position))
        if not closed and opening is not None:
            self.layout.partial = True
            problems.append(
                HloProblem(start, "error", f"{name} has no closing brace: the module is cut short (partial)")
            )
        elif closed and opening is None:
            self.layout.partial = True
            problems.append(
                HloProblem(position - 1, "error", "this brace closes nothing: the start is missing (partial)")
            )
        defined = {op.label for op in ops}
        computation.inputs = {use: written for use, written in operand_types.items() if use.name not in defined}
        # The ops were read from the whole text, so their offsets need no base.
        computation.adopt(Body(tuple(ops), root or (ops[-1] if ops else None), problems), self.named)
        if ops or opening is not None:
            self.layout.computations.append((computation, 0))
            self.named[name] = computation
        else:
            self.layout.problems += problems
        return position

    def _inline(self, opening: int) -> str:
        if not self.layout.has_inline:
            # No other computation can have a name that is nowhere in the text.
            taken = re.findall(r"inline(_*+)\.", self.text)
            self.inline_stem = f"inline{max(taken) + '_' if taken else ''}"
            self.layout.has_inline = True
        name = f"{self.inline_stem}.{next(self.inline_numbers)}"
        self._general(name, opening, opening)
        return name

    def _after_attributes(self, position: int, problems: list[HloProblem]) -> int:
        """Step over a trailing comma, and over a `...` that stands for attributes left out."""
        if not self.text.startswith(",", position):
            return position
        rest = self.text[position + 1 : position + 8].lstrip(" ")
        if not ELLIPSIS.match(rest):
            return position + 1
        problems.append(HloProblem(position, "warning", "`...` stands for attributes that were left out"))
        return line_end(self.text, position)

    def _ellipsis(self, position: int, problems: list[HloProblem]) -> int:
        self.layout.partial = True
        problems.append(
            HloProblem(position, "warning", "`...` stands for text that was left out: the module is partial")
        )
        return line_end(self.text, position)

    def _is_end(self, position: int) -> bool:
        return skip_space(self.text, position) >= len(self.text)
