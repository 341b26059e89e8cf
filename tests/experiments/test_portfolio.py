"""`TwinClassifierCV`'s portfolio, probabilities, subsamples and time limit."""

from itertools import pairwise

import numpy as np
import pytest
from builtin_parts import blobs
from numba.core.compiler_lock import global_compiler_lock
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    LeaveOneOut,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import multitwin
from multitwin import TwinClassifier, TwinClassifierCV, build
from multitwin.contracts import hookimpl
from multitwin.estimators.tuning import portfolio, search, subsamples
from multitwin.experiments import MultiSVM, ablate
from multitwin.runtime import stopwatch
from multitwin.training import training_set

X, y, QUERY = blobs((40, 30, 35), spread=1.1)
GRID = {"learner__c": [0.5, 8], "gamma": [0.05, 0.4]}


class Fits:
    count = 0

    @hookimpl
    def fit_started(self):
        self.count += 1


def test_it_tries_every_kind_of_part_and_chooses_by_brier_score():
    tuned = TwinClassifierCV().fit(X, y)
    results = tuned.cv_results_
    assert set(results["param_learner"]) == {"twsvm", "lstsvm", "mnp"}
    assert set(results["param_kernel"]) == {"rbf", "laplacian"}
    assert set(results["param_metric"]) == {None, "diagonal", "full"}
    assert tuned.best_index_ == np.nanargmin(results["mean_test_brier"])
    best = TwinClassifier().set_params(**tuned.best_params_)
    assert tuned.best_score_ == pytest.approx(cross_val_score(best, X, y).mean())
    assert_array_equal(tuned.decision_function(QUERY), best.fit(X, y).decision_function(QUERY))


def test_it_finds_a_metric_where_most_columns_are_noise():
    rows = np.random.default_rng(0).uniform(-1, 1, (800, 12))
    labels = rows[:, 0] * rows[:, 1] > 0
    tuned = TwinClassifierCV().fit(rows[:300], labels[:300])
    assert tuned.best_params_["metric"] == "diagonal"
    assert tuned.score(rows[300:], labels[300:]) > 0.93


def test_one_wild_value_costs_it_nothing():
    rows = np.random.default_rng(0).normal(size=(900, 6))
    labels = rows[:, 0] + rows[:, 1] > 0
    rows[0, 0] = 9999
    assert TwinClassifierCV().fit(rows[:300], labels[:300]).score(rows[300:], labels[300:]) > 0.95


def test_single_rows_as_folds_cannot_flatter_the_brier_score():
    rows, labels = np.random.default_rng(0).normal(size=(30, 5)), np.arange(30) % 2
    tuned = TwinClassifierCV(cv=LeaveOneOut()).fit(rows, labels)
    assert np.nanmin(tuned.cv_results_["mean_test_brier"]) > 0.42


def test_the_best_model_has_probabilities_only_if_its_clones_do():
    for tuned, has in (TwinClassifierCV(), True), (TwinClassifierCV(param_grid=GRID), False):
        best = tuned.fit(X, y).best_estimator_
        assert hasattr(best, "predict_proba") == hasattr(clone(best), "predict_proba") == has


def test_splits_may_be_masks():
    tested = np.arange(len(y)) % 3 == 0
    by_mask = TwinClassifierCV(cv=[(~tested, tested)]).fit(X, y)
    by_position = TwinClassifierCV(cv=[(np.flatnonzero(~tested), np.flatnonzero(tested))])
    assert_array_equal(by_mask.predict_proba(X), by_position.fit(X, y).predict_proba(X))


class WithSquares(TwinClassifier):
    def fit(self, X, y):
        return super().fit(np.hstack([X, X**2]), y)

    def predict(self, X):
        return super().predict(np.hstack([X, X**2]))


def test_a_subclass_that_predicts_in_its_own_way_is_not_calibrated():
    tuned = TwinClassifierCV(WithSquares(), param_grid=GRID).fit(X, y)
    assert tuned.best_score_ == pytest.approx(cross_val_score(tuned.best_estimator_, X, y).mean())
    assert not hasattr(tuned, "predict_proba")


def test_a_given_scoring_chooses():
    tuned = TwinClassifierCV(scoring="f1_macro").fit(X, y)
    assert "mean_test_brier" not in tuned.cv_results_
    assert tuned.best_score_ == np.nanmax(tuned.cv_results_["mean_test_score"])


@pytest.mark.parametrize(
    "given",
    [{"estimator": TwinClassifier()}, {"strategy": "ovovr"}, {"learner": "mnp"}, {"kernel": "rbf"}],
    ids=str,
)
def test_any_choice_turns_the_portfolio_off(given):
    tuned = TwinClassifierCV(cv=2, **given).fit(X, y)
    searched = {"gamma", "learner__c", "learner__epsilon", "learner__nu"}
    assert set(tuned.best_params_) - set(given) == searched
    assert tuned.best_score_ == np.nanmax(tuned.cv_results_["mean_test_score"])


