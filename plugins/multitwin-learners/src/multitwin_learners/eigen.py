"""A learner that is no quadratic program."""

import attrs
import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, eigsh

from multitwin.contracts import DirectPlane, Floats, Learner, Roles, parameter
from multitwin.runtime import lapack
from multitwin.runtime.threads import checkpoint
from multitwin_learners.twin import RIDGES

_MAX_DENSE_SIZE = 500
"""SciPy's dense eigensolver holds the GIL, and so delays Ctrl-C: for 50 ms at this size."""


@attrs.frozen
class GEPSVM(Learner):
    """The generalised-eigenvalue proximal SVM: near its own class in proportion to the other.

    (Σ_A f² + ridge ‖u‖²) / Σ_B f², scaled so that mean_B f² = 1
    """

    ridge: float = parameter(0.1, above=0, search=RIDGES)

    def direct(self, roles: Roles) -> DirectPlane:
        own, other = roles.scatter(roles.own), roles.scatter(roles.other)
        near = own + self.ridge * np.eye(len(own))
        # Only `near` is sure to be definite, so the ratio is inverted and its largest value found.
        inverse, vector = _find_top_eigenpair(other, near)
        u = vector * np.sqrt(roles.other.weight / inverse)
        u *= np.sign(u[np.abs(u).argmax()])
        residual = np.abs(other @ u - inverse * (near @ u)).max() / np.abs(other @ u).max()
        return DirectPlane(u, float(1 / inverse), float(residual))

    def affinity(self, f: Floats, norm: Floats, rule: str) -> Floats:
        return -np.abs(f) / norm


def _find_top_eigenpair(matrix: Floats, definite: Floats) -> tuple[float, Floats]:
    """The largest λ with `matrix v = λ definite v`, and its v, for which `v' definite v = 1`."""
    size = len(matrix)
    if size <= _MAX_DENSE_SIZE:
        values, vectors = linalg.eigh(matrix, definite, subset_by_index=(size - 1, size - 1))
        return values[0], vectors[:, 0]
    factor = lapack.cholesky(definite.copy())

    def apply_operator(vector: Floats) -> Floats:
        checkpoint()
        return lapack.divide(matrix @ lapack.divide(vector, factor, transposed=True), factor)

    values, vectors = eigsh(
        LinearOperator(matrix.shape, apply_operator, dtype=float), 1, which="LA", rng=0
    )
    return values[0], lapack.divide(vectors[:, 0], factor, transposed=True)
