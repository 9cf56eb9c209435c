"""The `passlens` command. Each subcommand is the function `command` of the file with its name."""

import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from typing import NoReturn, TextIO

import typer

from ..ir import PassLensError
from ..ir.second_core import allowing_forks
from ..ir.storage import describe_os_error
from .collecting import collecting_for
from .output import printable, writing_output

COMMANDS = [
    "serve",
    "summary",
    "info",
    "passes",
    "run",
    "graph",
    "timeline",
    "diff",
    "blame",
    "compare",
    "recompile",
    "bisect",
    "measure",
    "profile",
    "kernels",
    "check",
    "extract",
    "report",
    "capture",
    "samples",
]


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    wants_help = words[:1] in (["--help"], ["-h"])
    if not wants_help and (not words or words[0] not in COMMANDS):
        words.insert(0, "serve")
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(help="See what your ML compiler did and why. `passlens [PATH]...` alone serves the app.")(lambda: None)
    # Only the command that was asked for is imported, which keeps start-up short.
    for name in COMMANDS if wants_help else words[:1]:
        module = import_module(f".{name}", __package__)
        app.command(name, context_settings=getattr(module, "CONTEXT_SETTINGS", None))(module.command)
    try:
        with collecting_for(words[0]):
            _run(app, words)
    except PassLensError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory for this input.")
    except BrokenPipeError:
        _discard(sys.stdout)
    except OSError as error:
        _fail(describe_os_error(error))


def _run(app: typer.Typer, words: list[str]) -> None:
    try:
        with nullcontext() if words[0] == "serve" else allowing_forks():
            app(words, prog_name="passlens")
    finally:
        # Left to the interpreter's exit, a full disk would be an "ignored" exception and exit status 120.
        with writing_output():
            print(end="", flush=True)


def _fail(message: str) -> NoReturn:
    for stream, text in ((sys.stdout, ""), (sys.stderr, f"passlens: {printable(message)}\n")):
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:
            _discard(stream)
    sys.exit(2)


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
