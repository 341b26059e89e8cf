"""A fitted model: its planes, what is known of them, and the way from rows to class scores."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np

from multitwin.algebra.lanes import LANES
from multitwin.contracts import Learner, Part, Strategy
from multitwin.contracts.roles import OTHER, OWN
from multitwin.errors import PluginError
from multitwin.model.density import build_proximity
from multitwin.model.metric import Metric
from multitwin.model.planes import LinearPlanes, Planes, is_array, require
from multitwin.model.probability import Calibrator
from multitwin.runtime.arrays import Flags, Floats, Ints, Matrix
from multitwin.runtime.threads import parallel_map, spans, team

_BLOCK_ENTRIES, _LEAST_WIDTH = 1 << 18, 256
"""A block's values stay in the cache, and even a narrow model has blocks for every thread."""
_THREADED_COST, _BRIEF_COST = 3e7, 1e10
"""Operations that take a millisecond, and so repay starting threads; and a fraction of a second."""


@attrs.frozen
class PlaneReport:
    """What `planes_` says of one plane."""

    own: tuple[Any, ...]
    other: tuple[Any, ...]
    solver: str
    route: tuple[str, ...]
    """The route that solved it, then the shortcuts that served. Empty in older model files."""
    objective: float
    residual: float
    """The largest violation of the optimality conditions, on the scale of `tol`."""
    iterations: int
    levels: tuple[float, ...]
    """The values of f at which its losses bend or are least."""
    blind: bool
    """It cannot tell its two sides apart, so the margin rule gives it the affinity 0."""


@attrs.frozen(eq=False)
class Fitted:
    """Arrays, plain values and the two parts that prediction needs."""

    strategy: Strategy
    learner: Learner
    rule: str
    state: Mapping[str, Any]
    present: Flags
    """Which of the classes had any weight. The planes know only those."""
    planes: Planes
    norms: Floats
    """Each plane's ‖w‖, or infinity for a blind one."""
    roles: Ints
    solvers: list[str]
    routes: list[tuple[str, ...]]
    levels: list[list[float]]
    objectives: Floats
    residuals: Floats
    iterations: Ints
    metric: Metric | None = None
    calibrator: Calibrator | None = None
    """Turns the strategy's evidence into probabilities, if it has been learned."""

    @classmethod
    def without_planes(
        cls, strategy: Strategy, learner: Learner, rule: str, present: Flags, n_features: int
    ) -> Self:
        """The model of a single class, which is all that had any weight."""
        nothing = np.zeros(0)
        return cls(
            strategy=strategy,
            learner=learner,
            rule=rule,
            state={},
            present=present,
            planes=LinearPlanes(np.zeros((0, n_features)), nothing),
            norms=nothing,
            roles=np.zeros((0, 1), np.int8),
            solvers=[],
            routes=[],
            levels=[],
            objectives=nothing,
            residuals=nothing,
            iterations=np.zeros(0, np.int64),
        )

    def check_arrays(self, n_features: int, n_classes: int) -> None:
        """Raise `ValueError` unless the arrays fit together, as those from a file might not."""
        require(self.rule in ("margin", "published"), "rule")
        if self.metric:
            self.metric.check_arrays(n_features)
        self.planes.check_arrays(len(self.metric.columns) if self.metric else n_features)
        require(is_array(self.present, np.bool_, n_classes) and self.present.any(), "classes")
        if self.calibrator:
            self.calibrator.check_arrays(int(self.present.sum()))
        count = len(self.planes.intercept)
        require(is_array(self.roles, np.int8, count, int(self.present.sum())), "roles")
        require(len(self.solvers) == len(self.routes) == len(self.levels) == count, "reports")
        require(is_array(self.iterations, np.int64, count), "reports")
        for column in self.norms, self.objectives, self.residuals:
            require(is_array(column, np.float64, count), "reports")
        require((self.norms >= 0).all(), "norms")

    def reports(self, classes: Any) -> list[PlaneReport]:
        labels = classes[self.present]
        return [
            PlaneReport(
                own=tuple(labels[roles == OWN].tolist()),
                other=tuple(labels[roles == OTHER].tolist()),
                solver=self.solvers[p],
                route=self.routes[p],
                objective=float(self.objectives[p]),
                residual=float(self.residuals[p]),
                iterations=int(self.iterations[p]),
                levels=tuple(self.levels[p]),
                blind=bool(np.isinf(self.norms[p])),
            )
            for p, roles in enumerate(self.roles)
        ]

    def by_block(self, X: Matrix, n_jobs: int | None, compute: Callable[[Evaluation], Any]) -> Any:
        """Stack `compute` over blocks of rows, so that memory does not grow with their number."""
        return np.concatenate(self._on_blocks(X, n_jobs, compute))

    def evidence_and_winners(self, X: Matrix, n_jobs: int | None) -> tuple[Floats, Ints]:
        """Both know only the `present` classes."""
        blocks = self._on_blocks(
            X, n_jobs, lambda rows: (self.evidence(rows), self.predict_class_indices(rows))
        )
        evidence, winners = zip(*blocks, strict=True)
        return np.concatenate(evidence, axis=-1), np.concatenate(winners)

    def probabilities(self, evaluation: Evaluation) -> Floats:
        assert self.calibrator
        evidence, winners = self.evidence(evaluation), self.predict_class_indices(evaluation)
        proximity = self._compute_proximity(evaluation.X)
        return self.calibrator.predict_proba(evidence, winners, self.present, proximity)

    def evidence(self, evaluation: Evaluation) -> Floats:
        if not len(self.norms):
            return np.zeros((1, evaluation.n_rows))
        return without_nan(self._call_strategy("evidence", evaluation))

    def scores(self, evaluation: Evaluation) -> Floats:
        return with_absent_classes(self._present_scores(evaluation), self.present)

    @cached_property
    def _compute_proximity(self) -> Callable[[Matrix], Floats]:
        assert self.calibrator
        return build_proximity(self.planes, self.calibrator)

    def predict_class_indices(self, evaluation: Evaluation) -> Ints:
        winners: Ints = self._present_scores(evaluation).argmax(axis=1)
        return winners

    def _present_scores(self, evaluation: Evaluation) -> Floats:
        if not len(self.norms):
            return np.zeros((evaluation.n_rows, 1))
        return without_nan(self._call_strategy("decide", evaluation))

    def _call_strategy(self, method: str, evaluation: Evaluation) -> Floats:
        """A result of the wrong shape would be broadcast, or give a row another row's class."""
        rows, classes = evaluation.n_rows, evaluation.n_classes
        if rows == classes > 1:  # A transposed result would have the right shape.
            self._call_strategy(method, Evaluation(self, evaluation.X[:1]))
        result = getattr(self.strategy, method)(self.state, evaluation)
        if method == "decide":
            return check_shape(result, self.strategy, method, (rows, classes))
        return check_shape(result, self.strategy, method, (classes, rows), (classes, classes, rows))

    def _on_blocks(
        self, X: Matrix, n_jobs: int | None, compute: Callable[[Evaluation], Any]
    ) -> list[Any]:
        def on(rows: Matrix) -> Any:
            return compute(Evaluation(self, self.metric.apply(rows) if self.metric else rows))

        return on_blocks(self.planes, X, n_jobs, on)


