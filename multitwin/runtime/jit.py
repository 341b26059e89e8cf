"""The one way in which multitwin compiles a function."""

import gc
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache

from multitwin.runtime.cache_key import compute_dependency_digest

# Enough to vectorise sums and maxima. Infinite bounds keep their meaning.
_REORDER = {"reassoc", "contract", "nsz", "nnan", "arcp"}
_ours: set[object] = set()

ZERO = cast(int, np.int64(0))
"""A count that began as a plain 0 would have numba compile each callee again, for that literal."""


class _DispensableCache(FunctionCache):
    """A cache only saves time, so a damaged file or a full disk costs a compilation and no more."""

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher.py_func)  # type: ignore[no-untyped-call]
        self._dispatcher = dispatcher

    @cached_property
    def _dependency_digest(self) -> str:
        """numba checks only the function's own file, though it links in helpers and constants."""
        return compute_dependency_digest(self._dispatcher, __file__)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        key = super()._index_key(sig, codegen)  # type: ignore[no-untyped-call]
        return *key, self._dependency_digest

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        except Exception:  # Damage surfaces as whatever pickle or LLVM raises.
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a serial loop that releases the GIL, and cache it on disk.

    numba's own `parallel=True` is unsafe under fork and under threads, so callers run these
    loops on Python threads.
    """
    dispatcher: Any = numba.njit(nogil=True, fastmath=_REORDER, error_model="numpy")(function)
    with suppress(RuntimeError):  # Raised where no cache folder is writable.
        dispatcher._cache = _DispensableCache(dispatcher)
    _ours.add(dispatcher)
    return cast(Function, dispatcher)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper that only other compiled functions call."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(fastmath=_REORDER, error_model="numpy", **options)(function))


def merged[Function: Callable[..., Any]](function: Function) -> Function:
    """The same for a helper with one caller and much code below it.

    numba optimises all that code again for each function above it, unless the two are made one.
    """
    return cast(Function, numba.njit(inline="always")(function))


class _CompileNotice(event.Listener):
    """Explains the pause of a first run, once."""

    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and event.data["dispatcher"] in _ours:
            self.said = True
            print("multitwin: compiling its inner loops; later runs reuse them.", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        """A finished compilation needs no word."""


class _CollectorPause(event.Listener):
    """The garbage collector would add a quarter to a compilation, and find little to free."""

    paused_for: object = None

    def on_start(self, event: Any) -> None:
        if event.data["dispatcher"] in _ours and gc.isenabled():
            self.paused_for = event.data["dispatcher"]
            gc.disable()

    def on_end(self, event: Any) -> None:
        if event.data["dispatcher"] is self.paused_for:
            self.paused_for = None
            gc.enable()


for _listener in _CompileNotice(), _CollectorPause():
    event.register("numba:compile", _listener)  # type: ignore[no-untyped-call]
