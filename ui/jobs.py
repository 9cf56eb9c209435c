"""Work that runs in the background while browsers watch it."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from threading import Event, Thread
from typing import Generic, TypeVar

from ..ir import Cancelled, PassLensError, Trace
from ..ir.storage import describe_os_error
from ..passes import Context, Progress
from ..viz.protocol import answers
from .foreground import FOREGROUND

Value = TypeVar("Value")

_ABANDONED_AFTER_SECONDS = 10


def describe_error(error: Exception) -> str:
    """A message for the page. Only our own errors are expected; the rest are logged with their traceback."""
    if isinstance(error, PassLensError):
        return str(error)
    if isinstance(error, OSError):
        return describe_os_error(error)
    logging.getLogger("passlens").error("unexpected error", exc_info=error)
    return f"PassLens itself failed ({type(error).__name__}: {error}). The server's log has the details."


class BackgroundJob(Generic[Value]):
    """Visitors who ask for the same work share it. It stops once all of them have cancelled or left."""

    def __init__(self, context: Context, work: Callable[[Context], Value]) -> None:
        self.context = context
        self.status: answers.Status = "running"
        self.value: Value | None = None
        self.error = ""
        self.progress: Progress | None = None
        self.so_far: Trace | None = None
        self.finished = Event()
        self._cancel = Event()
        self._watchers = {"": time.monotonic()}
        Thread(target=self._run, args=(work,), daemon=True).start()

    def watch(self, visitor: str) -> None:
        self._watchers = {name: seen for name, seen in self._watchers.items() if name} | {visitor: time.monotonic()}

    def cancel(self, visitor: str) -> None:
        self._watchers = {name: seen for name, seen in self._watchers.items() if name not in ("", visitor)}
        self._stop_if_abandoned()

    def result(self) -> Value:
        """Wait for the work, for a caller that cannot go on without it."""
        while not self.finished.wait(1):
            self.watch("server")
        if self.value is None:
            raise PassLensError(self.error)
        return self.value

    def state(self) -> answers.Job:
        state: answers.Job = {"status": self.status, "error": self.error}
        if progress := self.progress:
            state["progress"] = {"message": progress.message, "done": progress.done, "total": progress.total}
        return state

    def _run(self, work: Callable[[Context], Value]) -> None:
        try:
            watched = replace(self.context, on_progress=self._on_progress, cancel=self._cancel)
            self.value = work(replace(watched, _give_way=FOREGROUND.give_way))
            self.status = "done"
        except Exception as error:
            self.error = describe_error(error)
            self.status = "cancelled" if isinstance(error, Cancelled) else "failed"
        self.finished.set()

    def _on_progress(self, progress: Progress) -> None:
        self.progress = progress
        self.so_far = progress.so_far or self.so_far
        self._stop_if_abandoned()

    def _stop_if_abandoned(self) -> None:
        if all(time.monotonic() - seen > _ABANDONED_AFTER_SECONDS for seen in self._watchers.values()):
            self._cancel.set()


class GrowingJob(BackgroundJob[Value]):
    """Its work gives better and better values, and the latest can be shown while it runs."""

    def __init__(self, context: Context, work: Callable[[Context], Iterator[Value]]) -> None:
        def follow(context: Context) -> Value:
            for value in work(context):
                self.value = value
            return value

        super().__init__(context, follow)