def on_blocks(
    planes: Planes, X: Matrix, n_jobs: int | None, compute: Callable[[Matrix], Any]
) -> list[Any]:
    """`compute` on blocks of rows that suit these planes, on threads if they repay it."""
    columns = X.shape[1] if isinstance(X, np.ndarray) else 1
    width = max(len(planes.intercept), columns, _LEAST_WIDTH)
    blocks = spans(X.shape[0], LANES * max(1, _BLOCK_ENTRIES // width // LANES))
    cost = X.shape[0] * planes.cost
    with team(n_jobs, brief=cost < _BRIEF_COST) if cost > _THREADED_COST else nullcontext():
        return parallel_map(lambda rows: compute(X[rows]), blocks)


def compute_affinity(learner: Learner, f: Floats, norm: Floats, rule: str) -> Floats:
    affinity = learner.affinity(f, np.where(norm > 0, norm, 1.0), rule)
    return check_shape(affinity, learner, "affinity", f.shape)


def check_shape(result: Any, part: Part, method: str, *expected: tuple[int, ...]) -> Floats:
    array: Floats = np.asarray(result)
    if array.shape not in expected:
        raise PluginError(
            f"{type(part).__name__}.{method} returned the shape {array.shape}; expected "
            f"{' or '.join(map(str, expected))}."
        )
    return array


def without_nan(scores: Floats) -> Floats:
    if np.isnan(scores).any():
        raise ValueError(
            "A score is NaN. Check the scale of the features, and any plugin's affinity "
            "or decision."
        )
    return scores


@attrs.frozen(eq=False)
class JointFit:
    """Multi-SVM's planes, one for each class that is `present`, and their one problem's outcome."""

    planes: Planes
    present: Flags
    objective: float
    residual: float
    iterations: int
    calibrator: Calibrator | None = None


def plane_title(p: int, roles: Ints, labels: Any) -> str:
    """Names plane p in a message. `roles` has a row for each plane and a column for each label."""
    own, other = (labels[roles[p, : len(labels)] == role].tolist() for role in (OWN, OTHER))
    return f"Plane {p} ({own} against {other})"


def with_absent_classes(scores: Floats, present: Flags) -> Floats:
    """Give each class that had no weight a score below every other."""
    if present.all():
        return scores
    lowest = scores.min(axis=1, keepdims=True)
    full = np.repeat(lowest - 1 - np.abs(lowest), len(present), axis=1)
    full[:, present] = scores
    return full


class Evaluation:
    """Implements `Evaluate`."""

    def __init__(self, fitted: Fitted, X: Matrix, values: Floats | None = None) -> None:
        """X has been through any metric. `values` are the planes' on it, if they are known."""
        self._fitted, self.X, self._cached = fitted, X, values
        self.n_rows, self.n_classes = X.shape[0], fitted.roles.shape[1]
        self.rule, self.no_claim_vote = fitted.rule, fitted.learner.no_claim_vote

    def under(self, variant: Fitted) -> Evaluation:
        """For a model with the same planes, whose values on these rows are then not found again."""
        return Evaluation(variant, self.X, self.values())

    def values(self) -> Floats:
        if self._cached is None:
            self._cached = self._fitted.planes.values(self.X)
        return self._cached

    def claims(self) -> Flags:
        return self.values() > self._fitted.learner.claim_level()

    def affinities(self, rule: str | None = None) -> Floats:
        return self._affinity(self.values(), self._fitted.norms[:, None], rule or self.rule)

    def affinities_at(self, planes: Ints, rows: Ints) -> Floats:
        function = self._fitted.planes
        if isinstance(function, LinearPlanes) and isinstance(self.X, np.ndarray):
            f = function.values_at(self.X[rows], planes)
        else:
            # A row's contests touch every class's kernel values. With those in hand, vector
            # code finds all the planes sooner than scalar code finds a few.
            f = self.values()[planes, rows]
        return self._affinity(f, self._fitted.norms[planes], self.rule)

    def _affinity(self, f: Floats, norm: Floats, rule: str) -> Floats:
        return compute_affinity(self._fitted.learner, f, norm, rule)
