"""Using a second core for a long row of independent jobs."""

import mmap
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import chain, takewhile
from time import monotonic
from typing import Generic, TypeVar

from .errors import PassLensError

Job = TypeVar("Job")
Result = TypeVar("Result")

_SECONDS_ALONE = 0.25  # work that is over by then would not repay a fork
_may_fork = ContextVar("may_fork", default=False)


@contextmanager
def allowing_forks() -> Iterator[None]:
    """For a command, and for its own thread only: a fork is unsafe among a server's threads, or beside a user's JAX."""
    token = _may_fork.set(sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1)
    try:
        yield
    finally:
        _may_fork.reset(token)


def on_two_cores(work: Callable[[Job], Result], jobs: Sequence[Job], *, is_long: bool = False) -> Iterator[Result]:
    """As `map`. Where that is allowed, a fork takes the second half, and whoever ends first helps the other.

    The fork starts once the work has proved long, or at once with `is_long`. The results must pickle. Whatever the
    fork fails to do is done here, so an error is raised as it would be without.
    """
    fork: _Fork[Job, Result] | None = None
    alone_until = monotonic() + (0 if is_long else _SECONDS_ALONE)
    try:
        for position, job in enumerate(jobs):
            if not fork and _may_fork.get() and position + 1 < len(jobs) and monotonic() >= alone_until:
                with suppress(OSError):  # no memory, or no temporary folder
                    fork = _Fork(work, jobs, position)
            yield fork.result(position) if fork else work(job)
    finally:
        if fork:
            fork.end()


class _Fork(Generic[Job, Result]):
    """Each side marks the jobs that it takes. Should both take the same one, only time is lost."""

    def __init__(self, work: Callable[[Job], Result], jobs: Sequence[Job], first: int) -> None:
        import pickle
        from tempfile import TemporaryFile

        self._work, self._jobs = work, jobs
        self._taken = mmap.mmap(-1, len(jobs))
        self._taken[first] = True
        self._first, middle = first, (first + len(jobs)) // 2
        self._spare = iter(range(len(jobs) - 1, middle, -1))
        self._done: dict[int, Result] = {}
        self._file = TemporaryFile()  # noqa: SIM115 (it lives as long as the fork)
        parent = os.getpid()
        self._pid = os.fork()
        if not self._pid:
            try:
                _may_fork.set(False)
                # Neighbouring jobs share work, so each side goes through a run of them.
                for position in chain(range(middle, len(jobs)), range(middle - 1, first, -1)):
                    if os.getppid() == parent and self._take(position):
                        pickle.dump((position, work(jobs[position])), self._file)
                        self._file.flush()
            finally:
                os._exit(0)

    def result(self, position: int) -> Result:
        if self._pid and position != self._first and position not in self._done and not self._take(position):
            self._help()
            self._collect()
        return self._done.pop(position) if position in self._done else self._work(self._jobs[position])

    def end(self) -> None:
        if self._pid:
            os.kill(self._pid, signal.SIGKILL)
            self._wait()
        self._file.close()

    def _take(self, position: int) -> bool:
        is_free = not self._taken[position]
        self._taken[position] = True
        return is_free

    def _help(self) -> None:
        for position in takewhile(self._take, self._spare):
            with suppress(PassLensError):  # it is raised again in its turn
                self._done[position] = self._work(self._jobs[position])

    def _collect(self) -> None:
        import pickle

        self._wait()
        self._file.seek(0)
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._done.update([pickle.load(self._file)])

    def _wait(self) -> None:
        with suppress(ChildProcessError):  # whoever started us may have had children reaped unasked
            os.waitpid(self._pid, 0)
        self._pid = 0
