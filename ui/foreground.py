"""Python runs one thread at a time, so background work stands aside while a visitor waits for a drawing or a search."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition
from time import monotonic

_LONGEST_SECONDS = 5.0  # a request that takes longer may be waiting for that very work


class Foreground:
    def __init__(self) -> None:
        self._deadlines: list[float] = []
        self._changed = Condition()

    @contextmanager
    def request(self) -> Iterator[None]:
        with self._changed:
            self._deadlines.append(deadline := monotonic() + _LONGEST_SECONDS)
        try:
            yield
        finally:
            with self._changed:
                self._deadlines.remove(deadline)
                self._changed.notify_all()

    def give_way(self) -> None:
        """To the requests that are open now. Later ones do not count, so a busy server still gets its work done."""
        with self._changed:
            for deadline in [*self._deadlines]:
                while deadline in self._deadlines and monotonic() < deadline:
                    self._changed.wait(deadline - monotonic())


FOREGROUND = Foreground()
