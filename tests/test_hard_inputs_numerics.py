"""Data whose scale or geometry strains the arithmetic."""

from functools import cache

import numpy as np
import pytest
from builtin_parts import (
    LEARNERS,
    PAIRS,
    QP_SOLVERS,
    STRATEGIES,
    blobs,
    learner_solver_pairs,
    solvers_for,
)
from numpy.testing import assert_allclose, assert_array_equal
from primal_reference import assert_near_optimal, assert_optimal, optimum
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedKFold

from multitwin import build

X, y, QUERY = blobs()
KERNELS = ("linear", "rbf")
EVERY_SOLVER = [
    (kernel, *pair) for kernel in KERNELS for pair in learner_solver_pairs(kernel == "linear")
]


def with_column(centre, spread, sizes=(13, 10, 11)):
    rows, labels, query = blobs(sizes)
    rng = np.random.default_rng(1)
    rows, query = (np.c_[part, rng.normal(centre, spread, len(part))] for part in (rows, query))
    return rows, labels, query


def with_twins(distance):
    """Twelve rows come twice, half of them with another label the second time."""
    noise = distance * np.random.default_rng(1).normal(size=(12, 3))
    return np.vstack([X, X[:12] + noise]), np.append(y, (y[:12] + np.arange(12) % 2) % 3), QUERY


DATA = {
    "varied 1e7": with_column(1e7, 3e6),
    "steady 1e7": with_column(1e7, 100),
    "many rows": with_column(1e7, 3e6, (100, 100, 100)),
    "duplicates": with_twins(0),
    "near duplicates": with_twins(1e-9),
    "constant columns": (np.c_[X, 0 * y, 0 * y + 5], y, np.c_[QUERY, [[0, 5]] * 20]),
    "wide": blobs((4, 4, 4), features=80),
}


@cache
def expected(name, strategy, learner, kernel):
    return optimum(strategy, learner, *DATA[name], kernel=kernel)


def check(name, strategy, learner, kernel, solver="auto"):
    rows, labels, query = DATA[name]
    model = build(strategy, learner, solver, kernel=kernel).fit(rows, labels)
    assert_near_optimal(model, query, expected(name, strategy, learner, kernel), len(labels))


@pytest.mark.parametrize("name", ["varied 1e7", "steady 1e7"])
@pytest.mark.parametrize(("learner", "solver"), learner_solver_pairs(explicit=True))
def test_one_huge_column_under_every_solver(learner, solver, name):
    check(name, "ovovr", learner, "linear", solver)


def test_one_huge_column_however_rounding_falls():
    rows, labels, query = DATA["varied 1e7"]
    reference = expected("varied 1e7", "ovovr", "tpmsvm", "linear")
    for seed in range(20):
        jitter = 1 + 1e-14 * np.random.default_rng(seed).normal(size=(len(rows), 1))
        model = build("ovovr", "tpmsvm", kernel="linear").fit(rows * jitter, labels)
        assert_near_optimal(model, query, reference, len(labels))


@pytest.mark.parametrize(("strategy", "learner"), PAIRS)
def test_one_huge_column_under_every_strategy(strategy, learner):
    check("many rows", strategy, learner, "linear")


@pytest.mark.parametrize("learner", LEARNERS)
def test_one_huge_column_in_large_sparse_rows(learner):
    rows, labels, query = DATA["varied 1e7"]
    rows, query = (sparse.csr_array(np.pad(part, [(0, 0), (0, 32_000)])) for part in (rows, query))
    model = build("ovovr", learner, kernel="linear").fit(rows, labels)
    reference = expected("varied 1e7", "ovovr", learner, "linear")
    assert_near_optimal(model, query, reference, len(labels))


@pytest.mark.parametrize(("learner", "solver"), learner_solver_pairs(explicit=False))
def test_two_huge_rows_under_poly_give_the_optimum_or_name_the_scale(learner, solver):
    def squares(rows):
        return np.einsum("ij,ik->ijk", rows, rows).reshape(len(rows), -1)

    rows = X.copy()
    rows[:2, 0] = 1e5, 1.2e5
    model = build("ovovr", learner, solver, kernel="poly", degree=2, gamma=1.0)
    failure = None
    try:
        model.fit(rows, y)
    except ValueError as error:
        failure = str(error)
    if failure:
        assert "scale" in failure
    else:
        reference = optimum("ovovr", learner, squares(rows), y, squares(QUERY), kernel="linear")
        assert_near_optimal(model, QUERY, reference, len(y))


