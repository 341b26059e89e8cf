"""A change of units leaves the predictions alone, and an outlier leaves the accuracy alone."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.pipeline import make_pipeline

import multitwin
from multitwin import MultiLabelTwinClassifier, TwinClassifier, TwinClassifierCV, build
from multitwin.experiments import MultiSVM
from multitwin.files import preprocessor

KERNELS = ["rbf", "laplacian", "exponential", "poly", "rvfl", "linear"]
OUTLIERS = {
    "one cell": lambda X: X.__setitem__((5, 0), 9999),
    "huge cell": lambda X: X.__setitem__((5, 0), -1e12),
    "whole row": lambda X: X.__setitem__(5, 999_999),
    "sentinels": lambda X: X.__setitem__(np.s_[::25, 0], -9999),
    "several sizes": lambda X: X.__setitem__(np.s_[:4, 0], [1e3, -1e5, 1e7, 1e9]),
}


def make_data(row_count, seed):
    """Three unequal classes, which the first column alone separates."""
    X = np.random.default_rng(seed).normal(size=(row_count, 4))
    return X, np.digitize(X[:, 0], [0, 1.2])


X, y = make_data(300, 0)
X_TEST, Y_TEST = make_data(1000, 1)


def insert_outliers(name):
    rows = X.copy()
    OUTLIERS[name](rows)
    return rows


def get_reported_accuracy(command, rows, kernel):
    pd.DataFrame(rows, columns=list("abcd")).assign(label=y).to_csv("data.csv", index=False)
    output = command(f"fit data.csv -o model.npz --set kernel={kernel} --set coef0=1").out
    return float(re.search(r"accuracy: ([\d.]+)", output)[1])


@pytest.mark.parametrize("unit", [1e-4, 1e3])
@pytest.mark.parametrize("kernel", KERNELS[:-1])
def test_gamma_scale_cancels_the_unit(kernel, unit):
    model = TwinClassifier(kernel=kernel, tol=1e-7)
    expected = model.fit(X, y).decision_function(X_TEST)
    assert_allclose(model.fit(unit * X, y).decision_function(unit * X_TEST), expected, atol=1e-4)


@pytest.mark.parametrize("kernel", ["laplacian", "exponential"])
def test_gamma_grid_follows_the_unit(kernel):
    plain, scaled = (TwinClassifierCV(kernel=kernel).fit(unit * X, y) for unit in (1, 1000))
    assert_allclose(plain.best_grid_["gamma"], 1000 * np.array(scaled.best_grid_["gamma"]))


def test_gamma_scale_is_scikit_learns_on_the_rows_that_are_not_outliers():
    rows = insert_outliers("several sizes")
    for given, inliers in (X, X), (rows, rows[4:]):
        gamma = TwinClassifier().fit(given, y).fitted_.planes.kernel.gamma
        assert gamma == pytest.approx(1 / (4 * inliers.var()))


@pytest.mark.parametrize("outliers", OUTLIERS)
@pytest.mark.parametrize("kernel", KERNELS[:4])
@pytest.mark.parametrize("name", ["ovovr+mnp", "ovo+twsvm"])
@pytest.mark.filterwarnings("ignore:.*left out of training")
def test_estimator_keeps_its_accuracy_despite_outliers(name, kernel, outliers):
    model = build(name, kernel=kernel)
    expected = model.fit(X, y).score(X_TEST, Y_TEST)
    assert model.fit(insert_outliers(outliers), y).score(X_TEST, Y_TEST) > expected - 0.04


@pytest.mark.parametrize("convert", [sparse.csr_array, np.asarray])
def test_wide_rows_keep_their_accuracy_despite_an_outlier(convert):
    def widen(rows):
        return convert(np.pad(rows, [(0, 0), (0, 4000)]))

    model = TwinClassifier().fit(widen(insert_outliers("huge cell")), y)
    assert model.score(widen(X_TEST), Y_TEST) > 0.9


def test_tuner_keeps_its_accuracy_despite_outliers():
    assert TwinClassifierCV().fit(insert_outliers("several sizes"), y).score(X_TEST, Y_TEST) > 0.95


@pytest.mark.parametrize("make_model", [TwinClassifier, MultiSVM, MultiLabelTwinClassifier])
def test_unsolvable_outlier_is_left_out_with_a_warning(make_model):
    labels = np.eye(3, dtype=int)[y] if make_model is MultiLabelTwinClassifier else y
    with pytest.warns(UserWarning, match=r"indices \[5\], were left out"):
        model = make_model(kernel="poly").fit(insert_outliers("whole row"), labels)
    expected = make_model(kernel="poly").fit(np.delete(X, 5, 0), np.delete(labels, 5, 0))
    assert_allclose(model.decision_function(X_TEST), expected.decision_function(X_TEST))


@pytest.mark.parametrize("kernel", KERNELS)
def test_fit_command_keeps_its_accuracy_despite_units_and_outliers(command, kernel):
    expected = get_reported_accuracy(command, X, kernel)
    assert get_reported_accuracy(command, X * [1e6, 1, 1e-6, 3], kernel) == pytest.approx(
        expected, abs=1
    )
    for name in "one cell", "several sizes":
        assert get_reported_accuracy(command, insert_outliers(name), kernel) > expected - 5


@pytest.mark.parametrize("outliers", OUTLIERS)
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_saved_preprocessor_clips_outliers(convert, outliers, tmp_path):
    rows = convert(insert_outliers(outliers))
    multitwin.save(make_pipeline(preprocessor(), build()).fit(rows, y), tmp_path / "model")
    model = multitwin.load(tmp_path / "model")
    assert abs(model[0].transform(rows)).max() == pytest.approx(1)
    assert model.score(convert(X_TEST), Y_TEST) > 0.88


def test_outlier_is_clipped_a_tenth_of_a_range_past_the_other_values():
    # The range leaves out the lowest fifth: 6 to 28. So the bound is 28 + 2.2.
    column = np.r_[np.arange(29.0), 9999][:, None]
    assert_allclose(preprocessor().fit_transform(column)[:, 0], np.r_[:29, 30.2] / 30.2 * 2 - 1)


@pytest.mark.parametrize(
    "column",
    [
        np.r_[np.zeros(199), 1],
        np.r_[np.zeros(190), np.ones(9), 5],
        np.r_[np.linspace(0, 1, 140), np.linspace(100, 101, 60)],
        np.random.default_rng(0).exponential(size=200),
    ],
    ids=["rare flag", "counts", "two modes", "skewed"],
)
def test_column_without_outliers_is_min_max_scaled(column):
    scaled = preprocessor().fit_transform(column[:, None])[:, 0]
    assert_allclose(scaled, 2 * (column - column.min()) / np.ptp(column) - 1, atol=1e-12)


def test_rare_classes_far_from_a_tight_one_are_not_outliers():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 1200, p=[0.92, 0.04, 0.04])
    rows = (
        rng.normal(size=(1200, 5)) * np.where(labels, 1, 0.1)[:, None] + np.c_[[0, 2, -2]][labels]
    )
    model = build("ovo+twsvm").fit(rows[:600], labels[:600])
    assert_array_equal(model.predict(rows[600:]), labels[600:])


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_preprocessor_does_not_clip_a_rare_class(convert):
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 1200, p=[0.92, 0.04, 0.04])
    rows = convert(rng.normal(size=(1200, 5)) + np.outer(50 * labels, np.eye(5)[0]))
    model = make_pipeline(preprocessor(), build()).fit(rows[:600], labels[:600])
    assert (model.predict(rows[600:]) == labels[600:])[labels[600:] > 0].mean() > 0.85
    assert model[0].scaling_.clipped_column_count == 0
    assert preprocessor().fit(rows).scaling_.clipped_column_count == 1


@pytest.mark.parametrize(
    ("values", "dtype"), [(["u", "v"], "str"), ([False, True], "boolean"), ([False, True], object)]
)
def test_missing_category_is_its_own_category(values, dtype):
    rng = np.random.default_rng(0)
    kind = pd.Series(rng.choice(values, 600).tolist(), dtype=dtype)
    table = pd.DataFrame({"x": rng.normal(size=600), "kind": kind})
    is_missing = rng.random(600) < 0.5
    table.loc[is_missing, "kind"] = None
    model = make_pipeline(preprocessor(), build()).fit(table[:400], is_missing[:400])
    assert_array_equal(model.predict(table[400:]), is_missing[400:])
    names = [f"kind_{value}".lower() for value in (*values, "(missing)")]
    assert list(model[0].get_feature_names_out()) == ["x", *names]
    assert not model.predict(pd.DataFrame({"x": 0.0, "kind": values})).any()


@pytest.mark.parametrize(("row_count", "noise_count"), [(45, 300), (45, 40), (200, 300), (150, 36)])
def test_full_metric_keeps_the_accuracy_on_wide_data(row_count, noise_count):
    rng, labels = np.random.default_rng(0), np.arange(600) % 3
    signal = rng.normal(size=(600, 4)) + 2.25 * np.eye(4)[labels]
    rows = np.c_[signal, 0.2 * rng.normal(size=(600, noise_count))]
    baseline, full = (
        build(metric=metric)
        .fit(rows[:row_count], labels[:row_count])
        .score(rows[200:], labels[200:])
        for metric in (None, "full")
    )
    assert full > baseline - 0.07
