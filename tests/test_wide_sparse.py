"""Hashed features: memory and files follow the columns in use, not the million that exist."""

import numpy as np
import pytest
from memory_use import traced_memory
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.pipeline import make_pipeline

import multitwin
from multitwin.experiments import MultiSVM
from multitwin.files import preprocessor

WIDTH, USED = 2**20, 3000


def documents(count, classes, seed):
    """The same rows on their own columns, and spread over many."""
    rng = np.random.default_rng(seed)
    y = np.arange(count) % classes
    words = np.hstack([rng.integers(USED, size=(count, 20)), 5 * y[:, None] + np.arange(5)])
    entries = rng.uniform(1, 2, words.size), (np.arange(count).repeat(25), words.ravel())
    narrow = sparse.csr_array(entries, (count, USED))
    wide = sparse.csr_array((narrow.data, 349 * narrow.indices + 7, narrow.indptr), (count, WIDTH))
    return narrow, wide, y


def test_twenty_classes_take_megabytes(tmp_path):
    (narrow, wide, y), (_, query, truth) = documents(400, 20, 0), documents(100, 20, 1)
    model = make_pipeline(preprocessor(), multitwin.build(kernel="linear"))
    model.fit(narrow, y)  # So that compiling is not measured.
    with traced_memory() as used:
        accuracy = model.fit(wide, y).score(query, truth)
    multitwin.save(model, tmp_path / "model")
    weights = 8 * 380 * USED
    assert accuracy == 1
    assert used.peak < 10 * weights
    assert (tmp_path / "model").stat().st_size < 1.1 * weights
    assert_array_equal(multitwin.load(tmp_path / "model").predict(query), truth)


@pytest.mark.parametrize(
    "name", ["ovovr+mnp", "dag+lstsvm", "ova+tpmsvm", "avo+twsvm", "multi-svm"]
)
def test_the_model_is_that_of_the_used_columns(name):
    (narrow, wide, y), (narrow_query, query, _) = documents(60, 3, 0), documents(5, 3, 1)
    options = {"kernel": "linear", "tol": 1e-7}
    model = MultiSVM(**options) if name == "multi-svm" else multitwin.build(name, **options)
    expected = model.fit(narrow.toarray(), y).decision_function(narrow_query.toarray())
    model.fit(wide, y)
    for rows in query, query.toarray():
        assert_allclose(model.decision_function(rows), expected, atol=1e-4)
    if name != "multi-svm":
        assert_allclose(query @ model.coef_.T + model.intercept_, model.plane_values(query))
