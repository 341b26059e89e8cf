"""Peers that scikit-learn does not ship as classifiers."""

from itertools import permutations
from typing import Any, Self

import numpy as np
from cvxopt import matrix, solvers
from sklearn.calibration import CalibratedClassifierCV
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from multitwin.model_selection.splits import split_rows


def scale_gamma(X: Any) -> float:
    return float(1 / (X.shape[1] * X.var()))


class OneHotKernelRidge:
    def fit(self, X: Any, y: Any) -> Self:
        self.model = KernelRidge(alpha=0.1, kernel="rbf", gamma=scale_gamma(X))
        self.model.fit(X, np.eye(y.max() + 1)[y])
        return self

    def predict(self, X: Any) -> Any:
        return self.model.predict(X).argmax(axis=1)


class CalibratedSVC:
    """`CalibratedClassifierCV(SVC(C=10), ensemble=False)`.

    That refuses a class of under five rows unless its folds are listed.
    """

    def fit(self, X: Any, y: Any) -> Any:
        folds = split_rows(np.arange(len(y)), y, 5)
        if np.bincount(y).min() < 2:  # It needs every row tested, so a lone one is also trained on.
            lone = np.flatnonzero(np.bincount(y)[y] < 2)
            folds[0] = folds[0][0], np.append(folds[0][1], lone)
        return CalibratedClassifierCV(SVC(C=10), ensemble=False, cv=folds).fit(X, y)


class PaperRecipe:
    """The default model as the papers solve it: one dense cvxopt dual for each plane."""

    def fit(self, X: Any, y: Any) -> Self:
        self.X, self.gamma, self.n_classes = X, scale_gamma(X), y.max() + 1
        gram = rbf_kernel(X, gamma=self.gamma)
        self.beta = np.array(
            [self._plane(gram, y, *pair) for pair in permutations(range(self.n_classes), 2)]
        )
        return self

    def predict(self, X: Any) -> Any:
        f = self.beta @ rbf_kernel(self.X, X, gamma=self.gamma)
        return f.reshape(self.n_classes, self.n_classes - 1, -1).min(axis=1).argmax(axis=0)

    @staticmethod
    def _plane(gram: Any, y: Any, own: int, other: int) -> Any:
        beta, rows = (y == other) / -(y == other).sum(), y != other
        sign = np.where(y[rows] == own, 1.0, -1.0)
        P = gram[np.ix_(rows, rows)] * np.outer(sign, sign)
        q = sign * (gram[rows] @ beta - np.where(sign > 0, 1, 0.5))
        G, h = np.vstack([-np.eye(len(q)), np.eye(len(q))]), np.repeat([0.0, 10.0], len(q))
        result = solvers.qp(*map(matrix, (P, q, G, h)), options={"show_progress": False})
        beta[rows] = sign * np.ravel(result["x"])
        return beta
