"""`TwinClassifierCV`: its promises about the grid and the adaptive search."""

import attrs
import numpy as np
import pytest
from builtin_parts import blobs
from memory_use import traced_memory
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from multitwin import TwinClassifier, TwinClassifierCV, build
from multitwin.contracts import Learner, hinge, parameter, squared

X, y, QUERY = blobs((40, 30, 35), spread=1.1)
GRID = {"learner__c": [0.5, 2, 8], "gamma": [0.05, 0.4, 3]}


def test_the_best_model_is_refitted_on_every_row_and_has_its_stated_score():
    search = TwinClassifierCV(TwinClassifier(tol=1e-8)).fit(X, y)
    best = TwinClassifier(tol=1e-8).set_params(**search.best_params_)
    assert search.best_score_ == pytest.approx(cross_val_score(best, X, y).mean())
    assert_allclose(search.decision_function(QUERY), best.fit(X, y).decision_function(QUERY))


def test_the_adaptive_search_finds_a_peak_in_a_small_part_of_a_huge_grid():
    peak = {"learner__c": 16.0, "learner__c_rest": 0.25, "learner__nu": 2.0**-5, "gamma": 4.0}

    def closeness(model, rows, labels):
        params = model.get_params()
        return -sum(abs(np.log2(params[name] / value)) for name, value in peak.items())

    grid = {name: list(2.0 ** np.arange(-6, 7)) for name in peak}
    search = TwinClassifierCV(param_grid=grid, cv=3, scoring=closeness).fit(X[:45], y[:45])
    assert search.best_params_ == peak
    assert search.cv_results_["n_folds"].sum() < 3 * 13**4 / 100
    dropped = search.cv_results_["n_folds"] < 3
    assert dropped.any()
    assert np.isnan(search.cv_results_["mean_test_score"][dropped]).all()


def test_lists_of_parts_are_all_tried_and_rings_get_a_curved_kernel():
    rows, labels = make_circles(100, factor=0.4, noise=0.05, random_state=0)
    search = TwinClassifierCV(learner=["mnp", "lstsvm"], kernel=["linear", "rbf"], cv=3)
    results = search.fit(rows, labels).cv_results_
    assert len(set(zip(results["param_learner"], results["param_kernel"], strict=True))) == 4
    assert (search.best_params_["kernel"], search.best_score_) == ("rbf", 1)


def test_tied_parameters_follow_their_leader():
    tied = {"learner__nu": "learner__c"}
    search = TwinClassifierCV(param_grid=GRID, tied=tied, search="exhaustive", cv=2).fit(X, y)
    assert len(search.cv_results_["params"]) == 9
    assert search.cv_results_["param_learner__nu"] == search.cv_results_["param_learner__c"]


def test_a_parameter_set_on_the_estimator_is_not_searched():
    search = TwinClassifierCV(build("ovo", "twsvm", c=3, gamma=0.5), cv=2).fit(X, y)
    assert not {"learner__c", "gamma"} & set(search.best_params_)
    assert (search.best_estimator_.learner.c, search.best_estimator_.gamma) == (3, 0.5)


@attrs.frozen
class Fragile(Learner):
    """Declares its own search space, and fails at one point of it."""

    c: float = parameter(1.0, above=0, search=(1.0, 2.0, 3.0))

    def terms(self, roles):
        if self.c == 2:
            raise ValueError("two is unlucky")
        return [squared(roles.own, 1.0), hinge(roles.other, self.c, at_most=-1)]


def test_a_learners_own_space_is_searched_and_a_failing_candidate_harms_no_other():
    search = TwinClassifierCV(strategy="ovo", learner=Fragile(), kernel="linear", cv=2)
    with pytest.warns(FitFailedWarning, match="1 of 3 .* two is unlucky"):
        results = search.set_params(search="exhaustive").fit(X, y).cv_results_
    assert results["param_learner__c"] == [1, 2, 3]
    assert_array_equal(np.isnan(results["mean_test_score"]), [False, True, False])


def test_a_class_of_one_row_is_trained_on_and_named():
    rows, labels = np.vstack([X, [9, 9, 9]]), np.append(y, 7)
    with pytest.warns(UserWarning, match=r"\[7\] have fewer rows than cv"):
        search = TwinClassifierCV().fit(rows, labels)
    assert search.classes_.tolist() == [0, 1, 2, 7]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"param_grid": {"learner__cc": [1]}}, "learner__cc"),
        ({"param_grid": {"gamma": 1.0}}, "must be a list"),
        ({"param_grid": {"learner__c": [-1]}}, "c of MNP must be"),
        ({"search": "random"}, "exhaustive"),
        ({"learner": ["mnp", "mnpp"]}, "mnpp"),
    ],
)
def test_a_bad_search_is_a_clear_error(options, message):
    with pytest.raises(ValueError, match=message):
        TwinClassifierCV(**options).fit(X, y)


@pytest.mark.filterwarnings("ignore:.*fewer rows than cv")
@parametrize_with_checks(
    [TwinClassifierCV(param_grid={"learner__c": [1, 10]}, cv=2), TwinClassifierCV(cv=2)]
)
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_what_folds_keep_stays_within_the_cache_over_many_class_weights():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(500, 70)), np.arange(500) % 2
    grid = {"class_weight": [{0: 1 + step / 10} for step in range(25)]}
    model = TwinClassifier("ova", cache_size=np.int32(10))
    search = TwinClassifierCV(model, param_grid=grid, cv=2, search="exhaustive").fit(rows, labels)
    with traced_memory() as used:
        search.fit(rows, labels)
    assert used.peak < 10 * 2**20
