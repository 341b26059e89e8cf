"""Ordinary SVMs to set beside the twin ones."""

from collections.abc import Mapping
from typing import Any, Self

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC

from multitwin.estimators.inputs import gamma_scale
from multitwin.estimators.kernel_choice import declared_kernel
from multitwin.estimators.multisvm import MultiSVM
from multitwin.estimators.tuning import TwinClassifierCV

PENALTIES = (0.25, 1.0, 4.0, 16.0, 64.0)
GAMMA_FACTORS = (0.125, 0.5, 2.0, 8.0)
_SVC_KERNELS = ("linear", "poly", "rbf")
"""Beside any other kernel, `SVC` runs with its default."""
_RESULTS = (
    "best_estimator_",
    "best_params_",
    "classes_",
    "cv_results_",
    "n_splits_",
    "refit_time_",
    "scorer_",
)


class TunedSVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`SVC`, with C and a multiple of gamma="scale" chosen by grid search."""

    search = "exhaustive"

    def __init__(self, kernel: str = "rbf", cv: Any = 5, scoring: Any = None) -> None:
        self.kernel = kernel
        self.cv = cv
        self.scoring = scoring

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        grid = {"C": list(PENALTIES)}
        if self.kernel != "linear":
            scale = gamma_scale(declared_kernel(self.kernel), X, y)
            grid["gamma"] = [factor * scale for factor in GAMMA_FACTORS]
        # Not GridSearchCV, so that its folds are those of the twin models.
        options = {"search": self.search, "cv": self.cv, "scoring": self.scoring, "n_jobs": 1}
        search = TwinClassifierCV(SVC(kernel=self.kernel), param_grid=grid, **options)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        search.fit(X, y, **weights)
        for name in _RESULTS:
            setattr(self, name, getattr(search, name))
        return self

    def predict(self, X: Any) -> Any:
        return self.best_estimator_.predict(X)

    def decision_function(self, X: Any) -> Any:
        return self.best_estimator_.decision_function(X)


def baseline_named(name: str, kernel: Any) -> Any:
    if name == "svc":
        return SVC(kernel=kernel if kernel in _SVC_KERNELS else "rbf")
    if name == "multi-svm":
        return MultiSVM(kernel=kernel)
    raise ValueError(f"There is no baseline {name!r}; choose from svc, multi-svm.")


def in_svc_names(grid: Mapping[str, Any]) -> dict[str, Any]:
    return {"C" if name in ("c", "learner__c") else name: values for name, values in grid.items()}
