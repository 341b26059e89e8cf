"""Times a call less numba's compiling and loading, which would fall on the first model."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

from numba.core.event import Listener, install_listener


class Stopwatch(Listener):
    def __init__(self) -> None:
        self._began = self._paused = 0.0
        self._ended: float | None = None
        self._pauses: list[tuple[float, float]] = []
        self._depth = 0  # Compiling one function compiles those that it calls.

    def on_start(self, event: Any) -> None:
        if not self._depth:
            self._paused = perf_counter()
        self._depth += 1

    def on_end(self, event: Any) -> None:
        if self._depth == 1:
            self._pauses.append((self._paused, perf_counter()))
        self._depth = max(self._depth - 1, 0)  # Another thread may have been compiling already.

    @contextmanager
    def running(self) -> Iterator[None]:
        with install_listener("numba:compiler_lock", self):
            self._began, self._ended = perf_counter(), None
            yield
            self._ended = perf_counter()

    def get_elapsed(self, last: float | None = None) -> float:
        """The seconds of the run so far, or of its `last` seconds by the clock."""
        if (until := self._ended) is None:
            until = self._paused if self._depth else perf_counter()
        since = self._began if last is None else max(self._began, until - last)
        paused = sum(max(end - max(start, since), 0) for start, end in self._pauses)
        return until - since - paused
