"""Training rows so extreme that float64 cannot hold their kernel values beside the others'."""

import warnings
from collections.abc import Callable

import attrs

from multitwin.contracts import Kernel
from multitwin.errors import SolverError
from multitwin.training import TrainingSet


def fit_despite_outliers[Result](
    fit: Callable[[TrainingSet], Result], data: TrainingSet, kernel: Kernel
) -> Result:
    """`gamma="scale"` suits the other rows, so an unbounded kernel such as `poly` is huge on these.

    They are left out only if no model can be trained with them.
    """
    try:
        return fit(data)
    except SolverError:
        is_unbounded = getattr(kernel, "gamma", None) == "scale" and not kernel.distance
        if not (is_unbounded and len(outliers := data.find_outliers())):
            raise
    weights = data.weights.copy()
    weights[outliers] = 0
    result = fit(attrs.evolve(data, weights=weights))
    warnings.warn(
        f"{len(outliers):,} row(s) of X, at the indices {outliers[:10].tolist()}, were left out of "
        "training: their scale is so far from the others' that float64 cannot solve the problem "
        "with this kernel. Correct them, or clip them with multitwin.files.preprocessor().",
        stacklevel=4,
    )
    return result
