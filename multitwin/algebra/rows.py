"""The training rows in canonical form: sorted by class, with duplicates merged into weights."""

import math
from itertools import compress
from typing import Self

import attrs
import numpy as np
from scipy import sparse

from multitwin.algebra import matrices
from multitwin.algebra.variance import compute_robust_variance
from multitwin.contracts import Kernel
from multitwin.contracts.roles import EXTRA
from multitwin.runtime.arrays import Flags, Floats, Ints, Matrix


@attrs.frozen(eq=False)
class TrainingRows:
    """Row i is `given[source[i]]`. Class k has the rows from `bounds[k]` up to `bounds[k + 1]`."""

    given: Matrix
    source: Ints
    weights: Floats
    bounds: Ints
    n_classes: int
    later: tuple[int, ...] = ()
    """The role of each group of rows that follows the classes: unlabelled, or extra."""
    first_made: float = math.inf
    """From here on, the rows of `given` are a learner's and not the user's."""

    @classmethod
    def arrange(cls, X: Matrix, y: Ints, weights: Floats, *, canonical: bool, merge: bool) -> Self:
        """Drop rows of weight zero. `y` counts from 0, and each class has some weight.

        In the canonical order, a shuffled or repeated row gives the very same problem.
        """
        X = matrices.working_format(X)
        if canonical:
            source = matrices.row_hashes(X).argsort()
            source = source[y[source].astype(np.int16).argsort(kind="stable")]
        else:
            source = y.astype(np.int16).argsort(kind="stable")
        if not weights.all():
            source = source[weights[source] > 0]
        y, weights = y[source], weights[source]
        if canonical and merge:
            is_new = matrices.differs_from_previous(matrices.taken(X, source)) | (y[1:] != y[:-1])
            if not is_new.all():
                firsts = np.flatnonzero(np.append(True, is_new))
                source, y, weights = source[firsts], y[firsts], np.add.reduceat(weights, firsts)
        n_classes = int(y[-1]) + 1
        return cls(X, source, weights, y.searchsorted(np.arange(n_classes + 1)), n_classes)

    def __len__(self) -> int:
        return len(self.source)

    @property
    def sizes(self) -> Ints:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def y(self) -> Ints:
        return np.arange(len(self.bounds) - 1).repeat(self.sizes)

    @property
    def class_weights(self) -> Floats:
        return np.add.reduceat(self.weights, self.bounds[:-1])

    def X(self) -> Matrix:
        """The rows, as a new array."""
        return matrices.taken(self.given, self.source)

    def points(self, kernel: Kernel, chosen: Ints | slice) -> Matrix:
        """Some rows, as a `Basis` takes them."""
        source = self.source[chosen]
        return source[:, None] if kernel.is_precomputed else matrices.taken(self.given, source)

    def evenly_spread(self, most: int) -> Ints:
        """Up to so many positions. In the canonical order they are a stratified sample."""
        return np.linspace(0, len(self) - 1, min(len(self), most)).astype(np.int64)

    def gamma_scale(self, kernel: Kernel) -> float:
        """The value of `gamma="scale"`, which is 1 if all the entries are equal."""
        variance = compute_robust_variance(self.X(), self.y, self.weights).variance
        return kernel.compute_gamma_scale(variance, self.given.shape[1]) if variance else 1.0

    def only(self, classes: Flags) -> Self:
        """The rows of some classes, which are numbered anew."""
        return attrs.evolve(
            self._at(classes.repeat(self.sizes), self.sizes[classes]),
            n_classes=int(classes[: self.n_classes].sum()),
            later=tuple(compress(self.later, classes[self.n_classes :])),
        )

    def labelled(self) -> Self:
        return self.only(np.arange(len(self.sizes)) < self.n_classes) if self.later else self

    def reweight(self, weights: Floats) -> Self:
        """With other weights, less the rows of weight zero. No class may become empty."""
        kept = np.flatnonzero(weights)
        return attrs.evolve(self, weights=weights)._at(
            kept, np.diff(kept.searchsorted(self.bounds))
        )

    def with_copies(self, classes: Ints) -> tuple[Self, Ints]:
        """These rows, then some classes again as extra groups; and where each row is from."""
        copies = [np.arange(*self.bounds[k : k + 2]) for k in classes]
        places = np.concatenate([np.arange(len(self)), *copies])
        rows = self._at(places, np.append(self.sizes, self.sizes[classes]))
        return attrs.evolve(rows, later=self.later + (EXTRA,) * len(classes)), places

    def extended(self, extra: Matrix) -> Self:
        """These rows and some more, each of weight one, as a last group."""
        count, first = extra.shape[0], self.given.shape[0]
        if sparse.issparse(self.given):
            given = sparse.vstack([self.given, sparse.csr_array(extra)], format="csr")
        else:
            given = np.vstack([self.given, extra])
        return attrs.evolve(
            self,
            given=given,
            source=np.append(self.source, first + np.arange(count)),
            weights=np.append(self.weights, np.ones(count)),
            bounds=np.append(self.bounds, len(self) + count),
            later=(*self.later, EXTRA),
            first_made=min(self.first_made, first),
        )

    def _at(self, places: Ints | Flags, sizes: Ints) -> Self:
        source, weights = self.source[places], self.weights[places]
        return attrs.evolve(
            self, source=source, weights=weights, bounds=np.append(0, sizes.cumsum())
        )
