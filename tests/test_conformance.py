from typing import ClassVar

import attrs
import numpy as np
import pytest

from multitwin import registry, testing
from multitwin.binary.proximal import TWSVM
from multitwin.contracts import Learner, Plan, Solution, Solver, hinge, parameter, penalty, squared
from multitwin.solvers.newton import Newton
from multitwin.solvers.scipy import Scipy
from multitwin.strategies.one_plane_per_class import OneVsAll

BUILT_INS = [
    (kind, record.name)
    for kind in registry.CONTRACTS
    for record in registry.records(kind)
    if record.distribution == "multitwin"
]


@pytest.mark.parametrize(("kind", "name"), BUILT_INS)
def test_the_built_ins_conform(kind, name):
    getattr(testing, f"check_{kind}")(name)


@attrs.frozen
class StopsEarly(Solver):
    """Takes twenty steps of projected gradient descent."""

    handles_equality: ClassVar[bool] = False

    def solve(self, problem, start):
        x, step = start, 1 / np.linalg.norm(problem.P, 2)
        for _ in range(20):
            x = np.clip(x - step * (problem.P @ x + problem.q), problem.lower, problem.upper)
        return Solution(x, 20)


@attrs.frozen
class StopsEarlyOnFeatures(Newton):
    """Takes one step."""

    def solve_features(self, problem, start):
        return super().solve_features(attrs.evolve(problem, max_iter=1), start)


@attrs.frozen
class IgnoresEquality(Scipy):
    """Drops the constraint that it claims to handle."""

    def solve(self, problem, start):
        return super().solve(attrs.evolve(problem, total=None), start)


@attrs.frozen
class Scribbles(Scipy):
    """Uses the problem as scratch space."""

    def solve(self, problem, start):
        solution = super().solve(problem, start)
        problem.q[:] = 0
        return solution


@attrs.frozen
class FlippedAffinity(TWSVM):
    """Likes the points that are far away."""

    def affinity(self, f, norm, rule):
        return np.abs(f)


@attrs.frozen
class FlippedHinge(TWSVM):
    """Pushes the other rows to the side on which it claims points."""

    def terms(self, roles):
        return [squared(roles.own), *(hinge(r, 1.0, at_least=1) for r in (roles.other, roles.rest))]


@attrs.frozen
class Unseeded(TWSVM):
    """Draws its weights afresh for each fit."""

    def prepare(self, data):
        return np.random.default_rng().uniform(0.9, 1, len(data.y))

    def terms(self, roles):
        pushed = (hinge(rows, 1.0, at_most=-1) for rows in (roles.other, roles.rest))
        return [squared(roles.own, roles.state), *pushed]


@attrs.frozen
class NotLeastSquares(TWSVM):
    """Has hinges, whatever it says."""

    least_squares: ClassVar[bool] = True


@attrs.frozen
class SearchesOutOfRange(TWSVM):
    """Would have the tuner try a zero ridge."""

    ridge: float = parameter(0.1, above=0, search=[0, 1])


class Undecorated(Learner):
    """Lacks @attrs.frozen."""

    c: float = penalty(1.0)


@attrs.frozen
class NeverPicksTheLastClass(OneVsAll):
    """Drops a class from its decision."""

    def decide(self, state, evaluate):
        scores = super().decide(state, evaluate).copy()
        scores[:, 4:] = -1e9
        return scores


@attrs.frozen
class PlansForTwoClasses(OneVsAll):
    """Drops classes from its plan."""

    def plan(self, data):
        splits = super().plan(data).splits[:2]
        return Plan([attrs.evolve(split, other=split.other[:1]) for split in splits])


@attrs.frozen
class ScalesByTheBatch(OneVsAll):
    """Lets one row's scores depend on the others."""

    def decide(self, state, evaluate):
        scores = super().decide(state, evaluate)
        return scores / np.abs(scores).sum()


@pytest.mark.parametrize(
    ("part", "fault"),
    [
        (StopsEarly, "stopped at a residual"),
        (StopsEarlyOnFeatures, "residual is stuck"),
        (IgnoresEquality, "equality=True"),
        (Scribbles, "changed the problem"),
        (FlippedAffinity, "recognises 0% of class"),
        (FlippedHinge, "claims no more of its own rows"),
        (Unseeded, r"data\.rng"),
        (NotLeastSquares, "declares least_squares"),
        (SearchesOutOfRange, "ridge of SearchesOutOfRange must be"),
        (Undecorated, "@attrs.frozen"),
        (NeverPicksTheLastClass, "recognises 0% of class 4"),
        (PlansForTwoClasses, r"no plane names the classes \[2\]"),
        (ScalesByTheBatch, "depend on the other rows"),
    ],
)
def test_a_wrong_plugin_is_rejected(part, fault):
    with pytest.raises(testing.ConformanceError, match=fault):
        getattr(testing, f"check_{part.kind}")(part)
