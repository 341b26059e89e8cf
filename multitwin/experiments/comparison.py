"""Whether models differ over several data sets, by the tests that Demšar (2006) recommends."""

import math
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from multitwin.errors import unknown

type Floats = NDArray[np.float64]

# Means of the same scores, summed in another order, differ in the last bits and must still tie.
_SIGNIFICANT_DECIMALS = 12
# The exact distribution of signed ranks takes time in the cube of the data sets. Past this many
# that differ, the normal one is close to it.
_MOST_EXACT_DATASETS = 200


@attrs.frozen(eq=False)
class Comparison:
    """The outcome of `compare`.

    In `wins`, `ties` and `losses`, row a and column b count the data sets on which model a
    beats, equals or trails model b.
    """

    average_ranks: pd.Series
    """By model; 1 is the best, and tied models share the mean of their ranks."""
    wins: pd.DataFrame
    ties: pd.DataFrame
    losses: pd.DataFrame
    chi_square: float
    """Friedman's statistic, corrected for ties."""
    f_statistic: float
    """Iman and Davenport's less conservative form of it."""
    p_value: float
    """Of `f_statistic`, under the hypothesis that all models are equally good."""
    critical_difference: float
    """Nemenyi's: average ranks at least this far apart differ at level `alpha`."""
    alpha: float
    n_datasets: int
    _scores: Floats = attrs.field(repr=False)

    @property
    def degrees_of_freedom(self) -> tuple[int, int]:
        """Of `f_statistic`."""
        between = len(self.average_ranks) - 1
        return between, between * (self.n_datasets - 1)

    @cached_property
    def wilcoxon_holm(self) -> pd.DataFrame:
        """Two-sided signed-rank p-values of all pairs, adjusted by Holm's method."""
        models = self.average_ranks.index
        first, second = (each.tolist() for each in np.triu_indices(len(models), 1))
        p_values = [_wilcoxon(self._differences(a, b)) for a, b in zip(first, second, strict=True)]
        adjusted = np.ones((len(models), len(models)))
        adjusted[first, second] = adjusted[second, first] = _holm(np.array(p_values))
        return pd.DataFrame(adjusted, index=models, columns=models)

    def against(self, control: Any) -> pd.DataFrame:
        """How one model fares against each other one, with two-sided p-values.

        `wilcoxon_holm` is adjusted for these comparisons alone, so it finds more than the table
        of all pairs does. `sign` and `wilcoxon` are not adjusted. `lead` is the sum of the signed
        ranks, which is positive if the control is ahead.
        """
        models = self.average_ranks.index
        if control not in models:
            raise ValueError(unknown("model", control, map(str, models)))
        others = models.drop(control)
        counts = {"wins": self.wins, "ties": self.ties, "losses": self.losses}
        table = pd.DataFrame({name: count.loc[control, others] for name, count in counts.items()})
        table["sign"] = [_sign_test(*record) for record in table.to_numpy().tolist()]
        own = models.get_loc(control)
        differences = [self._differences(own, other) for other in models.get_indexer(others)]
        table["lead"] = [np.sign(each) @ stats.rankdata(np.abs(each)) for each in differences]
        table["wilcoxon"] = list(map(_wilcoxon, differences))
        table["wilcoxon_holm"] = _holm(table["wilcoxon"].to_numpy())
        return table

    def _differences(self, first: int, second: int) -> Floats:
        return (self._scores[:, first] - self._scores[:, second]).round(_SIGNIFICANT_DECIMALS)

    def groups(self) -> list[list[Any]]:
        """The longest runs of models, best first, that Nemenyi's test cannot tell apart."""
        ranks = self.average_ranks.sort_values(kind="stable")
        ends = np.searchsorted(ranks, ranks + self.critical_difference)
        return [
            list(ranks.index[start:end])
            for start, end in enumerate(ends)
            if end - start > 1 and (start == 0 or end > ends[start - 1])
        ]


