"""Tells observers of the events in `contracts/events.py`, through pluggy."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import pluggy

from multitwin import registry
from multitwin.contracts.events import PROJECT, Events
from multitwin.errors import PluginError

type Notify = Callable[..., None]
"""Takes an event's name, and its arguments by name."""


class _Listener:
    """One observer. It has a manager to itself, since pluggy stops a call at the first error."""

    def __init__(self, observer: object) -> None:
        if isinstance(observer, type):
            raise PluginError(f"An observer is an instance or a module; got {observer!r}.")
        self.observer, self._one_at_a_time = observer, threading.RLock()
        self._name = getattr(observer, "__name__", type(observer).__name__)
        self._manager = pluggy.PluginManager(PROJECT)
        self._manager.add_hookspecs(Events)
        try:
            self._manager.register(observer, self._name)
            self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise PluginError(str(error)) from error
        if not self._manager.get_hookcallers(observer):
            raise PluginError(f"{self._name} has no function marked @hookimpl.")

    def hear(self, event: str, arguments: dict[str, Any]) -> None:
        hook = getattr(self._manager.hook, event)
        if not hook.get_hookimpls():
            return
        # Nobody hears what an observer itself fits, which could otherwise go on for ever.
        token = _audience.set(())
        try:
            with self._one_at_a_time:
                hook(**arguments)
        except Exception as error:  # In a search, it would pass for the candidate's failure.
            cause = f"{type(error).__name__}: {error}"
            warnings.warn(f"The observer {self._name} failed in {event}: {cause}", stacklevel=2)
        finally:
            _audience.reset(token)


_audience: ContextVar[tuple[_Listener, ...]] = ContextVar("audience")


@contextmanager
def observing(*observers: object) -> Iterator[None]:
    """Let these observers, beside any installed ones, hear of the work begun within the block."""
    listeners = _audience.get(_installed())
    for observer in observers:
        if not any(listener.observer is observer for listener in listeners):
            listeners += (_Listener(observer),)
    token = _audience.set(listeners)
    try:
        yield
    finally:
        _audience.reset(token)


@contextmanager
def announced(
    work: str, subject: dict[str, Any], bar: object | None = None, **opening: Any
) -> Iterator[Notify | None]:
    """Announce that a "fit", "search" or "study" has started, and in the end finished.

    Yields the way to tell of its other events, or None if nobody listens. Each event gets the
    arguments in `subject`. `bar` is one more observer, of this work alone.
    """
    listeners = _audience.get(_installed())
    if bar is not None:
        listeners += (_Listener(bar),)
    if not listeners:
        yield None
        return

    def notify(event: str, **arguments: Any) -> None:
        for listener in listeners:
            listener.hear(event, subject | arguments)

    notify(f"{work}_started", **opening)
    try:
        yield notify
    except BaseException as error:
        notify(f"{work}_finished", error=error)
        raise
    notify(f"{work}_finished", error=None)


@cache
def _installed() -> tuple[_Listener, ...]:
    listeners = []
    for record in registry.records("observer"):
        try:
            listeners.append(_Listener(record.load()))
        except PluginError as error:
            warnings.warn(f"The observer {record.name!r} is left out. {error}", stacklevel=2)
    return tuple(listeners)
