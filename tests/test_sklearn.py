"""The estimator as scikit-learn and its tools see it."""

import subprocess
import sys

import attrs
import numpy as np
import pandas as pd
import pytest
from builtin_parts import LEARNERS, STRATEGIES, blobs
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import multitwin
from multitwin import TwinClassifier
from multitwin.experiments import MultiSVM

X, y, QUERY = blobs((20, 20, 20))
MODELS = [
    *(TwinClassifier(strategy=strategy) for strategy in STRATEGIES),
    *(TwinClassifier(learner=learner) for learner in LEARNERS if learner != "mnp"),
    TwinClassifier(kernel="linear"),
    TwinClassifier(metric="diagonal", probability=True),
    TwinClassifier("ovo", "twsvm", metric="full", probability=True),
    TwinClassifier("dag", "lstsvm", probability=True),
]


@parametrize_with_checks(MODELS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_feature_names(model):
    check_dataframe_column_names_consistency("TwinClassifier", model)


def test_a_grid_over_parts_and_their_parameters():
    grid = {"strategy": ["ovo", "ovovr"], "learner": ["mnp", "twsvm"], "learner__c": [1, 10]}
    results = GridSearchCV(multitwin.build("ovovr", "mnp"), grid).fit(X, y).cv_results_
    one_by_one = [
        cross_val_score(multitwin.build(p["strategy"], p["learner"], c=p["learner__c"]), X, y)
        for p in results["params"]
    ]
    assert results["mean_test_score"] == pytest.approx(np.mean(one_by_one, axis=1))
    assert len(set(results["mean_test_score"])) > 1


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_a_bad_candidate_fails_alone():
    with pytest.warns(FitFailedWarning):
        search = GridSearchCV(TwinClassifier(), {"learner__epsilon": [0, 0.5]}).fit(X, y)
    assert search.best_params_ == {"learner__epsilon": 0.5}


def test_clone_keeps_a_parts_parameters_and_shares_no_changes():
    model = multitwin.build("dag", "lstsvm", c=4)
    copy = clone(model)
    assert copy.get_params() == model.get_params()
    copy.set_params(learner__c=2)
    assert (model.get_params()["learner__c"], copy.get_params()["learner__c"]) == (4, 2)
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        model.learner.c = 1


def test_cross_validation_cuts_a_precomputed_kernel_both_ways():
    options = {"X": rbf_kernel(X, gamma=0.3), "y": y, "method": "decision_function"}
    model = multitwin.build(kernel="precomputed", fit_intercept=False, tol=1e-8)
    named = cross_val_predict(multitwin.build(gamma=0.3, tol=1e-8), **options | {"X": X})
    np.testing.assert_allclose(cross_val_predict(model, **options), named, atol=1e-6)


def test_only_tpmsvm_declares_a_poor_score():
    tags = {name: get_tags(TwinClassifier(learner=name)).classifier_tags for name in LEARNERS}
    assert [name for name, tag in tags.items() if tag.poor_score] == ["tpmsvm"]


def test_linear_models_have_coefficients_and_the_others_support():
    linear, rbf = (TwinClassifier(kernel=kernel).fit(X, y) for kernel in ("linear", "rbf"))
    assert (linear.coef_.shape, linear.intercept_.shape) == ((6, 3), (6,))
    assert not hasattr(linear, "support_")
    assert not hasattr(rbf, "coef_")
    assert set(rbf.support_) <= set(range(len(y)))


def test_rows_outside_the_support_do_not_shape_the_model():
    model = multitwin.build("ovo", "mnp", kernel="precomputed").fit(rbf_kernel(X), y)
    values = rbf_kernel(QUERY, X)
    only_support = np.where(np.isin(np.arange(len(y)), model.support_), values, 7.0)
    np.testing.assert_array_equal(model.plane_values(only_support), model.plane_values(values))


@pytest.mark.parametrize(
    "make_model", [TwinClassifier, MultiSVM, multitwin.MultiLabelTwinClassifier]
)
def test_sample_weight_is_routed_without_a_request(make_model):
    labels = np.eye(3, dtype=int)[y] if "Label" in make_model.__name__ else y
    weights = np.linspace(0.1, 3, len(y))
    expected = make_model().fit(X, labels, weights).decision_function(QUERY)
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline("passthrough", make_model())
        search = GridSearchCV(make_model(), {"tol": [1e-3]}, cv=2)
        for model in pipeline, search:
            model.fit(X, labels, sample_weight=weights)
            np.testing.assert_allclose(model.decision_function(QUERY), expected)


@pytest.mark.parametrize("make_model", [TwinClassifier, multitwin.TwinClassifierCV])
@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
@pytest.mark.parametrize("labels", [y.tolist(), list("abc") * 20])
def test_missing_label_raises_value_error(make_model, missing, labels):
    with pytest.raises(ValueError, match=r"missing label .* at index 2"):
        make_model().fit(X, [*labels[:2], missing, *labels[3:]])


def test_documented_submodules_are_attributes_of_the_package():
    program = (
        "import multitwin as m; m.files.preprocessor, m.contracts.Split, m.testing.check_kernel"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
