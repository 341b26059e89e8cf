"""The exhaustive tuner and `GridSearchCV`, given the same calls, return the same."""

import pickle

import attrs
import numpy as np
import pandas as pd
import pytest
import sklearn
from builtin_parts import blobs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedGroupKFold,
    cross_validate,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import multitwin
from multitwin import TwinClassifier, TwinClassifierCV, build
from multitwin.binary.mnp import MNP
from multitwin.binary.proximal import TWSVM
from multitwin.contracts import parameter
from multitwin.experiments import MultiSVM
from multitwin.files import preprocessor
from multitwin.solvers.coordinate import Coordinate

X, y, QUERY = blobs((60, 30, 15), spread=1.3)
WEIGHTS, GROUPS = 1.0 + np.arange(len(y)) % 3, np.arange(len(y)) % 7
GRID = {"learner__c": [0.5, 2, 8], "gamma": [0.05, 0.4, 3]}
SMALL_GRID = {"learner__c": [0.1, 10]}


def exact(*parts, **parameters):
    return build(*parts, tol=1e-8, **parameters)


def lead(model, rows, labels, sample_weight=None):
    """The true class's mean score. Unlike accuracy, it moves with every plane."""
    scores = model.decision_function(rows)[np.arange(len(labels)), labels]
    return np.average(scores, weights=sample_weight)


def unweighted_lead(model, rows, labels):
    return lead(model, rows, labels)


def assert_agree(base, grid, rows=X, labels=y, cv=3, scoring=None, theirs=None, **fit):
    """`theirs` changes the call of `GridSearchCV`, where that needs more to mean the same."""
    options = {"estimator": base, "param_grid": grid, "cv": cv, "scoring": scoring}
    ours = TwinClassifierCV(search="exhaustive", **options).fit(rows, labels, **fit)
    theirs = GridSearchCV(**options | (theirs or {})).fit(rows, labels, **fit)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    assert set(ours.cv_results_) == {*theirs.cv_results_, "n_folds", "error"}
    for column in theirs.cv_results_:
        if column.endswith("_test_score") and not column.startswith("rank"):
            assert_allclose(ours.cv_results_[column], theirs.cv_results_[column], atol=1e-5)
    assert ours.best_score_ == pytest.approx(theirs.best_score_, abs=1e-5)
    assert (ours.best_index_, ours.n_splits_) == (theirs.best_index_, theirs.n_splits_)
    assert_array_equal(ours.predict(rows), theirs.predict(rows))
    assert_allclose(ours.decision_function(rows), theirs.decision_function(rows))
    assert ours.score(rows, labels) == pytest.approx(theirs.score(rows, labels))
    return ours


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def asking_for_weights(model):
    return model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)


@pytest.mark.parametrize("scoring", [None, lead])
@pytest.mark.parametrize(
    "model", ["ovovr+mnp", "ova+twsvm", "ovovr+lstsvm", "ova+tpmsvm", "twin-ksvc"]
)
def test_each_kind_of_model(model, scoring):
    grid = {"learner__nu": [0.2, 0.5], "gamma": [0.05, 3]} if "tpmsvm" in model else GRID
    assert_agree(exact(model), grid, scoring=scoring)


@pytest.mark.parametrize("features", [2, 80, 300])
def test_shared_kernels_and_warm_starts_at_size(features):
    rows, labels, _ = blobs((330, 300, 320), features)
    grid = {"learner__c": [0.5, 8], "gamma": [0.1 / features, 1 / features]}
    assert_agree(TwinClassifier(tol=1e-7), grid, rows, labels, scoring=lead)


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "f1_macro", "matthews_corrcoef"])
def test_score_is_by_scoring(scoring):
    search = assert_agree(exact(), SMALL_GRID, scoring=scoring)
    assert search.score(X, y) < accuracy_score(y, search.predict(X)) - 0.01


def test_several_scorers_are_refused():
    with pytest.raises(ValueError, match="one scorer"):
        TwinClassifierCV(scoring=["accuracy", "f1_macro"]).fit(X, y)


def test_a_scorer_gets_the_users_own_frame_and_series():
    def on_even_labels(model, rows, labels):
        even = labels.index[labels.index % 2 == 0]
        return model.score(rows.loc[even], labels.loc[even])

    frame = pd.DataFrame(X, columns=list("abc"), index=range(500, 500 + len(y)))
    assert_agree(exact(), GRID, frame, pd.Series(y, frame.index), scoring=on_even_labels)


