"""How each command's time and memory grow at ten times the size. The large run is made once, since all take minutes."""

import argparse
import os
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from . import inputs, processes, shapes

_PASSLENS = (sys.executable, "-P", "-m", "passlens.cli")
_TIMES, _MOST_GROWTH = 10, 12
_PASSES = ("alias", "buffers", "cudnn", "diagnose", "latency", "schedule", "sharding", "thunks", "tuple-thunk")
_ENDINGS = ("before_optimizations", "after_spmd_partitioner", "before_config_assignment", "after_optimizations")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path, help="the dump folder of one large module")
    parser.add_argument("--only", action="append", metavar="TEXT", help="the rows whose title holds this")
    arguments = parser.parse_args()
    snapshots = [file for ending in _ENDINGS for file in arguments.dump.rglob(f"*{ending}.txt")]
    if len(snapshots) < 2:
        parser.error(f"{arguments.dump} does not hold the first and the last snapshot of a compilation")
    with tempfile.TemporaryDirectory() as folder:
        small, large = (_commands(snapshots, Path(folder, str(times)), times) for times in (1, _TIMES))
        print(f"{'':36}{'ten times':>19}{'time':>8}{'memory':>8}")
        for title in small:
            if any(text in title for text in arguments.only or [""]):
                _print_growth(title, small[title], large[title])


def _commands(snapshots: list[Path], folder: Path, times: int) -> Mapping[str, processes.Command]:
    """The small input is made as the large one is, which leaves out the header's aliases, so both ask the same work."""
    (dump := folder / "dump").mkdir(parents=True)
    for snapshot in snapshots:
        inputs.write_multiplied(snapshot, dump / snapshot.name, times)
    final = dump / snapshots[-1].name
    inputs.write_edited(final, edited := folder / "edited.hlo")
    op, output = inputs.middle_op(snapshots[-1]), folder / "output"
    return {
        "info": ("info", final, "--json"),
        "summary": ("summary", final, "--json"),
        "check": ("check", final, "--json", "--fail-on", "error"),
        "graph --focus": ("graph", final, "--focus", op, "-o", output.with_suffix(".svg")),
        "graph --overview": ("graph", final, "--overview", "-o", output.with_suffix(".svg")),
        "extract": ("extract", final, op),
        "diff": ("diff", final, edited, "--json"),
        "compare": ("compare", final, edited, "--json"),
        "timeline": ("timeline", dump, "--json"),
        "blame": ("blame", dump, op, "--json"),
        "report": ("report", final, "-o", output.with_suffix(".html")),
        **{f"run {name}": ("run", name, final, "--json") for name in _PASSES},
        **shapes.hard_cases(folder, times / _TIMES),
    }


def _print_growth(title: str, small: processes.Command, large: processes.Command) -> None:
    # Watching the memory takes time from a command that uses both cores, so both sizes are watched.
    _, base, _ = sorted(processes.measure_once((*_PASSLENS, *small), os.environ) for _ in range(3))
    grown = processes.measure_once((*_PASSLENS, *large), os.environ)
    time, memory = grown.seconds / base.seconds, grown.peak_bytes / base.peak_bytes
    verdict = f"  MISSES {_MOST_GROWTH}x" * (max(time, memory) > _MOST_GROWTH)
    figures = f"{grown.seconds:7.1f} s{grown.peak_bytes / 1e6:7,.0f} MB{time:7.1f}x{memory:7.1f}x"
    print(f"{title:36}{figures}{verdict}", flush=True)


if __name__ == "__main__":
    main()
