"""Kernels that users bring: matrices, functions and objects, and what is no kernel at all."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from builtin_parts import learner_solver_pairs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel, sigmoid_kernel
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

from multitwin import LimitError, TwinClassifier, TwinClassifierCV, build
from multitwin.experiments import MultiSVM

X, y = load_iris(return_X_y=True)
RNG = np.random.default_rng(0)
KINDS = np.arange(60) % 3
WORDS = [
    "".join(RNG.choice(list("acgt" + "acg"[kind] * 3), RNG.integers(20, 30))) for kind in KINDS
]


@pytest.mark.parametrize(
    "model",
    [
        TwinClassifier(kernel="poly", coef0=-1),
        TwinClassifier(kernel="poly", coef0=-1, landmarks=20),
        TwinClassifier("ova", "tpmsvm", kernel="poly", coef0=-1, kernel_form="surface"),
        MultiSVM(kernel="poly", coef0=-0.5),
    ],
)
def test_a_negative_coef0_is_refused_by_name(model):
    with pytest.raises(ValueError, match="coef0 must be 0 or more"):
        model.fit(X, y)


@pytest.mark.parametrize("estimator", [TwinClassifier, MultiSVM])
def test_an_indefinite_callable_is_refused(estimator):
    with pytest.raises(ValueError, match="callable kernel is indefinite"):
        estimator(kernel=lambda a, b: sigmoid_kernel(a, b, coef0=-1)).fit(scale(X), y)


def test_surface_features_need_no_definite_kernel():
    model = build("ovo", "lstsvm", kernel="poly", coef0=-1, kernel_form="surface")
    assert model.fit(scale(X), y).score(scale(X), y) > 0.95


@pytest.mark.parametrize("kernel", [rbf_kernel, linear_kernel])
@pytest.mark.parametrize(("learner", "solver"), learner_solver_pairs(explicit=False))
def test_a_matrix_rounded_to_four_decimals(learner, solver, kernel):
    exact = kernel(scale(X) / 2)
    rounded = exact.round(4)
    assert np.linalg.eigvalsh(rounded)[0] < -5e-4
    model = build("ovo", learner, solver, kernel="precomputed")
    expected = model.fit(exact, y).predict(exact)
    assert (model.fit(rounded, y).predict(rounded) != expected).sum() <= 1
    assert_array_equal(rounded, exact.round(4))


@pytest.mark.parametrize("rounding", [lambda K: K.round(3), lambda K: K.astype(np.float16)])
@pytest.mark.parametrize("name", ["ovovr+mnp", "ova+lstsvm"])
def test_other_rounding_on_more_rows_than_one_block(name, rounding):
    rows, labels = np.tile(X, (14, 1)) + RNG.normal(0, 0.1, (2100, 4)), np.tile(y, 14)
    exact, model = rbf_kernel(rows), build(name, kernel="precomputed")
    expected = model.fit(exact, labels).predict(exact)
    assert (model.fit(rounding(exact), labels).predict(rounding(exact)) == expected).mean() > 0.995


def test_four_decimals_of_a_kernel_whose_entries_are_small():
    exact, model = rbf_kernel(scale(X)) / 50, build("ovo", "lstsvm", kernel="precomputed")
    expected = model.fit(exact, y).predict(exact)
    assert (model.fit(exact.round(4), y).predict(exact.round(4)) != expected).sum() <= 1
    with pytest.raises(ValueError, match="indefinite"):
        model.fit((exact - np.eye(150) / 200).round(4), y)


def shares(words):
    return np.array([[Counter(word)[letter] / len(word) for letter in "acgt"] for word in words])


def spectrum(some, others):
    return rbf_kernel(*(shares(np.ravel(each)) for each in (some, others)), gamma=5)


@pytest.mark.parametrize("estimator", [TwinClassifier, MultiSVM])
@pytest.mark.parametrize(
    "container", [list, tuple, np.array, pd.Series, lambda words: pd.DataFrame({"dna": words})]
)
def test_a_callable_on_strings(estimator, container):
    model = estimator(kernel=spectrum, tol=1e-8).fit(container(WORDS[:45]), KINDS[:45])
    on_numbers = estimator(kernel=lambda a, b: rbf_kernel(a, b, gamma=5), tol=1e-8)
    expected = on_numbers.fit(shares(WORDS[:45]), KINDS[:45]).decision_function(shares(WORDS[45:]))
    for each in model, pickle.loads(pickle.dumps(model)):
        assert_allclose(each.decision_function(container(WORDS[45:])), expected, atol=1e-6)


def test_a_callable_on_ragged_items_and_then_on_numbers():
    def overlap(some, others):
        return np.array([[len(set(a) & set(b)) for b in others] for a in some])

    model = build("ovo", "lstsvm", kernel=overlap).fit([[1], [1, 2], [7, 8, 9], [9]], [0, 0, 1, 1])
    assert model.predict([[1, 2, 3], [8, 9]]).tolist() == [0, 1]
    assert model.set_params(kernel="rbf").fit(X, y).score(X, y) > 0.9


def test_strings_can_be_tuned():
    search = TwinClassifierCV(kernel=spectrum, cv=3).fit(WORDS, KINDS)
    best = cross_val_score(search.best_estimator_, WORDS, KINDS, cv=3).mean()
    assert search.best_score_ == pytest.approx(best)
    assert search.score(WORDS, KINDS) > 0.9


def test_the_kernel_of_too_many_items_is_refused():
    with pytest.raises(LimitError, match="Raise cache_size"):
        build(kernel=spectrum, cache_size=1).fit(WORDS * 10, np.tile(KINDS, 10))


def test_a_kernel_objects_own_parameters():
    kernel = RBF(1.0)
    model = build(kernel=kernel, tol=1e-8).set_params(kernel__length_scale=2.0)
    assert (model.get_params()["kernel__length_scale"], kernel.length_scale) == (2, 1)
    named = build(gamma=1 / 8, fit_intercept=True, tol=1e-8)
    assert_allclose(model.fit(X, y).plane_values(X), named.fit(X, y).plane_values(X), atol=1e-6)
