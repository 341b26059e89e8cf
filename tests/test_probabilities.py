"""`predict_proba`: its formula, its calibration, and the rows that it learns from."""

import attrs
import numpy as np
import pytest
from builtin_parts import LEARNERS, STRATEGIES, blobs
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

from multitwin import TwinClassifier, build
from multitwin.contracts import Plan, Split, Strategy
from multitwin.model import calibration as model_calibration
from multitwin.model.calibration import OutOfFoldScores, fit_calibrator, fit_temperature
from multitwin.model.planes import LinearPlanes
from multitwin.model.probability import Calibrator, project_onto_winners
from multitwin.training import calibration

X, y, QUERY = blobs((40, 30, 25, 20), spread=1.2)
EVERYWHERE = np.random.default_rng(0).normal(scale=[[[1]], [[3]], [[300]]], size=(3, 300, 3))
EVERYWHERE = EVERYWHERE.reshape(-1, 3)


def assert_sound(model, rows):
    shares = model.predict_proba(rows)
    assert_allclose(shares.sum(axis=1), 1)
    assert ((shares >= 0) & (shares <= 1)).all()
    assert_array_equal(model.classes_[shares.argmax(axis=1)], model.predict(rows))
    return shares


@pytest.mark.parametrize("rule", ["margin", "published"])
@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_likeliest_class_is_the_prediction_and_the_planes_are_unchanged(
    strategy, learner, rule
):
    model = build(strategy, learner, rule=rule, probability=True).fit(X, y)
    assert_sound(model, EVERYWHERE)
    plain = build(strategy, learner, rule=rule).fit(X, y)
    assert_array_equal(model.decision_function(QUERY), plain.decision_function(QUERY))


def test_scores_go_through_a_softmax():
    model = build("ovovr", "mnp", probability=True).fit(X, y)
    calibrator, scores = model.fitted_.calibrator, model.decision_function(X)
    logits = scores * calibrator.slope / calibrator.temperature + calibrator.offsets
    agrees = logits.argmax(axis=1) == scores.argmax(axis=1)
    assert agrees.mean() > 0.5
    assert_allclose(model.predict_proba(X)[agrees], softmax(logits, axis=1)[agrees])


def test_pairwise_leads_by_hand():
    # Class 0 leads 1 by log 2 and 2 by log 4, and 1 ties with 2: 1/1.75, 1/4 and 1/6.
    leads = np.log([[1, 2, 4], [1 / 2, 1, 1], [1 / 4, 1, 1]])[:, :, None]
    found = Calibrator(3.0).predict_proba(3 * leads, np.array([0]), np.ones(3, bool), np.ones(1))
    assert_allclose(found, np.array([[48, 21, 14]]) / 83)


def test_projection_onto_the_winner_matches_its_quadratic_program():
    rng = np.random.default_rng(0)
    probabilities, winners = rng.dirichlet(np.ones(5), 20), rng.integers(5, size=20)
    projected = project_onto_winners(probabilities, winners)
    assert_array_equal(projected.argmax(axis=1), winners)
    for given, winner, found in zip(probabilities, winners, projected, strict=True):
        constraint = {"type": "ineq", "fun": lambda p, winner=winner: p[winner] - p}
        expected = minimize(
            lambda p, given=given: ((p - given) ** 2).sum(),
            given,
            constraints=constraint,
            tol=1e-14,
        )
        assert_allclose(found, expected.x, atol=1e-6)


def make_scores(evidence, y):
    return OutOfFoldScores.from_labels(evidence, np.arange(len(evidence)), y, np.ones(len(y)))


@pytest.mark.parametrize("temperature", [1e-6, 0.3, 50])
def test_known_temperature_and_offsets_are_recovered(temperature):
    rng = np.random.default_rng(0)
    logits, offsets = rng.normal(scale=2, size=(4, 20_000)), np.array([1.5, -2, 0.5, 0])
    noisy = logits + rng.gumbel(size=logits.shape)
    unshifted = make_scores(logits * temperature, noisy.argmax(axis=0))
    assert fit_temperature([unshifted]) == pytest.approx(temperature, rel=0.05)
    shifted = make_scores(logits * temperature, (noisy + offsets[:, None]).argmax(axis=0))
    planes = LinearPlanes(np.zeros((4, 1)), np.zeros(4))
    calibrator = fit_calibrator([shifted], np.arange(4), np.ones(4), planes)
    assert calibrator.temperature / calibrator.slope == pytest.approx(temperature, rel=0.05)
    assert_allclose(calibrator.offsets, offsets, atol=0.08)


def test_rows_without_an_error_leave_a_doubt():
    truth = np.arange(8) % 2
    temperature = fit_temperature([make_scores(np.eye(2)[:, truth], truth)])
    assert expit(1 / temperature) == pytest.approx(9 / 10, abs=0.005)


@pytest.mark.parametrize("name", ["ovo+twsvm", "dag+lstsvm", "ova+lstsvm"])
def test_the_log_loss_is_near_that_of_the_true_probabilities(name):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=3000)
    rows = rng.normal(size=(3000, 2)) + np.outer(2 * labels - 1, [1, 0])
    model = build(name, probability=True, gamma=0.1).fit(rows[:600], labels[:600])
    least = log_loss(labels[600:], expit(2 * rows[600:, 0]))
    assert log_loss(labels[600:], model.predict_proba(rows[600:])) < least + 0.03


