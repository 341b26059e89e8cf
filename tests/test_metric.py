"""The learned metric."""

import numpy as np
import pytest
from builtin_parts import LEARNERS, blobs
from memory_use import traced_memory
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from scipy.stats import ortho_group

from multitwin import LimitError, build
from multitwin.training import metric_learning

KINDS = "diagonal", "full"
X, y, QUERY = blobs((30, 25, 20), features=5)


def checkerboard(rows, columns):
    """Only the first two columns matter, and neither does alone."""
    X = np.random.default_rng(0).uniform(-1, 1, (rows, columns))
    return X, (X[:, 0] * X[:, 1] > 0).astype(int)


def test_the_gradients_are_those_of_the_regression():
    points, labels = X[:30], y[:30]
    scale = cdist(points, points).mean()
    targets = np.eye(3)[labels] - np.eye(3)[labels].mean(axis=0)
    gram = np.exp(-cdist(points, points) / scale)
    coefficients = np.linalg.solve(gram + 0.2 * np.eye(30), targets)

    def f(shift):
        return (np.exp(-cdist(points + shift, points) / scale) * (1 - np.eye(30))) @ coefficients

    expected = np.array([(f(step) - f(-step)) / 2e-6 for step in 1e-6 * np.eye(5)]).T
    found = metric_learning._gradients(points, metric_learning._Sample(labels, np.ones(30)), 60)
    blocks = np.hstack([block for _, block in found])
    assert_allclose(np.array(np.hsplit(blocks, 3)), scale**2 * expected, atol=1e-3)


@pytest.mark.parametrize("learner", LEARNERS)
def test_weights_find_the_columns_that_matter_for_any_learner(learner):
    rows, labels = checkerboard(900, 12)
    plain = build("ovo", learner).fit(rows[:400], labels[:400])
    model = build("ovo", learner, metric="diagonal").fit(rows[:400], labels[:400])
    assert model.score(rows[400:], labels[400:]) > plain.score(rows[400:], labels[400:]) + 0.05
    assert model.feature_importances_[:2].sum() > 0.9
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_only_a_full_metric_undoes_a_rotation():
    rows, labels = checkerboard(1500, 16)
    rows = rows @ ortho_group.rvs(16, random_state=0)
    scores = {
        kind: build(metric=kind).fit(rows[:500], labels[:500]).score(rows[500:], labels[500:])
        for kind in (None, *KINDS)
    }
    assert scores["full"] > max(scores[None], scores["diagonal"]) + 0.05


@pytest.mark.parametrize("kind", KINDS)
def test_the_model_is_the_plain_one_on_the_mapped_rows(kind):
    model = build(metric=kind, gamma=0.2, tol=1e-9).fit(X, y)
    factor = model.fitted_.metric.factor
    factor = np.diag(factor) if kind == "diagonal" else factor
    plain = build(gamma=0.2, tol=1e-9).fit(X @ factor, y)
    expected = plain.decision_function(QUERY @ factor)
    assert_allclose(model.decision_function(QUERY), expected, atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("kernel", "distance"), [("rbf", "sqeuclidean"), ("laplacian", "cityblock")]
)
def test_the_kernels_median_distance_is_kept(kind, kernel, distance):
    metric = build(metric=kind, kernel=kernel).fit(X, y).fitted_.metric
    assert np.median(pdist(metric.apply(X), distance)) == pytest.approx(
        np.median(pdist(X, distance))
    )


@pytest.mark.parametrize("kind", KINDS)
def test_importances_ignore_units_and_constant_columns(kind):
    expected = build(metric=kind).fit(X, y).feature_importances_
    changed = np.insert(X * [1e-4, 1, 1e5, 3, 1] + [0, 1e6, 0, 0, 0], 2, 7.0, axis=1)
    found = build(metric=kind).fit(changed, y).feature_importances_
    assert_allclose(found, np.insert(expected, 2, 0), atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_linear_coefficients_are_on_the_given_columns(kind):
    rows, query = np.insert(X, 1, 0, axis=1), np.insert(QUERY, 1, 5, axis=1)
    model = build("ova", "twsvm", kernel="linear", metric=kind).fit(rows, y)
    assert_allclose(query @ model.coef_.T + model.intercept_, model.plane_values(query))


@pytest.mark.parametrize("kind", KINDS)
def test_wide_sparse_rows_give_the_dense_model(kind):
    def widened(rows):
        return sparse.hstack([sparse.csr_array((len(rows), 10**7)), rows], format="csr")

    dense = build(metric=kind, gamma=0.2, tol=1e-8).fit(X, y)
    with traced_memory() as used:
        wide = build(metric=kind, gamma=0.2, tol=1e-8).fit(widened(X), y)
    assert used.peak < 30e6
    found = wide.decision_function(widened(QUERY))
    assert_allclose(found, dense.decision_function(QUERY), atol=1e-3)


def test_sparse_rows_with_many_used_columns_are_never_dense():
    rows = sparse.random_array((500, 50_000), density=4e-3, format="csr", rng=0)
    with traced_memory() as used:
        build(metric="diagonal").fit(rows, np.arange(500) % 3)
    assert used.peak < 500 * 50_000 * 8 / 4


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("row", [0, 1, 2])
def test_a_wild_value_does_not_hide_its_column(kind, row):
    rows = np.random.default_rng(0).normal(size=(700, 6))
    labels = rows[:, 0] + rows[:, 1] > 0
    rows[row, 0] = 9999
    model = build(metric=kind, gamma=0.1).fit(rows[:200], labels[:200])
    assert model.feature_importances_[0] > 0.25
    assert model.score(rows[200:], labels[200:]) > 0.93


def test_many_rows_are_sampled(monkeypatch):
    sizes, gradients = [], metric_learning._gradients

    def spy(points, *rest):
        sizes.append(len(points))
        return gradients(points, *rest)

    monkeypatch.setattr(metric_learning, "_gradients", spy)
    model = build("ova", "lstsvm", kernel="linear", metric="diagonal").fit(*checkerboard(50_000, 6))
    assert sizes == [2000, 2000]
    assert model.feature_importances_[:2].sum() > 0.99


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "rows", [np.ones((8, 2)), np.eye(2)[[0, 1] * 4], np.eye(2)[[0, 0, 1, 1] * 2]]
)
@pytest.mark.filterwarnings("error")
def test_rows_with_nothing_to_learn_from(kind, rows):
    model = build("ovo", "lstsvm", metric=kind).fit(rows, np.arange(8) % 2)
    assert np.isfinite(model.decision_function(rows)).all()
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_refusals():
    assert not hasattr(build().fit(X, y), "feature_importances_")
    with pytest.raises(ValueError, match="metric must be one of None, 'diagonal', 'full'"):
        build(metric="euclidean")
    with pytest.raises(ValueError, match="needs rows of numbers"):
        build(metric="full", kernel="precomputed").fit(X @ X.T, y)
    with pytest.raises(LimitError, match=r"2,001\. Use metric='diagonal'"):
        build(metric="full").fit(*checkerboard(10, 2001))
