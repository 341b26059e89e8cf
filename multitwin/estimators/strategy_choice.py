"""From an estimator's `strategy`, which may be "auto", to one `Strategy`."""

from typing import Any

from multitwin import registry
from multitwin.contracts import Strategy
from multitwin.estimators.kernel_choice import declared_kernel

AUTO = "auto"


def is_auto(choice: Any) -> bool:
    return isinstance(choice, str) and choice.strip().lower() == AUTO


def resolve_strategy(choice: Any, learner: Any, kernel: Any) -> Strategy:
    """The arguments are an estimator's parameters."""
    if is_auto(choice):
        learner = registry.resolve("learner", learner)
        if not learner.ternary:
            choice = learner.usual_strategy
        else:
            # No hyperplane separates a class from all the rest if it lies between them.
            choice = "ovo" if declared_kernel(kernel).is_linear else "ovovr"
    strategy: Strategy = registry.resolve("strategy", choice)
    return strategy
