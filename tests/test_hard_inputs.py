"""Awkward labels, weights and array formats, and input that must be refused."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from builtin_parts import LEARNERS, PAIRS, STRATEGIES, blobs, learner_solver_pairs
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import recall_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score

from multitwin import LimitError, build
from multitwin.estimators.composition import MAX_CLASSES, MAX_PLANES

X, y, QUERY = blobs()
KERNELS = ("linear", "rbf")


@pytest.mark.parametrize(("strategy", "learner"), PAIRS)
def test_any_labels_give_the_model_of_clean_ones(strategy, learner):
    spellings = {
        2: [np.array([False, True]), np.array([-1.0, 1.0]), np.array(["no", "yes"], object)],
        3: [np.array([3, 10, 42]), np.array(["007", "NA", "z"]), pd.Categorical(["a", "b", "c"])],
    }
    for count, choices in spellings.items():
        codes = y % count
        clean = build(strategy, learner).fit(X, codes)
        for names in choices:
            model = build(strategy, learner).fit(X, pd.Series(names[codes]))
            assert_array_equal(model.decision_function(QUERY), clean.decision_function(QUERY))
            assert list(map(repr, model.predict(QUERY).tolist())) == list(
                map(repr, names[clean.predict(QUERY)].tolist())
            )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("strategy", "learner"), PAIRS)
def test_a_class_without_weight_keeps_its_column_and_is_never_predicted(strategy, learner, kernel):
    rows, labels, query = blobs((8, 8, 8, 8))
    for absent, rule in (0, "margin"), (2, "published"):
        kept = labels != absent
        model = build(strategy, learner, kernel=kernel, rule=rule, class_weight="balanced")
        without = clone(model).fit(rows[kept], labels[kept])
        scores = model.fit(rows, labels, kept.astype(float)).decision_function(query)
        assert np.isfinite(scores).all()
        assert_allclose(np.delete(scores, absent, 1), without.decision_function(query), atol=1e-9)
        assert absent not in model.predict(np.vstack([rows, 1e3 * query]))


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_only_class_with_weight_is_always_predicted(strategy, count):
    model = build(strategy).fit(X, y % count, y % count == 1)
    assert (model.predict(QUERY) == 1).all()
    assert np.isfinite(model.decision_function(QUERY)).all()


@pytest.mark.parametrize("learner", LEARNERS)
def test_bagging_with_a_class_that_some_samples_miss(learner):
    rows, labels, _ = blobs((20, 20, 1), spread=0.3)
    bag = BaggingClassifier(build("ovovr", learner), n_estimators=6, random_state=0)
    bag.fit(rows, labels)
    assert any(2 not in labels[drawn] for drawn in bag.estimators_samples_)
    assert bag.score(rows, labels) > 0.9


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("strategy", "learner"), PAIRS)
def test_a_class_of_one_row(strategy, learner, kernel):
    rows, labels, _ = blobs((15, 15, 1), spread=0.2)
    model = build(strategy, learner, kernel=kernel, class_weight="balanced").fit(rows, labels)
    assert model.score(rows, labels) > 0.9
    with pytest.warns(UserWarning, match="least populated class"):
        scores = cross_val_score(model, rows, labels, cv=2, error_score="raise")
    assert scores.min() > 0.8


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("learner", LEARNERS)
def test_1706_rows_against_2(learner, kernel):
    rows, labels, _ = blobs((1706, 2), spread=0.3)
    model = build("ovovr", learner, kernel=kernel, class_weight="balanced").fit(rows, labels)
    assert recall_score(labels, model.predict(rows), average=None).min() > 0.95


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("strategy", ["ova", "ovovr"])
def test_balanced_weights_raise_the_rare_classs_recall(strategy, learner, kernel):
    rows, labels, _ = blobs((300, 15), spread=1.8)
    rare = blobs((1, 400), spread=1.8, seed=1)[0]
    models = [build(strategy, learner, kernel=kernel, class_weight=w) for w in (None, "balanced")]
    plain, balanced = (model.fit(rows, labels).predict(rare).mean() for model in models)
    assert min(plain, balanced) > 0.5 if learner == "tpmsvm" else balanced > plain


@pytest.mark.parametrize("columns", [3, 40_000], ids=["small", "large"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("learner", LEARNERS)
def test_sparse_rows_of_weight_zero_are_as_if_removed(learner, kernel, columns):
    rows, query = (widened(part, columns) for part in (X * (np.abs(X) > 0.4), QUERY))
    kept = np.arange(len(y)) % 7 > 0
    model = build("ovovr", learner, kernel=kernel, tol=1e-7)
    removed = clone(model).fit(rows[kept], y[kept]).plane_values(query)
    assert_allclose(model.fit(rows, y, kept).plane_values(query), removed, atol=1e-5)


def widened(rows, columns):
    rows = sparse.csr_array(rows)
    rows.resize((rows.shape[0], columns))
    return rows


def long_indices(rows):
    rows = sparse.csr_array(rows)
    rows.indices, rows.indptr = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    return rows


def unsorted_indices(rows):
    flipped = sparse.csr_array(rows[:, ::-1])
    columns = rows.shape[1] - 1 - flipped.indices
    return sparse.csr_array((flipped.data, columns, flipped.indptr), rows.shape)


def repeated_entries(rows):
    rows = sparse.csr_array(rows)
    parts = rows.data.repeat(2) / 2, rows.indices.repeat(2), 2 * rows.indptr
    return sparse.csr_matrix(parts, rows.shape)


def read_only(rows):
    rows = rows.copy()
    rows.flags.writeable = False
    return rows


SPARSE_FORMATS = [long_indices, unsorted_indices, repeated_entries, sparse.csc_array]
DENSE_FORMATS = [np.float32, np.int32, read_only, np.asfortranarray, pd.DataFrame]
WHOLE, WHOLE_QUERY = np.round(3 * X), np.round(3 * QUERY)


def contents(rows):
    parts = (rows.data, rows.indices, rows.indptr) if sparse.issparse(rows) else (rows,)
    return [np.asarray(part).tobytes() for part in parts]


def check_format(model, convert, rows, query):
    expected = clone(model).fit(rows, y).plane_values(query)
    rows, query, labels, weights = convert(rows), convert(query), y.copy(), np.ones(len(y))
    before = list(map(contents, (rows, query, labels, weights)))
    assert_allclose(model.fit(rows, labels, weights).plane_values(query), expected, atol=1e-5)
    assert list(map(contents, (rows, query, labels, weights))) == before


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("convert", SPARSE_FORMATS + DENSE_FORMATS, ids=lambda f: f.__name__)
def test_every_format_is_dense_float64_and_is_left_unchanged(convert, learner, kernel):
    check_format(build("dag", learner, kernel=kernel), convert, WHOLE, WHOLE_QUERY)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "laplacian", "poly"])
@pytest.mark.parametrize("convert", SPARSE_FORMATS, ids=lambda f: f.__name__)
def test_sparse_formats_that_are_too_large_to_make_dense(convert, kernel):
    model = build(kernel=kernel, gamma=0.05, tol=1e-7)
    expected = clone(model).fit(WHOLE, y).plane_values(WHOLE_QUERY)
    rows, query = (convert(np.pad(part, [(0, 0), (0, 32_000)])) for part in (WHOLE, WHOLE_QUERY))
    before = contents(rows), contents(query)
    assert_allclose(model.fit(rows, y).plane_values(query), expected, atol=1e-4)
    assert (contents(rows), contents(query)) == before


@pytest.mark.parametrize(("learner", "solver"), learner_solver_pairs(explicit=True))
def test_no_solver_writes_to_the_callers_arrays(learner, solver):
    check_format(build("ovo", learner, solver, kernel="linear"), read_only, X, QUERY)


@cache
def rows_enough_for_float32(features):
    return blobs((210, 200, 200), features)


@pytest.mark.parametrize(
    ("strategy", "learner", "kernel", "features"),
    [
        *((strategy, learner, "rbf", 3) for strategy, learner in PAIRS),
        *((strategy, "twsvm", "linear", 3) for strategy in STRATEGIES),
        ("ovovr", "mnp", "rbf", 70),
        ("ovovr", "tpmsvm", "laplacian", 70),
    ],
)
def test_a_row_scores_the_same_alone_and_in_a_batch(strategy, learner, kernel, features):
    rows, labels, _ = rows_enough_for_float32(features)
    model = build(strategy, learner, kernel=kernel).fit(rows, labels)
    batch = np.vstack([rows, 1e6 * rows[:3], rows])
    chosen = [0, 63, 64, 611, 1024, len(batch) - 1]
    alone = np.vstack([model.decision_function(batch[[row]]) for row in chosen])
    assert_allclose(alone, model.decision_function(batch)[chosen], rtol=1e-9, atol=1e-9)


def spoiled(matrix, value):
    matrix = matrix.astype(float)
    matrix.flat[1] = value
    return matrix


@pytest.mark.parametrize(
    ("gram", "cause"),
    [
        (rbf_kernel(X, X[:20]), "square"),
        (spoiled(rbf_kernel(X), 3), "not symmetric"),
        (1 - rbf_kernel(X), "indefinite"),
        (rbf_kernel(X) - 0.2 * np.eye(len(y)), "indefinite"),
    ],
    ids=["oblong", "asymmetric", "distances", "shifted"],
)
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_matrix_that_is_no_kernel(learner, gram, cause):
    with pytest.raises(ValueError, match=cause):
        build("ovovr", learner, kernel="precomputed").fit(gram, y)


@pytest.mark.parametrize(("learner", "solver"), learner_solver_pairs(explicit=False))
def test_a_kernel_that_only_float32_rounding_made_indefinite(learner, solver):
    gram = (X @ X.T).astype(np.float32)
    assert np.linalg.eigvalsh(gram.astype(float))[0] < -1e-8
    model = build("ovo", learner, solver, kernel="precomputed").fit(gram, y)
    linear = build("ovo", learner, kernel="linear", tol=1e-8).fit(X, y).plane_values(X)
    assert_allclose(model.plane_values(gram), linear, atol=0.02 * np.abs(linear).max())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((spoiled(X, np.nan), y), "NaN"),
        ((sparse.csr_array(spoiled(X, np.inf)), y), "infinity"),
        ((X, spoiled(y, np.nan)), "NaN"),
        ((X[:0], y[:0]), "0 sample"),
        ((X[:, :0], y), "0 feature"),
        ((X, 0 * y), "1 class"),
        ((X, X[:, 0]), "continuous"),
        ((X, y[1:]), "inconsistent numbers of samples"),
        ((X, y, spoiled(y + 1, np.nan)), "sample_weight.*NaN"),
        ((X, y, spoiled(y + 1, -1)), "negative"),
        ((X, y, 0.0 * y), "non-zero"),
        ((X, y, np.ones(3)), "sample_weight.*shape"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_training_input_is_named_and_loses_nothing(arguments, cause):
    fresh, fitted = build(), build().fit(X[:, :2], y + 5)
    before = fitted.predict(QUERY[:, :2])
    for model in fresh, fitted:
        with pytest.raises(ValueError, match=cause):
            model.fit(*arguments)
    with pytest.raises(NotFittedError):
        fresh.predict(QUERY)
    assert_array_equal(fitted.predict(QUERY[:, :2]), before)


@pytest.mark.parametrize("method", ["predict", "decision_function", "plane_values", "pair_outputs"])
def test_bad_rows_to_score(method):
    with pytest.raises(NotFittedError):
        getattr(build(), method)(X)
    score = getattr(build().fit(X, y), method)
    for rows, cause in (X[:, :2], "2 features"), (spoiled(X, np.nan), "NaN"), (X[:0], "0 sample"):
        with pytest.raises(ValueError, match=cause):
            score(rows)


def untouchable_kernel(left, right):
    raise AssertionError("The refusal should come before any kernel value.")


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize(
    ("strategy", "classes", "planes"),
    [
        *((strategy, 5000, 5000 * 4999) for strategy in ("ovo", "dag", "ovovr")),
        *((strategy, MAX_CLASSES + 1, MAX_CLASSES + 1) for strategy in ("ova", "avo")),
        ("ovovr", 317, 100_172),
    ],
)
def test_an_id_column_as_labels_is_refused_before_any_work(strategy, classes, planes):
    ids = np.arange(classes)
    with pytest.raises(LimitError, match=f"{planes:,} planes.*{MAX_PLANES:,}.*{MAX_CLASSES:,}"):
        build(strategy, kernel=untouchable_kernel).fit(ids[:, None], ids)


@pytest.mark.parametrize("settings", [{"kernel_form": "surface"}, {"landmarks": 0.5}], ids=str)
def test_features_past_cache_size_are_refused_before_any_work(settings):
    model = build(kernel=untouchable_kernel, **settings)
    with pytest.raises(LimitError, match=r"MB.*cache_size.*landmarks"):
        model.fit(*blobs((30_000, 30_000))[:2])


@pytest.mark.parametrize("learner", ["twsvm", "lstsvm"])
def test_squared_rows_past_cache_size_are_refused(learner):
    with pytest.raises(LimitError, match=r"MB.*cache_size"):
        build("ovo", learner, cache_size=1).fit(*blobs((1500, 1500), features=30)[:2])
