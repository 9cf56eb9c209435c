"""The errors and warnings that users paste. The readers are imported only for a text that may hold one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..dumps.xla import is_xla_file
from ..repair.characters import decode, wide_encoding
from ..source import File

if TYPE_CHECKING:
    from .model import Message

_SIGNS = (
    b"EXHAUSTED|of memory|of host memory|to allocate|to reserve|exceed|Peak buffers|allocations in|ematerialization|"
    b"StatusOr|Constant folding|slow compile|donated buffers|IR {|TPU kernel|Pallas|"
    b"has been deleted|deleted or donated|"
    b"out of resource|CompilationError|AssertionFailure|UnsupportedLanguage|] Check failed"
).split(b"|")
_REACH = 100_000  # bytes to each side of a sign: enough for a traceback, or a list of buffers
_NO_BREAK_SPACE = "\u00a0".encode()
_LARGEST_LOG = 64 << 20
_NEVER_LOGS = re.compile(r"\.(?:py|toml|pb|pbtxt|ptx|ll|llir|cubin|hsaco|sass|amdgcn|so|o|npy|safetensors|html)$")
_ESCAPES = {"n": "\n", "t": "\t", "u001b": "\x1b"}


def messages_in_files(files: Sequence[File]) -> list[Message]:
    """Prose among other files may only mention an error, but by itself it is a bug report."""
    logs = [file for file in files if file.size <= _LARGEST_LOG and not _NEVER_LOGS.search(file.name)]
    logs = [file for file in logs if not is_xla_file(file) and (len(files) == 1 or not file.name.endswith(".md"))]
    found = [message for file in logs for message in messages_in(file.read())]
    return found and _each_once(found)


def messages_in(data: bytes) -> list[Message]:
    """In the order in which they were printed, each once."""
    if not wide_encoding(data):
        data = b"" if _is_no_log(data) else _around_signs(data.replace(_NO_BREAK_SPACE, b" "))
    if not data:
        return []
    from .alarms import alarms
    from .exceptions import exceptions
    from .memory import out_of_memory
    from .text import Log

    log = Log("\n".join(map(_unescaped, decode(data)[0].split("\n"))))
    memory = out_of_memory(log)
    found = [*memory, *alarms(log), *exceptions(log, {message.line for message in memory})]
    return _each_once(sorted(found, key=lambda message: message.line))


def _around_signs(data: bytes) -> bytes:
    """Most of a long log is far from any message, and is left out but for its line ends. Empty if all of it is."""
    signs = [found.start() for found in re.finditer(rb"RuntimeError: [A-Z_]{7}", data)]
    for sign in _SIGNS:
        offset = data.find(sign)
        while offset >= 0:
            signs.append(offset)
            offset = data.find(sign, offset + _REACH // 4)
    pieces, end = [], 0
    for offset in sorted(signs):
        start = max(end, data.rfind(b"\n", 0, max(offset - _REACH, 0)) + 1)
        pieces += [b"\n" * data.count(b"\n", end, start), data[start : offset + _REACH]]
        end = offset + _REACH
    return b"".join(pieces)


def _is_no_log(data: bytes) -> bool:
    if b"\0" in data[:256] and data[:256].count(b"\0") > 8:
        return True
    last_line = data[-400:].rstrip().rpartition(b"\n")[2]
    return data.startswith((b"HloModule ", b"module ", b"#")) and last_line.startswith((b"}", b"#loc"))


def _unescaped(line: str) -> str:
    """A message as a JSON log or a notebook's file holds it."""
    if line.count("\\n") < 2:
        return line
    line = re.sub(r'(?<!\\)": ?"', "\n", line)  # the keys are no prefix of its first line
    return decode(re.sub(r"\\(u001b|.)", lambda found: _ESCAPES.get(found[1], found[1]), line).encode())[0]


def _each_once(messages: Iterable[Message]) -> list[Message]:
    from .model import SlowCompile

    kept: dict[Message, Message] = {}
    for message in messages:
        if first := kept.get(message):
            has_ended = isinstance(message, SlowCompile) and message.has_ended
            caller, repeats = first.caller or message.caller, first.repeats + (0 if has_ended else message.repeats)
            kept[message] = replace(message if has_ended else first, line=first.line, caller=caller, repeats=repeats)
        else:
            kept[message] = message
    return list(kept.values())
