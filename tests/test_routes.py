"""Each route and shortcut, under each solver that can take it, ends at the primal's optimum.

The thresholds are lowered, so that a few rows take the paths that are meant for many.
"""

import re
from functools import cache
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
import pytest
from builtin_parts import blobs, solvers_for
from primal_reference import assert_optimal, assert_route, optimum
from scipy import sparse
from sklearn.base import clone

from multitwin import SolverError, TwinClassifierCV, build, observing
from multitwin.algebra import distance_basis, kernel_gram, low_rank, matrices
from multitwin.contracts import DirectPlane, Learner, hookimpl
from multitwin.solvers.coordinate import Coordinate
from multitwin.training import policy, routes
from multitwin.training.dual import low_rank_rounds, working_set

X, y, QUERY = blobs((34, 28, 30))
EVERY = "twsvm lstsvm mnp tpmsvm"
ON_DUALS = "coordinate scipy cvxopt direct"
ELIMINATED = {(policy, "MOST_UNELIMINATED_ROWS"): 8}
UNSTORED = {(kernel_gram, "MOST_CACHED_BYTES"): 0}
FEW_ROWS = UNSTORED | {
    (policy, "MOST_NARROWED_ROWS"): 8,
    (policy, "MOST_WHOLE_ROWS"): 8,
    (policy, "MOST_CACHED_ROWS"): 16,
    (working_set, "LEAST_ADDED"): 4,
}
LOW_RANK = ELIMINATED | {
    (policy, "LEAST_LOW_RANK_ROWS"): 8,
    (policy, "LEAST_EASY_ROWS"): 8,
    (policy, "MOST_FACTORED_ROWS"): 8,
    (policy, "MOST_FACTORED_BOUNDED_ROWS"): 8,
    (low_rank, "MIN_PIVOTS"): 6,
    (low_rank, "MAX_PIVOTS"): 6,
    (policy, "MAX_RESIDUAL_CURVATURE"): 1e4,
}
SINGLE = {(policy, "MOST_ROWS_IN_FLOAT64"): 8}
STORED = UNSTORED | {(kernel_gram, "MOST_CHEAP_FEATURES"): 1}
SPARSE = {(matrices, "_SMALL_ENTRIES"): 0, (matrices, "_DENSE_ENOUGH"): 2}


@attrs.frozen
class Case:
    route: str
    """What each plane must report, separated by commas."""
    learners: str
    solvers: str = ON_DUALS + " auto"
    thresholds: dict = attrs.Factory(dict)
    kernel: str = "rbf"
    columns: tuple = (1, 1, 1)
    """Their scales."""
    tol: float = 1e-8
    is_sparse: bool = False


CASES = {
    "whole": Case("kernel dual, tiles, stored kernel", EVERY),
    "whole, not stored": Case("kernel dual, tiles", EVERY, thresholds=UNSTORED),
    "whole, family start": Case(
        "kernel dual, family start", "twsvm mnp", thresholds={(policy, "LEAST_FAMILY_ENTRIES"): 0}
    ),
    "working sets": Case("kernel dual, working sets", "twsvm mnp tpmsvm", thresholds=FEW_ROWS),
    "working sets, squared": Case("working sets", "lstsvm", "coordinate scipy cvxopt", FEW_ROWS),
    "blocks too small": Case(
        "working sets", "mnp tpmsvm", thresholds=FEW_ROWS | {(working_set, "MOST_BLOCK"): 24}
    ),
    "family start": Case("kernel dual, family start", "twsvm mnp", thresholds=FEW_ROWS),
    "elimination": Case("kernel dual, elimination", "twsvm", thresholds=ELIMINATED),
    "elimination, working sets": Case("elimination, working sets", "twsvm", thresholds=FEW_ROWS),
    "elimination alone": Case("kernel dual, elimination", "lstsvm", "direct auto"),
    "low rank": Case("kernel dual, low rank", "twsvm", thresholds=LOW_RANK),
    "low rank alone": Case("kernel dual, low rank", "lstsvm", "direct auto", LOW_RANK),
    "low rank, working sets": Case(
        "low rank, working sets", "twsvm", thresholds=LOW_RANK | FEW_ROWS
    ),
    "float32": Case("float32", EVERY, "coordinate direct auto", SINGLE, tol=2e-4),
    "float32, low rank": Case(
        "float32, low rank", "twsvm", "coordinate auto", SINGLE | LOW_RANK, tol=2e-4
    ),
    "stored": Case("kernel dual, tiles, stored kernel", EVERY, thresholds=STORED),
    "products": Case(
        "stored kernel", EVERY, thresholds=STORED | {(distance_basis, "MOST_TILED_FEATURES"): 1}
    ),
    "symmetric sums": Case(
        "tiles",
        "mnp tpmsvm",
        thresholds=UNSTORED
        | {(kernel_gram, f"LEAST_SYMMETRIC_{what}"): 1 for what in ("ROWS", "CLASS")},
    ),
    "threads": Case(
        "kernel dual", EVERY, thresholds=FEW_ROWS | {(policy, "MOST_WORK_ON_ONE_THREAD"): 8}
    ),
    "feature dual": Case("feature dual", "twsvm mnp tpmsvm", ON_DUALS, kernel="linear"),
    "feature dual, working sets": Case(
        "feature dual, working sets", "twsvm mnp tpmsvm", ON_DUALS, FEW_ROWS, "linear"
    ),
    "feature dual, stored": Case(
        "feature dual, stored kernel",
        "twsvm mnp tpmsvm",
        ON_DUALS,
        {(kernel_gram, "MOST_ROWS_A_FEATURE"): 99},
        "linear",
    ),
    "feature dual, sparse": Case(
        "feature dual", EVERY, "scipy cvxopt direct", SPARSE, "linear", is_sparse=True
    ),
    "shrunk": Case(
        "shrunk columns",
        "twsvm mnp tpmsvm",
        ON_DUALS,
        kernel="linear",
        columns=(1, 1, 500),
        tol=1e-7,
    ),
    "rotated": Case(
        "rotated columns",
        EVERY,
        f"{ON_DUALS} newton auto",
        {(policy, "MOST_UNROTATED_COLUMN"): 20},
        "linear",
        (1, 1, 20),
    ),
    "normal equations": Case("normal equations", "lstsvm", kernel="linear"),
    "primal": Case("primal", "twsvm lstsvm mnp", "newton", kernel="linear"),
    "primal, sparse": Case(
        "primal", "lstsvm", "coordinate", SPARSE, "linear", (0.2, 0.2, 0.2), is_sparse=True
    ),
}
# With four classes, each has the three ternary planes that make a family.
FOUR_CLASSES = blobs((24, 22, 20, 26))


