"""What a fit is told, besides its rows, its strategy and its learner."""

import attrs

from multitwin.contracts import Kernel, Solver
from multitwin.observers import Notify


@attrs.frozen(kw_only=True)
class FitOptions:
    """The estimator's parameters, checked. The kernel's `gamma` may still be "scale" or "auto"."""

    solver: Solver
    kernel: Kernel
    kernel_name: str
    class_weights: tuple[float, ...]
    tol: float
    max_iter: int
    budget: float
    """`cache_size`, in bytes."""
    n_jobs: int | None
    notify: Notify | None
    form: str = "rkhs"
    landmarks: int | float | None = None
    rule: str = "margin"
    seed: int = 0
    metric: str | None = None
    probability: bool = False