@pytest.mark.parametrize("cv", [None, ShuffleSplit(2, random_state=0), list(KFold(2).split(X))])
def test_splitters(cv):
    assert_agree(exact(), GRID, cv=cv, scoring=lead)


def test_groups():
    assert_agree(exact(), GRID, cv=GroupKFold(3), scoring=lead, groups=GROUPS)
    assert_agree(exact(), GRID, scoring=lead, theirs={"cv": StratifiedGroupKFold(3)}, groups=GROUPS)


@pytest.mark.parametrize("routed", [False, True])
def test_a_subjects_visits_stay_together_so_random_labels_score_as_chance(routed):
    rng = np.random.default_rng(0)
    subjects = np.arange(90).repeat(5)
    rows = rng.normal(size=(90, 10))[subjects] + rng.normal(0, 0.01, (450, 10))
    order, labels = rng.permutation(450), rng.integers(3, size=90)[subjects]
    with sklearn.config_context(enable_metadata_routing=routed):
        search = TwinClassifierCV().fit(rows[order], labels[order], groups=subjects[order])
    assert search.best_score_ == pytest.approx(1 / 3, abs=0.15)


@pytest.mark.parametrize("scoring", [None, "balanced_accuracy", lead])
def test_weights(scoring):
    search = assert_agree(exact(), GRID, scoring=scoring, sample_weight=WEIGHTS)
    repeated = np.arange(len(y)).repeat(WEIGHTS.astype(int))
    assert search.score(X, y, WEIGHTS) == pytest.approx(search.score(X[repeated], y[repeated]))


@pytest.mark.parametrize("scoring", [unweighted_lead, make_scorer(lambda a, b: np.mean(a == b))])
def test_weights_with_a_scorer_that_takes_none(scoring):
    with pytest.warns(UserWarning, match="sample_weight") as caught:
        assert_agree(exact(), GRID, scoring=scoring, sample_weight=WEIGHTS)
    assert "scores are not weighted" in str(caught[0].message)


@pytest.mark.usefixtures("routing")
class TestRouting:
    def test_weights_and_groups(self):
        base = asking_for_weights(exact())
        assert_agree(base, GRID, cv=GroupKFold(3), sample_weight=WEIGHTS, groups=GROUPS)

    def test_weights_that_were_not_declined_are_used(self):
        assert_agree(
            exact(), GRID, theirs={"estimator": asking_for_weights(exact())}, sample_weight=WEIGHTS
        )

    def test_renamed_weights_on_several_threads(self):
        rows, labels, _ = blobs((250, 200, 150), spread=1.3)
        first, second = np.random.default_rng(0).uniform(0.1, 3, (2, len(labels)))
        scorer = make_scorer(accuracy_score).set_score_request(sample_weight="for_scores")
        for request in False, True, "for_fits":
            base = exact(n_jobs=2).set_fit_request(sample_weight=request)
            weights = {False: {}, True: {"sample_weight": first}, "for_fits": {"for_fits": first}}
            options = {"scoring": scorer, "for_scores": second, **weights[request]}
            assert_agree(base, SMALL_GRID, rows, labels, **options)

    def test_weights_for_the_scores_alone(self):
        base = exact().set_fit_request(sample_weight=False).set_score_request(sample_weight=True)
        assert_agree(base, GRID, sample_weight=WEIGHTS)

    def test_a_scorers_own_metadata(self):
        def profit(truth, predicted, value=None):
            return np.average(truth == predicted, weights=value)

        scorer = make_scorer(profit).set_score_request(value=True)
        search = assert_agree(exact(), GRID, scoring=scorer, value=WEIGHTS**3)
        assert search.score(X, y, value=WEIGHTS) == profit(y, search.predict(X), WEIGHTS)

    def test_a_pipeline(self):
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        base = Pipeline([("scale", scaler), ("twin", asking_for_weights(exact()))])
        scorer = make_scorer(accuracy_score).set_score_request(sample_weight=True)
        assert_agree(base, {"twin__learner__c": [0.1, 10]}, scoring=scorer, sample_weight=WEIGHTS)

    def test_inside_a_pipeline_inside_cross_validation(self):
        def scores(search):
            base = asking_for_weights(exact())
            model = make_pipeline(MinMaxScaler(), search(base, param_grid=GRID, cv=GroupKFold(3)))
            params = {"groups": GROUPS, "sample_weight": WEIGHTS}
            scorer = make_scorer(accuracy_score).set_score_request(sample_weight=True)
            options = {"cv": GroupKFold(2), "scoring": scorer, "error_score": "raise"}
            return cross_validate(model, X, y, params=params, **options)["test_score"]

        ours = scores(lambda *base, **how: TwinClassifierCV(*base, search="exhaustive", **how))
        assert_allclose(ours, scores(GridSearchCV))

    def test_what_nobody_asked_for_is_refused(self):
        with pytest.raises(TypeError, match="sample_wieght"):
            TwinClassifierCV().fit(X, y, sample_wieght=WEIGHTS)


