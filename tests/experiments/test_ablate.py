from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from builtin_parts import STRATEGIES
from scipy import sparse
from sklearn.datasets import load_iris, load_wine, make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedShuffleSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier

import multitwin
from multitwin.experiments import ablate
from multitwin.experiments.baselines import TunedSVC
from multitwin.experiments.report.summary import Summary
from multitwin.registry import find

X, y = load_wine(return_X_y=True)
QUIET = {"n_jobs": 1, "progress": False}


def baselines(models, data=(X, y), **options):
    return ablate({"wine": data}, strategies=(), baselines=models, **QUIET, **options)


def twins(**options):
    return ablate("iris", repeats=1, **QUIET, **options)


class Spy(DummyClassifier):
    fits: ClassVar[list] = []
    tests: ClassVar[list] = []

    def fit(self, X, y):
        self.fits.append((X.copy(), y.copy()))
        return super().fit(X, y)

    def predict(self, X):
        self.tests.append(X.copy())
        return super().predict(X)


def shown_to_a_model(data=(X, y), **options):
    baselines({"spy": Spy()}, data, **options)
    return *Spy.fits[-1], Spy.tests[-1]


@pytest.mark.parametrize(
    ("options", "splitter"),
    [
        ({"repeats": 2}, StratifiedShuffleSplit(2, test_size=0.3, random_state=7)),
        ({"cv": 3, "repeats": 2}, RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=7)),
        ({"cv": StratifiedShuffleSplit(2, random_state=1)}, None),
    ],
)
def test_scores_are_those_of_a_scikit_learn_pipeline(options, splitter):
    models = {"svc": SVC(C=0.1), "twin": multitwin.build("ovo", "lstsvm")}
    results = baselines(models, random_state=7, **options)
    for name, model in models.items():
        pipeline = make_pipeline(MinMaxScaler((-1, 1)), model)
        scores = ["accuracy", "balanced_accuracy", "f1_macro"]
        expected = cross_validate(pipeline, X, y, cv=splitter or options["cv"], scoring=scores)
        for score in scores:
            ours = results.loc[results["model"] == name, score]
            np.testing.assert_allclose(ours, expected[f"test_{score}"])


def test_predictions_are_kept_in_the_callers_labels():
    labels = np.array(["b", "c", "a"])[y]
    for cell in baselines({"svc": SVC(C=0.05)}, (X, labels), repeats=2).itertuples():
        assert 0.4 < cell.accuracy == accuracy_score(labels[cell.test_rows], cell.predictions) < 1


@pytest.mark.parametrize("noise", [{}, {"label_noise": 0.1, "feature_noise": 0.2}])
def test_test_rows_change_no_fitted_scaler_and_no_chosen_parameter(noise):
    train, test = np.arange(0, len(y), 2), np.arange(1, len(y), 2)
    wild_X, wild_y = X.copy(), y.copy()
    wild_X[test], wild_y[test] = 1000 - 50 * X[test], (y[test] + 1) % 3
    search = {"param_grid": {"learner__c": [0.01, 1, 100], "gamma": [0.01, 1, 100]}, "cv": 3}
    runs = []
    for data in ((X, y), (wild_X, wild_y)):
        results = ablate(
            {"wine": data},
            strategies="ovo",
            learners="lstsvm",
            tune=search,
            baselines={"svc": TunedSVC(cv=2), "spy": Spy()},
            cv=[(train, test)],
            **noise,
            **QUIET,
        )
        runs.append((results, Spy.fits[-1][0]))
    (tame, tame_scaled), (wild, wild_scaled) = runs
    np.testing.assert_array_equal(tame_scaled, wild_scaled)
    assert list(tame["chosen"]) == list(wild["chosen"])
    assert set(tame["chosen"][0]) == {"learner__c", "gamma"}
    assert tame["accuracy"][0] > 0.8 > wild["accuracy"][0]


def test_a_given_split_is_scaled_by_its_training_rows():
    train, _, test = shown_to_a_model(([[0], [10]], [0, 1], [[5], [20]], [0, 1]))
    assert (train.ravel().tolist(), test.ravel().tolist()) == ([-1, 1], [0, 3])


