"""Learns a metric: the average gradient outer product of Radhakrishnan et al. (2024).

Kernel ridge regression, with `exp(−‖x − z‖ / mean distance)`, is fitted to the centred one-hot
labels. M is the mean of `∇f ∇f'` over the classes and rows, and the rows are multiplied by M^½.
"""

from collections.abc import Iterator

import attrs
import numpy as np
from scipy import sparse

from multitwin.algebra.columns import narrowed
from multitwin.algebra.distances import squared_distances_among, typical_distance
from multitwin.algebra.matrices import dense, taken, working_format
from multitwin.algebra.rows import TrainingRows
from multitwin.contracts import Kernel
from multitwin.errors import LimitError
from multitwin.model.metric import Metric, mapped
from multitwin.runtime import lapack
from multitwin.runtime.arrays import Floats, Ints, Matrix
from multitwin.runtime.threads import checkpoint, spans

MOST_FULL_COLUMNS = 2000
"""A full metric takes eigenvectors of a matrix over the columns: seconds, at this size."""
_LEAST_SAMPLE, _MOST_SAMPLE, _SAMPLED_SHARE = 1000, 2000, 1 / 4
"""Rows for the regression, which costs their cube. Half the least cost a search a tenth of a point.
On large data, this share takes little time beside a fit."""
_OUTLYING_SHARE = 0.01
"""At each end of a column. One wild value would otherwise shrink all the others to nothing."""
_BLOCK_ENTRIES = 1 << 20
"""Gradients are dense even for sparse rows, so they come a few columns at a time."""
_RIDGE = 0.2
"""Anything from 0.03 to 1 did about as well."""
_DIAGONAL_ROUNDS = 2
"""The second regression sees past the noisy columns. A third drops useful ones."""
_LEAST_WITHIN_SHRINKAGE, _GRADIENT_SHRINKAGE = 0.1, 0.3
"""A full matrix has more entries than the rows can settle, so each is drawn towards a diagonal."""
_MIN_ROWS_PER_COLUMN = 3
"""With fewer, the correlations that a full metric learns are mostly noise."""
_NEGLIGIBLE_SHRINKAGE = 0.05
"""A smaller weight is not worth the diagonal metric's two regressions."""
_WEIGHT_RANGE = 1e-6, 10
"""Of the mean weight. A heavier row would leave its ridge too small for float32."""
_SAME_POINT = 1e-6
"""Of the mean distance. The kernel has no gradient at its peak."""
_SCALE_ROWS = 128
"""Their median distance is within a few percent of all the rows'."""


def learn_metric(rows: TrainingRows, kind: str) -> Metric:
    """`kind` is "diagonal" or "full". It does not depend on the columns' units."""
    columns, spreads = _varying_columns(rows)
    if not len(columns):
        return Metric(np.zeros(1, np.int64), np.ones(1), np.ones(1))
    if kind == "full" and len(columns) > MOST_FULL_COLUMNS:
        raise LimitError(
            f"metric='full' takes up to {MOST_FULL_COLUMNS:,} columns that vary; these rows have "
            f"{len(columns):,}. Use metric='diagonal'."
        )
    count = int(np.clip(_SAMPLED_SHARE * len(rows), _LEAST_SAMPLE, _MOST_SAMPLE))
    chosen = rows.evenly_spread(count)
    points = mapped(narrowed(taken(rows.given, rows.source[chosen]), columns), 1 / spreads)
    points = dense(points) if kind == "full" else working_format(points)
    if not sparse.issparse(points):
        points, shrinkage = _without_outliers(points)
        spreads = spreads * shrinkage
    sample = _Sample(rows.y[chosen], rows.weights[chosen] / rows.weights[chosen].mean())
    if kind == "diagonal":
        factor = _column_weights(points, sample)
        shares, factor = factor**2, factor / spreads
    else:
        factor = _learn_shrunk_factor(points, sample)
        shares, factor = (factor**2).sum(axis=1), factor / spreads[:, None]
    return Metric(columns, factor, shares / shares.sum())


def at_the_same_scale(metric: Metric, rows: TrainingRows, kernel: Kernel) -> Metric:
    """Stretched so that the rows' typical distance is as it was, and `gamma` keeps its meaning."""
    kind = kernel.distance or "squared"
    some = some_of(rows)
    before = typical_distance(narrowed(some, metric.columns), kind)
    after = typical_distance(metric.apply(some), kind)
    ratio = before / after if before and after else 1.0
    return attrs.evolve(metric, factor=metric.factor * ratio ** (0.5 if kind == "squared" else 1))


def under_metric(rows: TrainingRows, metric: Metric | None) -> TrainingRows:
    return attrs.evolve(rows, given=metric.apply(rows.given)) if metric else rows


def some_of(rows: TrainingRows) -> Matrix:
    """Enough for a `typical_distance`."""
    return taken(rows.given, rows.source[rows.evenly_spread(_SCALE_ROWS)])


@attrs.frozen(eq=False)
class _Sample:
    y: Ints
    weights: Floats

    def centred(self, values: Floats) -> Floats:
        centred: Floats = values - np.average(values, axis=0, weights=self.weights)
        return centred

    def members(self) -> Floats:
        """One-hot labels, for the classes that are among these rows."""
        return np.equal.outer(self.y, np.unique(self.y)).astype(float)


