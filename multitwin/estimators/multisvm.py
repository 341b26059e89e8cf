"""Weston and Watkins's multiclass SVM, the baseline of the twin-SVM papers."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from multitwin import registry
from multitwin.contracts import Shape, Solver
from multitwin.estimators.base import Composed, restored_on_failure
from multitwin.estimators.composition import require_able
from multitwin.estimators.inputs import query_input, training_input
from multitwin.estimators.kernel_choice import kernel_of, kernel_options
from multitwin.estimators.outliers import fit_despite_outliers
from multitwin.estimators.parameters import check_parameters, common_options
from multitwin.model.density import build_proximity
from multitwin.model.fitted import on_blocks, with_absent_classes
from multitwin.observers import announced
from multitwin.runtime.arrays import Floats, Ints
from multitwin.runtime.threads import spans
from multitwin.training import FitOptions

_BLOCK_ROWS = 1024
"""Rows are scored in blocks, so that memory does not grow with their number."""


class MultiSVM(Composed):
    """One problem for all K planes, with b penalised. The largest f wins.

    minimise ½ Σ_k ‖u_k‖² + c Σ_i Σ_{k≠yᵢ} [1 − f_yᵢ(xᵢ) + f_k(xᵢ)]₊

    The other parameters are those of `TwinClassifier`.
    """

    def __init__(
        self,
        c: float = 1.0,
        *,
        kernel: Any = "rbf",
        gamma: str | float = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        solver: str | Solver = "auto",
        class_weight: Any = None,
        tol: float = 1e-3,
        max_iter: int = 100_000_000,
        cache_size: float = 2000,
        n_jobs: int | None = None,
    ) -> None:
        self.c = c
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.solver = solver
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.n_jobs = n_jobs

    def search_space(self) -> dict[str, list[float]]:
        return {"c": [1 / 16, 1 / 4, 1.0, 4.0, 16.0, 64.0]}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_parameters(self)
        solver, kernel = registry.resolve("solver", self.solver), kernel_of(self)
        solver.check()
        require_able(solver, Shape(1, None, False, bounds=True, equality=False), "Multi-SVM")
        kernel.check_definite()
        with announced("fit", {"estimator": self}) as notify, restored_on_failure(self):
            data = training_input(self, X, y, sample_weight)
            rest = kernel_options(self, kernel) | common_options(self, data)
            options = FitOptions(solver=solver, notify=notify, **rest)
            fitted = fit_despite_outliers(
                lambda rows: rows.fit_jointly(self.c, options), data, kernel
            )
            if fitted.residual > self.tol:
                self._warn_unfinished("Multi-SVM", fitted.residual, fitted.iterations, depth=1)
            self.classes_, self.fitted_ = data.classes, fitted
            self.objective_, self.residual_ = fitted.objective, fitted.residual
            self.n_iter_ = max(fitted.iterations, 1)
        return self

    def plane_values(self, X: Any) -> Floats:
        """Each class's f: (rows, classes)."""
        check_is_fitted(self, "fitted_")
        X = query_input(self, X)
        values = [self.fitted_.planes.values(X[part]).T for part in spans(X.shape[0], _BLOCK_ROWS)]
        return with_absent_classes(np.concatenate(values), self.fitted_.present)

    def decision_function(self, X: Any) -> Floats:
        scores = self.plane_values(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> Any:
        best = self.plane_values(X).argmax(axis=1)
        return self.classes_[best]

    def calibrated(self, X: Any) -> Floats:
        """Probabilities, once a search has fitted a calibrator."""
        fitted, rows = self.fitted_, query_input(self, X)
        assert fitted.calibrator
        compute = build_proximity(fitted.planes, fitted.calibrator)
        proximity = np.concatenate(on_blocks(fitted.planes, rows, self.n_jobs, compute))
        evidence, winners = self.evidence_and_winners(X)
        return fitted.calibrator.predict_proba(evidence, winners, fitted.present, proximity)

    def evidence_and_winners(self, X: Any) -> tuple[Floats, Ints]:
        """What probabilities are made from, among the classes that had any weight."""
        scores = self.plane_values(X)[:, self.fitted_.present]
        return scores.T, scores.argmax(axis=1)
