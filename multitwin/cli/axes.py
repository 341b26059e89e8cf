"""From the text of `ablate`'s options to its arguments."""

import ast
import re
import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from multitwin.cli.studies import assignment
from multitwin.errors import PluginError, unknown

Names = list[str] | None

_POWERS = re.compile(r"(\d+)\^(-?\d{1,2})(?:\.\.\1\^(-?\d{1,2})(?::([1-9]\d*))?)?")
_COMMA = re.compile(r",(?![^(]*\))")
"""Not one within brackets, which a name to be shown may have."""
_FILE = re.compile(r"(.+\.py)(?::(\w+))?")


def names(given: Names, default: Any) -> Any:
    if not given:
        return default
    found = [name.strip() for each in given for name in _COMMA.split(each)]
    return [name for name in found if name != "none"]


def parts(given: Names, default: Any, kind: str = "") -> Any:
    """A mapping if any is written SHOWN=NAME. One of a `kind` may be FILE.py or FILE.py:CLASS."""
    if not given:
        return default
    found, is_named = [], False
    for text in names(given, default):
        shown, sign, source = map(str.strip, text.rpartition("="))
        file = _FILE.fullmatch(source) if kind else None
        part = _from_file(kind, Path(file[1]), file[2]) if file else source
        found.append((shown or (type(part).__name__ if file else source), part))
        is_named |= bool(sign)
    if not is_named:
        return [part for _, part in found]
    if len(dict(found)) < len(found):
        raise ValueError(f"Each needs its own name: {', '.join(given)}.")
    return dict(found)


def _run(path: Path) -> dict[str, Any]:
    """Its classes belong to no module, so they travel to workers whole."""
    try:
        return runpy.run_path(str(path), run_name="<learner>")
    except OSError:
        raise
    except Exception as error:
        raise PluginError(f"{path} failed to load: {type(error).__name__}: {error}") from error


def _from_file(kind: str, path: Path, name: str | None) -> Any:
    from multitwin.registry import CONTRACTS

    classes = {
        key: value
        for key, value in _run(path).items()
        if isinstance(value, type)
        and issubclass(value, CONTRACTS[kind])
        and value.__module__ == "<learner>"
    }
    if not classes:
        raise PluginError(f"{path} defines no {kind}.")
    if name is None and len(classes) > 1:
        raise PluginError(f"{path} defines {', '.join(classes)}; name one, as {path}:CLASS.")
    if name is not None and name not in classes:
        raise PluginError(unknown(f"{kind} in {path}", name, classes))
    return classes[name or next(iter(classes))]()


def levels(given: Names) -> list[Any]:
    """Numbers, or shares by class, as minority:0.2+majority:0.1."""
    try:
        return [_by_class(level) if ":" in level else float(level) for level in names(given, ["0"])]
    except ValueError as error:
        raise ValueError(
            f"Noise levels are numbers, such as 0,0.1, or for labels minority:0.2: {error}"
        ) from None


def _by_class(level: str) -> dict[str, float]:
    # A plus sign that follows no share is part of a label, as in +1.
    pairs = (each.rpartition(":") for each in re.split(r"(?<=\d)\+", level))
    return {name.strip(): float(share) for name, _, share in pairs}


def row_counts(given: Names) -> list[int]:
    try:
        return [int(count) for count in names(given, [])]
    except ValueError as error:
        raise ValueError(f"--ndc takes numbers of rows, such as 1000,10000: {error}") from None


def positives(given: Names, datasets: list[str]) -> Any:
    """One label for every data set, or DATA=LABEL for some."""
    if not given:
        return None
    if len(given) == 1 and not given[0].startswith(tuple(f"{name}=" for name in datasets)):
        return given[0]
    return dict(assignment(each, datasets, "data set") for each in given)


def parameter_axes(given: Names, option: str) -> dict[str, list[Any]]:
    axes: dict[str, list[Any]] = {}
    for each in given or []:
        name, _, values = each.partition("=")
        if not values:
            raise ValueError(f"{option} takes NAME=VALUES, such as c=1,10, not {each!r}.")
        axes.setdefault(name.strip(), []).extend(_values(values))
    return axes


def _values(text: str) -> Iterator[Any]:
    """Python literals, such as 1e-3, None or (1, 2), and powers. Anything else is a word."""
    try:
        yield from ast.literal_eval(f"[{text}]")
    except ValueError, SyntaxError:
        if "," in text:
            yield from (value for piece in text.split(",") for value in _values(piece))
        elif "^" in text:
            yield from _powers(text.strip())
        else:
            yield text.strip()


def _powers(text: str) -> list[float]:
    match = _POWERS.fullmatch(text)
    if not match or int(match[1]) < 2 or int(match[2]) > int(match[3] or match[2]):
        raise ValueError(
            f"Write powers as 2^-5, 2^-5..2^5 or, in steps, 2^-5..2^5:2; not {text!r}."
        )
    base, first, last, step = match.groups()
    exponents = range(int(first), int(last or first) + 1, int(step or 1))
    return [float(base) ** exponent for exponent in exponents]
