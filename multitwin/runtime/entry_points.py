"""Keeps another package's malformed entry point from breaking every fit."""

from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import Distribution, EntryPoint, EntryPoints

_strict_entry_points = vars(Distribution)["entry_points"]


def _read_entry_points(distribution: Distribution) -> EntryPoints:
    """`Distribution.entry_points`, except that a malformed line raises only when it is loaded."""
    try:
        return EntryPoints(_strict_entry_points.fget(distribution))
    except ValueError, TypeError:
        return EntryPoints(_parse_without_validation(distribution))


def _parse_without_validation(distribution: Distribution) -> Iterator[EntryPoint]:
    text = group = ""
    with suppress(UnicodeDecodeError):
        text = distribution.read_text("entry_points.txt") or ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            group = line.strip("[]")
        elif group and line and not line.startswith("#"):
            name, _, value = map(str.strip, line.partition("="))
            point = EntryPoint.__new__(EntryPoint)  # From Python 3.15, __init__ validates.
            vars(point).update(name=name, value=value, group=group, dist=distribution)
            yield point


def tolerate_malformed_entry_points() -> None:
    """Patch `Distribution.entry_points`, where one such line raises for every group.

    numba and scikit-learn (through narwhals) call it during a fit, so guarding our own call is not
    enough.
    """
    Distribution.entry_points = property(_read_entry_points)  # type: ignore[method-assign, assignment]