def test_a_pipeline_with_its_own_steps_in_the_grid():
    base = Pipeline([("scale", StandardScaler()), ("twin", exact())])
    grid = {"scale": ["passthrough", MinMaxScaler()], "twin__learner": ["mnp", "twsvm"]}
    grid |= {"twin__learner__c": [0.1, 10]}
    assert_agree(base, grid, scoring=lead, twin__sample_weight=WEIGHTS)
    assert not hasattr(grid["scale"][1], "scale_")


def test_a_pipeline_on_text_and_gaps_is_searched_over_its_classifiers_own_values(tmp_path):
    table = pd.DataFrame(
        {"x": np.where(GROUPS, X[:, 0], np.nan), "shade": (X[:, 1] > 0).astype(str)}
    )
    base = Pipeline([("prepare", preprocessor()), ("twin", exact(nu=1.0))])
    search = TwinClassifierCV(base, learner=["mnp", "lstsvm"], cv=3).fit(table, y, WEIGHTS)
    results = search.cv_results_
    assert set(results["param_twin__learner"]) == {"mnp", "lstsvm"}
    assert set(results["param_twin__learner__nu"]) == {1.0, None}
    assert len(set(results["param_twin__gamma"])) > 2
    refitted = clone(base).set_params(**search.best_params_)
    assert_array_equal(
        search.predict(table), refitted.fit(table, y, twin__sample_weight=WEIGHTS).predict(table)
    )
    multitwin.save(search, tmp_path / "model")
    loaded = multitwin.load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(table), search.predict_proba(table))


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_class_weight_may_name_a_class_that_a_fold_lacks():
    labels = np.where((GROUPS == 0) & (y == 2), 3, y)
    in_full = {"estimator": exact(class_weight={0: 1, 1: 1, 2: 1, 3: 5})}
    options = {"labels": labels, "cv": GroupKFold(3), "groups": GROUPS}
    assert_agree(exact(class_weight={3: 5}), GRID, theirs=in_full, **options)
    with pytest.raises(ValueError, match="class_weight"):
        TwinClassifierCV(exact(class_weight={4: 5})).fit(X, y)


def test_what_a_fold_settles_is_settled_on_its_training_rows():
    base = exact(class_weight="balanced", landmarks=20, random_state=np.random.RandomState(0))
    assert_agree(base, SMALL_GRID, scoring=lead)


def test_grids_over_parts_with_ties_a_precomputed_kernel_and_multi_svm():
    parts = {"strategy": ["ovo", "dag"], "learner": ["mnp", "twsvm"], "gamma": [0.1, 1]}
    assert_agree(exact(), [parts, {"kernel": ["linear"], "learner__c": [1, 4]}])
    assert_agree(exact(kernel="precomputed"), SMALL_GRID, rbf_kernel(X), scoring=lead)
    assert_agree(MultiSVM(tol=1e-8), {"c": [0.1, 10]}, scoring=lead)


def test_a_precomputed_kernel_in_a_pipeline_or_with_named_columns():
    base, gram = exact(kernel="precomputed"), rbf_kernel(X)
    assert_agree(Pipeline([("twin", base)]), {"twin__learner__c": [0.1, 10]}, gram, scoring=lead)
    search = assert_agree(base, SMALL_GRID, gram, scoring="f1_macro")
    named = clone(search).fit(pd.DataFrame(gram).add_prefix("row"), y)
    assert named.best_score_ == search.best_score_


@pytest.mark.parametrize("estimator", [TwinClassifier, MultiSVM])
def test_a_kernel_objects_parameters(estimator):
    base = estimator(kernel=RBF(), tol=1e-8)
    assert_agree(base, {"kernel__length_scale": [0.3, 1.0, 3.0]}, scoring=lead)


