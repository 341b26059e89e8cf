"""The log loss of `predict_proba`, against calibrated `SVC` and the base rate."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import multitwin
from multitwin import TwinClassifierCV, build
from multitwin.experiments import MultiSVM

TRAINING_SIZE, SIZE = 1000, 6000
MODELS = {
    "default": partial(build, probability=True),
    "ovo+twsvm": partial(build, "ovo+twsvm", probability=True),
    "tuner": TwinClassifierCV,
}


def make_data(kind, rng):
    if kind in ("binary", "one-hot"):
        levels = rng.integers(4 if kind == "binary" else 12, size=SIZE)
        X = levels[:, None] >> np.arange(2) & 1 if kind == "binary" else np.eye(12)[levels]
        return X.astype(float), (levels % 2 ^ (rng.random(SIZE) < 0.05))
    if kind == "many classes":
        X, y = make_blobs(SIZE, 5, centers=12, cluster_std=3.5, random_state=0)
        return X / 5, y
    y = (rng.random(SIZE) < (0.05 if kind == "imbalanced" else 0.2)).astype(int)
    return rng.normal(size=(SIZE, 5)) + np.outer(y, [1, 1, 0, 0, 0]), y


def oversample(X, y, rng):
    source = np.r_[: len(y), rng.choice(np.flatnonzero(y), len(y) - 2 * y.sum())]
    return X[source], y[source]


@pytest.mark.parametrize("kind", ["binary", "one-hot", "imbalanced", "oversampled", "many classes"])
def test_log_loss_is_below_the_base_rate_and_near_calibrated_svc(kind):
    rng = np.random.default_rng(0)
    X, y = make_data(kind, rng)
    train, test = (X[:TRAINING_SIZE], y[:TRAINING_SIZE]), (X[TRAINING_SIZE:], y[TRAINING_SIZE:])
    if kind == "oversampled":
        train, test = oversample(*train, rng), oversample(*test, rng)

    def compute_log_loss(model):
        return log_loss(test[1], model.fit(*train).predict_proba(test[0]))

    base_rate = log_loss(test[1], [np.bincount(train[1]) / len(train[1])] * len(test[1]))
    peer = compute_log_loss(CalibratedClassifierCV(SVC(C=10), ensemble=False))
    for name, make_model in MODELS.items():
        assert compute_log_loss(make_model()) < min(base_rate, peer + 0.02), name


def test_integer_weights_on_discrete_rows_equal_repeated_rows():
    X, y = make_data("binary", np.random.default_rng(0))
    distinct, counts = np.unique(np.c_[X, y], axis=0, return_counts=True)
    weighted = build(probability=True).fit(distinct[:, :2], distinct[:, 2], counts)
    assert_allclose(weighted.predict_proba(X), build(probability=True).fit(X, y).predict_proba(X))


@pytest.mark.parametrize("wrap", [lambda m: m.set_params(probability=True), TwinClassifierCV])
def test_balanced_class_weights_give_the_probabilities_of_equal_classes(wrap):
    X, y = make_data("oversampled", np.random.default_rng(0))
    model = wrap(build("ovo+lstsvm", kernel="linear", class_weight="balanced")).fit(
        X[:900], y[:900]
    )
    # Halfway between the two means, and one unit of log odds to either side.
    query = np.outer([0, 0.5, 1], [1, 1, 0, 0, 0])
    assert_allclose(model.predict_proba(query)[:, 1], [0.27, 0.5, 0.73], atol=0.05)


@pytest.mark.parametrize(
    "model",
    [
        *(make_model() for make_model in MODELS.values()),
        build("ova+tpmsvm", probability=True),
        build("dag+lstsvm", kernel="laplacian", metric="full", probability=True),
        build("ovo+twsvm", gamma=0.01, probability=True),
        build("ovo+twsvm", kernel=rbf_kernel, probability=True),
        build("ovo+twsvm", landmarks=30, probability=True),
        build("tbsvm", probability=True),
        TwinClassifierCV(MultiSVM()),
    ],
    ids=lambda model: " ".join(repr(model).split(" at 0x")[0].split()),
)
def test_probabilities_are_the_priors_far_from_the_training_rows(model):
    X, y = make_circles(300, noise=0.1, factor=0.4, random_state=0)
    distant = np.array([[20, 20], [1e3, 1e3], [0, -1e9]])
    probabilities = model.fit(X, y).predict_proba(distant)
    assert_allclose(probabilities, 0.5, atol=0.01)
    assert_array_equal(probabilities.argmax(axis=1), model.predict(distant))
    assert model.predict_proba(X).max(axis=1).mean() > 0.8


def test_small_isolated_class_is_not_far():
    X, y = make_blobs([300, 300, 5], centers=[[0, 0], [3, 0], [30, 30]], random_state=0)
    assert build("ovo+twsvm", probability=True).fit(X, y).predict_proba([[30, 30]])[0, 2] > 0.5


@pytest.mark.parametrize("name", MODELS)
def test_predict_log_proba_is_the_logarithm_and_survives_saving(name, tmp_path):
    X, y = make_blobs(60, cluster_std=3, random_state=0)
    model, query = MODELS[name]().fit(X, y), np.r_[X, 50 * X]
    multitwin.save(model, tmp_path / "model")
    logarithms = multitwin.load(tmp_path / "model").predict_log_proba(query)
    assert_allclose(np.exp(logarithms), model.predict_proba(query))
    assert_array_equal(logarithms.argmax(axis=1), model.predict(query))
    assert not hasattr(build(), "predict_log_proba")