def _varying_columns(rows: TrainingRows) -> tuple[Ints, Floats]:
    """The columns that are not constant, and their standard deviations."""
    X, shares = rows.X(), rows.weights / rows.weights.sum()
    if sparse.issparse(X):
        used = np.unique(X.indices).astype(np.int64)
        X = narrowed(X, used) if len(used) else X[:, :0]
        varies = dense(X.max(axis=0)) > dense(X.min(axis=0))
        variances = shares @ X.multiply(X) - (shares @ X) ** 2
    else:
        used, varies = np.arange(X.shape[1]), X.max(axis=0) > X.min(axis=0)
        X -= shares @ X
        variances = shares @ np.square(X, out=X)
    varies &= variances > 0
    return used[varies], np.sqrt(variances[varies])


def _without_outliers(points: Floats) -> tuple[Floats, Floats]:
    """Each column clipped to its bulk and standardised anew, and what it was divided by."""
    ordered, cut = np.sort(points, axis=0), max(1, int(_OUTLYING_SHARE * len(points)))
    low, high = ordered[cut], ordered[-1 - cut]
    has_bulk = low < high  # A rare category has none.
    points = np.where(has_bulk, points.clip(low, high), points)
    deviations = np.where(has_bulk, points.std(axis=0), 1.0)
    return points / deviations, deviations


def _column_weights(points: Matrix, sample: _Sample) -> Floats:
    weights = np.ones(points.shape[1])
    is_seen = dense(points.max(axis=0)) > dense(points.min(axis=0))
    for _ in range(_DIAGONAL_ROUNDS):
        squares = np.zeros(len(weights))
        for part, gradients in _gradients(mapped(points, weights), sample, _BLOCK_ENTRIES):
            squares[part] += np.einsum("ij,ij->j", gradients, gradients)
        sizes = weights * np.sqrt(squares)
        if not sizes[is_seen].any():
            break
        # The sample has nothing against a column that is constant in it.
        weights = np.where(is_seen, sizes, np.median(sizes[is_seen])) / sizes[is_seen].max()
    return weights


def _learn_shrunk_factor(points: Floats, sample: _Sample) -> Floats:
    """The full metric, shrunk towards the diagonal one as the columns per row increase."""
    row_count, width = points.shape
    shrinkage = min(1.0, (_MIN_ROWS_PER_COLUMN * width / row_count) ** 2)
    if shrinkage < _NEGLIGIBLE_SHRINKAGE:
        return _full_factor(points, sample)
    diagonal = np.diag(_column_weights(points, sample))
    if shrinkage == 1:
        return diagonal
    # Each metric is scaled to give the rows a total variance of 1.
    full_metric, diagonal_metric = (
        factor @ factor.T / ((points @ factor).var(axis=0).sum() or 1)
        for factor in (_full_factor(points, sample), diagonal)
    )
    return _power((1 - shrinkage) * full_metric + shrinkage * diagonal_metric, 0.5)


def _full_factor(points: Floats, sample: _Sample) -> Floats:
    """Whitens within the classes, which a round of regression does only slowly, and runs one."""
    count, width = points.shape
    members = sample.members() * sample.weights[:, None]
    centres = members.T @ points / members.sum(axis=0)[:, None]
    offsets = (points - sample.members() @ centres) * np.sqrt(sample.weights)[:, None]
    within = offsets.T @ offsets / count
    typical = within.diagonal().mean() or 1.0
    within += (_LEAST_WITHIN_SHRINKAGE + width / count) * typical * np.eye(width)
    whitening = _power(within, -0.5)
    products = np.zeros((width, width))
    for _, gradients in _gradients(points @ whitening, sample, points.size):
        products += gradients.T @ gradients
    if not products.any():
        return whitening
    products += _GRADIENT_SHRINKAGE * (np.diag(products.diagonal()) - products)
    return whitening @ _power(products, 0.5)


def _gradients(points: Matrix, sample: _Sample, entries: int) -> Iterator[tuple[slice, Floats]]:
    """For each class, the regression's ∇f at each point, less that point's own term.

    It comes in blocks of columns, each with up to so many `entries`.
    """
    checkpoint()
    if not sparse.issparse(points):
        points = sample.centred(points)
    # float32 halves the time, and the ridge keeps the system well conditioned.
    lengths = np.sqrt(squared_distances_among(points).clip(0), dtype=np.float32)
    lengths /= lengths.mean() or 1
    kernel = np.exp(-lengths)
    slopes = np.divide(kernel, lengths, out=np.zeros_like(kernel), where=lengths > _SAME_POINT)
    kernel[np.diag_indices_from(kernel)] += _RIDGE / sample.weights.clip(*_WEIGHT_RANGE)
    labels = sample.centred(sample.members()).T
    # With two classes, one's gradient is minus the other's.
    solved = lapack.solve(lapack.cholesky(kernel), labels[1:] if len(labels) == 2 else labels)
    slopes *= np.sqrt(sample.weights, dtype=np.float32)[:, None]
    parts = spans(points.shape[1], entries // points.shape[0])
    by_column = points.tocsc() if sparse.issparse(points) else points
    blocks = [by_column[:, part].astype(np.float32) for part in parts]
    for coefficients in solved:
        pulls = slopes * coefficients
        pulls[np.diag_indices_from(pulls)] = -pulls.sum(axis=1)
        for part, block in zip(parts, blocks, strict=True):
            yield part, (pulls @ block).astype(float)


def _power(matrix: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    result: Floats = (vectors * values.clip(0) ** exponent) @ vectors.T
    return result
