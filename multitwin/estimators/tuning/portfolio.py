"""What `TwinClassifierCV()` searches when it is told nothing: pairs, metrics and kernels."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

from multitwin.estimators.tuning.grid import Lattice, Point
from multitwin.training import TrainingSet


class _Pair(NamedTuple):
    strategy: str
    learner: str
    penalty: str
    values: tuple[float, ...]
    """Of that parameter, from the smoothest model to the closest fit."""


_RIDGES = (10.0, 1.0, 0.1, 0.01, 0.001)
_PENALTIES = (0.25, 1.0, 3.0, 10.0, 40.0)
_TWSVM, _LSTSVM = (_Pair("ovo", learner, "ridge", _RIDGES) for learner in ("twsvm", "lstsvm"))
_MNP, _TERNARY_MNP = (_Pair(strategy, "mnp", "c", _PENALTIES) for strategy in ("ovo", "ovovr"))
_SHARPNESSES = tuple(4.0**exponent for exponent in range(-3, 4))
"""`gamma`, in units that suit the kernel and the rows."""
# Over 30 data sets, each was about the best addition to those before it.
_OPENINGS = (
    (_TWSVM, "diagonal", "laplacian", 1.0, 2),
    (_TWSVM, "full", "rbf", 1.0, 2),
    (_LSTSVM, None, "laplacian", 1.0, 1),
    (_MNP, None, "rbf", 1.0, 3),
)
MOST_TWSVM_ROWS, MOST_LSTSVM_ROWS = 4000, 3000
"""In the largest class, and in the largest two. Factorising more would dwarf the other fits."""
MOST_MIXED_COLUMNS, MOST_WEIGHTED_COLUMNS = 256, 2000
"""On more, a full metric has too many entries to learn, and then a diagonal one. L1 distances
become slow at about the second."""


@attrs.frozen(eq=False)
class Portfolio(Lattice):
    """Its axes are the pair, the metric, the kernel, the sharpness and the closeness of fit."""

    units: dict[str, float]
    """Each kernel's `gamma` at the sharpness 1."""

    @classmethod
    def of(cls, base: Any, data: TrainingSet) -> Self:
        largest, second = np.sort(np.bincount(data.y))[:-3:-1]
        width = data.X.shape[1]
        pairs = [_TWSVM] if largest <= MOST_TWSVM_ROWS else []
        pairs += [_LSTSVM] if largest + second <= MOST_LSTSVM_ROWS else []
        units = {"rbf": 2 / data.typical_distance("squared")}
        metrics: list[str | None] = [None]
        if width <= MOST_WEIGHTED_COLUMNS:
            metrics += ["diagonal", "full"] if width <= MOST_MIXED_COLUMNS else ["diagonal"]
            units["laplacian"] = 1 / data.typical_distance("l1")
        axes: dict[str, Sequence[Any]] = {
            "pair": [*pairs, _MNP, _TERNARY_MNP],
            "metric": metrics,
            "kernel": list(units),
            "sharpness": _SHARPNESSES,
            # Named as a learner's, so that an exhaustive search varies it before the kernel.
            "learner__closeness": range(len(_RIDGES)),
        }
        return cls(base, {}, axes, {}, _point(axes, _OPENINGS[0]), (0, {}), units)

    def params(self, point: Point) -> dict[str, Any]:
        pair, metric, kernel, sharpness, closeness = self.values(point).values()
        return {
            "gamma": self._gamma(sharpness, kernel),
            "kernel": kernel,
            "learner": pair.learner,
            f"learner__{pair.penalty}": pair.values[closeness],
            "metric": metric,
            "strategy": pair.strategy,
        }

    def lines_through(self, point: Point) -> dict[str, list[Any]]:
        pair, _, kernel, _, _ = self.values(point).values()
        gammas = [self._gamma(sharpness, kernel) for sharpness in _SHARPNESSES]
        return {"gamma": gammas, f"learner__{pair.penalty}": list(pair.values)}

    def _gamma(self, sharpness: float, kernel: str) -> float:
        return float(f"{sharpness * self.units[kernel]:.3g}")

    @property
    def needs_sample(self) -> bool:
        return False

    def openings(self) -> list[Point]:
        return [_point(self.axes, opening) for opening in _OPENINGS]

    def neighbours(self, point: Point, stride: int) -> Iterator[Point]:
        """Also along the ridge on which a smoother kernel makes up for a closer fit."""
        yield from super().neighbours(point, stride)
        *parts, sharpness, closeness = point
        for step in -1, 1:
            if 0 <= sharpness + step < len(_SHARPNESSES) and 0 <= closeness - step < len(_RIDGES):
                yield (*parts, sharpness + step, closeness - step)

    def for_more_rows(self, point: Point) -> list[Point]:
        """More rows can bear a sharper kernel and a closer fit."""
        *parts, sharpness, closeness = point
        sharper = (*parts, min(sharpness + 1, len(_SHARPNESSES) - 1), closeness)
        return [sharper, (*parts, sharpness, min(closeness + 1, len(_RIDGES) - 1))]


def _point(axes: Mapping[str, Sequence[Any]], values: Sequence[Any]) -> Point:
    """An axis's first value stands in for one that the data rules out."""
    pairs = zip(axes.values(), values, strict=True)
    return tuple(axis.index(value) if value in axis else 0 for axis, value in pairs)
