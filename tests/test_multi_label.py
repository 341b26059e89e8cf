"""`MultiLabelTwinClassifier`, against one two-class model for each label."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_multilabel_classification
from sklearn.metrics import get_scorer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import multitwin
from multitwin import MultiLabelTwinClassifier
from multitwin.contracts import Kernel
from multitwin.model.labels import best_threshold

X, Y = make_multilabel_classification(70, 8, n_classes=4, random_state=0)
X = X + np.random.default_rng(1).normal(0, 0.1, X.shape)  # No two distances tie.
NEW = make_multilabel_classification(40, 8, n_classes=4, random_state=1)[0]
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(X))


def by_label(learner, **options):
    """Each label's plane, as that of class 1 in a model of its own."""
    model = multitwin.build("ova", learner, tol=1e-8, **options)
    return np.column_stack([model.fit(X, y, WEIGHTS).plane_values(NEW)[:, 1] for y in Y.T])


@pytest.mark.parametrize("kernel", ["linear", "rbf", "rvfl"])
@pytest.mark.parametrize(
    "learner", ["twsvm", "mnp", "tpmsvm", "ptsvm", "gbtsvm", "universum-twsvm", "lap-twsvm"]
)
def test_each_plane_is_that_of_its_own_two_class_problem(learner, kernel):
    model = MultiLabelTwinClassifier(learner, kernel=kernel, tol=1e-8).fit(X, Y, WEIGHTS)
    assert_allclose(model.plane_values(NEW), by_label(learner, kernel=kernel), atol=1e-5)
    assert [plane.own for plane in model.planes_] == [(0,), (1,), (2,), (3,)]


def test_balanced_weights():
    options = {"class_weight": "balanced", "gamma": 0.01}
    model = MultiLabelTwinClassifier(tol=1e-8, **options).fit(X, Y, WEIGHTS)
    assert_allclose(model.plane_values(NEW), by_label("twsvm", **options), atol=1e-5)


def test_the_kernel_is_computed_once_for_all_labels():
    values = []

    class Counting(Kernel):
        is_definite = True

        def matrix(self, left, right):
            values.append(len(left) * len(right))
            return rbf_kernel(left, right, gamma=0.01)

    def cost(labels):
        values.clear()
        MultiLabelTwinClassifier(kernel=Counting()).fit(X, labels).predict(NEW)
        return sum(values)

    assert cost(np.tile(Y, 3)) == cost(Y)


def test_precomputed_and_sparse_input():
    dense = MultiLabelTwinClassifier(gamma=0.01, tol=1e-8).fit(X, Y)
    model = MultiLabelTwinClassifier(kernel="precomputed", tol=1e-8)
    values = model.fit(rbf_kernel(X, gamma=0.01), Y).plane_values(rbf_kernel(NEW, X, 0.01))
    assert_allclose(values, dense.plane_values(NEW), atol=1e-5)
    expected = dense.decision_function(NEW)
    model.set_params(kernel="rbf", gamma=0.01).fit(sparse.csr_array(X), sparse.csr_array(Y))
    assert_allclose(model.decision_function(sparse.csr_array(NEW)), expected, atol=1e-5)


def test_the_published_rule():
    model = MultiLabelTwinClassifier(kernel="linear", rule="published", tol=1e-8).fit(X, Y)
    binary = multitwin.build("ova+twsvm", kernel="linear", tol=1e-8)
    norms = np.array([np.linalg.norm(binary.fit(X, y).coef_[1]) for y in Y.T])
    rows = np.vstack([NEW, 10 * NEW[:, ::-1]])
    distances = np.abs(model.plane_values(rows)) / norms
    expected = distances <= (1 / norms).min()
    assert {0, 2} <= set(expected.sum(axis=1))
    expected[np.arange(len(rows)), distances.argmin(axis=1)] = True
    assert_array_equal(model.predict(rows), expected)