@pytest.mark.parametrize("metric", [None, "diagonal", "full"])
@pytest.mark.parametrize("copies", [1, 3])
def test_labels_learned_by_heart_give_no_confidence(metric, copies):
    """They would, if a held-out row or a copy of it reached its fold's planes or metric."""
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(120, 60)), np.arange(120) % 2
    model = build(probability=True, metric=metric)
    model.fit(np.tile(rows, (copies, 1)), np.tile(labels, copies))
    assert model.score(rows, labels) == 1
    assert np.abs(model.predict_proba(rng.normal(size=(200, 60))) - 0.5).mean() < 0.08


def test_each_folds_metric_sees_no_row_that_the_fold_is_tested_on(monkeypatch):
    learned_on, tested_on = [], []
    learn, evidence = calibration.learn_metric, calibration.Folds.evaluate

    def spy_on_learning(rows, kind):
        learned_on.append(set(rows.source))
        return learn(rows, kind)

    def spy_on_testing(folds, fitted, tested, compute):
        tested_on.append(set(folds._rows.source[tested]))
        return evidence(folds, fitted, tested, compute)

    monkeypatch.setattr(calibration, "learn_metric", spy_on_learning)
    monkeypatch.setattr(calibration.Folds, "evaluate", spy_on_testing)
    build(probability=True, metric="diagonal").fit(X, y)
    assert len(learned_on) == 5
    assert learned_on == [set(range(len(y))) - tested for tested in tested_on]
    assert sorted(row for tested in tested_on for row in tested) == list(range(len(y)))


def test_a_rows_probabilities_do_not_depend_on_the_other_rows():
    model = build("ovo", "twsvm", probability=True, metric="full").fit(X, y)
    one_by_one = [model.predict_proba(row[None])[0] for row in QUERY]
    assert_allclose(model.predict_proba(QUERY), one_by_one, atol=1e-6)


def test_the_folds_share_the_kernel():
    entries = []

    def kernel(left, right):
        entries.append(len(left) * len(right))
        return rbf_kernel(left, right, gamma=0.3)

    rows, labels, _ = blobs((300, 300, 300))
    build(kernel=kernel).fit(rows, labels)
    alone = sum(entries)
    entries.clear()
    shared = build(kernel=kernel, probability=True).fit(rows, labels)
    assert sum(entries) < 2.2 * alone
    unshared = build(kernel=kernel, probability=True, cache_size=20).fit(rows, labels)
    assert sum(entries) > 6 * alone
    assert shared.predict_proba(rows) == pytest.approx(unshared.predict_proba(rows), abs=0.01)


@pytest.mark.parametrize("sizes", [(30, 30, 1), (30, 2, 3), (1, 1), (2, 1, 1), (2, 2)], ids=str)
@pytest.mark.parametrize("name", ["ovovr+mnp", "ovo+twsvm"])
@pytest.mark.filterwarnings("error")
def test_classes_with_few_rows(name, sizes):
    rows, labels, query = blobs(sizes)
    model = build(name, probability=True, metric="diagonal").fit(rows, labels)
    assert (assert_sound(model, query) > 0).all()


@pytest.mark.parametrize("absent", [[1], [0, 1, 3]])
def test_a_class_with_no_weight_has_no_probability(absent):
    model = build("ovo", "twsvm", probability=True).fit(X, y, ~np.isin(y, absent))
    assert not assert_sound(model, QUERY)[:, absent].any()


@pytest.mark.parametrize(
    "options", [{"kernel": "linear"}, {"landmarks": 20}, {"kernel_form": "surface"}], ids=str
)
def test_explicit_features(options):
    model = build("ovo", "lstsvm", probability=True, **options).fit(sparse.csr_array(X), y)
    assert log_loss(y, assert_sound(model, X)) < 0.8 * np.log(4)


def test_a_precomputed_kernel():
    model = build(kernel="precomputed", probability=True).fit(rbf_kernel(X), y)
    assert log_loss(y, assert_sound(model, rbf_kernel(X))) < 0.8 * np.log(4)


@attrs.frozen
class RulesOutTheLast(Strategy):
    def plan(self, data):
        classes = set(range(data.n_classes))
        return Plan([Split([k], list(classes - {k})) for k in classes])

    def decide(self, state, evaluate):
        scores = evaluate.affinities().T
        return np.where(scores == scores.min(axis=1, keepdims=True), -np.inf, scores)


@pytest.mark.filterwarnings("error")
def test_a_plugin_strategy_needs_nothing_more():
    rows, labels, query = blobs((30, 30, 30), spread=0.5)
    model = TwinClassifier(RulesOutTheLast(), probability=True).fit(rows, labels)
    assert log_loss(labels, assert_sound(model, rows)) < 0.3
    assert (assert_sound(model, query).min(axis=1) < 1e-15).all()


def test_a_sample_of_the_rows_serves_many_classes(monkeypatch):
    rows, labels, _ = blobs((200, 200, 200))
    whole = build("ovo", "lstsvm", probability=True).fit(rows, labels).predict_proba(rows)
    monkeypatch.setattr(model_calibration, "_MAX_FOLD_ENTRIES", 500)
    sampled = build("ovo", "lstsvm", probability=True).fit(rows, labels).predict_proba(rows)
    assert 0 < np.abs(sampled - whole).mean() < 0.03


def test_it_exists_only_where_it_was_asked_for():
    model = build().fit(X, y)
    assert not hasattr(model, "predict_proba")
    with pytest.raises(NotFittedError, match="probability=True"):
        model.set_params(probability=True).predict_proba(X)
    assert not hasattr(model.fit(X, y).set_params(probability=False).fit(X, y), "predict_proba")
