"""A strategy, a learner, a solver and a kernel that are known to work together."""

from typing import Any, Self

import attrs

from multitwin import registry
from multitwin.contracts import Kernel, Learner, Shape, Solver, Strategy
from multitwin.errors import LimitError, PluginError
from multitwin.estimators import kernel_choice
from multitwin.estimators.parameters import (
    check_parameters,
    common_options,
    count_or_fraction,
    seed_of,
)
from multitwin.estimators.strategy_choice import resolve_strategy
from multitwin.model.blindness import needs_definite_kernel
from multitwin.observers import Notify
from multitwin.training import FitOptions, TrainingSet

MAX_PLANES = 100_000
MAX_CLASSES = 1_000


@attrs.frozen
class Composition:
    strategy: Strategy
    learner: Learner
    solver: Solver
    kernel: Kernel
    form: str

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """Resolve its names, and refuse bad parameters and pairs."""
        check_parameters(estimator)
        choice = getattr(estimator, "strategy", "ova")  # A multi-label model has none.
        strategy = resolve_strategy(choice, estimator.learner, estimator.kernel)
        learner = registry.resolve("learner", estimator.learner)
        solver = registry.resolve("solver", estimator.solver)
        for part in strategy, learner, solver:
            part.check()
        kernel = kernel_choice.kernel_of(estimator)
        takes_surface = learner.needs_surface and not (
            kernel.has_features and estimator.landmarks is None
        )
        form = "surface" if takes_surface else estimator.kernel_form
        if needs_definite_kernel(form, learner, estimator.rule):
            kernel.check_definite()
        composition = cls(strategy, learner, solver, kernel, form)
        composition._check_rest()
        is_reduced = form == "surface" or estimator.landmarks is not None
        composition._check_solver(explicit=kernel.is_linear or kernel.has_features or is_reduced)
        return composition

    def options(
        self, estimator: Any, data: TrainingSet, notify: Notify | None, **more: Any
    ) -> FitOptions:
        return FitOptions(
            solver=self.solver,
            form=self.form,
            landmarks=count_or_fraction(estimator.landmarks),
            rule=estimator.rule,
            seed=seed_of(estimator.random_state),
            notify=notify,
            **kernel_choice.kernel_options(estimator, self.kernel),
            **common_options(estimator, data),
            **more,
        )

    def check_size(self, n_classes: int) -> None:
        planes = self.strategy.plane_count(n_classes)
        if planes > MAX_PLANES or n_classes > MAX_CLASSES:
            raise LimitError(
                f"{n_classes:,} classes need {planes:,} planes; the limit is {MAX_PLANES:,} planes "
                f"and {MAX_CLASSES:,} classes. Is the target an ID column?"
            )

    def _check_rest(self) -> None:
        if self.strategy.ternary and not self.learner.ternary:
            strategies = registry.names_where("strategy", lambda strategy: not strategy.ternary)
            learners = registry.names_where("learner", lambda learner: learner.ternary)
            raise PluginError(
                f"The learner {registry.name_of(self.learner)!r} has no rest term, which the "
                f"strategy {registry.name_of(self.strategy)!r} needs. Strategies that work with "
                f"it: {', '.join(strategies)}. Learners with a rest term: {', '.join(learners)}."
            )

    def _check_solver(self, *, explicit: bool) -> None:
        learner = self.learner
        # The data's size is not known yet, and has no bearing on what a solver lacks.
        shape = Shape(
            rows=1,
            features=1 if explicit else None,
            sparse=False,
            bounds=not learner.least_squares,
            equality=learner.intercept(kernel_choice.name_of(self.kernel)) == "free",
        )
        if not learner.is_direct:
            require_able(self.solver, shape, f"the learner {registry.name_of(learner)!r}")


def require_able(solver: Solver, shape: Shape, subject: str) -> None:
    if reason := solver.lacks(shape):
        able = registry.names_where("solver", lambda other: not other.lacks(shape))
        raise PluginError(
            f"The solver {registry.name_of(solver)!r} cannot serve {subject}: {reason}. "
            f"Solvers that can: {', '.join(able)}."
        )
