"""Holds BLAS to one thread while multitwin's own threads run."""

import sys
import threading
import weakref
from collections.abc import Mapping
from functools import lru_cache, wraps
from typing import Any

from threadpoolctl import ThreadpoolController


class _Blas:
    """The loaded BLAS libraries. Some have one thread limit for the process, some one a thread."""

    def __init__(self) -> None:
        controller = ThreadpoolController().select(user_api="blas")
        self.libraries = controller.lib_controllers
        self.per_thread = controller.select(internal_api="mkl", threading_layer="openmp")
        self.shared = [x for x in self.libraries if x not in self.per_thread.lib_controllers]
        self._none = controller.select(user_api=[])
        self.limiter_class = type(self._none.limit())

    def set_shared(self, limits: Mapping[Any, int]) -> None:
        # threadpoolctl ignores every other thread until the one that set a limit leaves a block.
        with self._none.limit():
            for library, limit in limits.items():
                library.set_num_threads(limit)


@lru_cache(maxsize=1)
def _find_blas(modules: int) -> _Blas:
    """The search takes milliseconds, and only an import can have brought another library."""
    return _Blas()


class _SerialBlas:
    """Holds BLAS to one thread from the first team's start to the last team's end."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._teams, self._most = 0, 1
        self._saved_limits: dict[Any, int] = {}
        self._is_tracking_limiters = False
        self.blas: _Blas

    def __enter__(self) -> int:
        """Return this team's share of the threads that BLAS was allowed."""
        with self._lock:
            if not self._teams:
                self.blas = blas = _find_blas(len(sys.modules))
                if not self._is_tracking_limiters:
                    self._track_limiters(blas.limiter_class)
                allowed = {library: library.get_num_threads() for library in blas.libraries}
                self._saved_limits = {x: allowed[x] for x in blas.shared if allowed[x] > 1}
                # Some wheels, cvxopt's among them, bring a BLAS that always has one thread.
                self._most = max(allowed.values(), default=1 << 16)
                blas.set_shared(dict.fromkeys(self._saved_limits, 1))
            self._teams += 1
            return max(1, self._most // self._teams)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._teams -= 1
            self._restore_limits_if_idle()

    def _restore_limits_if_idle(self) -> None:
        if not self._teams:
            saved_limits, self._saved_limits = self._saved_limits, {}
            # Any other current limit was set by another thread since, and stays.
            self.blas.set_shared(
                {x: n for x, n in saved_limits.items() if x.get_num_threads() == 1}
            )

    def _track_limiters(self, limiter_class: Any) -> None:
        """Restore the saved limits after each `threadpool_limits` block that began during a fit.

        Such a block records our limit of 1 as the original, and writes it back on exit, even if
        the fit has ended by then. threadpoolctl has no hook for that, so its methods are wrapped.
        """
        initialize, restore = limiter_class.__init__, limiter_class.restore_original_limits
        limits_by_limiter = weakref.WeakKeyDictionary[Any, dict[Any, int]]()

        @wraps(initialize)
        def initialize_and_track(limiter: Any, *args: Any, **kwargs: Any) -> None:
            with self._lock:
                initialize(limiter, *args, **kwargs)
                if self._saved_limits and self._teams:
                    limits_by_limiter[limiter] = self._saved_limits

        @wraps(restore)
        def restore_with_saved_limits(limiter: Any) -> None:
            with self._lock:
                restore(limiter)
                if saved_limits := limits_by_limiter.pop(limiter, None):
                    self._saved_limits = self._saved_limits | saved_limits
                    self._restore_limits_if_idle()

        limiter_class.__init__ = initialize_and_track
        limiter_class.restore_original_limits = restore_with_saved_limits
        self._is_tracking_limiters = True


serial_blas = _SerialBlas()