def test_label_noise_changes_that_share_of_training_labels_and_no_test_label():
    clean, some, more = (shown_to_a_model(repeats=1, label_noise=p)[1] for p in (0, 0.1, 0.25))
    assert ((clean != some).sum(), (clean != more).sum(), len(clean)) == (12, 31, 124)
    np.testing.assert_array_equal(some[clean != some], more[clean != some])
    cell = baselines({"svc": SVC()}, repeats=1, label_noise=0.25).iloc[0]
    assert cell.accuracy == accuracy_score(y[cell.test_rows], cell.predictions)


def test_feature_noise_is_seeded_and_follows_each_columns_deviation():
    options = {"repeats": 1, "preprocess": None}
    clean, noisy, again = (shown_to_a_model(feature_noise=p, **options) for p in (0, 0.5, 0.5))
    for part in (0, 2):
        np.testing.assert_array_equal(noisy[part], again[part])
        ratios = (noisy[part] - clean[part]).std(axis=0) / clean[0].std(axis=0)
        np.testing.assert_allclose(ratios, 0.5, atol=0.15)


def test_sparse_data_stays_sparse_under_noise():
    data = sparse.coo_array(np.where(np.median(X, axis=0) < X, X, 0)), y
    clean, noisy = (shown_to_a_model(data, repeats=1, feature_noise=p)[0] for p in (0, 0.5))
    assert (clean != noisy).nnz == clean.nnz == noisy.nnz


def test_text_columns_and_missing_values_are_prepared():
    frame = pd.DataFrame({"colour": np.array(["red", "green", "blue"])[y], "gap": X[:, 0]})
    frame.loc[::5, "gap"] = np.nan
    assert (baselines({"svc": SVC()}, (frame, pd.Series(y)), repeats=1)["accuracy"] == 1).all()


def test_a_class_of_one_row_is_always_trained_on():
    with pytest.warns(UserWarning, match="never tested"):
        _, labels, _ = shown_to_a_model((X, np.r_[9, y[1:]]), repeats=1)
    assert 9 in labels


def test_an_unseeded_model_gives_the_same_results_again():
    first, second = (baselines({"tree": ExtraTreeClassifier(max_depth=2)}) for _ in range(2))
    assert list(first["f1_macro"]) == list(second["f1_macro"])


def test_a_failing_cell_is_recorded_and_the_rest_go_on():
    models = {"bad": SVC(C=-1), "line": LinearRegression(), "hasty": SVC(max_iter=1)}
    with pytest.warns(UserWarning, match="2 of 3 cells failed"):
        results = baselines(models, repeats=1, scoring="r2").set_index("model")
    assert "'C' parameter" in results.loc["bad", "error"]
    assert "not labels" in results.loc["line", "error"]
    assert "ConvergenceWarning" in results.loc["hasty", "warnings"]
    assert list(results["r2"].isna()) == [True, True, False]


def test_axes_are_crossed_and_a_parameter_goes_to_the_models_that_have_it():
    results = twins(
        strategies="OvO",
        learners=["lstsvm", "mnp"],
        kernels=["linear", "rbf"],
        params={"ridge": [0.1, 300]},
    ).set_index("model")
    assert list(results.index) == [
        *(f"ovo+lstsvm {k} ridge={r}" for k in ("linear", "rbf") for r in (0.1, 300)),
        *("ovo+mnp linear", "ovo+mnp rbf"),
    ]
    cell = results.loc["ovo+lstsvm linear ridge=300"]
    iris, species = load_iris(return_X_y=True)
    model = multitwin.build("ovo", "lstsvm", kernel="linear", ridge=300)
    pipeline = make_pipeline(MinMaxScaler((-1, 1)), model)
    pipeline.fit(np.delete(iris, cell.test_rows, axis=0), np.delete(species, cell.test_rows))
    np.testing.assert_array_equal(cell.predictions, pipeline.predict(iris[cell.test_rows]))