def able(case):
    for learner in case.learners.split():
        for solver in set(case.solvers.split()) & set(
            solvers_for(learner, case.kernel == "linear")
        ):
            yield learner, solver


@cache
def problem(learner, kernel, columns=(1, 1, 1), four=False):
    rows, labels, query = FOUR_CLASSES if four else (X, y, QUERY)
    rows, query = rows * columns, query * columns
    return rows, labels, query, optimum("ovovr", learner, rows, labels, query, kernel=kernel)


@pytest.fixture
def lower(monkeypatch):
    def apply(thresholds):
        for (module, name), value in thresholds.items():
            monkeypatch.setattr(module, name, value)

    return apply


@pytest.mark.parametrize(
    ("name", "learner", "solver"),
    [(name, *pair) for name, case in CASES.items() for pair in sorted(able(case))],
)
def test_a_route(name, learner, solver, lower):
    case = CASES[name]
    lower(case.thresholds)
    rows, labels, query, expected = problem(learner, case.kernel, case.columns, "family" in name)
    model = build("ovovr", learner, solver, kernel=case.kernel, tol=case.tol)
    model.fit(sparse.csr_array(rows) if case.is_sparse else rows, labels)
    assert_route(model, *case.route.split(", "))
    assert_optimal(model, query, expected, accuracy=max(2e-5, 10 * case.tol))


@pytest.mark.parametrize("learner", ["twsvm", "mnp"])
def test_the_first_plane_of_a_family_starts_the_others_in_the_primal(learner, lower):
    lower(FEW_ROWS)
    rows, labels, query, expected = problem(learner, "linear", four=True)
    model = build("ovovr", learner, "newton", kernel="linear", tol=1e-8).fit(rows, labels)
    assert ["family start" in plane.route for plane in model.planes_] == [False, True, True] * 4
    assert_optimal(model, query, expected)


class Candidates(list):
    @hookimpl
    def fit_finished(self, estimator):
        self.append(estimator)


def second_candidate(model, grid):
    """The model that a search fits after another, on one fold that has every row."""
    everyone = np.arange(len(y))
    with observing(fitted := Candidates()):
        TwinClassifierCV(
            model, param_grid=grid, cv=[(everyone, everyone)], search="exhaustive"
        ).fit(X, y)
    return fitted[1]


@pytest.mark.parametrize(
    ("kernel", "learner", "solver"),
    [
        (kernel, learner, solver)
        for kernel in ("rbf", "linear")
        for learner in EVERY.split()
        for solver in solvers_for(learner, kernel == "linear")
        if (kernel, learner) != ("linear", "lstsvm") or solver == "newton"
    ],
)
def test_a_warm_start(kernel, learner, solver):
    model = build("ovovr", learner, solver, kernel=kernel, tol=1e-8)
    model = second_candidate(model, {"learner__c": [3.0, model.get_params()["learner__c"]]})
    assert_route(model, "warm start")
    assert_optimal(model, QUERY, problem(learner, kernel)[-1])