def test_the_threshold_errs_least():
    affinities, has_label = np.array([0.0, 1, 2, 5, 6]), np.array([0, 1, 0, 1, 1], bool)
    assert best_threshold(affinities, has_label, np.ones(5)) == 3.5
    assert best_threshold(affinities, has_label, np.array([1, 2, 1, 1, 1])) == 0.5
    assert best_threshold(affinities, ~has_label, np.ones(5)) > 6


def test_labels_that_never_vary_have_no_plane():
    labels = np.column_stack([np.zeros(len(X)), Y[:, 0], np.ones(len(X))])
    model = MultiLabelTwinClassifier().fit(X, labels)
    alone = MultiLabelTwinClassifier().fit(X, Y[:, :1]).predict(NEW)
    assert_array_equal(model.predict(NEW), np.hstack([0 * alone, alone, 0 * alone + 1]))
    assert [plane.own for plane in model.planes_] == [(1,)]


@pytest.mark.parametrize("kernel", ["linear", "rbf", "rvfl"])
def test_a_tuned_pipeline_is_saved(kernel, tmp_path):
    pipeline = make_pipeline(StandardScaler(), MultiLabelTwinClassifier(kernel=kernel))
    grid = {"multilabeltwinclassifier__learner__c": [0.01, 1]}
    model = GridSearchCV(pipeline, grid, scoring="f1_micro", cv=2).fit(X, Y).best_estimator_
    multitwin.save(model, tmp_path / "model")
    loaded = multitwin.load(tmp_path / "model")
    assert_array_equal(loaded.decision_function(NEW), model.decision_function(NEW))
    assert loaded[-1].planes_ == model[-1].planes_
    assert (model.predict(X) == Y).mean() > 0.75


def test_the_command_refuses_its_file(command):
    multitwin.save(MultiLabelTwinClassifier().fit(X, Y), "model.npz")
    np.savetxt("rows.csv", NEW, delimiter=",")
    assert "several labels" in command("predict model.npz rows.csv", status=1).err


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (Y[:, 0], {}, "a column of 0 and 1"),
        (2 * Y - 1, {}, "other values"),
        ([["a"], ["a", "b"]] * 35, {}, "MultiLabelBinarizer"),
        (Y[1:], {}, "inconsistent numbers"),
        (0 * Y, {}, "No label tells"),
        (Y, {"class_weight": {0: 2}}, "None or 'balanced'"),
        (Y, {"learner": "mnp", "rule": "published"}, "Use rule='margin'"),
        (Y, {"learner__c": (1, 2)}, "no parameter takes a pair"),
    ],
)
def test_refusals(labels, options, message):
    with pytest.raises(ValueError, match=message):
        MultiLabelTwinClassifier().set_params(**options).fit(X, labels)


@pytest.mark.parametrize("label_count", [1, 2, 3])
@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
def test_ranking_scorers_see_the_scores_unnegated(scoring, label_count, tmp_path):
    labels = (X[:, :label_count] > np.median(X[:, :label_count], axis=0)).astype(int)
    multitwin.save(MultiLabelTwinClassifier().fit(X, labels), tmp_path / "model")
    assert get_scorer(scoring)(multitwin.load(tmp_path / "model"), X, labels) > 0.95
    scores = cross_val_predict(
        MultiLabelTwinClassifier(), X, labels, method="decision_function", cv=KFold(2)
    )
    assert scores.shape == labels.shape


def test_thresholds_are_fitted_out_of_fold():
    """At a large gamma, a training row's affinity is mostly its own kernel value."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1200, 6))
    labels = (rows[:, :2] > 0).astype(int)
    model = MultiLabelTwinClassifier("tpmsvm", gamma=1.5).fit(rows[:200], labels[:200])
    assert (model.predict(rows[200:]) == labels[200:]).mean() > 0.8


def test_label_of_one_row_is_predicted_for_it():
    labels = np.column_stack([Y[:, 0], np.arange(len(X)) == 3])
    predicted = MultiLabelTwinClassifier(gamma=0.1).fit(X, labels).predict(X)
    assert_array_equal(predicted[:, 1], labels[:, 1])