def test_large_classes_and_wide_rows_narrow_it(monkeypatch):
    for name in "TWSVM_ROWS", "LSTSVM_ROWS", "WEIGHTED_COLUMNS":
        monkeypatch.setattr(portfolio, f"MOST_{name}", 2)
    results = TwinClassifierCV().fit(X, y).cv_results_
    assert set(results["param_learner"] + results["param_kernel"]) == {"mnp", "rbf"}
    assert set(results["param_metric"]) == {None}


def test_each_metric_is_learned_once_on_a_folds_training_rows_alone(monkeypatch):
    seen, learn = [], training_set.learn_metric

    def spy(rows, kind):
        seen.append((kind, sorted(rows.X()[:, 0])))
        return learn(rows, kind)

    monkeypatch.setattr(training_set, "learn_metric", spy)
    splits = list(GroupKFold(3).split(X, y, np.arange(len(y)) % 7))
    grid = GRID | {"metric": ["diagonal", "full"]}
    tuned = TwinClassifierCV(param_grid=grid, cv=splits, search="exhaustive").fit(X, y)
    expected = [(kind, sorted(X[train, 0])) for kind in grid["metric"] for train, _ in splits]
    assert sorted(seen[:-1]) == sorted(expected)
    assert seen[-1] == (tuned.best_params_["metric"], sorted(X[:, 0]))


def test_random_labels_give_neither_a_score_nor_confidence():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(200, 60)), np.arange(200) % 2
    tuned = TwinClassifierCV().fit(rows, labels)
    assert tuned.best_score_ < 0.62
    assert np.abs(tuned.predict_proba(rng.normal(size=(200, 60))) - 0.5).mean() < 0.1


@pytest.mark.parametrize(
    ("base", "grid"),
    [
        (build(tol=1e-8), GRID),
        (MultiSVM(), {"c": [0.5, 2]}),
        (make_pipeline(StandardScaler(), build()), {"twinclassifier__gamma": [0.1, 1]}),
    ],
    ids=["twin", "multi-svm", "pipeline"],
)
@pytest.mark.parametrize("way", ["adaptive", "exhaustive"])
def test_probabilities_come_from_the_out_of_fold_scores_with_no_more_fits(base, grid, way):
    with multitwin.observing(fits := Fits()):
        tuned = TwinClassifierCV(base, param_grid=grid, search=way).fit(X, y)
    assert fits.count == tuned.cv_results_["n_folds"].sum() + 1
    scores = cross_val_predict(clone(tuned.best_estimator_), X, y, method="decision_function")
    best = minimize(lambda p: log_loss(y, softmax(p[0] * scores + p[1:], axis=1)), [1, 0, 0, 0]).x
    query_scores = tuned.decision_function(QUERY)
    expected = softmax(best[0] * query_scores + best[1:], axis=1)
    agrees = expected.argmax(axis=1) == query_scores.argmax(axis=1)
    assert agrees.mean() > 0.8
    assert_allclose(tuned.predict_proba(QUERY)[agrees], expected[agrees], atol=0.04)


def test_scores_that_were_not_kept_are_found_again(monkeypatch):
    tuned = TwinClassifierCV(build(tol=1e-8), param_grid=GRID, search="exhaustive")
    expected = tuned.fit(X, y).predict_proba(QUERY)
    monkeypatch.setattr(search, "MOST_KEPT_BYTES", 0)
    with multitwin.observing(fits := Fits()):
        assert_allclose(tuned.fit(X, y).predict_proba(QUERY), expected, atol=1e-5)
    assert fits.count == 4 * 5 + 5 + 1


@pytest.mark.filterwarnings("ignore:.*fewer rows than cv")
def test_a_class_that_folds_lack_keeps_its_column():
    labels = np.where(np.arange(len(y)) < 2, -1, y)
    tuned = TwinClassifierCV(cv=3).fit(X, labels, groups=np.arange(len(y)) // 2)
    shares = tuned.predict_proba(X)
    assert shares.shape == (len(y), 4)
    assert_array_equal(tuned.classes_[shares.argmax(axis=1)], tuned.predict(X))


def test_another_librarys_classifier_keeps_to_its_own_methods():
    assert not hasattr(TwinClassifierCV(SVC(), param_grid={"C": [1]}).fit(X, y), "predict_proba")


def own_scorer(model, rows, labels):
    return model.predict_proba(rows)[np.arange(len(labels)), labels].mean()


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc_ovr", own_scorer])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_scorer_gets_the_probabilities_that_it_needs(scoring, in_pipeline):
    def wrapped(model):
        return make_pipeline(StandardScaler(), model) if in_pipeline else model

    grid = {f"{'twinclassifier__' * in_pipeline}gamma": [0.1, 1]}
    options = {"param_grid": grid, "scoring": scoring, "cv": 3}
    ours = TwinClassifierCV(wrapped(build(tol=1e-8)), search="exhaustive", **options).fit(X, y)
    theirs = GridSearchCV(wrapped(build(tol=1e-8, probability=True)), **options).fit(X, y)
    means = [each.cv_results_["mean_test_score"] for each in (ours, theirs)]
    assert_allclose(*means, atol=1e-5)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))


