"""Which parameters a user set. The tuner leaves those alone, even where they equal the default."""

from collections.abc import Iterable, Mapping, Sequence
from inspect import signature
from typing import Any


def named_in_call(cls: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> frozenset[str]:
    """The parameters that a call of `cls` gives a value."""
    positional = list(signature(cls.__init__).parameters)[1 : 1 + len(args)] if args else []
    return frozenset([*positional, *kwargs])


def given(owner: Any) -> frozenset[str]:
    """The parameters that were set on a part or an estimator."""
    names: frozenset[str] = owner._given
    return names


def mark_given[Owner](owner: Owner, names: Iterable[str]) -> Owner:
    object.__setattr__(owner, "_given", frozenset(names))  # A part is frozen.
    return owner
