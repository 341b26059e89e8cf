"""What every kernel must do."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from multitwin.algebra.definiteness import definite
from multitwin.contracts import Floats, Ints, Kernel
from multitwin.estimators.classifier import TwinClassifier
from multitwin.estimators.inputs import gamma_scale
from multitwin.testing.checks import agree, case, clusters, declared, require


def check_kernel(kernel: str | Kernel | type[Kernel], X: Any = None) -> None:
    """Check that it is a kernel, that its flags are true, and that models on it are right.

    `X` is ten or more rows that it takes. By default they have three columns, none negative.
    """
    part: Kernel = declared("kernel", kernel)
    X = np.abs(clusters(3)[0]) if X is None else check_array(X, dtype=float, ensure_min_samples=10)
    y = np.arange(len(X)) % 3
    if part.is_precomputed:
        with case("As it declares is_precomputed"):
            _check_model(part, X @ X.T, y, X @ X.T)
        return
    for description, variant in _variants(part, gamma_scale(part, X, y)):
        with case(description):
            gram = _checked_matrix(variant, X)
            _check_flags(variant, X, gram)
            _check_model(variant, X, y, gram)


def _variants(kernel: Kernel, scale: float) -> Iterator[tuple[str, Kernel]]:
    """The kernel as given and at each search value, with a number for `gamma`."""
    scaled = {"gamma": scale} if isinstance(getattr(kernel, "gamma", None), str) else {}
    yield "With its parameters as given", attrs.evolve(kernel, **scaled)
    for name, values in kernel.search_space().items():
        for value in values:
            changes = scaled | {name: value * scale if name in scaled else value}
            yield f"With the search value {name}={value}", attrs.evolve(kernel, **changes)


def _checked_matrix(kernel: Kernel, X: Floats) -> Floats:
    rows = X.copy()
    block = np.asarray(kernel.matrix(rows[:5], rows[3:10]))
    require(block.shape == (5, 7), f"5 rows and 7 rows give the shape {block.shape}.")
    gram = np.asarray(kernel.matrix(rows, rows))
    require(np.array_equal(rows, X), "it changes its arguments.")
    require(np.isfinite(gram).all(), "some values are not finite.")
    require(agree(block, gram[:5, 3:10]), "the value of two rows depends on the other rows.")
    definite(gram, "its matrix")
    return gram


def _check_flags(kernel: Kernel, X: Floats, gram: Floats) -> None:
    if kernel.is_linear:
        require(agree(gram, X @ X.T), "it declares is_linear, and is not x·z.")
    if kernel.distance is None and kernel.handles_sparse:
        found = kernel.matrix(sparse.csr_array(X), sparse.csr_array(X))
        require(agree(sparse.csr_array(found).toarray(), gram), "sparse rows give other values.")
    if kernel.distance:
        require(agree(Kernel.matrix(kernel, X, X), gram), "matrix and of_distance disagree.")


def _check_model(kernel: Kernel, X: Floats, y: Ints, gram: Floats) -> None:
    """A least-squares plane, against the solution of its linear system."""
    model = TwinClassifier("ova", "lstsvm", kernel=kernel, tol=1e-7)
    found = model.set_params(learner__ridge=1.0).fit(X, y).plane_values(X)[:, 0]
    expected = (gram + 1) @ np.linalg.solve(gram + 1 + np.eye(len(y)), -1.0 * (y != 0))
    require(agree(found, expected, 1e-4), "a model on it is not that of its own matrix.")