def compare(table: Any, *, alpha: float = 0.05, higher_is_better: bool = True) -> Comparison:
    """Rank the models (columns) of `table` over its data sets (rows), and test the differences."""
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must lie between 0 and 1, not {alpha}.")
    table = pd.DataFrame(table)
    scores = _checked_scores(table) * (1 if higher_is_better else -1)
    n_datasets, n_models = scores.shape
    rounded = scores.round(_SIGNIFICANT_DECIMALS)
    ranks = stats.rankdata(-rounded, axis=1)
    wins = np.array([(column[:, None] > rounded).sum(axis=0) for column in rounded.T])
    chi_square, f_statistic, p_value = _friedman(ranks)
    studentized_range = stats.studentized_range.isf(alpha, n_models, np.inf)

    def by_pair(values: NDArray[Any]) -> pd.DataFrame:
        return pd.DataFrame(values, index=table.columns, columns=table.columns)

    return Comparison(
        average_ranks=pd.Series(ranks.mean(axis=0), index=table.columns),
        wins=by_pair(wins),
        ties=by_pair(n_datasets - wins - wins.T),
        losses=by_pair(wins.T),
        chi_square=chi_square,
        f_statistic=f_statistic,
        p_value=p_value,
        critical_difference=float(
            studentized_range * math.sqrt(n_models * (n_models + 1) / (12 * n_datasets))
        ),
        alpha=alpha,
        n_datasets=n_datasets,
        scores=scores,
    )


def _checked_scores(table: pd.DataFrame) -> Floats:
    """The table's values, scaled into [-1, 1] so that rounding does not depend on their unit."""
    if min(table.shape) < 2:
        raise ValueError(
            "compare needs at least two data sets (rows) and two models (columns); "
            f"the table has {table.shape[0]} and {table.shape[1]}."
        )
    if table.columns.has_duplicates:
        repeated = list(table.columns[table.columns.duplicated()])
        raise ValueError(f"Each model needs its own name, but these repeat: {repeated}.")
    scores: Floats = table.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    if not np.isfinite(scores).all():
        row, column = np.argwhere(~np.isfinite(scores))[0]
        raise ValueError(
            f"Model {table.columns[column]!r} has no finite score on data set "
            f"{table.index[row]!r}. Ranks need every cell: drop that model or that data set."
        )
    _, exponent = np.frexp(np.abs(scores).max())
    return np.ldexp(scores, -int(exponent))


def _friedman(ranks: Floats) -> tuple[float, float, float]:
    """χ², F and the p-value of F. Unlike `scipy.stats.friedmanchisquare`, it takes two models."""
    n, k = ranks.shape
    centred = ranks - (k + 1) / 2
    total = float((centred**2).sum())
    between = float((centred.sum(axis=0) ** 2).sum()) / n
    if total == 0:
        return 0.0, 0.0, 1.0
    chi_square = n * (k - 1) * between / total
    if (ranks == ranks[0]).all():
        # F is infinite, and its p-value of 0 would make two agreeing data sets a certainty.
        return chi_square, math.inf, _chance_of_full_agreement(ranks)
    f_statistic = (n - 1) * between / (total - between)
    return chi_square, f_statistic, float(stats.f.sf(f_statistic, k - 1, (k - 1) * (n - 1)))


def _chance_of_full_agreement(ranks: Floats) -> float:
    n, k = ranks.shape
    _, tie_sizes = np.unique(ranks[0], return_counts=True)
    same_order = math.prod(map(math.factorial, tie_sizes)) / math.factorial(k)
    return float(same_order ** (n - 1))


def _sign_test(wins: int, ties: int, losses: int) -> float:
    """Ties are split evenly, and an odd one is left out."""
    shared = ties // 2
    trials = wins + losses + 2 * shared
    return min(1.0, 2 * float(stats.binom.cdf(min(wins, losses) + shared, trials, 0.5)))


def _wilcoxon(differences: Floats) -> float:
    """The share of all patterns of signs whose sum of signed ranks is as far from zero.

    SciPy's own test turns to an approximation when there are ties, at a size that varies with its
    version. A zero is ranked too, and counts for neither side.
    """
    # Tied ranks are halves, so twice each is whole.
    doubled = np.rint(2 * stats.rankdata(np.abs(differences))).astype(np.int64)
    ranks = doubled[differences != 0]
    lesser = int(min(doubled[differences > 0].sum(), doubled[differences < 0].sum()))
    if len(ranks) > _MOST_EXACT_DATASETS:
        spread = np.linalg.norm(ranks) / 2
        return float(2 * stats.norm.cdf(lesser, ranks.sum() / 2, spread))
    chances = np.zeros(lesser + 1)  # Of each sum of the positive ranks, up to that one.
    chances[0] = 1.0
    for rank in ranks:
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def _holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)
