"""Multi-SVM: minimise `½ Σ_k ‖u_k‖² + c Σ_i Σ_{k≠yᵢ} [1 − f_yᵢ(xᵢ) + f_k(xᵢ)]₊`.

Take one row for each training row i and rival class k, whose f is `f_yᵢ(xᵢ) − f_k(xᵢ)`. On these
rows the problem is a single plane with a hinge loss.
"""

import attrs
import numpy as np

from multitwin.algebra.gram import Gram
from multitwin.algebra.products import combine
from multitwin.algebra.rows import TrainingRows
from multitwin.contracts import Rows, hinge
from multitwin.contracts.roles import OWN
from multitwin.errors import SolverError
from multitwin.model.fitted import JointFit
from multitwin.runtime.arrays import Flags, Floats, Ints
from multitwin.training.assembly import expansion, on_features
from multitwin.training.dual.rounds import solve_duals
from multitwin.training.options import FitOptions
from multitwin.training.problem.intercept import InterceptGram
from multitwin.training.problem.job import Job, PlaneError, with_first_able_solver
from multitwin.training.problem.losses import Losses
from multitwin.training.problem.spaces import FeatureSpace
from multitwin.training.problem.workspace import Workspace


def solve(data: Workspace, c: float, options: FitOptions, present: Flags) -> JointFit:
    data.check_kernel(options.kernel_name)
    space = data.space("penalised")
    plain = space.gram()
    gram = _RivalryGram(plain if isinstance(space, FeatureSpace) else InterceptGram(plain, None))
    losses = Losses.declare([[hinge(Rows(OWN, 1.0), c, at_least=1)]], np.array([[OWN]]), gram.rows)
    job = Job(space, losses, "none", np.zeros(1, np.int64), [], options)
    shape = attrs.evolve(job.shape, rows=len(gram.rows), features=None, sparse=False)
    try:
        dual = with_first_able_solver(job, shape, lambda job: solve_duals(job, gram))
    except PlaneError as error:
        raise SolverError(f"Multi-SVM was not solved: {error}.") from error.__cause__
    beta = gram.by_class(dual.beta[0])
    if isinstance(space, FeatureSpace):
        function, _ = on_features(space, combine(space.features, beta), np.zeros(len(beta)))
    else:
        parts = [(np.flatnonzero(row), row[row != 0]) for row in beta]
        function = expansion(space, parts, beta.sum(axis=1))
    objective, residual = float(dual.primal_objective()[0]), float(dual.residual[0])
    return JointFit(function, present, objective, residual, int(dual.iterations[0]))


class _RivalryGram(Gram):
    def __init__(self, plain: Gram) -> None:
        y, self._classes, self._plain = plain.rows.y, plain.rows.n_classes, plain
        self._row, self._rival = np.nonzero(y[:, None] != np.arange(self._classes))
        self._own = y[self._row]
        weights, bounds = plain.rows.weights[self._row], np.array([0, len(self._row)])
        super().__init__(TrainingRows(None, self._row, weights, bounds, 1), plain.budget)
        self.diagonal = 2 * plain.diagonal[self._row]

    def fill(self, out: Floats, rows: Ints, columns: Ints) -> None:
        unit = np.eye(self._classes)
        left, right = (unit[self._own[at]] - unit[self._rival[at]] for at in (rows, columns))
        self._plain.fill(out, self._row[rows], self._row[columns])
        out *= left @ right.T

    def add_product(self, out: Floats, rows: Ints, coefficients: Floats, needed: Flags) -> None:
        alpha = np.zeros(len(self._row))
        alpha[rows] = coefficients[0]
        f = self._plain.product(self.by_class(alpha))
        out[0] += f[self._own, self._row] - f[self._rival, self._row]

    def by_class(self, alpha: Floats) -> Floats:
        """Each plane's coefficient on each training row."""
        beta = np.zeros((self._classes, len(self._plain.rows)))
        beta[self._rival, self._row] = -alpha
        beta[self._plain.rows.y, np.arange(beta.shape[1])] = -beta.sum(axis=0)
        return beta