def test_one_model_under_two_names_or_solvers_is_marked_as_the_same():
    stiff = find("learner", "ksvc").load()(ridge=5.0)
    results = twins(
        strategies="ova",
        learners=["twsvm", "ksvc", stiff, "tpmsvm"],
        solvers=["auto", "scipy"],
        presets="mtpmsvm",
        params={"rule": "published"},
    )
    assert list(pd.factorize(results["same_as"])[0]) == [0, 0, 0, 0, 1, 1, 2, 2, 2, 2]
    assert results["model"].is_unique


def test_on_two_classes_every_strategy_is_one_model():
    def pairs(seed, rows):
        return make_classification(rows, 5, flip_y=0.1, random_state=seed)

    sets = {seed: pairs(seed, rows) for seed, rows in enumerate([60, 80, 100, 200, 900, 1600])}
    options = {"strategies": STRATEGIES, "learners": ["mnp", "twsvm"], "repeats": 1, **QUIET}
    summary = Summary(ablate(sets, **options), "accuracy")
    assert summary.ranked == ["ova+mnp", "ova+twsvm"]
    assert summary.comparison.critical_difference == pytest.approx(1.96 / 6**0.5, abs=1e-3)
    with_three_classes = ablate(sets | {"wine": (X, y)}, **options)
    assert {"ova+mnp", "avo+mnp", "ovo+mnp", "ovovr+mnp"} <= set(with_three_classes["same_as"])


def test_a_parameter_with_no_effect_makes_no_new_model_but_equal_predictions_do_not_merge():
    params = {"epsilon": [0.1, 0.9], "c": [1, 1.001]}  # Under ovo, epsilon has no rows.
    results = twins(strategies="ovo", learners="lstsvm", params=params)
    assert len({tuple(labels) for labels in results["predictions"]}) == 1
    assert list(pd.factorize(results["same_as"])[0]) == [0, 1, 0, 1]


def test_tuning_leaves_a_parameter_that_is_an_axis_alone():
    results = twins(strategies="ova", learners="lstsvm", params={"c": [1, 2]}, tune={"cv": 2})
    assert [chosen["learner__c"] for chosen in results["chosen"]] == [1, 2]
    assert all("gamma" in chosen for chosen in results["chosen"])


def test_a_pair_that_cannot_work_fails_if_asked_for_and_is_left_out_of_all():
    class Binary(find("learner", "lstsvm").load()):
        ternary = False

    assert {"ova", "ovovr"} & set(twins(learners=Binary())["strategy"]) == {"ova"}
    with pytest.warns(UserWarning, match="1 of 1 cells failed"):
        twins(strategies="ovovr", learners=Binary())


def test_shows_progress(capsys):
    ablate("iris", strategies=(), baselines={"svc": SVC()}, repeats=2, n_jobs=1)
    assert "2 of 2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learners": "mpn"}, "mnp"),
        ({"presets": "mbsmv"}, "mbsvm"),
        ({"params": {"rigde": [1]}}, "ridge"),
        ({"params": {"c": []}}, "at least one"),
        ({"params": {"kernel": ["rbf"]}}, "kernels="),
        ({"strategies": ()}, "at least one model"),
        ({"strategies": ["ova", "OVA"]}, "2 times"),
        ({"kernels": "precomputed"}, "precomputed"),
        ({"label_noise": 10}, "label_noise"),
        ({"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        ({"scoring": {"model": "accuracy"}}, "cannot be named"),
        ({"cv": [([0, 60], [60, 120])]}, "both trained on and tested"),
        ({"datasets": ["iris", "iris"]}, "2 times"),
        ({"datasets": (X, y)}, "as a mapping"),
        ({"datasets": {"short": (X, y[1:])}}, "'short'.*inconsistent"),
    ],
)
def test_a_bad_request_is_refused_before_anything_runs(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        ablate(**{"datasets": "iris", **options}, store=tmp_path / "cells", **QUIET)
    assert not (tmp_path / "cells").exists()
