"""Folds keep copies together, and split the equal rows that discrete features make by chance."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.model_selection import StratifiedKFold

from multitwin import TwinClassifier, TwinClassifierCV
from multitwin.experiments.scores import Score
from multitwin.model_selection.splits import split_rows, split_weights

ROW_COUNT = 300


def make_distinct_rows(kind, rng):
    if kind == "continuous":
        return rng.normal(size=(ROW_COUNT, 5))
    if kind == "two continuous":
        return rng.normal(size=(ROW_COUNT, 2))
    if kind == "integers":
        return np.c_[np.divmod(rng.choice(10_000, ROW_COUNT, replace=False), 100)]
    if kind == "mixed":
        return np.c_[rng.integers(2, size=(ROW_COUNT, 3)), rng.normal(size=ROW_COUNT)]
    return rng.integers(2, size=(ROW_COUNT, 40)).astype(float)


def choose_copies(scheme, y, rng):
    rows, minority = np.arange(len(y)), np.flatnonzero(y)
    return {
        "oversampled": np.r_[rows, rng.choice(minority, len(y) - 2 * len(minority))],
        "doubled": np.r_[rows, rows],
        "bootstrap": rng.choice(rows, len(y)),
        "each repeated": rows.repeat(rng.integers(2, 6, len(y))),
    }[scheme]


def assert_no_leak(splits, source):
    assert len(splits) == 5
    assert_array_equal(np.sort(np.concatenate([test for _, test in splits])), range(len(source)))
    for train, test in splits:
        assert not set(source[train]) & set(source[test])


@pytest.mark.parametrize("scheme", ["oversampled", "doubled", "bootstrap", "each repeated"])
@pytest.mark.parametrize("kind", ["continuous", "two continuous", "mixed", "integers", "binary"])
def test_copies_share_a_fold(kind, scheme):
    rng = np.random.default_rng(0)
    X, y = make_distinct_rows(kind, rng), (rng.random(ROW_COUNT) < 0.2).astype(int)
    source = choose_copies(scheme, y, rng)
    assert_no_leak(split_rows(X[source], y[source], 5), source)


@pytest.mark.parametrize(
    "convert",
    [
        sparse.csr_array,
        np.asfortranarray,
        np.ndarray.tolist,
        pl.DataFrame,
        lambda X: pd.DataFrame(X).assign(text=np.where(X[:, 0] > 0, "a", None), empty=np.nan),
        lambda X: [(np.outer(row, row[:2]), np.outer(row, row)) for row in X],
        lambda X: [f"document {row}" for row in X],
        lambda X: [{"nodes": list(row[: 2 + (row[0] > 0)])} for row in X],
    ],
)
def test_copies_are_found_in_any_container(convert):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(ROW_COUNT, 3)), (rng.random(ROW_COUNT) < 0.2).astype(int)
    source = choose_copies("oversampled", y, rng)
    assert_no_leak(split_rows(convert(X[source]), y[source], 5, seed=0), source)


@pytest.mark.parametrize(("row_count", "copy_count", "noise"), [(300, 3, 0.05), (18, 20, 0)])
def test_copies_share_a_fold_despite_label_noise_or_few_rows(row_count, copy_count, noise):
    rng, source = np.random.default_rng(0), np.arange(row_count).repeat(copy_count)
    y = (source % 2 == 1) ^ (rng.random(len(source)) < noise)
    assert_no_leak(split_rows(rng.normal(size=(row_count, 5))[source], y, 5), source)


def test_hundreds_of_text_categories_are_chance_collisions():
    levels = np.random.default_rng(0).integers(150, size=3000)
    for train, test in split_rows(pd.DataFrame({"city": levels.astype(str)}), levels % 2, 5):
        assert np.isin(levels[test], levels[train]).all()


def test_balanced_design_with_noisy_labels_is_split():
    levels = np.arange(30).repeat(20)
    y = (levels % 2 == 1) ^ (np.random.default_rng(0).random(600) < 0.1)
    for train, test in split_rows(np.eye(30)[levels], y, 5):
        assert np.isin(levels[test], levels[train]).all()


def test_copies_of_a_full_factorial_table_share_a_fold():
    X = np.array(list(np.ndindex(5, 5, 5)))
    source = np.tile(np.arange(len(X)), 3)
    assert_no_leak(split_rows(X[source], (X.sum(axis=1) > 6)[source], 5), source)


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("kind", ["binary", "one-hot", "three one-hot", "ordinal", "derived"])
def test_chance_collisions_are_split_across_folds(kind, is_sorted):
    rng = np.random.default_rng(0)
    level_count = {"binary": 8, "three one-hot": 64}.get(kind, 40)
    levels = rng.integers(level_count, size=1000)
    levels = np.sort(levels) if is_sorted else levels
    X = {
        "binary": levels[:, None] >> np.arange(3) & 1,
        "one-hot": np.eye(level_count)[levels],
        "three one-hot": np.hstack([np.eye(4)[levels >> shift & 3] for shift in (0, 2, 4)]),
        "ordinal": levels[:, None],
        "derived": rng.normal(size=(level_count, 8))[levels],
    }[kind]
    y = (levels % 2 == 1) ^ (rng.random(1000) < (0.1 if kind == "derived" else 0))
    for train, test in split_rows(X, y, 5):
        assert np.isin(levels[test], levels[train]).all()


@pytest.mark.parametrize("seed", [None, 3])
def test_folds_are_scikit_learns_when_hardly_a_row_repeats(seed):
    X, y = load_iris(return_X_y=True)
    expected = StratifiedKFold(5, shuffle=seed is not None, random_state=seed).split(X, y)
    assert_array_equal([test for _, test in split_rows(X, y, 5, seed)], [t for _, t in expected])


def test_class_made_of_copies_of_one_row_is_always_trained_on():
    X = np.random.default_rng(0).normal(size=(41, 3))[np.r_[:40, [40] * 20]]
    splits = split_rows(X, np.arange(60) // 20, 5)
    assert sorted(row for _, test in splits for row in test) == list(range(40))


def test_counts_of_discrete_rows_are_divided_among_folds():
    X, y = np.array([[0.0], [0], [1], [1]]), np.array([0, 1, 0, 1])
    train, test = np.transpose(
        list(split_weights(X, y, np.array([9e9, 7, 5, 90]), 5, 0)), (1, 0, 2)
    )
    assert_allclose(train + test, 1)
    assert_allclose(test.sum(axis=0), 1)
    assert (train > 0).all()


def make_imbalanced(row_count, seed, positive_fraction):
    rng = np.random.default_rng(seed)
    y = (rng.random(row_count) < positive_fraction).astype(int)
    return rng.normal(size=(row_count, 5)) + np.outer(y, [1.2, 1.2, 0, 0, 0]), y


def test_tuner_generalizes_after_random_oversampling():
    """The Bayes accuracy is Φ(0.6 √2), or 80%."""
    X, y = make_imbalanced(300, 0, 0.2)
    source = choose_copies("oversampled", y, np.random.default_rng(0))
    search = TwinClassifierCV().fit(X[source], y[source])
    assert search.score(*make_imbalanced(4000, 9, 0.5)) > 0.74
    assert search.best_score_ < 0.86


def test_fit_command_reports_chance_for_repeated_rows_with_random_labels(command):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(150, 10))).add_prefix("x")
    pd.concat([table.assign(label=rng.integers(2, size=150))] * 3).to_csv("data.csv", index=False)
    accuracy = re.search(r"accuracy: ([\d.]+)", command("fit data.csv -o model.npz").out)[1]
    assert 38 < float(accuracy) < 62


def test_tuner_leaves_out_a_split_that_trains_on_one_class():
    X, y = make_imbalanced(100, 0, 0.4)
    usable = list(StratifiedKFold(2).split(X, y))
    one_class = np.flatnonzero(y == 0), np.flatnonzero(y)
    search = TwinClassifierCV(TwinClassifier(), cv=[one_class, *usable])
    with pytest.warns(UserWarning, match="1 of 3 splits are left out"):
        search.fit(X, y)
    assert search.best_score_ == TwinClassifierCV(TwinClassifier(), cv=usable).fit(X, y).best_score_
    with pytest.raises(ValueError, match="at least two classes"):
        search.set_params(cv=[one_class]).fit(X, y)


@pytest.mark.parametrize(
    "scoring", ["roc_auc", "average_precision", "neg_log_loss", Score("gmean", 1)], ids=str
)
@pytest.mark.filterwarnings("ignore:.*fewer rows than cv")
def test_tuner_leaves_out_a_split_whose_score_is_undefined(scoring):
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = (np.arange(60) < 3).astype(int)
    X[:3] += 3
    usable = [split for split in split_rows(X, y, 5) if y[split[1]].any()]
    search = TwinClassifierCV(TwinClassifier(), param_grid={"gamma": [0.1, 1]}, scoring=scoring)
    with pytest.warns(UserWarning, match="2 of 5 splits are left out"):
        score = search.fit(X, y).best_score_
    assert score == search.set_params(cv=usable).fit(X, y).best_score_
