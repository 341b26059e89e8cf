"""What must not change a model: row order, label names, how weights are given, format, solver."""

from importlib.util import find_spec

import attrs
import numpy as np
from builtin_parts import LEARNERS, STRATEGIES, blobs, solvers_for
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from multitwin import build

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
SPACES = [
    {"kernel": "linear"},
    {"kernel": "rbf"},
    {"kernel": "laplacian"},
    {"kernel": "poly", "degree": 2, "coef0": 1.0},
    {"kernel": "rbf", "kernel_form": "surface"},
]


@attrs.frozen
class Case:
    parameters: dict
    sizes: list[int]
    features: int
    seed: int

    def data(self):
        return blobs(self.sizes, self.features, seed=self.seed)

    def rng(self):
        return np.random.default_rng(self.seed + 1)

    def fit(self, *arguments, **changes):
        try:
            return build(**self.parameters | changes).fit(*arguments)
        except ValueError as error:
            assume("Every plane is zero" not in str(error))
            raise


@st.composite
def cases(draw, strategies=STRATEGIES):
    parameters = {
        "strategy": draw(st.sampled_from(strategies)),
        "learner": draw(st.sampled_from(LEARNERS)),
        "rule": draw(st.sampled_from(["margin", "published"])),
        "c": draw(st.sampled_from([1, 0.1, 10])),
        "class_weight": draw(st.sampled_from([None, "balanced"])),
        **draw(st.sampled_from(SPACES)),
    }
    sizes = draw(st.lists(st.integers(1, 12), min_size=2, max_size=4))
    return Case(parameters, sizes, draw(st.integers(2, 5)), draw(st.integers(0, 2**16)))


def assert_same_planes(first, second, accuracy):
    assert_allclose(first, second, rtol=0, atol=accuracy * np.abs(second).max())


@seeded
@given(cases())
def test_row_order(case):
    X, y, query = case.data()
    order = case.rng().permutation(len(y))
    shuffled, plain = case.fit(X[order], y[order]), case.fit(X, y)
    assert_same_planes(shuffled.decision_function(query), plain.decision_function(query), 1e-9)


@seeded
@given(cases([name for name in STRATEGIES if name != "dag"]))
def test_relabelling(case):
    X, y, query = case.data()
    names = case.rng().permutation(len(case.sizes))
    renamed, plain = (case.fit(X, labels, tol=1e-8) for labels in (names[y], y))
    scores = renamed.decision_function(query)
    scores = scores * (names[1] - names[0]) if len(names) == 2 else scores[:, names]
    assert_allclose(scores, plain.decision_function(query), rtol=1e-4, atol=1e-4)


@seeded
@given(cases())
def test_weights_against_repeats(case):
    X, y, query = case.data()
    counts = case.rng().integers(0, 4, len(y))
    counts[np.unique(y, return_index=True)[1]] = 2
    weighted, repeated = case.fit(X, y, counts), case.fit(X.repeat(counts, 0), y.repeat(counts))
    assert_same_planes(weighted.plane_values(query), repeated.plane_values(query), 1e-7)


@seeded
@given(cases(), st.booleans())
def test_sparse_against_dense(case, too_wide_to_make_dense):
    X, y, query = case.data()
    X[:, 1:][case.rng().random(X[:, 1:].shape) < 0.5] = 0
    rows, new_rows = sparse.csr_array(X), sparse.csr_array(query)
    for matrix in (rows, new_rows) if too_wide_to_make_dense else ():
        matrix.resize((matrix.shape[0], 2**20 // len(y) + 1))
    stored, dense = (case.fit(given, y, gamma=0.3, tol=1e-8) for given in (rows, X))
    assert_same_planes(stored.plane_values(new_rows), dense.plane_values(query), 1e-4)


@seeded
@given(cases(), st.data())
def test_solvers_agree(case, data):
    X, y, query = case.data()
    explicit = case.parameters["kernel"] == "linear" or "kernel_form" in case.parameters
    others = [name for name in solvers_for(case.parameters["learner"], explicit) if name != "auto"]
    others = [name for name in others if name != "cvxopt" or find_spec("cvxopt")]
    named = case.fit(X, y, solver=data.draw(st.sampled_from(others)), tol=1e-7)
    picked = case.fit(X, y, tol=1e-7)
    assert_same_planes(named.plane_values(query), picked.plane_values(query), 1e-3)
