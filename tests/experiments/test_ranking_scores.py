"""ROC AUC and its kin never rank rows by votes or by an elimination order."""

from itertools import combinations

import attrs
import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from multitwin import ablate, build
from multitwin.strategies.pairwise import OneVsOne

TRAIN, TEST = slice(160), slice(160, None)
X, y = make_classification(320, 10, n_informative=6, n_classes=4, class_sep=1.2, random_state=0)


@attrs.frozen
class BareVotes(OneVsOne):
    """A plugin whose scores are vote counts, with no margin to break ties."""

    def decide(self, state, evaluate):
        return np.round(super().decide(state, evaluate))


def run_cell(labels=y, **options):
    datasets = {"d": (X[TRAIN], labels[TRAIN], X[TEST], labels[TEST])}
    options = {"scoring": "roc_auc", "preprocess": None, "n_jobs": 1, "progress": False} | options
    return ablate(datasets, **options).iloc[0]


@pytest.mark.parametrize(
    ("strategy", "rule"),
    [("dag", "margin"), ("ovo", "margin"), ("ovovr", "published"), (BareVotes(), "margin")],
)
def test_multiclass_ranking_scores_come_from_probabilities(strategy, rule):
    scoring = ["roc_auc", "average_precision", "top_k_accuracy"]
    row = run_cell(strategies=strategy, learners="twsvm", params={"rule": rule}, scoring=scoring)
    model = build(strategy, "twsvm", rule=rule, probability=True).fit(X[TRAIN], y[TRAIN])
    probabilities, indicators = model.predict_proba(X[TEST]), np.eye(4)[y[TEST]]
    assert list(row[scoring]) == pytest.approx(
        [
            metrics.roc_auc_score(indicators, probabilities),
            metrics.average_precision_score(indicators, probabilities),
            metrics.top_k_accuracy_score(y[TEST], probabilities),
        ]
    )


@pytest.mark.parametrize("strategy", ["dag", BareVotes()], ids=["dag", "bare votes"])
def test_two_class_roc_auc_is_that_of_the_margin(strategy):
    labels = y % 2
    margins = build("ovo", "twsvm").fit(X[TRAIN], labels[TRAIN]).decision_function(X[TEST])
    row = run_cell(labels, strategies=strategy, learners="twsvm")
    assert row["roc_auc"] == pytest.approx(metrics.roc_auc_score(labels[TEST], margins), abs=0.01)


def test_tuning_by_roc_auc_ranks_by_probabilities():
    grid = {"learner__c": [0.1, 10], "gamma": [0.01, 0.1]}
    tune = {"scoring": "roc_auc", "search": "exhaustive", "cv": 2}
    row = run_cell(strategies="dag", learners="twsvm", grid=grid, tune=tune, control="twsvm")
    model = build("dag", "twsvm", probability=True)
    expected = GridSearchCV(model, grid, scoring="roc_auc_ovr", cv=2).fit(X[TRAIN], y[TRAIN])
    assert row["chosen"] == expected.best_params_
    assert max(row["sensitivity"]["values"]) == pytest.approx(expected.best_score_, abs=1e-5)
    assert row["roc_auc"] == pytest.approx(expected.score(X[TEST], y[TEST]))


def test_svc_ranks_by_its_worst_pairwise_margin():
    scaled = StandardScaler().fit(X[TRAIN]).transform(X)
    worst_margins = np.full((160, 4), np.inf)
    for first, second in combinations(range(4), 2):
        rows = np.flatnonzero(np.isin(y[TRAIN], [first, second]))
        margins = SVC(gamma=0.1).fit(scaled[rows], y[rows]).decision_function(scaled[TEST])
        worst_margins[:, first] = np.minimum(worst_margins[:, first], -margins)
        worst_margins[:, second] = np.minimum(worst_margins[:, second], margins)
    search = GridSearchCV(SVC(), {"gamma": [0.1]}, cv=2)
    row = run_cell(strategies=(), baselines={"svc": make_pipeline(StandardScaler(), search)})
    expected = metrics.roc_auc_score(np.eye(4)[y[TEST]], worst_margins)
    assert row["roc_auc"] == pytest.approx(expected, abs=5e-4)
