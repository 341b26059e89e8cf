"""A team of threads for one fit or prediction, which nested loops share."""

import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from itertools import pairwise
from typing import Any

import joblib
import numpy as np

from multitwin.runtime.arrays import Floats
from multitwin.runtime.blas import serial_blas

_local = threading.local()


_cores = cache(joblib.cpu_count)


class _Team:
    def __init__(self, size: int, helpers: int) -> None:
        self.size = size
        self.stopped = False
        self.pool = ThreadPoolExecutor(max(helpers, 1), "multitwin", self._enlist)

    def _enlist(self) -> None:
        _local.team, _local.is_member = self, True
        serial_blas.blas.per_thread.limit(limits=1)


@contextmanager
def team(n_jobs: int | None, *, worthwhile: bool = True, brief: bool = False) -> Iterator[None]:
    """Let `parallel_map` use threads within the block.

    `n_jobs=None` takes as many as BLAS may use, which joblib lowers in its workers. The caller
    only waits, so Ctrl-C reaches it at once, unless the work is so `brief` that it can be one of
    the threads.
    """
    if getattr(_local, "team", None):
        yield
        return
    with serial_blas as share:
        if not worthwhile:
            yield
            return
        size = n_jobs or min(share, _cores())
        size = size if size > 0 else max(1, _cores() + 1 + size)
        _local.team = crew = _Team(size, size - brief)
        _local.is_member = brief
        try:
            yield
        finally:
            _local.team, _local.is_member, crew.stopped = None, False, True
            crew.pool.shutdown(wait=False, cancel_futures=True)


def checkpoint() -> None:
    """End this thread's work if its team has been interrupted or has failed."""
    crew = getattr(_local, "team", None)
    if crew and crew.stopped:
        raise CancelledError


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Apply `function` to each item, on whichever of the team's threads are idle."""
    crew: _Team | None = getattr(_local, "team", None)
    is_member = getattr(_local, "is_member", False)
    if crew is None or (is_member and len(items) == 1):
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    # Unlike an iterator, a deque may be shared between threads without the GIL.
    pending_indices = deque(range(len(items)))

    def pop_index() -> int | None:
        try:
            return pending_indices.popleft()
        except IndexError:
            return None

    def drain() -> None:
        try:
            while (index := pop_index()) is not None:
                checkpoint()
                results[index] = function(items[index])
        finally:
            pending_indices.clear()  # After a failure, no thread starts the remaining items.

    # A cancelled call stays queued while every thread is busy, and must not keep the work alive.
    call = weakref.proxy(drain)
    # Each helper gets the caller's context variables, and with them its observers.
    count = min(crew.size, len(items)) - is_member
    helpers = [crew.pool.submit(copy_context().run, call) for _ in range(count)]
    if is_member:
        # A member works too and waits for no helper that has not begun, so nesting cannot lock.
        drain()
        helpers = [helper for helper in helpers if not helper.cancel()]
    for helper in helpers:
        helper.result()
    return results


def run_interruptibly[Result](function: Callable[[], Result]) -> Result:
    """Call it on one of the team's threads, so that a long LAPACK call cannot delay Ctrl-C."""
    return parallel_map(lambda _: function(), [None])[0]


def spans(length: int, step: int) -> list[slice]:
    """Cut `range(length)` into slices of at most `step`."""
    step = max(1, step)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def equal_shares(costs: Floats, share: float) -> list[slice]:
    """Cut some items into runs that each cost about `share`, or are one costlier item."""
    ends = costs.cumsum()
    if ends[-1] <= share:
        return [slice(0, len(costs))]
    cuts = np.flatnonzero(np.diff((ends - costs / 2) // share)) + 1
    return [slice(*run) for run in pairwise([0, *cuts.tolist(), len(costs)])]
