"""The values that a parameter may take, for parts and estimators alike."""

import math
from numbers import Integral, Real
from typing import Any

import attrs


@attrs.frozen(kw_only=True)
class Range:
    """Finite numbers between some limits, and any `others`, such as None."""

    above: float | None = None
    at_least: float | None = None
    at_most: float | None = None
    integer: bool = False
    pair: bool = False
    others: tuple[str | None, ...] = ()

    def admits(self, value: object) -> bool:
        if value is None or isinstance(value, str):
            return value in self.others
        if isinstance(value, tuple | list):
            return self.pair and len(value) == 2 and all(map(self._admits_number, value))
        return self._admits_number(value)

    def _admits_number(self, value: Any) -> bool:
        # The plain types come first, since a test against an abstract one is slow.
        kinds = (int, Integral) if self.integer else (float, int, Real)
        number: Any = value
        return (
            isinstance(value, kinds)
            and math.isfinite(number)
            and (self.above is None or number > self.above)
            and (self.at_least is None or number >= self.at_least)
            and (self.at_most is None or number <= self.at_most)
        )

    def __str__(self) -> str:
        low = f"[{self.at_least:g}" if self.at_least is not None else "(-inf"
        low = f"({self.above:g}" if self.above is not None else low
        high = "inf)" if self.at_most is None else f"{self.at_most:g}]"
        options = [repr(word) for word in self.others if word is not None]
        options.append(f"{'an integer' if self.integer else 'a number'} in {low}, {high}")
        if self.pair:
            options.append("a pair of them")
        if None in self.others:
            options.append("None")
        *first, last = options
        return ", ".join([*first, f"or {last}"]) if first else last


@attrs.frozen
class Choices:
    options: tuple[object, ...]

    def admits(self, value: object) -> bool:
        return value in self.options

    def __str__(self) -> str:
        return "one of " + ", ".join(map(repr, self.options))


POSITIVE = Range(above=0)
COUNT = Range(at_least=1, integer=True)
GAMMA = Range(above=0, others=("scale", "auto"))