def test_a_start_of_another_shape_is_ignored():
    model = build("ovovr", "twsvm", tol=1e-8)
    model = second_candidate(model, {"learner__fit_intercept": [False, True]})
    assert "warm start" not in model.planes_[0].route
    assert_optimal(model, QUERY, problem("twsvm", "rbf")[-1])


@pytest.mark.parametrize("kernel", ["rbf", "exponential"])
@pytest.mark.parametrize("learner", EVERY.split())
def test_distances_shared_across_gamma(learner, kernel, lower):
    lower(STORED)
    model = build("ovovr", learner, kernel=kernel, tol=1e-8)
    model = second_candidate(model, {"gamma": [2.0, "scale"]})
    assert_route(model, "shared distances")
    assert_optimal(model, QUERY, problem(learner, kernel)[-1])


@attrs.frozen
class OwnMean(Learner):
    """Its weights are the own rows' sums."""

    def direct(self, roles):
        return DirectPlane(roles.scatter(roles.own)[-1], 0.0, 0.0)


def test_the_direct_route():
    model = build("ova", OwnMean(), kernel="linear").fit(X, y)
    assert_route(model, "direct")
    np.testing.assert_allclose(model.coef_, [X[y == k].sum(axis=0) for k in range(3)])


@pytest.mark.parametrize(
    ("strategy", "ridge", "eliminates"),
    [("ova", 0.1, False), ("ova", 0.01, True), ("ovo", 0.1, True)],
)
def test_a_factor_for_one_plane_is_made_only_where_descent_is_slow(
    strategy, ridge, eliminates, lower
):
    lower(FEW_ROWS | SINGLE)
    model = build(strategy, "twsvm", ridge=ridge, tol=1e-3).fit(X, y)
    assert_route(model, "float32")
    assert {"elimination" in plane.route for plane in model.planes_} == {eliminates}
    expected = optimum(strategy, "twsvm", X, y, QUERY, ridge=ridge)
    np.testing.assert_allclose(model.plane_values(QUERY), expected.values, atol=1e-2)


def test_every_route_and_shortcut_in_the_manual_has_a_test():
    page = (Path(__file__).parents[1] / "docs/architecture.md").read_text(encoding="utf-8")
    documented = set(re.findall(r'^\| `"([a-z0-9 ]+)"` \|', page, re.MULTILINE))
    tested = {name for case in CASES.values() for name in case.route.split(", ")}
    in_test_terms = {"linear program", "copied rows", "folded penalty", "descent", "margin search"}
    assert documented == tested | {"warm start", "shared distances", "direct"} | in_test_terms
    assert set(routes.ROUTES) <= documented


@attrs.frozen
class IdleInFloat32(Coordinate):
    def solve_stack(self, stack, x):
        is_idle = stack.matrix.dtype == np.float32
        return np.ones(len(x), int) if is_idle else super().solve_stack(stack, x)


@pytest.mark.parametrize(
    ("solver", "tol"), [(IdleInFloat32(), 1e-4), ("coordinate", 1e-8)], ids=["stall", "rounding"]
)
def test_float32_is_given_up_where_it_stands_in_the_way(solver, tol, lower):
    lower(SINGLE | {(policy, "LEAST_TOL_IN_FLOAT32"): 0})
    model = build("ovovr", "mnp", solver, tol=tol).fit(X, y)
    assert "float32" not in model.planes_[0].route
    assert_optimal(model, QUERY, problem("mnp", "rbf")[-1], accuracy=max(2e-5, 10 * tol))
    assert_route(clone(model).set_params(solver="coordinate", tol=1e-3).fit(X, y), "float32")


def test_a_low_rank_model_that_stalls_gives_way_to_a_factor(lower):
    lower(LOW_RANK | {(low_rank_rounds, "MOST_DRAFT_ROUNDS"): 0})
    model = build("ovovr", "twsvm", tol=1e-8).fit(X, y)
    assert_route(model, "low rank", "elimination")
    assert_optimal(model, QUERY, problem("twsvm", "rbf")[-1])


@attrs.frozen
class WrongOnFeatures(Coordinate):
    def prefers_features(self, shape):
        return True

    def solve_features(self, problem, start):
        raise ArithmeticError("it overflowed")


def test_a_primal_that_fails_gives_way_to_the_dual():
    model = build("ovovr", "mnp", WrongOnFeatures(), kernel="linear", tol=1e-8).fit(X, y)
    assert_route(model, "feature dual")
    assert_optimal(model, QUERY, problem("mnp", "linear")[-1])


def test_with_nothing_left_to_give_up_the_error_names_the_plane():
    @attrs.frozen
    class Idle(Coordinate):
        single_precision: ClassVar[bool] = False

        def solve_stack(self, stack, x):
            return np.ones(len(x), int)

    with pytest.raises(SolverError, match=r"Plane 0 \(\[0\] against \[1\]\).*stuck"):
        build("ovovr", "mnp", Idle()).fit(X, y)
