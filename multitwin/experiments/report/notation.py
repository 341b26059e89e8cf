"""Scores, parameters and p-values, written as papers write them."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, Self

import attrs
import pandas as pd

from multitwin.experiments.columns import PARAM_PREFIX
from multitwin.experiments.scores import IN_WORDS
from multitwin.experiments.searches import is_number

SUPERSCRIPTS = dict(zip("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹", strict=True))
_NO_SHARES = ("neg_", "r2", "d2_", "matthews", "mutual_info", "explained_", "positive_likelihood")
"""How scikit-learn's scores begin that may lie between 0 and 1 without being shares."""
_MOST_LISTED_VALUES = 5


@attrs.frozen
class Unit:
    """How all the values of one score are written."""

    name: str
    in_percent: bool
    decimals: int

    @classmethod
    def of(cls, scores: pd.Series) -> Self:
        name, known = str(scores.name), scores.dropna()
        if known.between(0, 1).all() and not name.startswith(_NO_SHARES):
            return cls(name, in_percent=True, decimals=2)
        # Four digits of a typical value, as a percentage has.
        typical = float(known.abs().median()) if known.any() else 1.0
        magnitude = math.floor(math.log10(typical)) if 0 < typical < math.inf else 0
        return cls(name, in_percent=False, decimals=max(0, 3 - magnitude))

    @property
    def factor(self) -> int:
        return 100 if self.in_percent else 1

    @property
    def title(self) -> str:
        return score_title(self.name) + (" (%)" if self.in_percent else "")

    def text(self, mean: float, std: float = math.nan) -> str:
        if math.isnan(mean):
            return "failed"
        spread = "" if math.isnan(std) else f" ± {std:.{self.decimals}f}"
        return f"{mean:z.{self.decimals}f}{spread}"


def score_title(name: str) -> str:
    """A score of the user's own keeps its name as it is."""
    return IN_WORDS[name][0].upper() + IN_WORDS[name][1:] if name in IN_WORDS else name


def power(base: int, exponent: int) -> str:
    return f"{base}{''.join(SUPERSCRIPTS[digit] for digit in str(exponent))}"


def are_powers_of_two(values: Iterable[Any]) -> bool:
    """Not so for 1, 2 and 4 alone, which are more likely counts."""
    values = list(values)
    are_counts = all(isinstance(value, int) and value <= 4 for value in values)
    return not are_counts and all(is_number(each) and math.frexp(each)[0] == 0.5 for each in values)


def value_text(value: Any, as_power: bool = False) -> str:
    if as_power:
        return power(2, math.frexp(value)[1] - 1)
    if isinstance(value, float):
        return f"{float(f'{value:.3g}'):g}"
    return str(value)


def value_texts(values: Sequence[Any]) -> list[str]:
    """In one notation, and with as many digits as tell them apart."""
    as_powers = are_powers_of_two(values)
    texts = [value_text(value, as_powers) for value in values]
    return texts if len(set(texts)) == len(texts) else list(map(str, values))


def set_text(values: Sequence[Any]) -> str:
    texts = value_texts(values)
    if are_powers_of_two(values) and len(values) > _MOST_LISTED_VALUES:
        ratios = {after / before for before, after in pairwise(values)}
        if len(ratios) == 1:
            texts = [*texts[:2], "…", texts[-1]]
    return "{" + ", ".join(texts) + "}"


def short_names(names: Iterable[str]) -> dict[str, str]:
    """`c` for `param_learner__c`, unless two would then have one name. A part's own come first."""
    in_order = sorted(names, key=lambda name: "__" not in name)
    full = {name: name.removeprefix(PARAM_PREFIX) for name in in_order}
    bare = {name: each.rpartition("__")[2] for name, each in full.items()}
    return bare if len(set(bare.values())) == len(bare) else full


def p_text(p_value: float) -> str:
    if p_value >= 0.001:
        return f"{p_value:.3f}"
    digits, exponent = f"{p_value:.1e}".split("e")
    return f"{digits} × {power(10, int(exponent))}" if p_value else "0"


def seconds_text(seconds: float) -> str:
    """Three digits, with no exponent."""
    if not seconds > 0:
        return "–"
    return f"{seconds:.{max(0, 2 - math.floor(math.log10(seconds)))}f}"
