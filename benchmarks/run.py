"""Time PassLens's commands beside jaxlib doing nothing but parse the same files, each as a whole process."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # mypy sees a package, and Python a script with its folder on the path
    from . import inputs, processes, shapes
else:
    import inputs
    import processes
    import shapes

_PASSLENS = (sys.executable, "-P", "-m", "passlens.cli")
_PEERS = Path(__file__).with_name("peers.py")
# Times the peer's; memory may be the peer's at most.
_TARGETS = {"graph": 0.75, "timeline": 2.0}
# Times the peer's reading `large` once.
_QUESTIONS = {
    "info": 0.5,
    "diff": 1.0,
    "latency": 1.0,
    "buffers": 1.0,
    "summary": 2.5,
    "large-timeline": 5.0,
    "blame": 5.0,
    "report": 4.0,
}
_PARTS = (*_TARGETS, *_QUESTIONS, "hard")
_TIMES = 10
_OLDEST_JAXLIB = (0, 11)  # older ones refuse today's dumps


def main() -> None:
    arguments = _parse_arguments()
    try:
        with tempfile.TemporaryDirectory() as folder:
            _Benchmark(arguments, Path(folder)).run()
    except (processes.Failed, OSError, UnicodeError) as error:
        print(f"benchmark: {error}", file=sys.stderr)
        sys.exit(2)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--peer-python", metavar="PYTHON", default=sys.executable, help="one with jaxlib 0.11 or newer")
    add("--xprof-python", metavar="PYTHON", help="one with jaxlib and xprof (default: the peer's, if it has xprof)")
    add("--large", metavar="PATH", type=Path, help="a printed HLO module, or its dump folder (default: generated)")
    add("--dump", metavar="PATH", type=Path, help="a dump folder with a snapshot per pass (default: generated)")
    add("--log", metavar="PATH", type=Path, help="the log of a whole Triton compile, for the hard cases")
    add("--focus", metavar="OP", help="the op to draw (default: one from the middle of the entry computation)")
    add("--runs", metavar="N", type=int, default=5, help="timed runs of each command (default: 5)")
    add("--only", action="append", choices=(*_PARTS, "questions"), help="run this part alone; may be repeated")
    add("--write-tenfold", metavar="FILE", type=Path, help="write the module that is ten times --large, and stop")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be 1 or more")
    return arguments


class _Benchmark:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.arguments = arguments
        self.scratch = scratch
        # Both sides get their bytecode cached, as an installed package has, whatever the shell's settings.
        self.environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(scratch / "cache")}
        self.large = self._large()
        self.focus = arguments.focus or inputs.middle_op(self.large)
        if not self.focus:
            raise processes.Failed(f"{self.large} has no printed ENTRY with a fusion or dot: name an op with --focus")

    def run(self) -> None:
        arguments = self.arguments
        if arguments.write_tenfold:
            inputs.write_multiplied(self.large, arguments.write_tenfold, _TIMES)
            return
        parts = arguments.only or _PARTS
        print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
        print(f"large: {arguments.large or 'generated'}, {_megabytes(self.large.stat().st_size)}, around {self.focus}")
        print(f"Medians of {arguments.runs} runs in turn. Memory is the sum of each process's peak.")
        if compared := [part for part in _TARGETS if part in parts]:
            self._compare(compared)
        if asked := [part for part in _QUESTIONS if part in parts or "questions" in parts]:
            self._ask(asked)
        if "hard" in parts:
            self._beside_the_parser("hard cases", self._hard_cases())

    @cached_property
    def _jaxlib(self) -> str:
        """The peer's version, or empty if there is no peer."""
        peer = self.arguments.peer_python
        version = _version(peer, "jaxlib")
        if version and tuple(map(int, version.split(".")[:2])) >= _OLDEST_JAXLIB:
            return version
        print(f"No peer: {peer} lacks jaxlib 0.11 or newer. Name a Python that has it with --peer-python.")
        return ""

    def _compare(self, parts: Sequence[str]) -> None:
        peer = self.arguments.peer_python
        viewer = self.arguments.xprof_python or peer
        jaxlib, xprof = self._jaxlib, _version(viewer, "xprof")
        if not xprof:
            print(f"No XProf: {viewer} lacks xprof. Name a Python that has it and jaxlib with --xprof-python.")
        for part in parts:
            path = self._dump() if part == "timeline" else self.large
            files = self._snapshots(path) if part == "timeline" else [path]
            commands = {"passlens": self._command(part, path)}
            if jaxlib:
                commands[f"jaxlib {jaxlib}, parse only"] = [peer, "-P", _PEERS, "parse", *files]
            if xprof and part == "graph":
                commands[f"XProf {xprof}, no layout"] = [viewer, "-P", _PEERS, "xprof", path, self.focus]
            if part == "timeline":
                print(f"\ndump: {self.arguments.dump or 'generated'}, {len(files)} snapshots")
            figures = self._measure(part, commands)
            ours = figures.pop("passlens")
            for name, theirs in figures.items():
                limits = (_TARGETS[part], 1.0) if name.startswith("jaxlib") else ()
                _print_ratios(f"against {name.split()[0]}", ours, theirs, limits)

    def _ask(self, parts: Sequence[str]) -> None:
        commands = {part: command for part in parts if (command := self._question(part))}
        if skipped := [part for part in parts if part not in commands]:
            print(f"Not run: {', '.join(skipped)}. Give a dump folder as --large.")
        self._beside_the_parser("questions", commands)

    def _beside_the_parser(self, title: str, commands: dict[str, processes.Command]) -> None:
        """All take turns with one peer, which reads `large` once."""
        peer = f"jaxlib {self._jaxlib}, parse only"
        if self._jaxlib:
            commands[peer] = [self.arguments.peer_python, "-P", _PEERS, "parse", self.large]
        figures = self._measure(title, commands)
        if theirs := figures.pop(peer, None):
            print("against jaxlib")
            for part, ours in figures.items():
                _print_ratios(part, ours, theirs, [_QUESTIONS[part]] if part in _QUESTIONS else [])

    def _question(self, part: str) -> processes.Command | None:
        opened: Path = self.arguments.large or self.large  # a dump's overview also reads its buffer assignment
        match part:
            case "info":
                return self._command(part, self.large)
            case "diff":
                inputs.write_edited(self.large, edited := self.scratch / "edited.hlo")
                return [*_PASSLENS, "diff", self.large, edited, "--json"]
            case "latency" | "buffers":
                return [*_PASSLENS, "run", part, self.large, "--json"]
            case "summary":
                return self._command(part, opened)
            case "report":
                return [*_PASSLENS, "report", self._dump(), "-o", self.scratch / "report.html"]
            case "blame" if opened.is_dir():
                return [*_PASSLENS, "blame", opened, self.focus, "--json"]
            case "large-timeline" if opened.is_dir():
                return self._command("timeline", opened)
        return None

    def _hard_cases(self) -> dict[str, processes.Command]:
        inputs.write_renamed(self.large, renamed := self.scratch / "renamed.hlo")
        cases = {"diff, all renamed": ("diff", self.large, renamed, "--json"), **shapes.hard_cases(self.scratch)}
        if self.arguments.log:
            cases["timeline, Triton log"] = ("timeline", self.arguments.log, "--json")
        return {title: [*_PASSLENS, *words] for title, words in cases.items()}

    def _measure(self, title: str, commands: dict[str, processes.Command]) -> dict[str, processes.Figures]:
        print(f"\n{title:<32}{'wall':>9}{'CPU':>9}{'memory':>10}", flush=True)
        figures = processes.measure_in_turn(commands, self.arguments.runs, self.environment)
        for name, each in figures.items():
            print(f"  {name:<30}{each.seconds:>7.2f} s{each.cpu_seconds:>7.2f} s{_megabytes(each.peak_bytes):>10}")
        return figures

    def _command(self, part: str, path: Path) -> processes.Command:
        if part in ("info", "timeline", "summary"):
            return [*_PASSLENS, part, path, "--json"]
        return [*_PASSLENS, "graph", path, "--focus", self.focus, "-o", self.scratch / "graph.svg"]

    def _large(self) -> Path:
        path: Path | None = self.arguments.large
        if path is None:
            inputs.write_module(path := self.scratch / "large.hlo")
        elif path.is_dir():
            finals = list(path.rglob("*after_optimizations.txt"))
            if not finals:
                raise processes.Failed(f"{path} holds no file whose name ends in after_optimizations.txt")
            return max(finals, key=lambda file: file.stat().st_size)
        return path

    def _dump(self) -> Path:
        path: Path | None = self.arguments.dump
        if path is None:
            inputs.write_dump(path := self.scratch / "dump")
        return path

    def _snapshots(self, dump: Path) -> list[Path]:
        """The files that the timeline diffs, so that the peer parses the same ones."""
        listed = subprocess.run(self._command("timeline", dump), capture_output=True, text=True, env=self.environment)
        if listed.returncode:
            raise processes.Failed(listed.stderr.strip())
        files = {file.name: file for file in dump.rglob("*.txt")}
        labels = [Path(snapshot["label"]).name for snapshot in json.loads(listed.stdout)["snapshots"]]
        if not files.keys() >= set(labels):
            raise processes.Failed(f"{dump} must be an unpacked dump folder with its snapshots as .txt files")
        return [files[label] for label in labels]


def _print_ratios(title: str, ours: processes.Figures, base: processes.Figures, limits: Sequence[float]) -> None:
    wall, cpu, memory = (mine / other for mine, other in zip(ours, base, strict=True))
    verdicts = [
        f"{what} {'meets' if ratio <= limit else 'MISSES'} {limit:g}x"
        for what, ratio, limit in zip(("time", "memory"), (wall, memory), limits, strict=False)
    ]
    print(f"  {title:<30}{wall:>8.2f}x{cpu:>8.2f}x{memory:>9.2f}x  {', '.join(verdicts)}".rstrip())


def _version(python: str, package: str) -> str:
    """Empty if that Python lacks the package."""
    code = "import importlib.metadata, sys; print(importlib.metadata.version(sys.argv[1]))"
    return subprocess.run([python, "-c", code, package], capture_output=True, text=True).stdout.strip()


def _megabytes(count: int) -> str:
    return f"{count / 1e6:,.0f} MB"


if __name__ == "__main__":
    main()