@pytest.mark.parametrize(
    ("strategy", "learner", "sizes", "features", "settings"),
    [
        *((*pair, (13, 10, 11), 3, {}) for pair in PAIRS),
        *(("ovovr", learner, (210,) * 3, 3, {}) for learner in LEARNERS),
        *(("ovovr", learner, (13, 10, 11), 70, {}) for learner in LEARNERS),
        ("ovovr", "mnp", (210,) * 3, 70, {}),
        ("ovovr", "mnp", (13, 10, 11), 3, {"kernel": "laplacian"}),
        ("ovovr", "twsvm", (13, 10, 11), 3, {"kernel_form": "surface"}),
    ],
    ids=str,
)
def test_rbf_ignores_a_huge_offset(strategy, learner, sizes, features, settings):
    rows, labels, query = blobs(sizes, features)
    models = [build(strategy, learner, gamma=1 / features, **settings) for _ in range(2)]
    near, far = models[0].fit(rows, labels), models[1].fit(rows + 1e8, labels)
    assert_array_equal(far.predict(query + 1e8), near.predict(query))
    values = near.plane_values(query)
    assert_allclose(far.plane_values(query + 1e8), values, atol=0.02 * np.abs(values).max())


@pytest.mark.parametrize("factor", [10, 1e-6])
@pytest.mark.parametrize(("strategy", "learner"), PAIRS)
def test_gamma_scale_ignores_the_unit(strategy, learner, factor):
    plain, scaled = (build(strategy, learner).fit(rows, y) for rows in (X, factor * X))
    assert_array_equal(scaled.predict(factor * QUERY), plain.predict(QUERY))


@pytest.mark.parametrize("name", ["duplicates", "near duplicates", "constant columns", "wide"])
@pytest.mark.parametrize(("kernel", "learner", "solver"), EVERY_SOLVER)
def test_singular_gram_matrices(kernel, learner, solver, name):
    check(name, "ovovr", learner, kernel, solver)


@pytest.mark.parametrize("solver", solvers_for("tpmsvm", explicit=False))
@pytest.mark.parametrize(
    ("sizes", "spread", "seed", "settings"),
    [
        pytest.param((35, 27, 9, 34), 0.8, 215, {"kernel": "poly"}, id="rows-at-the-origin"),
        pytest.param((35, 27, 9, 34), 2.0, 215, {"kernel": "poly"}, id="zero-planes"),
        # nu/c of the own rows is a whole number of them, so b has an interval.
        pytest.param((35, 27, 9, 34), 0.8, 215, {"kernel": "poly", "nu": 0.4}, id="poly-interval"),
        pytest.param((35, 30, 10), 1.2, 5, {"kernel": "linear", "nu": 0.4}, id="linear-interval"),
    ],
)
def test_tpmsvm_on_a_grid_of_repeated_rows(sizes, spread, seed, settings, solver):
    rows, labels, query = blobs(sizes, 2, spread, seed)
    reference = optimum("ovovr", "tpmsvm", rows.round(), labels, query, **settings)
    for tol in 1e-3, 1e-6:
        model = build("ovovr", "tpmsvm", solver, tol=tol, **settings).fit(rows.round(), labels)
        assert_optimal(model, query, reference, accuracy=0.03)


@pytest.mark.filterwarnings("ignore:.*rounding allows no less")
def test_a_tight_tol_on_zero_planes_of_large_features():
    rows, labels, query = blobs((250, 170, 100), 2, spread=2, seed=1)
    weights = np.random.default_rng(1).choice([0.1, 1, 1, 20], len(labels))
    model = build("ova", "tpmsvm", kernel="linear", tol=1e-8).fit(30 * rows, labels, weights)
    reference = optimum("ova", "tpmsvm", 30 * rows, labels, 30 * query, weights, kernel="linear")
    assert_optimal(model.set_params(tol=1e-3), 30 * query, reference, accuracy=1e-3)


