"""Timing whole processes, and finding their peak memory."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

Command = Sequence[str | Path]

_POLL_SECONDS = 0.01
_HIGH_WATER = re.compile(r"VmHWM:\s+(\d+) kB")


class Figures(NamedTuple):
    seconds: float  # the median wall time
    cpu_seconds: float  # the median, child processes included
    peak_bytes: int  # each process's own peak, summed


class Failed(Exception):
    pass


def measure_in_turn(commands: Mapping[str, Command], runs: int, environment: Mapping[str, str]) -> dict[str, Figures]:
    """The commands take turns, so that a busy moment costs them alike.

    Each first runs once to fill the caches, and once to have its memory watched, which would disturb a timed run.
    """
    peaks = {}
    for name, command in commands.items():
        _run(command, environment)
        peaks[name] = measure_once(command, environment).peak_bytes
    rounds = [{name: _run(command, environment) for name, command in commands.items()} for _ in range(runs)]
    return {
        name: Figures(median(each[name][0] for each in rounds), median(each[name][1] for each in rounds), peaks[name])
        for name in commands
    }


def measure_once(command: Command, environment: Mapping[str, str]) -> Figures:
    """The kernel reports only the largest process of a tree, so children are read from /proc, if there is one."""
    children: dict[str, int] = {}

    def watch(pid: int) -> None:
        with suppress(OSError):
            for listing in Path(f"/proc/{pid}/task").glob("*/children"):
                for child in listing.read_text().split():
                    if found := _HIGH_WATER.search(Path(f"/proc/{child}/status").read_text()):
                        children[child] = int(found[1]) * 1024

    seconds, cpu_seconds, peak_bytes = _run(command, environment, watch)
    return Figures(seconds, cpu_seconds, peak_bytes + sum(children.values()))


def _run(
    command: Command, environment: Mapping[str, str], watch: Callable[[int], None] | None = None
) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds and peak bytes."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, env=environment)
        while not (ended := os.wait4(process.pid, os.WNOHANG if watch else 0))[0]:
            if watch:
                watch(process.pid)
            time.sleep(_POLL_SECONDS)
        seconds = time.perf_counter() - start
        _, status, usage = ended
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            last = errors.read().decode(errors="replace").strip()[-400:]
            raise Failed(f"{Path(command[0]).name} ended with status {process.returncode}: {last}")
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
