"""Finds planes that cannot tell their own rows from the others, and yet take the decision.

A class that lies between the others has such a plane under a linear kernel. Its w is next to
nothing but noise, which a rule that divides by ‖w‖ blows up to the size of the others' signal.
"""

import warnings

import attrs
import numpy as np

from multitwin.algebra.rows import TrainingRows
from multitwin.contracts import Learner
from multitwin.contracts.roles import OTHER, OWN
from multitwin.model.fitted import Evaluation, Fitted
from multitwin.runtime.arrays import Flags, Floats, Ints

# A plane is suspect if its two sides' mean affinities are this many deviations apart or fewer.
# The plainest cases are tried first.
_SEPARATIONS = (1 / 8, 1 / 4, 1 / 2)
# It takes the decision if the training accuracy is this much higher without it.
_LEAST_GAIN = 0.05
# On this many rows that gain is over two standard errors, and judging adds a tenth to a fit.
_MOST_ROWS = 512
# Fewer rows serve a model with thousands of planes.
_MOST_VALUES = 1 << 20


def without_blind_planes(fitted: Fitted, rows: TrainingRows) -> Fitted:
    """Under the margin rule, they get the affinity 0."""
    if fitted.rule != "margin" or not _norms_matter(fitted):
        return fitted
    return _without(fitted, _NormCheck(fitted, rows).blind_planes())


def warn_of_blind_planes(fitted: Fitted, rows: TrainingRows) -> None:
    """The published rule stays as it was published, whatever such a plane does to it."""
    if fitted.rule != "published" or not _norms_matter(fitted):
        return
    check = _NormCheck(fitted, rows)
    if (blind := check.blind_planes()).any():
        planes = np.flatnonzero(blind).tolist()[:10]
        cause = f"The planes {planes} cannot tell their own class from the other, so w is near zero"
    elif check.is_upset():
        cause = "Some planes' w is far nearer to zero than the others'"
    else:
        return
    warnings.warn(
        f"{cause}. rule='published' divides by ‖w‖, which lets them take the decision. "
        "Use rule='margin', or another kernel.",
        stacklevel=3,
    )


def needs_definite_kernel(form: str, learner: Learner, rule: str) -> bool:
    """Any function can make `surface` features, but then ‖w‖ has no meaning."""
    return form == "rkhs" or _divides_by_norm(learner, rule)


def _divides_by_norm(learner: Learner, rule: str) -> bool:
    f = np.array([-0.5, 2.0])
    at_one, at_two = (learner.affinity(f, np.full(2, norm), rule) for norm in (1.0, 2.0))
    return not np.array_equal(at_one, at_two)


def _norms_matter(fitted: Fitted) -> bool:
    return len(fitted.norms) > 0 and _divides_by_norm(fitted.learner, fitted.rule)


class _NormCheck:
    """What dividing by ‖w‖ does to a model, on evenly spread training rows."""

    def __init__(self, fitted: Fitted, rows: TrainingRows) -> None:
        chosen = rows.evenly_spread(min(_MOST_ROWS, _MOST_VALUES // len(fitted.norms)))
        self._fitted, self._y, self._weights = fitted, rows.y[chosen], rows.weights[chosen]
        self._evaluation = Evaluation(fitted, rows.given[rows.source[chosen]])

    def blind_planes(self) -> Flags:
        fitted, affinities = self._fitted, self._evaluation.affinities()
        separations = _separations(affinities, fitted.roles, self._y, self._weights)
        blind = tried = np.zeros(len(fitted.norms), bool)
        bar = None
        for most in _SEPARATIONS:
            suspects = separations <= most
            if (suspects == tried).all() or suspects.all():
                continue
            bar = bar or self._accuracy(fitted) + _LEAST_GAIN
            tried, accuracy = suspects, self._accuracy(_without(fitted, suspects))
            if accuracy > bar:
                blind, bar = suspects, accuracy
        return blind

    def is_upset(self) -> bool:
        """Whether it is what leaves the model below the commonest class's accuracy."""
        accuracy = self._accuracy(self._fitted)
        if accuracy >= np.bincount(self._y, self._weights).max() / self._weights.sum():
            return False
        undivided = attrs.evolve(self._fitted, norms=np.ones(len(self._fitted.norms)))
        return self._accuracy(undivided) > accuracy + _LEAST_GAIN

    def _accuracy(self, variant: Fitted) -> float:
        winners = variant.predict_class_indices(self._evaluation.under(variant))
        return float(np.average(winners == self._y, weights=self._weights))


def _without(fitted: Fitted, planes: Flags) -> Fitted:
    """The model with these planes' ‖w‖ made infinite, which leaves them the affinity 0."""
    return attrs.evolve(fitted, norms=np.where(planes, np.inf, fitted.norms))


def _separations(affinities: Floats, roles: Ints, y: Ints, weights: Floats) -> Floats:
    """Each plane's gap between its own and other rows' mean affinities, in pooled deviations.

    It is NaN for a constant plane, and for one with no row of a side among these.
    """
    members = (y[:, None] == np.arange(roles.shape[1])) * weights[:, None]
    affinities = affinities - affinities.mean(axis=1, keepdims=True)
    by_class = members.sum(axis=0), affinities @ members, affinities**2 @ members
    means, variances = [], []
    with np.errstate(divide="ignore", invalid="ignore"):
        for role in OWN, OTHER:
            weight, total, squares = ((sums * (roles == role)).sum(axis=1) for sums in by_class)
            means.append(total / weight)
            variances.append(squares / weight - means[-1] ** 2)
        separations: Floats = np.abs(means[0] - means[1]) / np.sqrt(np.mean(variances, axis=0))
    return separations