@pytest.mark.parametrize("tune", [False, {"param_grid": {"gamma": [0.1, 1]}, "cv": 2}])
def test_a_study_turns_probabilities_on(tune):
    scoring = ["accuracy", "neg_log_loss"]
    options = {"strategies": "ovo", "learners": "twsvm", "cv": 2, "n_jobs": 1, "tune": tune}
    results = ablate({"blobs": (X, y)}, scoring=scoring, **options)
    assert results["neg_log_loss"].between(-np.log(3), 0).all()


def test_subsamples_are_nested_stratified_and_within_their_splits(monkeypatch):
    monkeypatch.setattr(subsamples, "LEAST_ROWS", 10)
    labels = np.array([0] * 90 + [1] * 9 + [2] + [0, 1] * 20)
    split = np.arange(100), np.arange(100, 140)
    stages = [splits[0] for splits in subsamples.growing_splits([split], labels, 0)]
    assert [np.bincount(labels[train]).tolist() for train, _ in stages] == [
        [10, 1, 1],
        [30, 3, 1],
        [90, 9, 1],
    ]
    for smaller, larger in pairwise(stages):
        assert set(smaller[0]) < set(larger[0])
        assert set(smaller[1]) <= set(larger[1])


def test_on_many_rows_only_the_leaders_get_them_all(monkeypatch):
    monkeypatch.setattr(subsamples, "LEAST_ROWS", 50)
    rows, labels, _ = blobs((200, 200, 200), spread=1.1)
    tuned = TwinClassifierCV().fit(rows, labels)
    sizes = tuned.cv_results_["n_rows"]
    assert sorted(set(sizes)) == [54, 162, 480]
    assert (sizes == 480).sum() < (sizes == 54).sum()
    assert sizes[tuned.best_index_] == 480
    accuracy = cross_val_score(clone(tuned.best_estimator_), rows, labels).mean()
    assert tuned.best_score_ == pytest.approx(accuracy, abs=0.004)


@pytest.mark.parametrize(
    "options",
    [{}, {"learner": ["mnp", "twsvm"]}, {"learner": "mnp", "search": "exhaustive"}],
    ids=str,
)
@pytest.mark.parametrize(("limit", "least", "most"), [(0.5, 5, 8), (22.5, 23, 23)])
def test_a_time_limit_ends_the_search_with_a_whole_result(monkeypatch, options, limit, least, most):
    fits = Fits()
    monkeypatch.setattr(stopwatch, "perf_counter", lambda: fits.count)  # Each fit takes a second.
    with multitwin.observing(fits), pytest.warns(UserWarning, match="ended the search early"):
        tuned = TwinClassifierCV(time_limit=limit, **options).fit(X, y)
    assert least <= fits.count - 1 <= most
    assert tuned.cv_results_["n_folds"][tuned.best_index_] == 5
    assert tuned.score(X, y) > 0.7
    assert_array_equal(tuned.predict_proba(X).argmax(axis=1), tuned.predict(X))


@pytest.mark.filterwarnings("error")
def test_time_limit_does_not_count_compilation(monkeypatch):
    clock = [0]

    def compile_slowly(model, rows, labels):
        with global_compiler_lock:
            clock[0] += 100
        return model.score(rows, labels)

    monkeypatch.setattr(stopwatch, "perf_counter", lambda: clock[0])
    tuned = TwinClassifierCV(
        param_grid=GRID, search="exhaustive", scoring=compile_slowly, time_limit=20
    )
    assert tuned.fit(X, y).cv_results_["n_folds"].tolist() == [5] * 4
    assert clock[0] == 2000


@pytest.mark.filterwarnings("ignore:time_limit")
def test_a_time_limit_leaves_a_subsamples_leader_to_be_fitted_on_every_row(monkeypatch):
    monkeypatch.setattr(subsamples, "LEAST_ROWS", 20)
    tuned = TwinClassifierCV(time_limit=1e-9).fit(X, y)
    assert tuned.cv_results_["n_rows"].max() < len(y) / 3
    assert len(tuned.best_estimator_.support_) == len(y)


@pytest.mark.parametrize("limit", [0, -1, "60", np.nan])
def test_a_bad_time_limit(limit):
    with pytest.raises(ValueError, match="time_limit must be"):
        TwinClassifierCV(time_limit=limit).fit(X, y)
