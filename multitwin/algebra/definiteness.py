"""Training needs a positive semidefinite kernel: on any other, its dual has no single optimum."""

import numpy as np
from scipy import linalg

from multitwin.algebra.distance_basis import basis_of
from multitwin.algebra.rows import TrainingRows
from multitwin.contracts import Kernel
from multitwin.runtime import lapack
from multitwin.runtime.arrays import Floats
from multitwin.runtime.threads import spans

# Errors in an entry, as a share of the largest. Training bears float32's rounding as it is, and
# three decimals leave about the second.
_HARMLESS_ERROR, _MOST_ROUNDING = 1e-5, 1e-3
# Rows in a block whose eigenvalues are examined, so that this costs less than the fit.
_BLOCK_ROWS = 2000
# A kernel may be slow, and this many rows show a sigmoid for what it is.
_SAMPLE_ROWS = 128
# Rows compared with their columns at a time, and enough rows to show how entries were rounded.
_COMPARED_ROWS, _DECIMAL_ROWS = 256, 16


def definite(gram: Floats, source: str) -> Floats:
    """The matrix, mended if rounding has left it a little indefinite. Refuse any other fault.

    `source` names it in errors. A mended matrix is a symmetric copy with a raised diagonal.
    """
    size = len(gram)
    if gram.shape[1] != size:
        raise ValueError(f"{source} must be square; got the shape {gram.shape}.")
    largest = float(max(gram.max(), -gram.min()))
    asymmetry = max(
        np.abs(gram[rows] - gram[:, rows].T).max() for rows in spans(size, _COMPARED_ROWS)
    )
    rounding = max(_MOST_ROUNDING * largest, _last_decimal(gram, largest))
    if asymmetry > 1.5 * rounding:  # Twin entries may have been rounded opposite ways.
        raise ValueError(f"{source} is not symmetric.")
    if asymmetry > _HARMLESS_ERROR * largest:
        gram = (gram + gram.T) / 2
    # The blocks interleave, so that every row is tried.
    blocks = -(-size // _BLOCK_ROWS)
    deficit = 0.0
    for first in range(blocks):
        block = gram[first::blocks, first::blocks]
        # Independent errors move an eigenvalue by about their size times the root of the rows.
        spread = len(block) ** 0.5
        deficit = max(deficit, _deficit(block, _HARMLESS_ERROR * largest * spread))
        if deficit > rounding * spread:
            raise ValueError(
                f"{source} is indefinite: it has the eigenvalue {-deficit:.3g}, where a kernel "
                "must be positive semidefinite."
            )
    if not deficit:
        return gram
    mended = gram.copy()
    # The whole matrix may lack as much as its blocks together; a tenth more makes it definite.
    mended.flat[:: size + 1] += 1.1 * blocks * deficit
    return mended


def _last_decimal(gram: Floats, largest: float) -> float:
    """The step between entries that were rounded to a few decimals and keep two digits, or 0."""
    some = gram[:: 1 + len(gram) // _DECIMAL_ROWS]
    for step in 1e-3, 1e-4, 1e-5, 1e-6:
        if step <= largest / 10 and np.allclose(some / step, np.rint(some / step), 0, 1e-3):
            return step
    return 0.0


def _deficit(block: Floats, harmless: float) -> float:
    """How far the least eigenvalue lies below zero, or 0 if that is `harmless` or less."""
    raised = np.array(block, order="C")
    raised.flat[:: len(block) + 1] += harmless + np.finfo(float).tiny
    try:
        lapack.cholesky(raised)
    except np.linalg.LinAlgError:
        return -float(linalg.eigvalsh(block, subset_by_index=(0, 0))[0])
    return 0.0


def check_on_sample(kernel: Kernel, rows: TrainingRows, source: str) -> None:
    """Refuse a kernel that is plainly indefinite on an even spread of the rows."""
    basis = basis_of(kernel, rows.points(kernel, slice(None, None, 1 + len(rows) // _SAMPLE_ROWS)))
    definite(basis.matrix(slice(None), basis.points), source)
