"""The classifier for rows that may have several labels."""

from typing import Any, Self

import numpy as np
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from multitwin.algebra.matrices import dense
from multitwin.contracts import Learner, Solver
from multitwin.errors import LimitError
from multitwin.estimators.base import Composed, restored_on_failure
from multitwin.estimators.composition import MAX_PLANES, Composition
from multitwin.estimators.inputs import query_input, row_weights, training_rows
from multitwin.estimators.outliers import fit_despite_outliers
from multitwin.model.fitted import PlaneReport
from multitwin.observers import announced
from multitwin.runtime.arrays import Flags, Floats, Ints
from multitwin.training import TrainingSet


class MultiLabelTwinClassifier(Composed):
    """The multi-label twin SVM (Chen, Shao, Li and Deng, 2016), with any learner.

    Each label has one plane, whose own rows have the label and whose other rows lack it. y has a
    column of 0 and 1 for each label.

    Parameters
    ----------
    rule : "margin" or "published"
        The first gives a label above the affinity that errs least out of fold. The
        second gives those whose planes are within `min 1/‖w‖`, or else the nearest one's.
    class_weight : None or "balanced"
        "balanced" gives the rows with and without each label the same total weight.

    The others are those of `TwinClassifier`.
    """

    def __init__(
        self,
        learner: str | Learner = "twsvm",
        solver: str | Solver = "auto",
        *,
        kernel: Any = "rbf",
        gamma: str | float = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        kernel_form: str = "rkhs",
        landmarks: int | float | None = None,
        rule: str = "margin",
        class_weight: str | None = None,
        tol: float = 1e-3,
        max_iter: int = 100_000_000,
        cache_size: float = 2000,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.learner = learner
        self.solver = solver
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_form = kernel_form
        self.landmarks = landmarks
        self.rule = rule
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A fit that fails or is interrupted leaves the estimator as it was."""
        parts = Composition.of(self)
        self._check_choices(parts.learner)
        with announced("fit", {"estimator": self}), restored_on_failure(self):
            labels = _indicators(y)
            check_consistent_length(X, labels)
            rows, one_class = training_rows(self, X, np.zeros(len(labels), np.int64))
            data = TrainingSet(
                rows, one_class[:1], one_class, row_weights(sample_weight, len(labels))
            )
            options, balanced = parts.options(self, data, None), self.class_weight == "balanced"
            fitted = fit_despite_outliers(
                lambda rows: rows.fit_labels(labels, parts.learner, options, balanced=balanced),
                data,
                options.kernel,
            )
            worst = max(fitted.reports, key=lambda plane: plane.residual)
            if worst.residual > self.tol:
                title = f"The plane of label {worst.own[0]}"
                self._warn_unfinished(title, worst.residual, worst.iterations, depth=1)
            self.fitted_ = fitted
        return self

    def decision_function(self, X: Any) -> Floats:
        """(rows, labels). A row has the labels whose scores are positive."""
        check_is_fitted(self, "fitted_")
        return self.fitted_.scores(query_input(self, X), self.n_jobs)

    def predict(self, X: Any) -> Ints:
        """0 or 1, (rows, labels)."""
        return (self.decision_function(X) > 0).astype(np.int64)

    def plane_values(self, X: Any) -> Floats:
        """Each plane's f, (rows, planes), in the order of `planes_`."""
        check_is_fitted(self, "fitted_")
        return self.fitted_.values(query_input(self, X), self.n_jobs).T

    @property
    def classes_(self) -> Ints:
        """The labels' indices; or for one label `[[0, 1]]`, its two values.

        scikit-learn's scorers would take `[0]` for a lone negative class, and negate the scores.
        """
        label_count = len(self.fitted_.constant)
        return np.arange(label_count) if label_count > 1 else np.array([[0, 1]])

    @property
    def planes_(self) -> list[PlaneReport]:
        """A label that all the training rows have, or none has, has no plane."""
        return list(self.fitted_.reports)

    @property
    def n_iter_(self) -> Ints:
        return np.array([max(plane.iterations, 1) for plane in self.planes_])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        tags.classifier_tags.multi_label, tags.classifier_tags.multi_class = True, False
        return tags

    def _check_choices(self, learner: Learner) -> None:
        if isinstance(self.class_weight, dict):
            raise ValueError("With several labels, class_weight must be None or 'balanced'.")
        if learner.sides()[0] is not learner:
            raise ValueError("Each label has one plane, so no parameter takes a pair of values.")
        above, below = learner.affinity(np.array([1.0, -1.0]), np.ones(2), "published")
        if self.rule == "published" and above != below:
            raise ValueError(
                "rule='published' needs a learner whose plane passes through its own rows, "
                "such as 'twsvm'. Use rule='margin'."
            )


def _indicators(y: Any) -> Flags:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    advice = "y needs a column of 0 and 1 for each label, as MultiLabelBinarizer makes."
    try:
        y = check_array(y, accept_sparse="csr", input_name="y")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{advice} {str(error).splitlines()[0]}") from error
    if y.shape[1] > MAX_PLANES:
        raise LimitError(f"y has {y.shape[1]:,} labels; the limit is {MAX_PLANES:,}.")
    has_label = np.asarray(dense(y == 1), bool)
    if has_label.sum() != (y != 0).sum():
        raise ValueError(f"{advice} It has other values.")
    return has_label