@pytest.mark.parametrize("value", [0.0, 3.7])
@pytest.mark.parametrize("rule", ["margin", "published"])
@pytest.mark.parametrize(
    ("strategy", "kernel", "learner", "solver"),
    [
        *(("ovovr", *rest) for rest in EVERY_SOLVER if rest[1] != "tpmsvm"),
        *((strategy, kernel, "twsvm", "auto") for strategy in STRATEGIES[:4] for kernel in KERNELS),
    ],
)
def test_all_of_x_constant(strategy, kernel, learner, solver, rule, value):
    model = build(strategy, learner, solver, kernel=kernel, rule=rule).fit(0 * X + value, y)
    assert np.isfinite(model.decision_function(np.vstack([0 * X + value, QUERY]))).all()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("solver", solvers_for("tpmsvm", explicit=True))
def test_all_of_x_constant_leaves_tpmsvm_only_zero_planes(solver, kernel):
    with pytest.raises(ValueError, match="nu/c"):
        build("ovovr", "tpmsvm", solver, kernel=kernel).fit(0 * X + 3.7, y)


def crossing_lines(seed):
    rng = np.random.default_rng(seed)
    along = rng.uniform(-0.5, 1.5, (200, 1))
    rows = along * np.repeat([[0.6, 0.8], [-0.8, 0.6]], 100, axis=0)
    return rows + rng.normal(0, 0.02, rows.shape), np.repeat([0, 1], 100)


@pytest.mark.parametrize(
    ("strategy", "learner", "solver"),
    [
        (strategy, learner, solver)
        for strategy in STRATEGIES
        for learner in ("twsvm", "lstsvm")
        for solver in (solvers_for(learner, explicit=True) if strategy == "ovo" else ["auto"])
    ],
)
def test_two_crossing_lines(strategy, learner, solver):
    model = build(strategy, learner, solver, kernel="linear", c=0.01).fit(*crossing_lines(0))
    assert model.score(*crossing_lines(1)) >= 0.95


@pytest.mark.parametrize("form", ["rkhs", "surface"])
@pytest.mark.parametrize("gamma", [64, 1024])
@pytest.mark.parametrize("solver", QP_SOLVERS)
def test_rows_so_far_from_every_landmark_that_their_features_vanish(solver, gamma, form):
    rows, labels = load_iris(return_X_y=True)
    model = build(solver=solver, landmarks=20, gamma=gamma, kernel_form=form).fit(rows, labels)
    assert rbf_kernel(rows, rows[model.support_], gamma=gamma).max(axis=1).min() < 1e-30
    options = {"gamma": gamma, "kernel_form": form, "points": model.support_}
    assert_near_optimal(model, rows, optimum("ovovr", "mnp", rows, labels, rows, **options), 150)


@pytest.mark.parametrize("distance", [0, 1e-3])
@pytest.mark.parametrize("strategy", ["avo", "ova", "ovovr"])
def test_rows_repeated_with_other_labels_take_few_steps_at_a_huge_penalty(strategy, distance):
    """Each such pair's multipliers must climb to c, which single steps do a fraction at a time."""
    rng = np.random.default_rng(0)
    rows, labels = rng.integers(100, size=(1500, 16)), np.arange(1500) % 5
    rows = np.vstack([rows, rows[:100] + distance * rng.normal(size=(100, 16))])
    labels = np.append(labels, (labels[:100] + 1) % 5)
    model = build(strategy, "mnp", c=1e5, nu=0.1, epsilon=0.05, gamma=8).fit(rows, labels)
    assert max(plane.residual for plane in model.planes_) <= model.tol
    assert_array_equal(model.predict(rows[100:1500]), labels[100:1500])
    assert model.n_iter_.max() < 50 * len(rows)


@pytest.mark.parametrize("learner", ["twsvm", "mnp"])
def test_newton_at_a_tight_tol_with_nearly_as_many_landmarks_as_rows(learner):
    rows, labels, query = blobs((60, 30, 15), spread=1.3)
    for train, _ in StratifiedKFold(3).split(rows, labels):
        data = rows[train], labels[train]
        model = build("ovo", learner, "newton", landmarks=60, gamma=1, tol=1e-8).fit(*data)
        assert_optimal(
            model, query, optimum("ovo", learner, *data, query, gamma=1, points=model.support_)
        )
