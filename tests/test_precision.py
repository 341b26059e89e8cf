"""The shortcuts give the predictions of float64, even where only tiny kernel values decide."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_classification
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import minmax_scale

from multitwin import build
from multitwin.algebra.low_rank import LowRank
from multitwin.training import policy
from multitwin.training.dual import elimination

DIGITS = train_test_split(*load_digits(return_X_y=True), random_state=0)
METRICS = {"rbf": "sqeuclidean", "laplacian": "cityblock", "exponential": "euclidean"}
# The ends and the middle of the papers' range, 2⁻⁶ to 2⁶.
GAMMAS, PENALTIES = (2.0**-6, 1.0, 2.0**6), (2.0**-6, 2.0**6)


@cache
def problem(rows, features):
    X, y = make_classification(
        rows + 200, features, n_informative=8, n_classes=3, class_sep=1.5, random_state=rows
    )
    X = minmax_scale(X, (-1, 1))
    return X[:rows], y[:rows], X[rows:]


def lead_of_the_winner(model, rows):
    if model.strategy not in ("ovo", "dag"):
        scores = np.sort(model.decision_function(rows))
        return scores[:, -1] - scores[:, -2]
    # Their scores count votes, so the lead is that of the winner's closest contest.
    f = np.full((len(rows), 3, 3), np.nan)
    f[:, ~np.eye(3, dtype=bool)] = model.plane_values(rows)
    margins = model.composition().learner.affinity(f, 1.0, "margin")
    margins = margins - margins.transpose(0, 2, 1)
    return np.nanmin(margins[np.arange(len(rows)), model.predict(rows)], axis=1)


def assert_predicts_as_float64(model, X, y, query):
    """The reference is SciPy's kernel, precomputed, which takes no float32 path.

    A row is left out if `tol` could change its class, or if even float64 underflows on it.
    """
    gram, on_query = (
        np.exp(-model.gamma * cdist(rows, X, METRICS[model.kernel])) for rows in (X, query)
    )
    plain = build(model.strategy, model.learner, kernel="precomputed", tol=1e-6).fit(gram, y)
    size = np.abs(plain.plane_values(on_query)).max(axis=1)
    clear = (lead_of_the_winner(plain, on_query) > 0.01 * size) & (size > 1e-300)
    predicted = model.fit(X, y).predict(query)
    assert_array_equal(predicted[clear], plain.predict(on_query)[clear])
    return clear.sum()


# Pairs on either side of: float32 (100), threads (500), families (512), symmetric class sums
# (2,000), whole problems (2,800), stored kernels (64 features) and fused tiles (256).
@pytest.mark.parametrize(
    ("rows", "features"),
    [
        *((rows, 30) for rows in (100, 101, 500, 513, 2000, 2001, 2800, 2850)),
        *((650, features) for features in (64, 65, 256, 257)),
    ],
)
def test_the_default_model_on_both_sides_of_each_threshold(rows, features):
    compared = 0
    for gamma, c in product(GAMMAS, PENALTIES):
        model = build(gamma=gamma, c=c, fit_intercept=False)
        compared += assert_predicts_as_float64(model, *problem(rows, features))
        if gamma == 1:
            assert model.fitted_.planes.single == (rows > 100)
            assert ("float32" in model.planes_[0].route) == (rows > 100)
    assert compared > 600


@pytest.mark.parametrize("kernel", METRICS)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(
            (f"{strategy}+mnp", {"fit_intercept": False})
            for strategy in ("ova", "avo", "ovo", "dag")
        ),
        ("ova+twsvm", {"fit_intercept": False}),
        ("ovovr+lstsvm", {"fit_intercept": False}),
        ("ovo+twsvm", {}),
        ("ova+tpmsvm", {}),
    ],
)
def test_other_models(name, options, kernel):
    compared = 0
    for gamma, c in product((*GAMMAS, 16.0), PENALTIES):
        model = build(name, kernel=kernel, gamma=gamma, c=c, **options)
        compared += assert_predicts_as_float64(model, *problem(650, 30))
    assert compared > 400


@pytest.mark.parametrize("rows", [2048, 2049])
def test_both_sides_of_the_low_rank_threshold(rows, monkeypatch):
    factors = []
    monkeypatch.setattr(policy, "MOST_FACTORED_ROWS", 2048)
    monkeypatch.setattr(policy, "LEAST_EASY_ROWS", 2048)
    monkeypatch.setattr(elimination, "LowRank", lambda *how: factors.append(how) or LowRank(*how))
    for gamma in 2.0**-6, 16.0:
        model = build("ova+lstsvm", gamma=gamma, fit_intercept=False)
        assert assert_predicts_as_float64(model, *problem(rows, 30)) > 100
        if gamma < 1:
            assert ("low rank" in model.planes_[0].route) == (rows > 2048)
    assert bool(factors) == (rows > 2048)


def test_unscaled_digits():
    X, query, y, truth = DIGITS
    model = build(gamma=0.25).fit(X, y)
    assert model.fitted_.planes.single
    assert "float32" in model.planes_[0].route
    assert model.score(query, truth) == pytest.approx(446 / 450)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", METRICS)
def test_past_float64s_range_the_nearest_row_decides(kernel, container):
    """With K = I, a plane's sign is that of the nearest row's coefficient."""
    X, query, y, _ = DIGITS
    distances = cdist(query, X, METRICS[kernel])
    by_class = np.column_stack([distances[:, y == k].min(axis=1) for k in range(10)])
    untied = np.sort(by_class)[:, 0] < np.sort(by_class)[:, 1]
    gamma = 128 if kernel == "exponential" else 64
    assert gamma * distances.min() > 746
    X, query = (container(np.pad(rows, [(0, 0), (0, 800)])) for rows in (X, query))
    model = build(kernel=kernel, gamma=gamma).fit(X, y)
    assert sparse.issparse(model.fitted_.planes.points) == (container is sparse.csr_array)
    assert_array_equal(model.predict(query)[untied], by_class.argmin(axis=1)[untied])


def test_a_faint_row_scores_the_same_alone_as_in_a_batch():
    X, query, y, _ = DIGITS
    model = build(gamma=0.25).fit(X, y)
    rows = np.vstack([X[:2], query[:2], 3 * query[:2]])
    alone = np.vstack([model.decision_function(row[None]) for row in rows])
    assert_allclose(model.decision_function(rows), alone, rtol=1e-9)
    assert 0 < np.abs(alone[-1]).max() < 1e-260