@attrs.frozen
class WithCopies(TWSVM):
    """The number of rows depends on a parameter."""

    copies: int = parameter(1, at_least=1)

    def extra_rows(self, data):
        return data.X[: self.copies]

    def terms(self, roles):
        return [*super().terms(roles), multitwin.contracts.squared(roles.extra)]


@pytest.mark.parametrize(
    ("base", "grid"),
    [
        (exact("ovo+twsvm+newton", kernel="linear"), {"learner__fit_intercept": [True, False]}),
        (exact("ovo+twsvm+newton", landmarks=60), {"gamma": [1e-3, 1], "landmarks": [60, 9]}),
        (exact("ovo", WithCopies()), {"learner__copies": [30, 2, 10]}),
        (exact(), {"class_weight": [None, {2: 0}, "balanced"], "kernel_form": ["rkhs", "surface"]}),
    ],
)
def test_a_parameter_that_changes_the_shape_of_a_warm_start(base, grid):
    assert not any(assert_agree(base, grid, scoring=lead).cv_results_["error"])


def test_a_start_of_the_same_shape_is_used():
    iterations = []

    def count(model, rows, labels):
        iterations.append(model.fitted_.iterations.sum())
        return 0.0

    options = {"param_grid": {"tol": [1e-8, 1e-6]}, "cv": [(np.arange(80), np.arange(80, 99))]}
    TwinClassifierCV(build(solver=Coordinate()), search="exhaustive", scoring=count, **options).fit(
        X, y
    )
    assert iterations[0] > 0 == iterations[1]


@attrs.frozen
class Unlucky(TWSVM):
    def terms(self, roles):
        return super().terms(roles) if self.c != 2 else [{}["no such key"]]


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_failing_and_refused_candidates():
    with pytest.warns(FitFailedWarning) as caught:
        search = assert_agree(exact("ovo", Unlucky()), {"learner__c": [-1, 1, 2, 3]}, scoring=lead)
    assert "1 of 4 candidates failed" in str(caught[0].message)
    assert search.cv_results_["rank_test_score"][[0, 2]].tolist() == [3, 3]


def test_a_subclass_fits_in_its_own_way():
    class Reversed(TwinClassifier):
        def fit(self, X, y, sample_weight=None):
            return super().fit(X, 2 - y, sample_weight)

    assert assert_agree(Reversed(tol=1e-8), SMALL_GRID).best_score_ < 0.4


def saved_and_loaded(model, folder):
    multitwin.save(model.fit(X, y), folder / "model")
    return multitwin.load(folder / "model")


@pytest.mark.parametrize(
    "carry",
    [
        lambda model, _: clone(model),
        lambda model, _: pickle.loads(pickle.dumps(model)),
        saved_and_loaded,
    ],
    ids=["clone", "pickle", "save"],
)
@pytest.mark.parametrize(
    ("base", "searched"),
    [
        (build("ovovr", "mnp"), "c epsilon gamma nu"),
        (build("ovovr", "mnp", c=10.0), "epsilon gamma nu"),
        (TwinClassifier(learner=MNP(10.0, nu=1.0)), "epsilon gamma"),
        (TwinClassifier().set_params(learner__c=10.0, gamma="scale"), "epsilon nu"),
        (TwinClassifier(gamma="auto"), "c epsilon nu"),
        (TwinClassifier(kernel="poly", gamma="scale", coef0=0.0), "c epsilon nu"),
        (build("tbsvm"), "c gamma ridge"),
    ],
)
def test_a_parameter_that_was_set_is_not_searched_even_at_its_default(
    base, searched, carry, tmp_path
):
    search = TwinClassifierCV(carry(clone(base), tmp_path), cv=2).fit(X, y)
    assert sorted(name.rpartition("__")[2] for name in search.best_params_) == searched.split()


def test_that_holds_for_multi_svm_and_across_a_list_of_learners():
    assert list(TwinClassifierCV(MultiSVM(1.0), cv=2).fit(X, y).best_params_) == ["gamma"]
    search = TwinClassifierCV(build(c=10.0), learner=["mnp", "twsvm"], cv=2).fit(X, y)
    assert set(search.cv_results_["param_learner__c"]) == {10.0}
