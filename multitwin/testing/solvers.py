"""What every solver must do."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import product
from typing import ClassVar

import attrs
import numpy as np

from multitwin import contracts
from multitwin.contracts import Intercept, Learner, Problem, Roles, Shape, Solver, Term
from multitwin.estimators.classifier import TwinClassifier
from multitwin.runtime.arrays import Floats
from multitwin.testing.checks import agree, case, clusters, declared, require

_SIZE = 24
_TOL = 1e-6


def check_solver(solver: str | Solver | type[Solver]) -> None:
    """Check that it reaches the optimum of every kind of problem that it does not decline."""
    part: Solver = declared("solver", solver)
    # Training asks again until the residual is met, which would hide a solver that stops early.
    for description, problem, optimum in () if part.needs_features else _planted_problems(part):
        with case(description):
            _check_optimum(part, problem, optimum)
    served = [(probe, kernel) for probe, kernel in _probes() if not part.lacks(probe.shape(kernel))]
    require(served, "The solver declines every kind of problem.")
    for probe, kernel in served:
        with case(f"Training with {probe.loss} loss, a {probe.bias} b and the {kernel} kernel"):
            _check_training(part, probe, kernel)


def _planted_problems(solver: Solver) -> Iterator[tuple[str, Problem, Floats]]:
    either = False, True
    for bounds, equality, singular, scale in product(either, either, either, (1.0, 1e3)):
        shape = Shape(_SIZE, None, False, bounds, equality)
        if (bounds or not singular) and not solver.lacks(shape):
            description = f"On a QP with {bounds=}, {equality=}, {singular=} and {scale=}"
            yield description, *_planted(bounds, equality, singular, scale)


def _planted(bounds: bool, equality: bool, singular: bool, scale: float) -> tuple[Problem, Floats]:
    """A problem built around its optimum, from the optimality conditions."""
    rng = np.random.default_rng(0)
    factor = rng.normal(size=(_SIZE, _SIZE // 2 if singular else 2 * _SIZE))
    P, x = scale * factor @ factor.T / _SIZE, rng.normal(size=_SIZE) / scale
    lower, upper, gradient = np.full(_SIZE, -np.inf), np.full(_SIZE, np.inf), np.zeros(_SIZE)
    if bounds:
        lower, upper = x - 2 / scale, x + 2 / scale
        lower[0::3], gradient[0::3], upper[0::6] = x[0::3], 0.5, np.inf
        upper[1::3], gradient[1::3], lower[1::6] = x[1::3], -0.5, -np.inf
    total = float(x.sum()) if equality else None
    return Problem(P, gradient + 0.3 * equality - P @ x, lower, upper, total, _TOL), x


def _check_optimum(solver: Solver, problem: Problem, optimum: Floats) -> None:
    start = np.clip(0.0, problem.lower, problem.upper)
    if problem.total is not None:
        missing = problem.total - start.sum()
        start[np.isinf(problem.upper if missing > 0 else problem.lower).argmax()] += missing
    given = deepcopy(problem)
    x = solver.solve(given, start).x
    untouched = all(map(np.array_equal, attrs.astuple(given), attrs.astuple(problem), strict=True))
    require(untouched, "it changed the problem's arrays.")
    require(x.shape == optimum.shape, f"its solution has the shape {x.shape}.")
    residual = problem.residual(problem.snapped(x))
    require(residual <= problem.tol, f"it stopped at a residual of {residual:.3g}, above {_TOL}.")
    require(agree(x, optimum, 1e-3), "its solution is not the optimum.")


@attrs.frozen
class _Probe(Learner):
    """Exercises one kind of loss."""

    loss: str = "squared"
    bias: Intercept = "penalised"

    def terms(self, roles: Roles) -> list[Term]:
        own, other = roles.own, roles.other
        by_loss: dict[str, list[Term]] = {
            "squared": [contracts.squared(own), contracts.squared(other, target=-1)],
            "hinge": [contracts.squared(own), contracts.hinge(other, 1.0, at_most=-1)],
            "tube": [
                contracts.tube(own, 1.0, width=0.1),
                contracts.huber(other, 1.0, width=0.2, target=-1),
            ],
            "pinball": [
                contracts.pinball(own, 1.0, tau=0.3, at_least=1),
                contracts.squared_hinge(other, 1.0, at_most=-1),
                contracts.mean(other, 0.5),
            ],
        }
        return by_loss[self.loss]

    def intercept(self, kernel: str) -> Intercept:
        return self.bias

    def shape(self, kernel: str) -> Shape:
        features = 3 if kernel == "linear" else None
        return Shape(_SIZE, features, False, not self.least_squares, self.bias == "free")


@attrs.frozen
class _SquaredProbe(_Probe):
    least_squares: ClassVar[bool] = True


def _probes() -> Iterator[tuple[_Probe, str]]:
    biases: tuple[Intercept, ...] = "penalised", "free", "centred"
    for loss, bias in product(("squared", "hinge", "tube", "pinball"), biases):
        for kernel in "linear", "rbf":
            yield (_SquaredProbe if loss == "squared" else _Probe)(loss, bias), kernel


def _check_training(solver: Solver, probe: _Probe, kernel: str) -> None:
    X, y = clusters(2)
    X += np.random.default_rng(1).normal(size=X.shape)  # Overlap puts rows on every bound.
    found, expected = (
        TwinClassifier("ovo", probe, each, kernel=kernel, tol=_TOL).fit(X, y).plane_values(X)
        for each in (solver, "scipy")
    )
    require(agree(found, expected, 1e-3), "its planes are not those that SciPy finds.")
