"""What threads share during a fit: results, and the memory that `cache_size` allows."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any

from multitwin.errors import LimitError


class Shared:
    """Results that are computed once, by whichever thread first asks."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def once[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                self._results[key] = compute()
        result: Value = self._results[key]
        return result

    def first(self) -> Any:
        """The earliest result, or None."""
        return next(iter(self._results.copy().values()), None)

    def release(self) -> None:
        self._results.clear()


def require_memory(needed: float, budget: float, purpose: str) -> None:
    if needed > budget:
        raise LimitError(
            f"An exact fit needs {needed / 2**20:,.0f} MB for {purpose}, and cache_size leaves "
            f"{budget / 2**20:,.0f} MB. Raise cache_size, or approximate with (fewer) landmarks."
        )


class Allowance:
    """Bytes that batches take turns to use."""

    def __init__(self) -> None:
        self._used, self._changed = 0.0, threading.Condition()

    @contextmanager
    def reserve(self, needed: float, budget: float) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._used or self._used + needed <= budget)
            self._used += needed
        try:
            yield
        finally:
            with self._changed:
                self._used -= needed
                self._changed.notify_all()
