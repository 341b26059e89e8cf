"""A kernel density of the training rows, which tells whether a row is far from all of them.

There every kernel value vanishes and f is the intercept, which says nothing about the row.
"""

from collections.abc import Callable

import attrs
import numpy as np

from multitwin.algebra.distance_basis import basis_of
from multitwin.algebra.distances import typical_distance
from multitwin.contracts import Decay
from multitwin.model.planes import KernelPlanes, Planes
from multitwin.model.probability import Calibrator
from multitwin.runtime.arrays import Floats, Matrix

_SAMPLE_SIZE = 200
"""Training rows on which the threshold is estimated."""
_TAIL_FRACTION, _THRESHOLD_RANGE = 0.01, (1e-12, 0.1)
"""The threshold is this quantile of the training rows' leave-one-out densities, in units of
k(x, x). The upper bound keeps a small isolated class near; the lower one is above rounding."""
_MIN_GAMMA_FACTOR = 2
"""Over the typical distance. A flatter kernel would call no row far."""


def fit_density(planes: Planes) -> tuple[float | None, float | None]:
    """The density's `gamma`, if it is not the model's, and the threshold below which a row is far.

    The threshold is None unless the kernel is a similarity: not negative, with a constant diagonal.
    """
    if not isinstance(planes, KernelPlanes) or planes.kernel.is_precomputed:
        return None, None
    kernel, point_count, gamma = planes.kernel, planes.points.shape[0], None
    sample = planes.points[:: 1 + point_count // _SAMPLE_SIZE]
    if isinstance(kernel, Decay) and kernel.distance and kernel.decay_rate:
        distance = typical_distance(sample, kernel.distance)
        gamma = max(kernel.gamma, _MIN_GAMMA_FACTOR / distance) if distance else None
    density = _build_density(planes, gamma)
    basis = basis_of(density.kernel, sample)
    gram = basis.matrix(slice(None), basis.coordinates(sample))
    peak = float(gram[0, 0])
    if not peak or gram.min() < 0 or not np.allclose(gram.diagonal(), peak, atol=0):
        return None, None
    leave_one_out = attrs.evolve(density, single=False).values(sample)[0] / peak - 1
    tail = np.quantile(leave_one_out, _TAIL_FRACTION, method="higher")
    return gamma, peak * float(np.clip(tail, *_THRESHOLD_RANGE))


def build_proximity(planes: Planes, calibrator: Calibrator) -> Callable[[Matrix], Floats]:
    """For each row, 1 near the planes' points, falling to 0 far from all of them."""
    threshold = calibrator.density_threshold
    if not (threshold and isinstance(planes, KernelPlanes)):
        return lambda X: np.ones(X.shape[0])
    density = _build_density(planes, calibrator.density_gamma)
    return lambda X: (density.values(X)[0] / threshold).clip(0, 1)


def _build_density(planes: KernelPlanes, gamma: float | None) -> KernelPlanes:
    """`Σ_j k(x_j, x)` over the planes' points, as one plane."""
    point_count, kernel = planes.points.shape[0], planes.kernel
    return attrs.evolve(
        planes,
        kernel=attrs.evolve(kernel, gamma=gamma) if isinstance(kernel, Decay) and gamma else kernel,
        indptr=np.array([0, point_count]),
        indices=np.arange(point_count),
        coefficients=np.ones(point_count),
        mixing=np.zeros((1, 0)),
        intercept=np.zeros(1),
    )
